import importlib
import re
import sys
from pathlib import Path

import numpy as np
import pytest

QUICK = ["--scale", "0.001", "--repeats", "1"]


@pytest.fixture
def bench(monkeypatch, tmp_path):
    """The package, as on a machine with none of the optional peers or data sets."""
    monkeypatch.syspath_prepend(Path(__file__).parents[1])
    monkeypatch.chdir(tmp_path)
    for module in ["numba", "river.linear_model", "river.preprocessing", "mlxtend.classifier"]:
        monkeypatch.setitem(sys.modules, module, None)
    for module in ["__main__", "checks", "data", "peers", "timing"]:
        importlib.import_module(f"bench.{module}")
    package = sys.modules["bench"]
    monkeypatch.setattr(package.data, "FASHION_MNIST", tmp_path)
    monkeypatch.setattr(package.data, "WORDNET", tmp_path)
    monkeypatch.setattr(package.timing, "SHORTEST_RACE", 0)
    return package


@pytest.fixture
def run(bench, capsys):
    def output_of(*arguments):
        bench.__main__.main([*arguments, *QUICK])
        return capsys.readouterr().out

    return output_of


def table(output, title):
    """The rows under a heading, by their first cell."""
    section = output.split(f"## {title}\n")[1].split("\n## ")[0]
    lines = [line for line in section.splitlines() if line.startswith("|")]
    columns, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {row[0]: dict(zip(columns, row, strict=True)) for row in rows}


def number(cell):
    return float(re.search(r"[\d.]+", cell)[0])


def test_default_suite_prints_targets_draws_a_chart_and_names_missing_data(run):
    output = run()
    rows = table(output, "Against scikit-learn")
    assert len(rows) == 11
    assert "(≥ 3x)" in rows["Perceptron, 200,000 x 100 float64"]["speed-up"]
    assert {row["agreement"] for row in table(output, "Against plain numpy").values()} == {
        "same weights"
    }
    assert re.search("Skipped .*Fashion-MNIST.*dataset-fashion-mnist", output)
    assert Path("build/bench.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_own_shape_is_timed_without_targets(run, dtype):
    output = run("--shape", "150x7", "--classes", "3", "--dtype", dtype, "--only", "adaline")
    rows = table(output, "Against scikit-learn")
    assert list(rows) == [f"AdalineSGD, 150 x 7 {dtype}, 3 classes", "geometric mean"]
    assert "≥" not in output


def test_accuracy_target_is_three_points_under_the_reference_on_a_small_set(run):
    rows = table(run("accuracy", "--only", "AdalineGD on"), "Held-out accuracy with defaults")
    assert len(rows) == 6
    row = rows["AdalineGD on awkward wine"]
    ours, target = map(number, row["linclass, raw"].split("≥"))
    assert ours > 90
    assert target == pytest.approx(number(row["reference, standardized"]) - 3, abs=0.11)


@pytest.mark.parametrize(
    ("only", "title", "agreements"),
    [
        ("10 classes x 784", "Files and import", {"same weights"}),
        ("one row of 4", "One dense row", {"same weights"}),
        ("two threads, predict", "Two threads", {"same predictions"}),
        ("predict_proba", "Prediction", {"same probabilities"}),
    ],
)
def test_calls_are_checked_against_their_peers(run, only, title, agreements):
    rows = table(run("calls", "--only", only), title)
    assert {row["agreement"] for row in rows.values()} == agreements


def test_sweep_sorts_its_cases_and_runs_one_again_alone(run):
    sweep = ["sweep", "--cases", "12", "--work", "0.02"]
    rows = table(run(*sweep), "Every case, worst first")
    ratios = [number(row["speed-up"].replace(",", "")) for row in rows.values()]
    assert len(ratios) == 12
    assert ratios == sorted(ratios)
    ((name, row),) = table(run(*sweep, "--only", "#007"), "Every case, worst first").items()
    assert row["agreement"] == rows[name]["agreement"]


def test_contenders_take_turns(bench):
    calls = []
    _, results = bench.timing.race({n: lambda n=n: calls.append(n) or n for n in "ab"}, repeats=2)
    assert re.fullmatch("aba+b+", "".join(calls))
    assert results == {"a": "a", "b": "b"}


def test_peak_memory_counts_a_freed_array(bench):
    assert bench.timing.peak_bytes(lambda: np.ones(10**6).sum()) == pytest.approx(8e6, rel=0.01)


def test_only_a_missed_target_is_marked(bench):
    figure = bench.report.Figure
    assert str(figure(4.0, at_least=4)) == "4.00x (≥ 4x)"
    assert str(figure(3.9, at_least=4)) == "**3.90x (≥ 4x) short**"
    assert str(figure(25.0, at_most=24, unit=" B")) == "**25.0 B (≤ 24 B) short**"


def test_disagreement_stops_the_run(bench):
    with pytest.raises(AssertionError, match="weights"):
        bench.checks.same_numbers([1.0, 2.0], [1.0, 2.001])
    with pytest.raises(AssertionError, match="2 of 3"):
        bench.checks.same_predictions([0, 1, 1], [0, 0, 0])
