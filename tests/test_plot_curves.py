"""Learning curves, and the panels that compare learning rates and batch sizes."""

import io
import json
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from linclass import AdalineGD, AdalineSGD, DivergenceWarning, LogisticSGD, Perceptron
from linclass.plot import plot_batch_sizes, plot_cost, plot_learning_rates

TEXTBOOK = json.loads((Path(__file__).parent / "data" / "textbook.json").read_text())
STREAMS = [case for case in TEXTBOOK["cases"] if case.get("partial_fit", {}).get("passes") == 15]


def textbook_data(name):
    return np.array(TEXTBOOK["data"][name]["X"]), np.array(TEXTBOOK["data"][name]["y"])


RAW = textbook_data("setosa-virginica widths")
SCALED = textbook_data("setosa-versicolor lengths, standardized")


@pytest.fixture(autouse=True)
def render_and_close(monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: pytest.fail("show was called"))
    yield
    # Some warnings come only when the figure is rendered.
    plt.savefig(io.BytesIO(), dpi=30)
    plt.close("all")


def curve(ax):
    (line,) = ax.lines
    return line.get_xydata().T


@pytest.mark.parametrize(("make", "quantity"), [(Perceptron, "errors"), (AdalineGD, "cost")])
def test_history_is_drawn_by_epoch_on_the_current_axes(make, quantity):
    model = make(0.01, n_iter=7).fit(*SCALED)
    _, ax = plt.subplots()
    assert plot_cost(model) is ax
    assert_array_equal(curve(ax), [range(1, 8), getattr(model, f"{quantity}_")])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("epoch", quantity)
    assert ax.get_ylim()[0] <= 0
    assert ax.get_legend() is None


@pytest.mark.parametrize("make", [Perceptron, AdalineSGD])
def test_one_row_after_a_fit_is_not_a_further_epoch(make):
    X, y = SCALED
    model = make(n_iter=3).fit(X, y).partial_fit(X[0], y[0])
    _, (default, by_epoch) = plt.subplots(2)
    assert_array_equal(curve(plot_cost(model, ax=default))[0], [100, 200, 300, 301])
    assert default.get_xlabel() == "rows trained"
    assert_allclose(curve(plot_cost(model, x="epoch", ax=by_epoch))[0], [1, 2, 3, 3.01])


def test_stream_is_drawn_by_rows_trained():
    X, y = SCALED
    model = AdalineSGD().partial_fit(X[::20], y[::20]).partial_fit(X[1::20], y[1::20])
    assert_array_equal(curve(plot_cost(model))[0], [5, 10])


def test_several_models_are_told_apart_and_drawn_by_rows_trained():
    models = {size: AdalineSGD(batch_size=size).fit(*SCALED) for size in (1, 10)}
    ax = plot_cost(models, x="samples", log=True)
    for line, model in zip(ax.lines, models.values(), strict=True):
        assert_array_equal(line.get_data(), [model.samples_seen_, model.cost_])
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["1", "10"]
    assert len({line.get_color() for line in ax.lines}) == 2
    assert len({line.get_marker() for line in ax.lines}) == 2
    assert ax.get_yscale() == "log"


@pytest.mark.parametrize("errors", [[30, 2, 0], [0, 0], [], [1, 1e149], [1e-300, 1], [5]])
def test_log_scale_keeps_every_entry_in_view(errors):
    ax = plot_cost(SimpleNamespace(errors_=errors), log=True)
    low, high = ax.get_ylim()
    assert ax.get_yscale() in {"log", "symlog"}
    assert all(low <= count <= high for count in errors)


@pytest.mark.parametrize("log", [False, True])
def test_cost_on_the_brink_of_overflow_leaves_the_view_and_says_so(log):
    _, ax = plt.subplots(figsize=(2, 2))
    plot_cost(SimpleNamespace(cost_=[50, 1e100, 1.7e308]), log=log)
    assert ax.get_ylim()[0] < 50
    assert ax.texts[0].get_text() == f"The curve goes on above {ax.get_ylim()[1]:g}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((Perceptron(),), "fitted model"),
        (({},), "empty"),
        ((SimpleNamespace(cost_=[1]), "time"), "'epoch' or 'samples'"),
    ],
)
def test_cost_plot_refuses_what_it_cannot_draw(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        plot_cost(*arguments)


def test_only_the_diverging_rate_gets_a_log_scale():
    estimator = AdalineGD(n_iter=10)
    panels = plot_learning_rates(estimator, *RAW, [0.01, 0.0001, "auto"])
    titles = ["eta = 0.01: diverges", "eta = 0.0001", "eta = auto"]
    assert [panel.get_title() for panel in panels] == titles
    assert [panel.get_yscale() for panel in panels] == ["log", "linear", "linear"]
    with pytest.warns(DivergenceWarning):
        assert_array_equal(curve(panels[0])[1], AdalineGD(0.01, 10).fit(*RAW).cost_)
    assert_array_equal(curve(panels[1])[1], AdalineGD(0.0001, 10).fit(*RAW).cost_)
    assert (estimator.eta, estimator.w_initialized) == ("auto", False)


@pytest.mark.parametrize(
    ("estimator", "eta", "shown"),
    [(AdalineGD(n_iter=200), 0.01, 100), (AdalineSGD(n_iter=10), 1e6, 0)],
)
def test_rate_that_overflows_is_cut_short_and_says_so(estimator, eta, shown):
    (panel,) = plot_learning_rates(estimator, *RAW, [eta])
    assert len(curve(panel)[1]) == shown
    assert f"Overflows: showing {shown} of {estimator.n_iter} epochs" in panel.texts[0].get_text()
    assert "diverges" in panel.get_title()


@pytest.mark.parametrize("case", STREAMS, ids=lambda case: str(case["partial_fit"]))
def test_batch_costs_are_those_of_the_textbook(case):
    size = case["partial_fit"]["rows_per_call"]
    estimator = AdalineSGD(eta=0.01, n_iter=15, shuffle=False, init="zeros")
    (panel,) = plot_batch_sizes(estimator, *textbook_data(case["data"]), [size])
    assert_allclose(curve(panel), [range(size, 1501, size), case["cost_"]], atol=1e-9)
    assert not estimator.w_initialized


def test_batch_size_may_grow_end_short_or_take_all_rows():
    panels = plot_batch_sizes(LogisticSGD(n_iter=3), *SCALED, [(40, 50), None])
    assert_array_equal(curve(panels[0])[0], [40, 80, 100, 150, 200, 250, 300])
    assert_array_equal(curve(panels[1])[0], [100, 200, 300])
    assert [panel.get_title() for panel in panels] == ["batch size 40 → 50", "all rows at once"]
    assert panels[0].get_ylim() == panels[1].get_ylim()


@pytest.mark.parametrize("seed", [None, 0, np.random.RandomState(0), np.random.default_rng(0)])
def test_every_panel_sees_the_same_shuffled_rows(seed):
    estimator = AdalineSGD(eta=0.01, n_iter=2, random_state=seed, init="zeros")
    first, second = plot_batch_sizes(estimator, *SCALED, [10, 10])
    (unshuffled,) = plot_batch_sizes(estimator.set_params(shuffle=False), *SCALED, [10])
    assert_array_equal(curve(first), curve(second))
    assert not np.allclose(curve(first), curve(unshuffled))


def test_batch_size_that_diverges_has_its_own_scale():
    stable, diverged = plot_batch_sizes(AdalineSGD(eta=0.05, random_state=0), *SCALED, [1, 100])
    assert (diverged.get_title(), diverged.get_yscale()) == ("batch size 100: diverges", "log")
    assert stable.get_yscale() == "linear"
    assert stable.get_ylim()[1] < curve(diverged)[1].max()


def test_long_run_stops_at_a_stated_number_of_batches():
    cut, whole = plot_batch_sizes(AdalineSGD(eta=0.01, n_iter=51), *SCALED, [1, 100], log=True)
    assert len(curve(cut)[0]) == 5000
    assert cut.texts[0].get_text() == "Showing the first 5,000 batches"
    assert len(curve(whole)[0]) == 51
    assert not whole.texts


both_sweeps = pytest.mark.parametrize(
    ("sweep", "settings"), [(plot_learning_rates, [0.01, 0.001]), (plot_batch_sizes, [20, 50])]
)


@both_sweeps
@pytest.mark.parametrize("storage", [pd.DataFrame, sparse.coo_array, np.ndarray.tolist])
def test_sweeps_take_any_input_and_draw_on_the_given_axes(sweep, settings, storage):
    X, y = SCALED
    estimator = AdalineSGD(eta=0.01, n_iter=2, random_state=0)
    expected = sweep(estimator, X, y, settings)
    labels = pd.Series(np.where(y > 0, "yes", "no"), index=np.arange(len(y))[::-1])
    _, given = plt.subplots(2, 1)
    assert list(sweep(estimator, storage(X), labels, settings, ax=given)) == list(given)
    for panel, reference in zip(given, expected, strict=True):
        assert_allclose(curve(panel), curve(reference))


@both_sweeps
def test_sweeps_need_one_axes_for_each_setting(sweep, settings):
    with pytest.raises(ValueError, match="ax has 1"):
        sweep(AdalineSGD(), *SCALED, settings, ax=plt.gca())
    with pytest.raises(ValueError, match="empty"):
        sweep(AdalineSGD(), *SCALED, [])


@both_sweeps
def test_sweeps_name_the_row_of_a_missing_value(sweep, settings):
    X = SCALED[0].copy()
    X[77, 1] = np.nan
    with pytest.raises(ValueError, match="row 77"):
        sweep(AdalineSGD(), X, SCALED[1], settings)


def test_batch_sizes_are_checked():
    with pytest.raises(TypeError, match="Perceptron has no batch_size"):
        plot_batch_sizes(Perceptron(), *SCALED, [1])
    with pytest.raises(ValueError, match="batch_size"):
        plot_batch_sizes(AdalineSGD(), *SCALED, [0])
