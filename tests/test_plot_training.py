"""The animation and the cost surface show what training really does."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import log_loss

from linclass import AdalineGD, AdalineSGD, LogisticGD, LogisticSGD, Perceptron, max_stable_eta
from linclass.plot import animate_training, plot_cost_surface
from linclass.plot._training import early_and_late

X, Y = make_blobs(30, centers=[[-1, 0], [1, 1]], cluster_std=0.9, random_state=0)
INPUTS, TARGETS = np.column_stack([np.ones(30), X]), 2 * Y - 1

BY_STEP = [
    Perceptron(0.1, 3),
    Perceptron(0.1, 3, shuffle=True, init="normal", margin=0.5),
    AdalineSGD(0.01, 3, random_state=0),
    AdalineSGD(0.01, 3, shuffle=False, l2=0.1, average=True),
    AdalineSGD(0.01, 3, random_state=np.random.RandomState(2), batch_size=(4, 7, None)),
    LogisticSGD(0.1, 3, random_state=np.random.default_rng(0), schedule="invscaling", l1=0.01),
    LogisticSGD(0.1, 3, random_state=0, class_weight={0: 3}),
]
BY_EPOCH = [
    AdalineGD(0.01, 7),
    AdalineGD(),
    LogisticGD(0.05, 7),
    LogisticGD(),
    AdalineSGD(0.01, 3, random_state=0, standardize=True),
    LogisticSGD(0.1, 9, random_state=0, validation_fraction=0.2),
]


@pytest.fixture(autouse=True)
def close_figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def seeded(estimator):
    return clone(estimator).set_params(random_state=estimator.random_state or 0)


def play(*arguments, **options):
    """What each frame shows."""
    film = animate_training(*arguments, **options)
    film._draw_was_started = True  # Stepping without rendering is far quicker.
    left, right = plt.gcf().axes
    frames = []
    for frame in film.new_frame_seq():
        film._func(frame)
        *_, rings, before, line = left.collections
        frames.append(
            {
                "caption": left.get_title(),
                "title": right.get_title(),
                "ringed": np.array(rings.get_offsets()),
                "before": np.reshape(before.get_segments(), (-1, 2)),
                "line": np.reshape(line.get_segments(), (-1, 2)),
                "cost": right.lines[-1].get_ydata()[0],
            }
        )
    return frames


@pytest.mark.parametrize("estimator", BY_STEP + BY_EPOCH)
def test_film_and_path_end_at_the_weights_of_fit(estimator):
    by_step, estimator = estimator in BY_STEP, seeded(estimator)
    fitted = clone(estimator).fit(X, Y)
    *_, last = frames = play(estimator, X, Y, max_frames=8)
    assert len(frames) <= 8
    assert len(last["line"]) == 2
    assert_allclose(fitted.net_input(last["line"]), 0, atol=1e-9)
    assert last["title"] == f"{type(estimator).__name__}.fit"
    assert ("step" in last["caption"]) == (len(last["ringed"]) > 0) == by_step
    path = plot_cost_surface(estimator, X, Y, weights=(0, 2), ax=plt.figure().gca()).lines[0]
    assert_allclose(path.get_xydata()[-1], fitted.w_[[0, 2]])
    assert not estimator.w_initialized


def test_each_frame_rings_the_mistake_that_moved_the_perceptron():
    w, expected = np.zeros(3), []
    for epoch in (1, 2):
        for row, (x, t) in enumerate(zip(INPUTS, TARGETS, strict=True)):
            if (x @ w >= 0) != (t > 0):
                w = w + 2 * t * x
                expected.append((f"Epoch {epoch}, step {len(expected) + 1}: row {row}", row, w))
    start, *frames = play(Perceptron(1, 2), X, Y)
    assert start["caption"] == "Start"
    for previous, frame, (caption, row, w) in zip([start, *frames], frames, expected, strict=False):
        assert frame["caption"] == caption
        assert_array_equal(frame["ringed"], X[[row]])
        assert_allclose(w[0] + frame["line"] @ w[1:], 0, atol=1e-9)
        assert_array_equal(frame["before"], previous["line"])
        assert frame["cost"] == np.count_nonzero((INPUTS @ w >= 0) != Y)
    assert len(frames) == len(expected)


@pytest.mark.parametrize("options", [{}, {"l2": 0.3}, {"class_weight": "balanced"}])
def test_cost_beside_batch_descent_is_its_history_per_row(options):
    estimator, rows = AdalineGD(0.01, 5, **options), np.argsort(Y)[5:]
    costs = [frame["cost"] for frame in play(estimator, X[rows], Y[rows])]
    assert_allclose(np.multiply(costs[:-1], 25), estimator.fit(X[rows], Y[rows]).cost_)


@pytest.mark.parametrize(
    ("make", "multiclass"),
    [(AdalineGD, None), (AdalineGD, "sparsemax"), (LogisticGD, None), (LogisticGD, "softmax")],
)
def test_cost_of_many_classes_is_that_of_their_rule(make, multiclass):
    estimator, labels = make(0.01, 3, multiclass=multiclass), np.arange(30) % 3
    costs = [frame["cost"] for frame in play(estimator, X, labels)]
    assert_allclose(np.multiply(costs[:-1], 30), estimator.fit(X, labels).cost_)


@pytest.mark.parametrize("estimator", [LogisticGD(), AdalineSGD(0.01, 2, random_state=0)])
def test_table_with_levels_and_gaps_is_followed_to_the_weights_of_fit(estimator):
    table = pd.DataFrame({"town": pd.Categorical(list("cab") * 10), "a": X[:, 0], "b": X[:, 1]})
    table.loc[7, "b"] = np.nan
    estimator = clone(estimator).set_params(missing="learn")
    fitted = clone(estimator).fit(table, Y)
    a, b = play(estimator, table, Y, held={"town": "b"}, max_frames=3)[-1]["line"].T
    ends = pd.DataFrame({"town": pd.Categorical(["b", "b"]), "a": a, "b": b})
    assert_allclose(fitted.net_input(ends), 0, atol=1e-6)
    ax = plot_cost_surface(estimator, table, Y, weights=(1, 3), ax=plt.figure().gca())
    assert_allclose(ax.lines[0].get_xydata()[-1], fitted.w_[[1, 3]])
    assert ax.get_ylabel() == "weight of town=a"


def test_automatic_rate_shows_the_stream_and_says_so_or_else_the_epochs_of_fit():
    estimator = LogisticSGD(n_iter=2, shuffle=False, random_state=0)
    stream = clone(estimator).set_params(n_iter=0).fit(X, Y)
    for row in [*range(30)] * 2:
        stream.partial_fit(X[row], Y[row])
    for by_epoch, model, method in [
        (False, stream, "partial_fit"),
        (True, clone(estimator).fit(X, Y), "fit"),
    ]:
        last = play(estimator, X, Y, by_epoch=by_epoch)[-1]
        assert last["title"] == f"LogisticSGD.{method}"
        assert last["cost"] == pytest.approx(log_loss(Y, model.predict_proba(X)), rel=1e-5)
    ax = plot_cost_surface(estimator, X, Y, ax=plt.figure().gca())
    assert_allclose(ax.lines[0].get_xydata()[-1], stream.w_[1:])
    assert ax.texts[-1].get_text().endswith("The steps are those of partial_fit")


def test_averaged_perceptron_rings_only_its_mistakes_and_ends_on_its_average():
    estimator = Perceptron(1, 2, average=True)
    frames = play(estimator, X, Y)
    estimator.fit(X, Y)
    assert sum(len(frame["ringed"]) for frame in frames) == sum(estimator.errors_)
    assert_allclose(estimator.net_input(frames[-1]["line"]), 0, atol=1e-9)


def test_unseeded_estimator_follows_one_run_row_by_row():
    assert "step 60" in play(AdalineSGD(0.01, 2), X, Y)[-1]["caption"]


def test_long_run_is_shown_by_epoch():
    many, labels = np.tile(X, (300, 1)), np.tile(Y, 300)
    captions = [frame["caption"] for frame in play(AdalineSGD(0.001, 3), many, labels)]
    assert captions == ["Start", "Epoch 1", "Epoch 2", "Epoch 3"]


@pytest.mark.parametrize("storage", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_many_classes_and_features_are_filmed_on_the_chosen_plane(storage):
    rows, labels = make_blobs(30, 3, centers=3, random_state=1)
    estimator = AdalineSGD(0.001, 2, random_state=0)
    last = play(estimator, storage(rows), labels, features=(1, 2), held={0: -6}, max_frames=2)[-1]
    scores = np.sort(estimator.fit(rows, labels).net_input(np.insert(last["line"], 0, -6, axis=1)))
    assert len(scores) >= 2
    assert_allclose(scores[:, -1], scores[:, -2], atol=1e-9)


@pytest.mark.parametrize("estimator", [AdalineGD(1, 500), AdalineSGD(5, 50, random_state=0)])
def test_run_that_overflows_is_drawn_and_named(estimator, tmp_path):
    animate_training(estimator, X, Y, max_frames=3).save(tmp_path / "a.gif", "pillow", dpi=20)
    assert plt.gcf().axes[1].get_title().endswith("diverges")
    ax = plot_cost_surface(estimator, X, Y, ax=plt.figure().gca())
    ax.figure.draw_without_rendering()
    assert ax.lines[0].get_label().endswith("diverges")
    assert np.ptp(ax.get_xlim()) < 1000


def test_film_saves_as_a_gif_and_plays_in_a_notebook(tmp_path):
    film = animate_training(AdalineGD(0.01, 50), X, Y, max_frames=4)
    assert film._repr_html_().count("data:image/png") == 4
    assert not plt.get_fignums()
    film.save(tmp_path / "training.gif", dpi=30)
    with Image.open(tmp_path / "training.gif") as gif:
        assert gif.n_frames == 4


@given(st.integers(1, 10**6), st.integers(2, 200))
def test_frames_run_from_first_to_last_without_repeats(count, most):
    shown = early_and_late(count, most)
    assert (shown[0], shown[-1], len(shown)) == (0, count - 1, min(count, most))
    assert (np.diff(shown) > 0).all()


@pytest.mark.parametrize("l2", [0, 0.5])
def test_contours_are_level_and_batch_descent_ends_at_their_centre(l2):
    estimator = AdalineGD(0.5 * max_stable_eta(X), 300, l2=l2)
    ax = plot_cost_surface(estimator, X, Y)
    best = np.linalg.solve(INPUTS.T @ INPUTS + 30 * l2 * np.diag([0, 1, 1]), INPUTS.T @ TARGETS)
    path, _, lowest = (line.get_xydata() for line in ax.lines)
    assert_allclose([path[-1], lowest[0]], [best[1:]] * 2, atol=1e-6)
    contours = ax.collections[1]
    for level, contour in list(zip(contours.levels, contours.get_paths(), strict=True))[2:-1]:
        w = contour.vertices
        errors = TARGETS - best[0] - w @ X.T
        assert_allclose((errors**2).mean(axis=1) + l2 * (w**2).sum(axis=1), 2 * level, rtol=1e-3)


def test_several_estimators_share_one_surface():
    table = pd.DataFrame(X, columns=["age", "mass"])
    estimators = {"batch": AdalineGD(0.01, 4), "stochastic": AdalineSGD(0.01, 4)}
    ax = plot_cost_surface(estimators, table, Y, weights=(2, 0))
    assert [len(line.get_xdata()) for line in ax.lines[:2]] == [5, 121]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(estimators)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("weight of mass", "bias")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot_cost_surface(AdalineGD(), X, np.arange(30) % 3), "two classes"),
        (lambda: plot_cost_surface(AdalineGD(), X, Y, weights=(1, 3)), "no weight 3"),
        (lambda: plot_cost_surface({}, X, Y), "empty"),
        (lambda: animate_training(AdalineGD(), X, Y, max_frames=1), "at least 2"),
        (lambda: animate_training(AdalineGD(), X[:, :1], Y), "two features"),
        (lambda: animate_training(AdalineGD(), X, Y[1:]), "each of 30 rows"),
    ],
)
def test_bad_input_is_refused_before_a_figure_opens(call, message):
    with pytest.raises(ValueError, match=message):
        call()
    assert not plt.get_fignums()
