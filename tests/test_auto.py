"""With eta="auto" the learners are accurate on raw data, and cannot be made to diverge."""

import functools

import naive
import numpy as np
import pytest
from helpers import (
    BATCH_LEARNERS,
    assert_close,
    each_gradient_learner,
    each_learner,
    each_online_learner,
    make_data,
    stream,
)
from scipy import sparse
from sklearn import datasets, linear_model
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from linclass import AdalineGD, AdalineSGD, LogisticSGD, Perceptron, max_stable_eta


def rescaled(X):
    return X * np.logspace(-8, 8, X.shape[1])


def with_timestamp_and_constant(X):
    seconds = 1.7e9 + 60.0 * np.random.default_rng(0).permutation(len(X))
    return np.column_stack([X, seconds, np.full(len(X), 0.1)])


def with_outlier(X):
    X = X.copy()
    X[len(X) // 2] *= 1e9
    return X


HARMLESS_CHANGES = {
    "raw": lambda X: X,
    "rescaled": rescaled,
    "timestamp and constant": with_timestamp_and_constant,
}
ROUGH_CHANGES = HARMLESS_CHANGES | {
    "huge": lambda X: X * 1e100,
    "tiny": lambda X: X * 1e-100,
    "offset": lambda X: X + 1e12,
    "outlier": with_outlier,
    "heavy tails": lambda X: X**9,
    "growing": lambda X: X * np.logspace(0, 12, len(X))[:, None],
    "shrinking": lambda X: X * np.logspace(12, 0, len(X))[:, None],
    "copies of a column": lambda X: np.tile(X[:, :1], 50),
    "all zero": np.zeros_like,
}
each_rough_change = pytest.mark.parametrize("change", ROUGH_CHANGES.values(), ids=ROUGH_CHANGES)


def assert_calm(model):
    """Zero weights cost under 1 per row and output, so a cost of 10 is far from noise."""
    assert np.isfinite(model.w_).all()
    if type(model) in BATCH_LEARNERS:
        assert np.all(np.diff(model.cost_) <= 1e-12 * model.cost_[0])
    elif not isinstance(model, Perceptron):
        assert max(model.cost_) < 10


class TestNeverDiverges:
    @each_learner
    @each_rough_change
    def test_fit_is_calm_on_any_data(self, learner, change, backend):
        X, y = make_data()
        model = learner(n_iter=4, random_state=0, backend=backend).fit(change(X), y)
        assert model.n_iter_ == 4
        assert_calm(model)

    @each_gradient_learner
    @each_rough_change
    @pytest.mark.parametrize("batch_size", [8, None])
    def test_batches_are_calm_on_any_data(self, learner, change, batch_size, backend):
        X, y = make_data()
        model = learner(random_state=0, batch_size=batch_size, backend=backend).fit(change(X), y)
        assert_calm(model)

    @each_online_learner
    @each_rough_change
    @pytest.mark.parametrize("rows_per_call", [1, 16])
    def test_stream_is_calm_on_any_data(self, learner, change, rows_per_call, backend):
        X, y = make_data()
        model = stream(learner(backend=backend), change(X), y, rows_per_call)
        assert np.isfinite(model.w_).all()
        assert learner is Perceptron or np.mean(model.cost_) < 10

    @each_learner
    @pytest.mark.parametrize("scale", [1e-6, 1e6])
    def test_step_adapts_without_standardizing(self, learner, scale, backend):
        X, y = make_data()
        model = learner(n_iter=4, random_state=0, standardize=False, backend=backend)
        assert_calm(model.fit(scale * X, y))

    @each_learner
    def test_wild_sample_weights_are_calm(self, learner, backend):
        X, y = make_data()
        model = learner(n_iter=4, random_state=0, backend=backend)
        assert_calm(model.fit(X, y, sample_weight=np.logspace(-6, 6, len(y))))


SMALL_SETS = [datasets.load_wine, datasets.load_breast_cancer, datasets.load_digits]


def held_out_accuracy(model, X, y):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return cross_val_score(model, X, y, cv=folds, error_score="raise").mean()


@functools.cache
def peer_accuracy(peer, load):
    return held_out_accuracy(make_pipeline(StandardScaler(), peer()), *load(return_X_y=True))


class TestAccuracy:
    @each_learner
    @pytest.mark.parametrize("load", SMALL_SETS)
    @pytest.mark.parametrize("change", HARMLESS_CHANGES.values(), ids=HARMLESS_CHANGES)
    def test_raw_data_comes_within_3_points_of_a_standardized_peer(self, learner, load, change):
        X, y = load(return_X_y=True)
        peer = linear_model.Perceptron if learner is Perceptron else linear_model.RidgeClassifier
        accuracy = held_out_accuracy(learner(random_state=0), change(X), y)
        assert accuracy >= peer_accuracy(peer, load) - 0.03

    @each_online_learner
    @pytest.mark.parametrize("rows_per_call", [1, 32])
    @pytest.mark.parametrize("change", HARMLESS_CHANGES.values(), ids=HARMLESS_CHANGES)
    def test_one_pass_comes_within_3_points_of_a_fit(self, learner, rows_per_call, change):
        X, y = make_data(6000, 10, 3)
        X = change(X + 5.0)
        (X, X_new), (y, y_new) = np.split(X, [4000]), np.split(y, [4000])
        streamed = stream(learner(), X, y, rows_per_call, classes=[0, 1, 2])
        fitted = learner(random_state=0).fit(X, y)
        assert streamed.score(X_new, y_new) >= fitted.score(X_new, y_new) - 0.03

    @each_online_learner
    def test_stream_shrugs_off_one_wild_row(self, learner):
        X, y = make_data(2000)
        clean, disturbed = (stream(learner(), rows, y, 10) for rows in [X, with_outlier(X)])
        assert disturbed.score(X, y) >= clean.score(X, y) - 0.03

    @each_online_learner
    @pytest.mark.parametrize("labels", [(-1, 1), (0, 1), (False, True)], ids=str)
    @pytest.mark.parametrize("direction", [1, -1])
    def test_stream_sorted_by_label_learns_both_classes(self, learner, labels, direction, backend):
        X, y = datasets.load_iris(return_X_y=True)
        X, y = X[:100][::direction], np.array(labels)[y[:100]][::direction]
        model = learner(backend=backend)
        for _ in range(3):
            stream(model, X, y, 10)
        assert model.score(X, y) >= 0.97

    @each_gradient_learner
    @pytest.mark.parametrize("batch_size", [8, 64, None])
    def test_batches_learn_as_well_as_single_rows(self, learner, batch_size):
        X, y = make_data(1000, 20)
        batched = learner(random_state=0, batch_size=batch_size).fit(X, y)
        assert batched.score(X, y) >= learner(random_state=0).fit(X, y).score(X, y) - 0.03


class TestMaxStableEta:
    @pytest.mark.parametrize("shape", [(1, 1), (60, 4), (5, 30), (300, 600)], ids=str)
    @pytest.mark.parametrize("offset", [0.0, 100.0])
    @pytest.mark.parametrize("store", [np.asarray, np.ndarray.tolist, sparse.csr_array])
    def test_limit_is_two_over_the_largest_eigenvalue(self, shape, offset, store):
        X = np.random.default_rng(0).normal(offset, size=shape)
        largest = np.linalg.norm(naive.with_bias(X), 2) ** 2
        assert max_stable_eta(store(X)) == pytest.approx(2 / largest, rel=1e-6, abs=0)

    def test_bias_column_alone_sets_a_limit(self):
        assert_close(max_stable_eta(np.zeros((50, 3))), 2 / 50)

    def test_small_integers_do_not_wrap(self):
        X = np.full((10, 2), 255, dtype=np.uint8)
        assert_close(2 / max_stable_eta(X), 10 * (1 + 2 * 255**2))

    def test_missing_value_is_refused(self):
        with pytest.raises(ValueError, match="NaN"):
            max_stable_eta([[1.0, np.nan]])


def test_automatic_step_is_inversely_proportional_to_the_energy_of_the_row(backend):
    def score_after_one_step(row):
        model = AdalineSGD(standardize=False, backend=backend).partial_fit(row, 1)
        return model.net_input(row)

    scores = [score_after_one_step(scale * np.array([3.0, 4.0])) for scale in [1e-3, 1.0, 1e9]]
    assert 0 < scores[0] <= 1
    assert_close(scores, [scores[0]] * 3)


GATE_INPUTS = [[0, 0], [0, 1], [1, 0], [1, 1]]
GATES = {"and": [0, 0, 0, 1], "or": [0, 1, 1, 1], "nand": [1, 1, 1, 0], "nor": [1, 0, 0, 0]}


@pytest.mark.parametrize("learner", [Perceptron, AdalineGD])
@pytest.mark.parametrize("gate", GATES)
def test_defaults_learn_the_logic_gates(learner, gate, backend):
    model = learner(backend=backend).fit(GATE_INPUTS, GATES[gate])
    assert model.predict(GATE_INPUTS).tolist() == GATES[gate]


def test_a_default_perceptron_that_ends_without_errors_gets_every_row_right():
    ended_clean = 0
    for seed in range(100):
        X = np.random.default_rng(seed).normal(size=(40, 2))
        y = X[:, 0] + 0.5 * X[:, 1] > 0.2
        model = Perceptron(random_state=seed).fit(X, y)
        if model.errors_[-1] == 0:
            ended_clean += 1
            assert model.score(X, y) == 1.0
    assert ended_clean > 20


@pytest.mark.parametrize("n_features", [1, 10])
def test_default_probabilities_match_the_maximum_likelihood_ones(n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, n_features))
    y = rng.random(len(X)) < 1 / (1 + np.exp(3 - X.sum(axis=1) / n_features**0.5))
    ours, best = (
        LogisticSGD(random_state=0).fit(X, y),
        linear_model.LogisticRegression().fit(X, y),
    )
    assert ours.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.04)
    assert ours.coef_.sum() == pytest.approx(best.coef_.sum(), rel=0.06)


@pytest.mark.parametrize("learner", [Perceptron, AdalineGD, AdalineSGD, LogisticSGD])
@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_columns_whose_squares_leave_the_range_of_floats_are_learned(learner, scale, backend):
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = X.sum(axis=1) > 0
    assert learner(random_state=0, backend=backend).fit(X * scale, y).score(X * scale, y) > 0.9
