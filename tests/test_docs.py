"""The manual's snippets run, its links lead somewhere, and its reference is current."""

import ast
import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parent.parent
PAGES = {
    path.name: (path, path.read_text(encoding="utf-8"))
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
SNIPPETS = {
    name: snippets
    for name, (_, text) in PAGES.items()
    if (snippets := re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
}


def skip_without_export_peers():
    pytest.importorskip("river")
    pytest.importorskip("skl2onnx", exc_type=ImportError)  # It fails beside scikit-learn 1.10.


@pytest.fixture
def readers_folder(tmp_path, monkeypatch):
    """Holds the table that the Dask page reads."""
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    visits = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["age", "pages"])
    (tmp_path / "visits").mkdir()
    visits.assign(bought=visits["pages"] > 0).to_parquet(tmp_path / "visits" / "0.parquet")
    yield
    plt.close("all")


@pytest.mark.parametrize("name", SNIPPETS)
def test_snippets_run_in_order_and_train_a_model(name, readers_folder):
    if name == "export.md":
        skip_without_export_peers()
    namespace = {}
    for snippet in SNIPPETS[name]:
        exec(compile(snippet, name, "exec"), namespace)
    trained = [value for value in namespace.values() if getattr(value, "w_initialized", 0) is True]
    assert trained or any(isinstance(node, ast.Assert) for node in ast.walk(ast.parse(snippet)))


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files_and_headings(name):
    path, text = PAGES[name]
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = path.parent / file if file else path
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_api_reference_matches_the_docstrings():
    skip_without_export_peers()
    assert runpy.run_path(ROOT / "docs" / "write_api.py")["page"]() == PAGES["api.md"][1]
