"""Learning-rate schedules and early stopping."""

import naive
import numpy as np
import pytest
from helpers import (
    BATCH_LEARNERS,
    STABLE_ETA,
    assert_close,
    assert_same_model,
    each_kind_of_eta,
    each_learner,
    each_online_learner,
    history,
    make_data,
    stream,
)
from naive import assert_follows_the_rule

from linclass import AdalineSGD, Perceptron


def current_rate(model):
    """Measure an Adaline's eta by the step that its bias takes on a row of zeros."""
    bias = model.w_[0]
    model.partial_fit(np.zeros(model.n_features_in_), 1)
    return (model.w_[0] - bias) / (1 - bias)


class TestSchedules:
    @each_learner
    @pytest.mark.parametrize("power", [{}, {"power_t": 0.25}, {"power_t": 1.0}], ids=str)
    def test_invscaling_divides_eta_by_a_power_of_the_step(self, learner, power, backend):
        assert_follows_the_rule(
            learner, backend, *make_data(), eta=0.005, schedule="invscaling", **power
        )

    def test_invscaling_counts_batches(self, backend):
        assert_follows_the_rule(
            AdalineSGD, backend, *make_data(), eta=0.01, schedule="invscaling", batch_size=7
        )

    @each_online_learner
    def test_invscaling_carries_on_from_fit_into_a_stream(self, learner, backend):
        X, y = make_data()
        params = {"eta": 0.05, "random_state": 0, "shuffle": False, "schedule": "invscaling"}
        model = stream(learner(n_iter=1, backend=backend, **params).fit(X, y), X, y, 7)
        assert_close(model.w_, naive.fit(learner, X, y, n_iter=2, **params).w_)

    def test_adaptive_rate_is_constant_while_the_cost_falls(self, backend):
        X, y = make_data()
        params = {"eta": STABLE_ETA, "n_iter": 10, "random_state": 0, "backend": backend}
        adaptive = AdalineSGD(schedule="adaptive", **params).fit(X, y)
        assert_same_model(adaptive, AdalineSGD(**params).fit(X, y))

    def test_adaptive_rate_falls_by_fives_and_stays_down_in_a_stream(self, backend):
        model = AdalineSGD(
            0.1, 15, random_state=0, schedule="adaptive", n_iter_no_change=2, backend=backend
        )
        cuts = np.emath.logn(5, 0.1 / current_rate(model.fit(*make_data())))
        assert cuts >= 1
        assert_close(cuts, round(cuts), 1e-6)

    def test_adaptive_rate_settles_where_a_constant_one_cannot(self):
        X, y = make_data()
        optimum = np.linalg.lstsq(naive.with_bias(X), 2.0 * y - 1)[0]
        constant, adaptive = (
            np.abs(AdalineSGD(0.1, 100, random_state=0, schedule=name).fit(X, y).w_ - optimum).max()
            for name in ["constant", "adaptive"]
        )
        assert adaptive < constant / 10

    def test_adaptive_rate_is_cut_before_tol_may_stop_the_fit(self):
        X, y = make_data()
        params = {"eta": 0.1, "n_iter": 500, "random_state": 0, "tol": 1e-3}
        adaptive = AdalineSGD(schedule="adaptive", **params).fit(X, y)
        assert adaptive.stop_reason_ == "converged"
        assert adaptive.n_iter_ > AdalineSGD(**params).fit(X, y).n_iter_


def epochs_until_stalled(costs, tol, patience):
    best, stalled = np.inf, 0
    for epoch, cost in enumerate(costs, 1):
        stalled = stalled + 1 if cost > best - tol else 0
        best = min(best, cost)
        if stalled == patience:
            return epoch
    raise AssertionError("The cost never stalls.")


class TestTolerance:
    @each_learner
    @each_kind_of_eta
    @pytest.mark.parametrize("patience", [1, 4])
    def test_fit_stops_after_so_many_epochs_without_progress(self, learner, eta, patience, backend):
        X, y = make_data(30, noise=3.0)
        tol = 0.3 if learner in BATCH_LEARNERS else 0.01
        params = {"eta": eta, "n_iter": 60, "random_state": 0, "backend": backend}
        full = history(learner(**params).fit(X, y))
        model = learner(tol=tol, n_iter_no_change=patience, **params).fit(X, y)
        assert model.stop_reason_ == "converged"
        assert model.n_iter_ == epochs_until_stalled(full, tol, patience)
        assert_close(history(model), full[: model.n_iter_])

    @each_learner
    def test_fit_that_runs_out_of_epochs_says_so(self, learner, backend):
        model = learner(STABLE_ETA, 3, tol=1e-9, backend=backend).fit(*make_data())
        assert (model.stop_reason_, model.n_iter_) == ("n_iter", 3)

    @pytest.mark.parametrize("tol", [0.0, 1e-3])
    def test_perceptron_stops_once_it_separates_the_data(self, tol, backend):
        X, y = make_data(noise=0.0)
        model = Perceptron(0.1, 200, tol=tol, backend=backend).fit(X, y)
        assert model.stop_reason_ == "converged"
        assert model.n_iter_ < 200

    @pytest.mark.parametrize("eta", [0.1, "auto"])
    @pytest.mark.parametrize("seed", range(10))
    def test_perceptron_does_not_converge_with_separable_rows_wrong(self, eta, seed):
        X = np.random.default_rng(seed).normal(size=(200, 4))
        y = X[:, : 2 + seed % 2].argmax(axis=1)
        model = Perceptron(eta, 1000, tol=1e-3, multiclass="argmax").fit(X, y)
        assert model.stop_reason_ == "n_iter" or model.score(X, y) == 1.0

    @each_learner
    def test_fit_without_tol_runs_every_epoch(self, learner):
        model = learner(n_iter=100).fit([[-1.0], [1.0]], [0, 1])
        assert model.n_iter_ == 100
        assert model.stop_reason_ == ("converged" if learner in BATCH_LEARNERS else "n_iter")


@each_learner
class TestValidation:
    @each_kind_of_eta
    def test_held_out_rows_are_scored_and_not_trained_on(self, learner, eta, backend):
        model = learner(eta, 3, random_state=0, validation_fraction=0.25, backend=backend)
        model.fit(*make_data(80))
        assert model.samples_seen_ == pytest.approx([60, 120, 180], rel=0.02)
        assert len(model.validation_scores_) == 3
        assert all(0 <= score <= 1 for score in model.validation_scores_)

    def test_held_out_rows_do_not_leak_into_training(self, learner):
        # Each row has a column of its own, so only training on it can move that weight.
        X, y = np.eye(40), np.arange(40) % 2
        margin = {"margin": 100.0} if learner is Perceptron else {}
        model = learner(n_iter=3, random_state=0, validation_fraction=0.25, **margin).fit(X, y)
        assert np.sum(model.coef_ == 0) == 10

    @each_kind_of_eta
    def test_weights_of_the_best_epoch_are_kept(self, learner, eta):
        X, y = make_data(120, 30, noise=1.5)
        params = {"eta": eta, "random_state": 0, "validation_fraction": 0.3}
        model = learner(n_iter=200, tol=1e-3, **params).fit(X, y)
        best = np.argmax(model.validation_scores_) + 1
        assert model.stop_reason_ == "converged"
        assert model.n_iter_ == best + 5 == len(model.validation_scores_)
        assert_close(model.w_, learner(n_iter=best, **params).fit(X, y).w_)

    def test_only_rows_with_weight_are_held_out(self, learner):
        X, y = make_data(40)
        for seed in range(10):
            model = learner(n_iter=2, random_state=seed, validation_fraction=0.1)
            assert model.fit(X, y, np.arange(40) < 10).samples_seen_ == [9, 18]

    def test_validation_alone_stops_a_fit(self, learner):
        model = learner(n_iter=200, random_state=0, validation_fraction=0.3).fit(*make_data())
        assert model.stop_reason_ == "converged"

    def test_sorted_labels_do_not_skew_the_split(self, learner):
        X, y = make_data(300, n_classes=3, noise=0.0)
        order = np.argsort(y)
        model = learner(random_state=0, validation_fraction=0.3).fit(X[order], y[order])
        assert max(model.validation_scores_) > 0.8
        assert model.score(X, y) > 0.8
