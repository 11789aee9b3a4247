"""Decision regions and boundaries."""

import io
import subprocess
import sys
import tracemalloc
from decimal import Decimal
from types import SimpleNamespace

import matplotlib.pyplot as plt
import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine, make_blobs
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from linclass import AdalineGD, LogisticGD, LogisticSGD, Perceptron
from linclass.plot import plot_decision_boundary, plot_decision_regions

both_plots = pytest.mark.parametrize("plot", [plot_decision_regions, plot_decision_boundary])
every_table = pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.subplots()
    # Some warnings come only when the figure is rendered.
    figure.savefig(io.BytesIO(), dpi=30)


def blobs(n_classes=2, n_features=2, n_samples=120):
    return make_blobs(n_samples, n_features, centers=n_classes, random_state=3)


def with_weights(*w):
    return SimpleNamespace(w_=np.array(w))


def legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def notes(ax):
    return "\n".join(text.get_text() for text in ax.texts)


def class_colors(ax):
    return {
        dots.get_label(): dots.get_facecolor()[0, :3] for dots in ax.collections if dots.get_gid()
    }


def cells(ax):
    """The centre and the colour of each cell of the regions."""
    (image,) = ax.images
    colors = np.asarray(image.get_array())
    left, right, bottom, top = image.get_extent()
    across = np.linspace(left, right, 2 * colors.shape[1] + 1)[1::2]
    up = np.linspace(bottom, top, 2 * colors.shape[0] + 1)[1::2]
    centres = np.stack(np.meshgrid(across, up), axis=-1)
    return centres.reshape(-1, 2), colors[..., :3].reshape(-1, 3)


def assert_regions_agree(ax, predict):
    centres, colors = cells(ax)
    labels, codes = np.unique(predict(centres), return_inverse=True)
    assert len(labels) > 1
    expected = np.array([class_colors(ax)[str(label)] for label in labels])
    assert_array_equal(colors, expected[codes])


def assert_view_fits(ax, points):
    for (low, high), values in zip([ax.get_xlim(), ax.get_ylim()], points.T, strict=True):
        assert low < values.min() < values.max() < high
        assert high - low < 1.25 * np.ptp(values)


def at_means(X, features, points):
    rows = np.tile(X.mean(axis=0), (len(points), 1))
    rows[:, features] = points
    return rows


@pytest.mark.parametrize("labels", [(-1, 1), (0, 1), ("no", "yes"), (False, True), (2.0, 7.0)])
def test_regions_take_the_colour_of_the_predicted_class(ax, labels):
    X, y = blobs()
    y = np.array(labels)[y]
    model = Perceptron().fit(X, y)
    plot_decision_regions(X, y, model, ax=ax)
    assert_regions_agree(ax, model.predict)
    assert legend_labels(ax) == [str(label) for label in labels]
    for dots, label in zip(ax.collections, labels, strict=True):
        assert_array_equal(dots.get_offsets(), X[y == label])


def test_rendered_regions_are_the_right_way_up(ax):
    X = np.array([[0.0, 0], [1, 1]])
    upper_right = SimpleNamespace(predict=lambda X: (X > 0.5).all(axis=1).astype(int))
    plot_decision_regions(X, [0, 1], upper_right, ax=ax).get_legend().remove()
    png = io.BytesIO()
    ax.figure.savefig(png)
    png.seek(0)
    pixels = plt.imread(png)[::-1]
    for point, label in [((0.8, 0.8), "1"), ((0.8, 0.2), "0"), ((0.2, 0.8), "0")]:
        column, row = ax.transData.transform(point).astype(int)
        assert_allclose(pixels[row, column, :3], 0.75 + class_colors(ax)[label] / 4, atol=0.01)


@pytest.mark.parametrize("resolution", [None, 0.02, 1e-300])
def test_grid_stays_small_on_raw_wine(ax, resolution):
    wine = load_wine()
    X = wine.data[:, [wine.feature_names.index(name) for name in ("magnesium", "proline")]]
    model = AdalineGD().fit(X, wine.target)
    plot_decision_regions(X, wine.target, model, resolution, ax=ax)
    assert len(cells(ax)[0]) <= 600 * 600
    assert_regions_agree(ax, model.predict)
    assert_view_fits(ax, X)


def test_resolution_is_the_step_of_the_grid(ax):
    X, y = blobs()
    model = Perceptron().fit(X, y)
    plot_decision_regions(X, y, model, resolution=0.1, ax=ax)
    for coordinates in cells(ax)[0].T:
        assert_allclose(np.diff(np.unique(coordinates)), 0.1)
    left, right, bottom, top = ax.images[0].get_extent()
    assert left <= ax.get_xlim()[0] < ax.get_xlim()[1] <= right
    assert bottom <= ax.get_ylim()[0] < ax.get_ylim()[1] <= top
    assert_regions_agree(ax, model.predict)


@pytest.mark.parametrize("scale", [1e-3, (1e-3, 1), (1, 1e-2)])
def test_resolution_coarser_than_the_data_still_paints_the_true_regions(ax, scale):
    X = np.random.default_rng(0).normal(size=(200, 2))
    y, X = X.sum(axis=1) > 0, X * scale
    model = AdalineGD().fit(X, y)
    plot_decision_regions(X, y, model, resolution=0.02, ax=ax)
    centres, colors = cells(ax)
    nearest = [np.abs((centres - x) / scale).sum(axis=1).argmin() for x in X[:30]]
    expected = [class_colors(ax)[str(label)] for label in model.predict(X[:30])]
    assert_array_equal(colors[nearest], expected)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_shading_follows_the_probability(ax, n_classes):
    X, y = blobs(n_classes)
    model = LogisticRegression(C=0.01).fit(X, y)
    plot_decision_regions(X, y, model, probability=True, ax=ax)
    assert_regions_agree(ax, model.predict)
    highest = model.predict_proba(cells(ax)[0]).max(axis=1)
    opacity = np.asarray(ax.images[0].get_array())[..., 3].ravel()
    assert_allclose(opacity, 0.45 * (n_classes * highest - 1) / (n_classes - 1), atol=1e-9)
    for contour, level in zip(ax.collections, [0.75, 0.95], strict=False):
        on_it = model.predict_proba(contour.get_paths()[0].vertices).max(axis=1)
        assert_allclose(on_it, level, atol=1e-3)
        assert f"{level:.0%} sure" in legend_labels(ax)


def test_shading_needs_probabilities(ax):
    with pytest.raises(TypeError, match="Perceptron has no predict_proba"):
        plot_decision_regions(*blobs(), Perceptron(), probability=True, ax=ax)


def test_other_features_are_held_where_asked(ax):
    X, y = blobs(n_features=5)
    table = pd.DataFrame(X, columns=list("abcde"))
    model = AdalineGD().fit(table, y)
    for plot in (plot_decision_regions, plot_decision_boundary):
        plot(table, y, model, held={"c": 1.5, -1: -2}, ax=ax)

    def rows(points):
        return np.column_stack([points, np.tile([1.5, X[:, 3].mean(), -2], (len(points), 1))])

    assert_regions_agree(ax, lambda points: model.predict(rows(points)))
    assert_allclose(model.net_input(rows(ax.lines[0].get_xydata())), 0, atol=1e-9)
    assert notes(ax) == "Held at c = 1.5, e = -2\nOther features are held at their means"


@pytest.mark.parametrize(
    ("held", "message"),
    [({0: 1}, "along an axis"), ({3: 1}, "no feature 3"), ({2: np.nan}, "finite number")],
)
def test_bad_held_values_are_refused(ax, held, message):
    with pytest.raises(ValueError, match=message):
        plot_decision_regions(*blobs(n_features=3), Perceptron(), held=held, ax=ax)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize(("held", "town"), [(None, "Ely"), ({"town": "Rye"}, "Rye")])
def test_levels_are_held_and_samples_with_gaps_are_counted(ax, convert, held, town):
    X, y = blobs(n_samples=40)
    X[3, 0] = np.nan

    def table(towns, points):
        columns = {"town": pd.Categorical(towns), "a": points[:, 0], "b": points[:, 1]}
        return convert(pd.DataFrame(columns))

    data = table(np.where(y & (np.arange(40) < 20), "Rye", "Ely"), X)
    model = LogisticGD(missing="learn").fit(data, y)
    for plot in (plot_decision_regions, plot_decision_boundary):
        plot(data, y, model, held=held, ax=ax)
    assert_regions_agree(ax, lambda points: model.predict(table([town] * len(points), points)))
    assert_allclose(model.net_input(table([town] * 2, ax.lines[0].get_xydata())), 0, atol=1e-6)
    assert "39 of 40 samples" in notes(ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")
    with pytest.raises(ValueError, match="town is categorical"):
        plot_decision_regions(data, y, model, features=("town", "a"), ax=ax)
    with pytest.raises(ValueError, match="no level 'Bath'"):
        plot_decision_regions(data, y, model, held={"town": "Bath"}, ax=ax)


@pytest.mark.parametrize("inches", [(3, 2.5), (6.4, 4.8)])
def test_notes_hide_no_sample(inches):
    ax = Figure(inches).subplots()
    X = np.array([[0, 0, 0], [0, 1, 0], [1, 0, 1], [1, 1, 1]])
    plot_decision_boundary(X, [0, 1, 1, 0], with_weights(0, 0, 0, 0), ax=ax)
    ax.figure.draw_without_rendering()
    assert len(notes(ax).splitlines()) == 2
    assert ax.texts[0].get_window_extent().y1 + 6 < ax.transData.transform((1, 0))[1]


@both_plots
@pytest.mark.parametrize(
    "convert",
    [
        lambda table: nw.from_native(table),
        lambda table: table.astype(object),
        lambda table: table.astype("Int64"),
        lambda table: table.map(Decimal),
        lambda table: table.set_axis(["a", "a"], axis=1),
        lambda table: pl.from_pandas(table).cast(pl.Int128),
        lambda table: pl.from_pandas(table).cast(pl.Decimal(9, 2)),
        lambda table: pa.RecordBatch.from_pandas(table),
    ],
)
def test_every_table_that_fit_takes_can_be_drawn(ax, plot, convert):
    X = np.array([[0, 5], [1, 3], [4, 1], [6, 0]])
    table, y = convert(pd.DataFrame(X, columns=["a", "b"])), [0, 0, 1, 1]
    plot(table, y, AdalineGD().fit(table, y), ax=ax)
    assert_array_equal(np.vstack([dots.get_offsets() for dots in ax.collections]), X)
    assert ax.get_xlabel() == "a"


@pytest.mark.parametrize("scale", [1e-4, 1e8, (1e-8, 1e8)])
def test_data_fills_the_view_at_any_scale(ax, scale):
    X, y = blobs()
    X = X * scale
    model = AdalineGD().fit(X, y)
    plot_decision_regions(X, y, model, ax=ax)
    plot_decision_boundary(X, y, model, ax=ax)
    assert_view_fits(ax, X)
    assert_regions_agree(ax, model.predict)
    assert_allclose(model.net_input(ax.lines[0].get_xydata()), 0, atol=1e-9)


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, bool])
def test_grid_is_real_valued_for_integer_features(ax, dtype):
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], dtype=dtype)
    gate = SimpleNamespace(predict=lambda X: np.where(X.sum(axis=1) >= 1.4567, 1, -1))
    plot_decision_regions(X, [-1, -1, -1, 1], gate, ax=ax)
    assert_regions_agree(ax, gate.predict)
    assert_view_fits(ax, X.astype(float))


@pytest.mark.parametrize("value", [0.0, 5.0, -1e-6])
def test_constant_feature_sits_in_the_middle(ax, value):
    X, y = blobs()
    X[:, 1] = value
    plot_decision_regions(X, y, Perceptron().fit(X, y), ax=ax)
    low, high = ax.get_ylim()
    assert low < value < high
    assert (low + high) / 2 == pytest.approx(value)


def test_twelve_classes_each_get_their_own_colour_and_marker(ax):
    X, y = blobs(12, n_samples=240)
    model = LogisticSGD(random_state=0).fit(X, y)
    plot_decision_regions(X, y, model, ax=ax)
    assert legend_labels(ax) == [str(label) for label in range(12)]
    assert len({tuple(color) for color in class_colors(ax).values()}) == 12
    assert len({dots.get_paths()[0].vertices.tobytes() for dots in ax.collections}) == 12
    assert_regions_agree(ax, model.predict)


@pytest.mark.parametrize("storage", [np.asarray, np.ndarray.tolist, sparse.coo_array])
def test_other_features_stay_at_their_means(ax, storage):
    X, y = blobs(n_features=6)
    model = AdalineGD().fit(X, y)
    plot_decision_regions(storage(X), y, model, features=(4, 1), ax=ax)
    plot_decision_boundary(storage(X), y, model, features=(4, 1), ax=ax)
    assert_regions_agree(ax, lambda points: model.predict(at_means(X, [4, 1], points)))
    assert_allclose(model.net_input(at_means(X, [4, 1], ax.lines[0].get_xydata())), 0, atol=1e-9)
    assert_view_fits(ax, X[:, [4, 1]])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("feature 4", "feature 1")
    assert notes(ax) == "Other features are held at their means"


@pytest.mark.native
def test_wide_data_is_predicted_in_little_memory(ax):
    X, y = blobs(n_features=2000, n_samples=20)
    first_feature = SimpleNamespace(predict=lambda rows: (rows[:, 0] > X[:, 0].mean()).astype(int))
    tracemalloc.start()
    plot_decision_regions(X, y, first_feature, ax=ax)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert_regions_agree(ax, first_feature.predict)


def test_class_without_samples_keeps_its_colour_and_is_named(ax):
    X, y = blobs(3)
    model = AdalineGD().fit(X, y)
    everything = plot_decision_regions(X, y, model, ax=Figure().subplots())
    plot_decision_regions(X[y > 0], y[y > 0], model, ax=ax)
    assert sorted(legend_labels(ax)) == ["0", "1", "2"]
    assert_array_equal(class_colors(ax)["2"], class_colors(everything)["2"])
    assert_array_equal(ax.patches[0].get_facecolor()[:3], class_colors(everything)["0"])


def test_labels_that_look_like_markup_are_shown(ax):
    X, y = blobs()
    y = np.array(["$^$", "__label__spam"])[y]
    plot_decision_regions(X, y, Perceptron().fit(X, y), ax=ax)
    assert [label.strip() for label in legend_labels(ax)] == [r"\$^\$", "__label__spam"]


@every_table
@pytest.mark.parametrize("make", [Perceptron, lambda: make_pipeline(StandardScaler(), AdalineGD())])
def test_table_names_the_axes_and_picks_features_by_name(ax, table, make):
    X, y = blobs(n_features=3)

    def as_table(rows):
        return table(dict(zip(["age", "height", "mass"], rows.T, strict=True)))

    model = make().fit(as_table(X), y)
    plot_decision_regions(as_table(X), y, model, features=("mass", "age"), ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("mass", "age")
    assert_regions_agree(ax, lambda points: model.predict(as_table(at_means(X, [2, 0], points))))


@every_table
def test_classifier_gets_the_kind_of_table_that_was_passed(ax, table):
    X = table({"a": [0, 1], "b": [0, 1]})
    received = []

    def predict(rows):
        received.append(type(rows))
        return np.asarray(rows["a"]) > 0.5

    plot_decision_regions(X, [False, True], SimpleNamespace(predict=predict), ax=ax)
    assert set(received) == {type(X)}
    assert_regions_agree(ax, lambda points: points[:, 0] > 0.5)


def test_pipeline_fitted_on_a_table_can_be_drawn_from_an_array(ax):
    X, y = blobs()
    by_name = make_column_transformer((StandardScaler(), ["b", "a"]))
    model = make_pipeline(by_name, Perceptron()).fit(pd.DataFrame(X, columns=["a", "b"]), y)
    plot_decision_regions(X, y, model, ax=ax)
    assert ax.get_xlabel() == "a"
    assert_regions_agree(ax, lambda points: model.predict(pd.DataFrame(points, columns=["a", "b"])))


@pytest.mark.parametrize("columns", [["a", "b"], [0, 1]])
def test_pipeline_fitted_on_an_array_can_be_drawn_from_a_table(ax, columns):
    X, y = blobs()
    model = make_pipeline(StandardScaler(), Perceptron()).fit(X, y)
    labels = pd.Series(y, index=np.arange(len(y))[::-1], dtype="category")
    plot_decision_regions(pd.DataFrame(X, columns=columns), labels, model, ax=ax)
    assert_regions_agree(ax, model.predict)
    assert_array_equal(ax.collections[0].get_offsets(), X[y == 0])


@pytest.mark.parametrize("make", [Perceptron, LogisticRegression, RidgeClassifier])
def test_boundary_satisfies_the_equation_and_crosses_the_view(ax, make):
    X, y = blobs()
    model = make().fit(X, y)
    (line,) = plot_decision_boundary(X, y, model, ax=ax).lines
    assert_allclose(model.decision_function(line.get_xydata()), 0, atol=1e-9)
    for across, up in line.get_xydata():
        assert np.isclose(across, ax.get_xlim()).any() or np.isclose(up, ax.get_ylim()).any()
    assert_view_fits(ax, X)


@pytest.mark.parametrize("scale", [1.0, 1e300, 1e-300])
@pytest.mark.parametrize("w2", [0.0, 1e-9, -1e-9])
def test_vertical_boundary_does_not_stretch_the_axes(ax, w2, scale):
    X = np.array([[0.0, 0], [4, 2]])
    model = with_weights(-3 * scale, 2 * scale, w2 * scale)
    (line,) = plot_decision_boundary(X, [-1, 1], model, ax=ax).lines
    assert_allclose(line.get_xdata(), 1.5)
    assert_allclose(sorted(line.get_ydata()), ax.get_ylim())
    assert_view_fits(ax, X)


def test_horizontal_boundary_from_coef_alone(ax):
    model = SimpleNamespace(coef_=[0, 1])
    (line,) = plot_decision_boundary([[0, -1], [4, 2]], [-1, 1], model, ax=ax).lines
    assert_allclose(line.get_ydata(), 0, atol=1e-12)
    assert_allclose(sorted(line.get_xdata()), ax.get_xlim())


@pytest.mark.parametrize(
    ("w", "reason"),
    [
        ([0, 0, 0], "all weights are zero"),
        (np.zeros((3, 3)), "all weights are zero"),
        ([1, 0, 0], "one class wins"),
        ([1e6, 1, 1], "one class wins"),
    ],
)
def test_plot_says_when_there_is_no_boundary(ax, w, reason):
    X, y = blobs()
    plot_decision_boundary(X, y, with_weights(*w), ax=ax)
    assert not ax.lines
    assert "no boundary" in notes(ax)
    assert reason in notes(ax)
    assert_view_fits(ax, X)


@given(st.lists(st.tuples(*[st.integers(-3, 3)] * 3), min_size=3, max_size=12))
def test_segments_are_exactly_where_the_winner_changes(weights):
    """Small whole weights make parallel, equal and concurrent lines common."""
    w = np.array(weights, dtype=float)
    ax = plot_decision_boundary(
        [[-2, -2], [2, 2]], [0, 1], with_weights(*w), ax=Figure().subplots()
    )
    segments = [line.get_xydata() for line in ax.lines]

    def scores(points):
        return w[:, 0] + points @ w[:, 1:].T

    def distance(point, start, end):
        along = end - start
        share = np.clip((point - start) @ along / (along @ along or 1), 0, 1)
        return np.linalg.norm(start + share * along - point)

    for start, end in segments:
        ranked = np.sort(scores(np.linspace(start, end, 5)))
        assert_allclose(ranked[:, -1], ranked[:, -2], atol=1e-9)
    angles = np.linspace(0.1, 50, 5000)
    spiral = (angles / 25 * [np.cos(angles), np.sin(angles)]).T
    for step in np.flatnonzero(np.diff(scores(spiral).argmax(axis=1))):
        assert min(distance(spiral[step], *ends) for ends in segments) < 0.021


def test_three_classes_meet_at_one_point(ax):
    model = with_weights([0, 1, 0], [0, 0, 1], [0, -1, -1])
    plot_decision_boundary([[-1, -1], [1, 0], [0, 1]], ["c", "a", "b"], model, ax=ax)
    assert len(ax.lines) == 3
    for line in ax.lines:
        assert np.abs(line.get_xydata()).sum(axis=1).min() < 1e-12


def test_boundary_over_regions_draws_each_sample_once(ax):
    X, y = blobs()
    model = Perceptron().fit(X, y)
    ax.set_xlabel("mine")
    plot_decision_regions(X, y, model, ax=ax)
    plot_decision_boundary(X, y, model, ax=ax, c="red", lw=3, label="line")
    assert sum(len(dots.get_offsets()) for dots in ax.collections) == len(X)
    assert legend_labels(ax) == ["0", "1", "line"]
    assert (ax.lines[0].get_color(), ax.lines[0].get_linewidth()) == ("red", 3)
    assert ax.get_xlabel() == "mine"


@both_plots
def test_many_samples_give_a_stated_subsample_that_keeps_rare_classes(ax, plot):
    X, y = blobs(n_samples=100_000)
    y[:3] = 2
    plot(X, y, Perceptron(n_iter=1).fit(X, y), ax=ax)
    drawn = [len(dots.get_offsets()) for dots in ax.collections]
    assert drawn == [1500, 1500, 3]
    assert "3,003 of 100,000 samples" in notes(ax)
    assert_view_fits(ax, X)


@both_plots
def test_plot_uses_the_current_axes_and_does_not_show(plot, monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: pytest.fail("show was called"))
    plt.switch_backend("agg")
    X, y = blobs()
    figure, current = plt.subplots()
    assert plot(X, y, Perceptron().fit(X, y)) is current
    plt.close(figure)


@both_plots
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[0, 0], [1, np.nan]]}, "row 1, column 1"),
        ({"X": pl.DataFrame({"a": [None, 1], "b": [0, 1]})}, "row 0, column 'a'"),
        ({"X": pd.DataFrame({"a": [0, 1], "b": ["x", "y"]})}, "Column 'b'"),
        ({"X": np.ma.masked_equal([[0, 0], [1, 2]], 2)}, "masked"),
        ({"X": [[0, 1j], [1, 1]]}, "real numbers"),
        ({"X": [0, 1]}, "2-D"),
        ({"X": np.empty((0, 2))}, "at least one row"),
        ({"X": [[0], [1]]}, "two features"),
        ({"y": [0, 1, 1]}, "each of 2 rows"),
        ({"y": [0, np.nan]}, "missing"),
        ({"X": np.ones((200, 2)), "y": np.linspace(0, 1, 200)}, "200 different labels"),
        ({"features": (0, 2)}, "no feature 2"),
        ({"features": ("a", 1)}, "no feature 'a'"),
        ({"features": (1, -1)}, "two different"),
        ({"features": (0,)}, "two different"),
    ],
)
def test_bad_input_is_refused_before_anything_is_drawn(ax, plot, change, message):
    arguments = {"X": [[0, 0], [1, 1]], "y": [0, 1], "classifier": with_weights(0, 1, 1)}
    with pytest.raises((TypeError, ValueError), match=message):
        plot(**arguments | change, ax=ax)
    assert not ax.has_data()


@both_plots
def test_columns_must_be_those_of_the_fit(ax, plot):
    X, y = blobs(n_features=3)
    table = pd.DataFrame(X, columns=["a", "b", "c"])
    model = Perceptron().fit(table, y)
    with pytest.raises(ValueError, match="in that order"):
        plot(table[["b", "a", "c"]], y, model, ax=ax)
    with pytest.raises(ValueError, match="Pass all of them"):
        plot(X[:, :2], y, model, ax=ax)


@pytest.mark.parametrize("resolution", [0, -0.1, np.nan, np.inf])
def test_bad_resolution_is_refused(ax, resolution):
    with pytest.raises(ValueError, match="resolution"):
        plot_decision_regions(*blobs(), Perceptron(), resolution, ax=ax)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda X, y: Perceptron(), "Fit it first"),
        (lambda X, y: make_pipeline(Perceptron()).fit(X, y), "plot_decision_regions"),
        (lambda X, y: SVC(kernel="linear").fit(X, y), "each pair of classes"),
        (lambda X, y: with_weights(1, 2), "3 weights with the bias first"),
        (lambda X, y: with_weights(1, 2, np.nan), "NaN"),
    ],
)
def test_boundary_refuses_weights_it_would_misread(ax, make, message):
    X, y = blobs(3)
    with pytest.raises((TypeError, ValueError), match=message):
        plot_decision_boundary(X, y, make(X, y), ax=ax)


def run_without(packages, code):
    hide = f"import sys; sys.modules.update(dict.fromkeys({packages}))\n"
    return subprocess.run([sys.executable, "-c", hide + code], capture_output=True, text=True)


def test_missing_matplotlib_says_how_to_install_it():
    result = run_without(["matplotlib"], "import linclass.plot")
    assert 'pip install ".[plot]"' in result.stderr.splitlines()[-1]


def test_plots_need_neither_scikit_learn_nor_pandas():
    code = """
import matplotlib; matplotlib.use("agg")
from linclass import AdalineSGD, plot
X, y = [[0, 0], [1, 1]], [0, 1]
model = AdalineSGD().fit(X, y)
plot.plot_decision_regions(X, y, model)
plot.plot_decision_boundary(X, y, model)
plot.plot_learning_rates(model, X, y, [0.1])
plot.plot_batch_sizes(model, X, y, [1])
"""
    result = run_without(["sklearn", "pandas", "scipy"], code)
    assert result.returncode == 0, result.stderr
