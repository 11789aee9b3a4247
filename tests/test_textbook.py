"""With a numeric eta, every learner is the textbook algorithm, digit for digit."""

import json
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_close, stream

import linclass

TEXTBOOK = json.loads((Path(__file__).parent / "data" / "textbook.json").read_text())


@pytest.mark.parametrize("case", TEXTBOOK["cases"], ids=lambda case: case["estimator"])
def test_textbook_run_is_reproduced(case, backend):
    data = TEXTBOOK["data"][case["data"]]
    X, y = np.array(data["X"]), np.array(data["y"])
    model = getattr(linclass, case["estimator"])(**case["params"], backend=backend)

    if feed := case.get("partial_fit"):
        for _ in range(feed["passes"]):
            stream(model, X, y, feed["rows_per_call"])
    else:
        diverges = case.get("diverges")
        with pytest.warns(linclass.DivergenceWarning) if diverges else nullcontext():
            model.fit(X, y)
        assert model.stop_reason_ == ("diverged" if diverges else "n_iter")

    assert_close(model.w_, case["w_"])
    assert np.sum(model.predict(X) != y) == case["misclassified"]
    if "errors_" in case:
        assert model.errors_ == case["errors_"]
    if "cost_" in case:
        assert_close(model.cost_, case["cost_"])
