"""A default stream is as accurate as river's on steady rows, and catches up after a change."""

import functools

import numpy as np
import pytest
from helpers import (
    ONLINE_LEARNERS,
    assert_close,
    binary_and_multiclass,
    each_online_learner,
    make_data,
    pickled,
    stream,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, sparse, special
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from linclass import AdalineSGD, LogisticSGD, Perceptron

each_storage = pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])


def each_case(name, cases):
    return pytest.mark.parametrize(name, cases.values(), ids=cases)


def progressive_accuracy(model, X, y, classes=None):
    """Predict each row but the first, then learn from it."""
    model.partial_fit(X[0], y[0], classes=np.unique(y) if classes is None else classes)
    hits = 0
    for row, label in zip(X[1:], y[1:], strict=True):
        hits += model.predict(row) == label
        model.partial_fit(row, label)
    return hits / (len(y) - 1)


def turning(angles, n_classes=2):
    """Return rows whose rule has turned by each row's angle."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(len(angles), 8))
    phases = angles[:, None] + 2 * np.pi * np.arange(n_classes) / n_classes
    scores = X[:, :1] * np.cos(phases) + X[:, 1:2] * np.sin(phases)
    return X, np.argmax(scores + 0.1 * rng.normal(size=scores.shape), axis=1)


def shuffled(load):
    X, y = load(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    return X[order], y[order]


STREAMS = {
    "steady": lambda: make_data(4000, 10),
    "steady, 5 classes": lambda: make_data(4000, 10, 5),
    "digits": lambda: shuffled(datasets.load_digits),
    "abrupt": lambda: turning(2.0 * (np.arange(4000) // 1000)),
    "abrupt, 4 classes": lambda: turning(2.0 * (np.arange(4000) // 1000), 4),
    "rotating": lambda: turning(np.linspace(0, 2 * np.pi, 4000)),
    "rotating, 4 classes": lambda: turning(np.linspace(0, np.pi, 4000), 4),
}


@functools.cache
def river_accuracy(name):
    river = pytest.importorskip("river.api")
    X, y = STREAMS[name]()
    kinds = river.linear_model
    kind = kinds.LogisticRegression if y.max() == 1 else kinds.SoftmaxRegression
    model, hits = river.preprocessing.StandardScaler() | kind(river.optim.SGD(0.05)), 0
    for row, label in zip(X.tolist(), y.tolist(), strict=True):
        record = dict(enumerate(row))
        hits += model.predict_one(record) == label
        model.learn_one(record, label)
    return hits / len(y)


def assert_catches_up(model, X, y, within=500):
    """After `within` of the rows, the model is near a fresh fit of them all."""
    stream(model, X[:within], y[:within], 50)
    best = LogisticSGD(random_state=0).fit(X, y).score(X[within:], y[within:])
    # Least squares keeps stepping on rows that it gets right, so a short average is noisier.
    slack = 0.07 if isinstance(model, AdalineSGD) and y.max() == 1 else 0.04
    assert model.score(X[within:], y[within:]) >= best - slack


def assert_unharmed(learner, X, y, disturbed, sample_weight=None):
    clean = stream(learner(), X, y, 500)
    model = stream(learner(), disturbed, y, 500, sample_weight=sample_weight)
    assert model.score(X, y) >= clean.score(X, y) - 0.015


@each_online_learner
@pytest.mark.parametrize("name", STREAMS)
def test_progressive_accuracy_is_within_a_point_of_river(learner, name):
    assert progressive_accuracy(learner(), *STREAMS[name]()) >= river_accuracy(name) - 0.01


@each_online_learner
class TestChange:
    @binary_and_multiclass
    @pytest.mark.parametrize("angle", [1.0, np.pi])
    def test_new_rule_after_a_long_calm(self, learner, n_classes, angle):
        model = learner().partial_fit(*turning(np.zeros(100_000), n_classes))
        assert_catches_up(model, *turning(np.full(3000, angle), n_classes), within=900)

    @binary_and_multiclass
    def test_new_rule_after_a_fit(self, learner, n_classes, backend):
        model = learner(n_iter=3, random_state=0, backend=backend)
        model.fit(*turning(np.zeros(2000), n_classes))
        assert_catches_up(model, *turning(np.full(3000, 2.0), n_classes))

    def test_more_of_the_same_after_a_fit_loses_nothing(self, learner):
        X, y = make_data(12_000, 20, 3)
        model = learner(random_state=0).fit(X[:5000], y[:5000])
        fitted = model.score(X[6000:], y[6000:])
        for start in range(5000, 6000, 100):
            model.partial_fit(X[start : start + 100], y[start : start + 100])
            assert model.score(X[6000:], y[6000:]) >= fitted - 0.01

    @pytest.mark.parametrize(
        ("scale", "shift", "within"),
        [
            (1, 2.5, 900),
            (1, -40, 500),
            (1, 1e7, 500),
            (1.8, 32, 500),
            (1e3, 0, 500),
            (1e-3, 0, 900),
        ],
    )
    @pytest.mark.parametrize("columns", [0, slice(None)], ids=["one", "all"])
    @pytest.mark.parametrize("begin", ["fit", "partial_fit"])
    def test_new_level_or_unit(self, learner, scale, shift, within, columns, begin):
        X, y = turning(np.full(8000, 0.7))
        X[5000:, columns] = X[5000:, columns] * scale + shift
        model = getattr(learner(random_state=0), begin)(X[:5000], y[:5000])
        assert_catches_up(model, X[5000:], y[5000:], within)

    @pytest.mark.parametrize("begin", ["fit", "partial_fit"])
    @pytest.mark.parametrize("n_classes", [3, 5])
    def test_new_class(self, learner, begin, n_classes):
        X, y = turning(np.zeros(23_000), n_classes)
        known = np.flatnonzero(y[:20_000] > 0)
        model = getattr(learner(random_state=0), begin)(X[known], y[known])
        model.partial_fit(X[:1], y[:1], classes=range(n_classes))
        assert_catches_up(model, X[20_000:], y[20_000:], within=900)


@pytest.mark.parametrize("learner", [Perceptron, LogisticSGD])
def test_columns_that_wander_still_count(learner):
    X = signal.lfilter([0.3], [1, -0.95], np.random.default_rng(0).normal(size=(8000, 4)), axis=0)
    y = X.sum(axis=1) > 0
    assert learner().partial_fit(X, y).score(X, y) > 0.95


SENTINELS = {
    "first row": 0,
    "second row": 1,
    "last row": -1,
    "one in 100": slice(700, None, 100),
    "one in 15": slice(3, None, 15),
    "outage": slice(2000, 2200),
}
CLOCKS = {
    "seconds": lambda n: 1.7e9 + np.arange(n),
    "countdown": lambda n: np.arange(n, 0.0, -1),
    "days": lambda n: 19_000.0 + np.arange(n) // 300,
    "bursts": lambda n: np.random.default_rng(0).lognormal(0, 2, n).cumsum(),
    "out of order": lambda n: np.arange(n) + np.random.default_rng(0).normal(0, 20, n),
}


@each_online_learner
class TestOrdinaryData:
    @each_case("rows", SENTINELS)
    def test_sentinels(self, learner, rows):
        X, y = turning(np.full(6000, 0.5))
        disturbed = X.copy()
        disturbed[rows, 0] = -9999
        assert_unharmed(learner, X, y, disturbed)

    def test_sentinel_as_the_first_non_zero(self, learner):
        X, y = turning(np.full(4000, 0.5))
        disturbed = X.copy()
        disturbed[:300, 0], disturbed[300, 0] = 0, 1e6
        assert_unharmed(learner, X, y, disturbed)

    @pytest.mark.parametrize("rows", [[0], [9], [3000], [-1], [4, 30]], ids=str)
    def test_very_heavy_rows(self, learner, rows):
        X, y = turning(np.full(6000, 0.5))
        weights = np.ones(len(y))
        weights[rows] = 1e6
        assert_unharmed(learner, X, y, X, weights)

    @each_case("clock", CLOCKS)
    def test_useless_clock_does_not_stand_in_for_the_bias(self, learner, clock):
        X, _ = make_data(20_000)
        y = X.sum(axis=1) > 2.5
        timed = np.column_stack([X, clock(len(y))])
        plain = learner().partial_fit(X, y).score(X, y)
        assert learner().partial_fit(timed, y).score(timed, y) >= plain - 0.015

    def test_balanced_weights_find_a_class_of_1_in_2000(self, learner):
        def sample(y, rng):
            return rng.normal(size=(len(y), 6)) + np.outer(y, [2, 2, 0, 0, 0, 0]), y

        ours, exact = [], []
        for rng in map(np.random.default_rng, range(4)):
            X, y = sample(rng.permutation(40_000) < 20, rng)
            held_out = sample(np.arange(4000) % 2 == 0, rng)
            model = stream(learner(class_weight="balanced"), X, y, 500, classes=[False, True])
            ours.append(model.score(*held_out))
            exact.append(LogisticRegression(class_weight="balanced").fit(X, y).score(*held_out))
        assert np.mean(ours) >= np.mean(exact) - 0.03


@pytest.mark.parametrize(
    ("n_features", "n_classes", "head_start"), [(2, 2, 0), (30, 2, 0), (5, 2, 5), (10, 100, 0)]
)
def test_probabilities_are_calibrated(n_features, n_classes, head_start):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, n_features))
    scores = X @ rng.normal(0, n_features**-0.5, (n_features, n_classes))
    scores[:, 0] += head_start
    truth = special.softmax(scores, axis=1)
    y = (truth.cumsum(axis=1) < rng.random((len(X), 1))).sum(axis=1)
    ours = LogisticSGD().partial_fit(X, y).predict_proba(X)
    assert log_loss(y, ours) <= 1.02 * log_loss(y, truth)
    assert 1 - ours[:, 0].mean() == pytest.approx(np.mean(y > 0), rel=0.1)


def eventful(seed, n_classes):
    """Return a short stream with zeros, a clock, a sentinel, a level shift, drift and weights."""
    rng = np.random.default_rng(seed)
    X, y = turning(2.0 * (np.arange(400) // 250), n_classes)
    X[:, 2:5] *= rng.random((400, 3)) < [0.05, 0.5, 0.9]
    X[:, 5] = np.arange(400)
    X[rng.integers(400), 6] = -9999
    X[rng.integers(400) :, 0] += 30
    return X, y, rng.choice([0, 0.5, 1, 200], 400, p=[0.1, 0.4, 0.49, 0.01])


class TestSameResult:
    @given(
        learner=st.sampled_from(ONLINE_LEARNERS),
        n_classes=st.integers(2, 4),
        seed=st.integers(0, 1000),
        rows_per_call=st.sampled_from([1, 7, 150]),
    )
    def test_however_the_rows_are_cut_into_calls(self, learner, n_classes, seed, rows_per_call):
        X, y, weights = eventful(seed, n_classes)
        whole, cut = (
            stream(learner(), X, y, size, classes=range(n_classes), sample_weight=weights)
            for size in [len(y), rows_per_call]
        )
        assert_close(cut.w_, whole.w_, 0)

    @each_online_learner
    @binary_and_multiclass
    @each_storage
    @pytest.mark.parametrize(
        "params", [{}, {"l1": 0.002, "l2": 0.01}, {"fit_intercept": False}], ids=str
    )
    def test_on_each_backend_and_storage(self, learner, n_classes, store, params):
        X, y, weights = eventful(0, n_classes)
        ours = learner(**params).partial_fit(store(X), y, sample_weight=weights)
        plain = learner(backend="numpy", **params).partial_fit(X, y, sample_weight=weights)
        assert_close(ours.w_, plain.w_, 1e-7)

    @each_online_learner
    def test_after_a_pickle(self, learner):
        X, y, weights = eventful(0, 3)
        model = learner().partial_fit(X[:200], y[:200], sample_weight=weights[:200])
        copy = pickled(model)
        for each in model, copy:
            each.partial_fit(X[200:], y[200:], sample_weight=weights[200:])
        assert_close(copy.w_, model.w_, 0)

    @pytest.mark.parametrize("learner", [Perceptron, LogisticSGD])
    def test_in_any_units(self, learner):
        X, y, weights = eventful(0, 3)
        converted = X * np.logspace(-100, 100, X.shape[1])
        model = learner().partial_fit(converted, y, sample_weight=1e6 * weights)
        plain = learner().partial_fit(X, y, sample_weight=weights)
        assert_close(model.net_input(converted), plain.net_input(X), 1e-7)
