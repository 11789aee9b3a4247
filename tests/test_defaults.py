"""A default `fit` on raw columns is as good as a scaled, converged logistic regression."""

import functools
from itertools import product

import numpy as np
import pytest
from helpers import ONLINE_LEARNERS, each_gradient_learner, each_online_learner, make_data
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit, softmax
from sklearn import datasets
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from linclass import AdalineSGD, LogisticSGD, Perceptron

SENTINEL = -9999.0
each_storage = pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def peer():
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


def held_out(model, X, y):
    """The accuracy on the second half of the rows, after a fit on the first."""
    half = len(y) // 2
    return model.fit(X[:half], y[:half]).score(X[half:], y[half:])


def labelled(X, coef, rng):
    """Labels drawn from a logistic model, and the accuracy of that model on the second half."""
    scores = X @ coef
    y = rng.random(len(X)) < expit(scores)
    return y, np.mean(((scores > 0) == y)[len(y) // 2 :])


@functools.cache
def cross_validated(make, load):
    """The mean accuracy and log loss of five splits. The latter is NaN without probabilities."""
    model = peer() if make is peer else make(random_state=0)
    scoring = ["accuracy", "neg_log_loss"] if make in (peer, LogisticSGD) else ["accuracy"]
    splits = StratifiedShuffleSplit(5, test_size=0.3, random_state=0)
    scores = cross_validate(model, *load(return_X_y=True), cv=splits, scoring=scoring)
    return scores["test_accuracy"].mean(), -np.mean(scores.get("test_neg_log_loss", np.nan))


@pytest.mark.parametrize(
    "load",
    [datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer, datasets.load_digits],
)
class TestRealTables:
    @each_online_learner
    def test_accuracy_is_the_peers(self, learner, load):
        slack = 0.01 if learner is LogisticSGD else 0.02
        assert cross_validated(learner, load)[0] >= cross_validated(peer, load)[0] - slack

    def test_log_loss_is_the_peers(self, load):
        assert cross_validated(LogisticSGD, load)[1] <= 1.2 * cross_validated(peer, load)[1]


class TestJointClasses:
    @each_online_learner
    def test_classes_that_lie_in_a_row_are_told_apart(self, learner, rng):
        y = rng.integers(7, size=2000)
        X = np.column_stack([rng.normal(y, 0.2), rng.normal(size=len(y))])
        assert held_out(learner(random_state=0), X, y) > 0.96

    @pytest.mark.parametrize(
        ("learner", "joint"),
        [(Perceptron, "argmax"), (AdalineSGD, "sparsemax"), (LogisticSGD, "softmax")],
    )
    def test_default_is_joint_unless_eta_is_a_number(self, learner, joint):
        X, y = make_data(n_classes=3)
        for eta, rule, other in [("auto", joint, "ovr"), (0.01, "ovr", joint)]:
            default, same, different = (
                learner(eta, multiclass=multiclass, random_state=0).fit(X, y).w_
                for multiclass in [None, rule, other]
            )
            assert np.array_equal(default, same)
            assert not np.allclose(default, different)

    def test_two_class_adaline_is_least_squares(self):
        X, y = make_data(2000)
        exact = Ridge(alpha=0).fit(X, 2.0 * y - 1)
        model = AdalineSGD(random_state=0).fit(X, y)
        assert model.net_input(X) == pytest.approx(exact.predict(X), abs=0.03)


class TestEpochs:
    @each_online_learner
    def test_few_rows_get_many_epochs_and_many_rows_few(self, learner):
        few, many = (learner().fit(*make_data(n_rows, 2)).n_iter_ for n_rows in [4, 300_000])
        assert few >= 200
        assert many <= 5

    @each_online_learner
    def test_a_number_runs_that_many(self, learner):
        assert learner(n_iter=7).fit(*make_data()).n_iter_ == 7

    @each_online_learner
    def test_rows_sorted_by_label_are_learned(self, learner):
        X, y = make_data(60_000, 6, 5)
        order = np.argsort(y)
        shuffled = learner(n_iter=2, random_state=0).fit(X, y)
        ordered = learner(n_iter=2, random_state=0).fit(X[order], y[order])
        assert ordered.score(X, y) >= shuffled.score(X, y) - 0.005


class TestBoundaries:
    # Least squares itself gets a gate of three inputs wrong.
    @pytest.mark.parametrize(
        ("learner", "n_inputs"), [*product(ONLINE_LEARNERS, [2]), (Perceptron, 3), (LogisticSGD, 3)]
    )
    @pytest.mark.parametrize("gate", [np.all, np.any])
    @pytest.mark.parametrize("low", [0, -1])
    def test_logic_gates_are_right_for_every_seed(self, learner, n_inputs, gate, low):
        X = np.array(list(product([low, 1], repeat=n_inputs)))
        y = gate(X == 1, axis=1)
        for seed, labels in product(range(5), [y, ~y]):
            assert learner(random_state=seed).fit(X, labels).score(X, labels) == 1

    @each_online_learner
    def test_boundary_runs_through_the_middle_of_a_gap(self, learner, backend):
        X = np.array([[1.0], [2.0], [3.0], [7.0], [8.0], [9.0]])
        model = learner(random_state=0, backend=backend).fit(X, X[:, 0] > 5)
        assert model.predict([[4.5], [5.5]]).tolist() == [False, True]

    @given(seed=st.integers(0, 10_000), n_features=st.integers(1, 6))
    def test_perceptron_separates_rows_that_a_thin_gap_divides(self, seed, n_features):
        X = np.random.default_rng(seed).normal(size=(100, n_features))
        distance = X.sum(axis=1) / n_features**0.5 - 0.4
        X, y = X[abs(distance) > 0.02], distance[abs(distance) > 0.02] > 0
        assert Perceptron(random_state=seed).fit(X, y).score(X, y) == 1

    def test_perceptron_ranks_a_rare_class_that_it_never_predicts(self, rng):
        X = rng.normal(size=(8000, 40))
        risk = 0.5 * X[:, :3].sum(axis=1) - 3
        y = rng.random(len(X)) < expit(risk)
        scores = Perceptron(random_state=0).fit(X, y).decision_function(X)
        assert roc_auc_score(y, scores) >= roc_auc_score(y, risk) - 0.01


@each_online_learner
class TestRoughColumns:
    COEF = np.array([4.0, -3.0, 2.0, 0.0])

    @pytest.mark.parametrize("outlier", [1e3, -1e6, 1e30])
    def test_one_outlier(self, learner, outlier, rng):
        X = rng.normal(size=(3000, 4))
        y, best = labelled(X, self.COEF, rng)
        X[0, 0] = outlier
        assert held_out(learner(random_state=0), X, y) >= best - 0.015

    @pytest.mark.parametrize("share", [0.005, 0.05, 0.2])
    @pytest.mark.parametrize("scale", [1, 100])
    def test_sentinels(self, learner, share, scale, rng):
        X = rng.normal(scale=scale, size=(6000, 4))
        y, best = labelled(X, self.COEF / scale, rng)
        X[np.flatnonzero(rng.random(3000) < share), 1] = SENTINEL
        assert held_out(learner(random_state=0), X, y) >= best - 0.015

    @each_storage
    def test_sentinels_in_a_column_of_mostly_zeros(self, learner, store, rng):
        X = np.column_stack([rng.random(4000) < 0.3, rng.normal(size=4000)])
        y, best = labelled(X - [0.3, 0], [6.0, 2.0], rng)
        X[:2000:100, 0] = SENTINEL
        assert held_out(learner(random_state=0), store(X), y) >= best - 0.02

    def test_recurring_sentinels_in_a_useless_column(self, learner, rng):
        X = rng.normal(size=(6000, 4))
        y, best = labelled(X, self.COEF, rng)
        X[rng.random(len(X)) < 0.15, 3] = SENTINEL
        assert held_out(learner(random_state=0), X, y) >= best - 0.015

    def test_column_that_is_tiny_unless_it_matters(self, learner, rng):
        y = rng.random(3000) < 0.2
        X = np.column_stack([np.where(y, 0.9, 1e-6 * rng.random(3000)), rng.normal(size=(3000, 5))])
        assert held_out(learner(random_state=0), X, y) == 1

    def test_heavy_tails(self, learner, rng):
        X = rng.lognormal(sigma=2, size=(6000, 4))
        y, best = labelled(X, [3.0, -3.0, 1.0, -1.0], rng)
        slack = 0.05 if learner is AdalineSGD else 0.015  # Squared errors chase the tails.
        assert held_out(learner(random_state=0), X, y) >= best - slack

    @pytest.mark.parametrize("n_others", [0, 60])
    @pytest.mark.parametrize("l1", [0.0, 1e-9])
    def test_label_in_the_difference_of_near_duplicates(self, learner, n_others, l1, rng):
        opened, took = 1.6e9 + rng.uniform(0, 5e7, 6000), rng.uniform(0, 120, 6000)
        X = np.column_stack([opened, rng.normal(size=(6000, n_others)), opened + took])
        assert held_out(learner(l1=l1, random_state=0), X, took > 60) > 0.95

    def test_label_in_the_differences_of_many_pairs(self, learner, rng):
        before, change = rng.normal(size=(2, 6000, 30))
        X = np.hstack([before, before + 1e-3 * change])
        assert held_out(learner(random_state=0), X, change.sum(axis=1) > 0) > 0.94

    def test_many_copies_of_a_column(self, learner, rng):
        X = rng.normal(size=(4000, 4))
        y, best = labelled(X, self.COEF, rng)
        assert held_out(learner(random_state=0), X[:, [0] * 80 + [1, 2]], y) >= best - 0.015

    def test_rising_timestamp(self, learner, rng):
        X = rng.normal(size=(4000, 4))
        y, best = labelled(X, self.COEF, rng)
        X[:, 3] = 1.7e12 + np.arange(len(X))
        assert held_out(learner(random_state=0), X, y) >= best - 0.015

    @each_storage
    def test_rare_flag_that_decides_the_label(self, learner, store, rng):
        y = np.arange(30_000) % 1500 == 700
        X = store(np.column_stack([y, rng.normal(size=(len(y), 12))]))
        assert learner(random_state=0).fit(X, y).score(X, y) == 1


class TestUnevenRows:
    @each_online_learner
    def test_balanced_class_of_one_in_2000(self, learner, rng):
        y, y_new = np.arange(60_000) % 2000 == 0, np.arange(4000) % 2 == 0
        X, X_new = (rng.normal(1.5 * t[:, None], size=(len(t), 3)) for t in [y, y_new])
        exact = LogisticRegression(class_weight="balanced").fit(X, y)
        model = learner(class_weight="balanced", random_state=0).fit(X, y)
        assert model.score(X_new, y_new) >= exact.score(X_new, y_new) - 0.015

    @pytest.mark.parametrize("learner", [Perceptron, LogisticSGD])
    @pytest.mark.parametrize("heavy", [1e3, 1e8])
    def test_one_heavy_row_leaves_the_others_learned(self, learner, heavy):
        X, y = make_data(3000)
        plain = learner(random_state=0).fit(X, y)
        weights = np.ones(len(y))
        weights[np.argmax(plain.predict(X) == y)] = heavy
        model = learner(random_state=0).fit(X, y, sample_weight=weights)
        assert model.score(X, y) >= plain.score(X, y) - 0.02


class TestCalibration:
    @pytest.mark.parametrize("log_odds", [0, -3, -8])
    def test_events_are_forecast_as_often_as_they_happen(self, log_odds, rng):
        X = rng.normal(size=(100_000, 5))
        y = rng.random(len(X)) < expit(log_odds + X[:, 0])
        ours, exact = (m.fit(X, y).predict_proba(X) for m in [LogisticSGD(random_state=0), peer()])
        assert ours[:, 1].mean() == pytest.approx(y.mean(), rel=0.15)
        assert log_loss(y, ours) <= 1.01 * log_loss(y, exact)

    def test_confidence_is_right_among_100_classes(self, rng):
        X = rng.normal(size=(20_000, 8))
        scores = X @ rng.normal(size=(8, 100))
        y = np.argmax(scores + rng.gumbel(size=scores.shape), axis=1)
        model, new = LogisticSGD(random_state=0).fit(X[:10_000], y[:10_000]), slice(10_000, None)
        ours, true = model.predict_proba(X[new]), softmax(scores[new], axis=1)
        assert ours.max(axis=1).mean() == pytest.approx(true.max(axis=1).mean(), abs=0.025)
        assert log_loss(y[new], ours) <= 1.03 * log_loss(y[new], true)

    def test_useless_ids_are_not_memorized(self, rng):
        ids = rng.integers([8, 3000, 4000], size=(20_000, 3))
        y = rng.random(len(ids)) < expit(0.4 * ids[:, 0] - 4)
        X = OneHotEncoder().fit_transform(ids)
        ours, exact = (
            log_loss(y[10_000:], m.fit(X[:10_000], y[:10_000]).predict_proba(X[10_000:]))
            for m in [LogisticSGD(random_state=0), LogisticRegression()]
        )
        assert ours <= 1.03 * exact


def lasso(learner, l1, n_rows):
    """The exact solver for this learner's loss and penalty, on targets of -1 and 1."""
    if learner is AdalineSGD:
        return Lasso(alpha=l1)
    return LogisticRegression(C=1 / (l1 * n_rows), l1_ratio=1, solver="saga", random_state=0)


class TestPenalties:
    @pytest.fixture
    def few_useful_columns(self, rng):
        X = StandardScaler().fit_transform(rng.normal(size=(2000, 20)))
        y, _ = labelled(X[:, :4], [2.0, -1.5, 1.0, 0.7], rng)
        return X, np.where(y, 1, -1)

    @each_online_learner
    def test_tiny_l1_changes_nothing(self, learner):
        X, y = make_data(2000, noise=2.0)
        plain, tiny = (learner(l1=l1, random_state=0).fit(X, y) for l1 in [0.0, 1e-9])
        assert tiny.w_ == pytest.approx(plain.w_, abs=0.01)

    @each_gradient_learner
    @each_storage
    def test_l1_comes_near_the_lasso(self, learner, store, few_useful_columns):
        X, y = few_useful_columns
        model = learner(l1=0.04, random_state=0).fit(store(X), y)
        exact = lasso(learner, 0.04, len(y)).fit(X, y).coef_.ravel()
        assert model.coef_.ravel() == pytest.approx(exact, abs=0.02)
        assert np.flatnonzero(model.coef_).tolist() == np.flatnonzero(exact).tolist()

    @each_online_learner
    def test_select_from_model_keeps_what_l1_keeps(self, learner, few_useful_columns):
        X, y = few_useful_columns
        selector = SelectFromModel(learner(l1=0.04, random_state=0))
        kept = selector.fit(X * np.logspace(-3, 3, 20), y).get_support(indices=True).tolist()
        assert kept == np.flatnonzero(selector.estimator_.coef_).tolist()
        assert kept[:4] == [0, 1, 2, 3]
        assert len(kept) < 10

    @pytest.mark.parametrize("l2", [1e-3, 0.1, 10.0])
    @pytest.mark.parametrize("standardize", [True, False])
    def test_l2_comes_near_the_ridge_optimum(self, l2, standardize):
        X, y = make_data(1000, noise=1.0)
        X *= [0.1, 1, 3, 10]
        Z = StandardScaler().fit_transform(X) if standardize else X
        exact = LogisticRegression(C=1 / (l2 * len(y)), tol=1e-8).fit(Z, y)
        model = LogisticSGD(l2=l2, standardize=standardize, random_state=0).fit(X, y)
        assert model.predict_proba(X) == pytest.approx(exact.predict_proba(Z), abs=0.02)


def rough_table(n_classes):
    """Rare, empty and constant columns, a near-duplicate that matters, and sentinels."""
    X, y = make_data(300, 8, n_classes, density=0.3)
    rng = np.random.default_rng(1)
    start, wild = rng.normal(1e6, 1e3, len(y)), rng.normal(y)
    wild[::60] = SENTINEL
    return np.column_stack([X, start, start + rng.normal(y), wild, 0 * y, 0 * y + 3]), y


@each_online_learner
@pytest.mark.parametrize("n_classes", [2, 3])
class TestOneRule:
    @pytest.mark.parametrize(
        "options",
        [
            {},
            {"l1": 0.01, "l2": 0.01, "standardize": False},
            {"multiclass": "ovr", "average": False, "class_weight": "balanced"},
            {"fit_intercept": False, "shuffle": False, "schedule": "invscaling"},
        ],
        ids=str,
    )
    def test_backends_and_storages_agree(self, learner, n_classes, options):
        X, y = rough_table(n_classes)
        expected, *others = (
            learner(n_iter=3, random_state=0, backend=backend, **options).fit(store(X), y)
            for backend, store in product(["numpy", "cython"], [np.asarray, sparse.csr_array])
        )
        for model in others:
            assert model.net_input(X) == pytest.approx(expected.net_input(X), rel=1e-3, abs=1e-3)

    def test_warm_start_begins_with_the_same_scores(self, learner, n_classes, backend):
        X, y = rough_table(n_classes)
        model = learner(n_iter=3, warm_start=True, random_state=0, backend=backend).fit(X, y)
        before = model.net_input(X)
        model.set_params(n_iter=0).fit(X[:200], y[:200])
        assert model.net_input(X) == pytest.approx(before, rel=1e-4, abs=1e-3)


@each_online_learner
@pytest.mark.parametrize("n_classes", [2, 11])
@pytest.mark.parametrize("n_features", [17, 128, 300])
def test_backends_agree_on_wide_rows(learner, n_classes, n_features):
    X, y = make_data(90, n_features, n_classes)
    compiled, plain = (
        learner(n_iter=2, random_state=0, backend=backend).fit(X + 1e6, y).net_input(X + 1e6)
        for backend in ("cython", "numpy")
    )
    assert compiled == pytest.approx(plain, abs=1e-3)
