"""With eta="auto" the batch learners find the exact optimum, and choose their own penalty."""

import itertools
import tracemalloc

import naive
import numpy as np
import pytest
from helpers import assert_close, binary_and_multiclass, make_data
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse, special
from sklearn import datasets
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import OneHotEncoder, scale

from linclass import AdalineGD, ConvergenceWarning, LogisticGD

pytestmark = pytest.mark.filterwarnings("error:The fit has not converged")
each_batch_learner = pytest.mark.parametrize("learner", [AdalineGD, LogisticGD])
each_storage = pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])


def exact(C, **params):
    return LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12, max_iter=500, **params)


def steepest_slope(model, X, y):
    """The largest derivative of the mean penalised log loss, which is 0 at the optimum."""
    errors = np.eye(len(model.classes_))[y] - model.predict_proba(X)
    errors = errors[:, -len(model.intercept_) :] / len(y)
    return max(np.abs(X.T @ errors - model.l2_ * model.coef_.T).max(), *np.abs(errors.sum(axis=0)))


def assert_converged(model):
    assert model.stop_reason_ == "converged"
    assert np.isfinite(model.w_).all()
    assert np.all(np.diff(model.cost_) <= 0)


class TestTextbookStep:
    def test_numeric_eta_takes_the_batch_step(self, backend):
        X, y = make_data()
        params = {"eta": 0.01, "random_state": 0, "backend": backend}
        w, costs = LogisticGD(n_iter=0, **params).fit(X, y).w_.copy(), []
        for _ in range(5):
            p = special.expit(X @ w[1:] + w[0])
            costs.append(log_loss(y, p, normalize=False))
            w += 0.01 * np.append((y - p).sum(), (y - p) @ X)
        model = LogisticGD(n_iter=5, **params).fit(X, y)
        assert_close(model.w_, w)
        assert_close(model.cost_, costs)


class TestOptimum:
    @binary_and_multiclass
    @each_storage
    @pytest.mark.parametrize("weighted", [False, True])
    @pytest.mark.parametrize("fit_intercept", [True, False])
    def test_fit_matches_scikit_learn(self, n_classes, store, weighted, fit_intercept, backend):
        X, y = make_data(300, 8, n_classes, density=0.6)
        weights = np.random.default_rng(0).uniform(0, 3, 300) if weighted else np.ones(300)
        ours = LogisticGD(l2=0.01, standardize=False, fit_intercept=fit_intercept, backend=backend)
        ours.fit(store(X), y, sample_weight=weights)
        theirs = exact(1 / (0.01 * weights.sum()), fit_intercept=fit_intercept).fit(X, y, weights)
        assert_converged(ours)
        assert ours.l2_ == 0.01
        assert_close(ours.coef_, theirs.coef_, 1e-6)
        assert_close(ours.predict_proba(X), theirs.predict_proba(X), 1e-6)
        assert_close(ours.predict_log_proba(X), theirs.predict_log_proba(X), 1e-5)

    def test_one_against_the_rest_matches_scikit_learn(self, backend):
        X, y = make_data(200, 5, 4)
        ours = LogisticGD(l2=0.01, standardize=False, multiclass="ovr", backend=backend).fit(X, y)
        theirs = OneVsRestClassifier(exact(0.5)).fit(X, y)
        assert_close(ours.decision_function(X), theirs.decision_function(X), 1e-6)

    @pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_wine])
    def test_raw_columns_of_any_scale_match_scikit_learn(self, load):
        X, y = load(return_X_y=True)
        ours = LogisticGD(l2=1 / len(y), standardize=False).fit(X, y)
        assert_close(ours.coef_, exact(1.0).fit(X, y).coef_, 1e-5)

    @binary_and_multiclass
    def test_no_penalty_gives_the_maximum_likelihood_fit(self, n_classes, backend):
        X, y = make_data(300, 4, n_classes, noise=2.0)
        ours = LogisticGD(l2=0, backend=backend).fit(X * [1e-6, 1, 1e6, 1] + [0, 1e6, 0, 0], y)
        assert_close(ours.coef_ * [1e-6, 1, 1e6, 1], exact(np.inf).fit(X, y).coef_, 1e-6)

    @each_storage
    @pytest.mark.parametrize("shape", [(500, 6), (30, 40), (60, 900)], ids=str)
    def test_adaline_against_the_rest_is_ridge_regression(self, shape, store, backend):
        X, y = make_data(*shape, 3)
        ours = AdalineGD(l2=0.1, standardize=False, multiclass="ovr", backend=backend)
        ours.fit(store(X), y)
        assert_converged(ours)
        assert_close(ours.coef_, RidgeClassifier(alpha=0.1 * len(y)).fit(X, y).coef_, 1e-4)

    @binary_and_multiclass
    def test_penalty_acts_on_the_standardized_weights(self, n_classes, backend):
        X, y = make_data(100, 6, n_classes, density=0.5)
        X = X * np.logspace(-8, 8, 6)
        ours = AdalineGD(l2=0.1, multiclass="ovr", backend=backend).fit(X, y)
        Z = naive.standardized(X)
        assert_close(ours.net_input(X), RidgeClassifier(10.0).fit(Z, y).decision_function(Z), 1e-6)

    def test_cost_is_the_loss_and_penalty_before_each_step(self, backend):
        X, y = make_data(n_classes=3)
        params = {"l2": 0.1, "standardize": False, "backend": backend}
        with pytest.warns(ConvergenceWarning):
            *fits, last = (LogisticGD(n_iter=n, **params).fit(X, y) for n in [1, 2, 3])
        costs = [60 * log_loss(y, m.predict_proba(X)) + 3 * (m.coef_**2).sum() for m in fits]
        assert_close(last.cost_[1:], costs)

    def test_joint_adaline_minimises_the_sparsemax_loss(self, backend):
        X, y = make_data(100, 3, 4)

        def cost(flat):
            w = flat.reshape(4, 4)
            z = X @ w[:, 1:].T + w[:, 0]
            level = ((np.sort(z)[:, ::-1].cumsum(axis=1) - 1) / [1, 2, 3, 4]).max(axis=1)
            p = np.maximum(z - level[:, None], 0)
            loss = (p * (z - p / 2)).sum() + len(y) / 2 - z[range(100), y].sum()
            return loss + (w[:, 1:] ** 2).sum() / 2

        best = optimize.minimize(cost, np.zeros(16), tol=1e-10)
        ours = AdalineGD(l2=0.01, standardize=False, backend=backend).fit(X, y)
        assert_close(ours.coef_, best.x.reshape(4, 4)[:, 1:], 1e-5)
        assert_close(ours.cost_[-1], best.fun, 1e-7)

    @pytest.mark.parametrize(
        ("shape", "density"),
        [
            ((30_000, 5, 2), 1.0),
            ((30_000, 10, 5), 1.0),
            ((1000, 80, 8), 1.0),
            ((600, 200, 8), 1.0),
            ((500, 2000, 3), 0.01),
        ],
        ids=["sampled rows", "sampled pairs", "block per class", "shared block", "diagonal"],
    )
    def test_every_kind_of_hessian_leads_to_the_optimum(self, shape, density):
        X, y = make_data(*shape, density=density)
        X = X + 0.9 * X[:, :1] if density == 1 else sparse.csr_array(X)
        model = LogisticGD(l2=1e-3, standardize=False).fit(X, y)
        assert_converged(model)
        assert steepest_slope(model, X, y) < 2e-5
        assert model.n_iter_ < 150

    def test_wide_correlated_columns_do_not_stall(self):
        X, y = make_data(1000, 400, 3)
        X = X.cumsum(axis=1)
        model = LogisticGD(l2=1e-3, standardize=False).fit(X, y)
        assert_converged(model)
        assert model.n_iter_ < 200

    def test_rare_classes_and_heavy_tails_do_not_stall(self):
        rng = np.random.default_rng(0)
        X = scale(rng.standard_t(1.5, size=(20_000, 6)))
        y = (X[:, 0] > 0) + 2 * (X[:, 1] > np.quantile(X[:, 1], 0.9995))
        model = LogisticGD(l2=1 / len(y), standardize=False).fit(X, y)
        assert_converged(model)
        assert steepest_slope(model, X, y) < 1e-6

    @pytest.mark.parametrize("far", [1e4, 1e9])
    def test_far_value_on_the_right_side_does_not_hide_its_column(self, far):
        X, y = make_data(500, 3)
        clean = LogisticGD(l2=1e-3, standardize=False).fit(X[1:], y[1:])
        X[0, 0] = far * np.sign(clean.coef_[0, 0]) * (2 * y[0] - 1)
        assert_close(LogisticGD(l2=1e-3, standardize=False).fit(X, y).coef_, clean.coef_, 1e-3)

    @given(st.integers(0, 2**32 - 1), st.integers(5, 80), st.integers(1, 12), st.integers(2, 5))
    def test_slope_vanishes_on_any_small_table(self, seed, n_rows, n_columns, n_classes):
        X, y = make_data(n_rows, n_columns, n_classes, density=0.7, seed=seed)
        model = LogisticGD(l2=10.0 ** -(seed % 6), standardize=False).fit(X, y)
        assert_converged(model)
        assert steepest_slope(model, X, y) < 1e-6


class TestStopping:
    @each_batch_learner
    @binary_and_multiclass
    @pytest.mark.parametrize("shape", [(100, 3), (20, 50)], ids=str)
    def test_separable_data_ends_cleanly(self, learner, n_classes, shape, backend):
        X, y = make_data(*shape, n_classes, noise=0.0)
        X, y = X[n_classes:], y[n_classes:]  # The first labels do not follow the rule.
        model = learner(l2=0, backend=backend).fit(X, y)
        assert_converged(model)
        assert model.score(X, y) >= (1.0 if learner is LogisticGD or n_classes > 2 else 0.9)

    def test_fit_that_is_cut_short_warns(self):
        X, y = datasets.load_wine(return_X_y=True)
        with pytest.warns(ConvergenceWarning, match="n_iter"):
            model = LogisticGD(n_iter=2).fit(X, y)
        assert (model.stop_reason_, model.n_iter_, len(model.cost_)) == ("n_iter", 2, 2)

    @each_batch_learner
    def test_epochs_past_the_optimum_change_nothing(self, learner):
        X, y = make_data(200, 5, 3)
        model = learner(n_iter=300).fit(X, y)
        assert_converged(model)
        assert len(model.cost_) == 300
        assert_close(model.w_, learner().fit(X, y).w_, 0)

    @each_batch_learner
    def test_warm_start_from_the_optimum_stays_there(self, learner):
        X, y = make_data(200, 5, 3)
        model = learner(l2=0.01, warm_start=True).fit(X, y)
        before = model.w_.copy()
        assert model.fit(X, y).n_iter_ == 1
        assert_close(model.w_, before, 1e-6)


class TestOwnPenalty:
    @each_batch_learner
    @binary_and_multiclass
    def test_reported_penalty_gives_the_same_fit(self, learner, n_classes, backend):
        X, y = make_data(200, 6, n_classes)
        chosen = learner(backend=backend).fit(X, y)
        assert_converged(chosen)
        assert_close(learner(l2=chosen.l2_, backend=backend).fit(X, y).w_, chosen.w_, 1e-6)

    @each_batch_learner
    def test_noise_is_penalised_more_than_signal(self, learner):
        clear, noisy = (learner().fit(*make_data(500, 30, noise=noise)) for noise in [0.1, 10.0])
        assert noisy.l2_ > 4 * clear.l2_

    @each_batch_learner
    @pytest.mark.parametrize("n_others", [0, 10])
    def test_difference_of_two_timestamps_is_learned(self, learner, n_others):
        rng = np.random.default_rng(0)
        start, length = 1.7e9 + rng.uniform(0, 3e7, 2000), rng.uniform(0, 1e5, 2000)
        X = np.column_stack([start, start + length, rng.normal(size=(2000, n_others))])
        y = length > 5e4
        assert learner().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.96

    @pytest.mark.parametrize(
        ("learner", "n_inputs"), [(AdalineGD, 2), *((LogisticGD, n) for n in range(2, 7))]
    )
    def test_logic_gates_come_out_right(self, learner, n_inputs):
        X = np.array(list(itertools.product([0, 1], repeat=n_inputs)))
        for threshold in range(n_inputs):
            for y in X.sum(axis=1) > threshold, X.sum(axis=1) <= threshold:
                assert learner().fit(X, y).score(X, y) == 1.0

    @each_batch_learner
    def test_small_raw_columns_are_not_penalised_away(self, learner):
        X, y = make_data(500, 5)
        raw = X * np.logspace(-8, 8, 5)
        score = learner(standardize=False).fit(raw, y).score(raw, y)
        assert score > learner().fit(X, y).score(X, y) - 0.01

    @each_batch_learner
    def test_far_rows_that_make_a_class_are_kept(self, learner):
        X = np.exp(2 * np.random.default_rng(0).normal(size=(4000, 2)))
        y = X[:, 0] > 200
        assert learner().fit(X, y).predict(X[X[:, 0] > 1000]).all()

    @each_batch_learner
    def test_many_classes_of_sparse_words_are_not_penalised_away(self, learner):
        rng = np.random.default_rng(0)
        y = np.minimum(rng.geometric(0.15, 2000), 20)
        words = (rng.zipf(1.3, (2000, 8)) + 97 * y[:, None] * (rng.random((2000, 8)) < 0.3)) % 3000
        X = sparse.csr_array((np.ones(words.size), words.ravel(), np.arange(0, words.size + 1, 8)))
        ours, theirs = (
            model.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
            for model in [learner(), LogisticRegression()]
        )
        assert ours > theirs - 0.03

    def test_useless_one_hot_ids_are_not_overfitted(self):
        rng, n = np.random.default_rng(0), 5000
        ids = rng.integers([8, 2000, 2000], size=(2 * n, 3))
        y = rng.random(2 * n) < special.expit(np.linspace(-4, 0, 8)[ids[:, 0]])
        X = OneHotEncoder().fit_transform(ids)
        ours, theirs = (
            log_loss(y[n:], model.fit(X[:n], y[:n]).predict_proba(X[n:]))
            for model in [LogisticGD(), LogisticRegression()]
        )
        assert ours < 1.01 * theirs

    @each_batch_learner
    @binary_and_multiclass
    def test_sentinels_do_not_hide_their_column(self, learner, n_classes, backend):
        X, y = make_data(2000, 3, n_classes)
        dirty = X.copy()
        dirty[::200] = -9999
        clean, model = (learner(backend=backend).fit(rows, y) for rows in [X, dirty])
        assert model.score(X, y) > clean.score(X, y) - 0.01

    @each_batch_learner
    @binary_and_multiclass
    def test_whole_weights_equal_repeated_rows(self, learner, n_classes, backend):
        X, y = make_data(15, 30, n_classes)
        counts = np.random.default_rng(0).integers(5, size=15)
        weighted = learner(backend=backend).fit(X, y, sample_weight=counts)
        repeated = learner(backend=backend).fit(X.repeat(counts, axis=0), y.repeat(counts))
        assert_close(weighted.decision_function(X), repeated.decision_function(X), 1e-7)

    @each_batch_learner
    @binary_and_multiclass
    def test_sparse_equals_dense(self, learner, n_classes):
        X, y = make_data(300, 20, n_classes, density=0.3)
        X[:, 3] = 0.0
        dense, stored = (learner().fit(rows, y) for rows in [X, sparse.csr_array(X)])
        assert_close(stored.l2_, dense.l2_, 1e-6)
        assert_close(stored.w_, dense.w_, 1e-6)


@pytest.mark.native
@each_batch_learner
@pytest.mark.parametrize("shape", [(200_000, 20, 2), (100_000, 40, 3), (3000, 3000, 2)], ids=str)
def test_memory_is_much_less_than_that_of_the_data(learner, shape):
    X, y = make_data(*shape)
    tracemalloc.start()
    try:
        learner().fit(X, y)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes / 4
    finally:
        tracemalloc.stop()
