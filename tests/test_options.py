"""Averaging, margin, pocket, intercept, warm starts, threads, progress and refused combinations."""

import naive
import numpy as np
import pytest
from helpers import (
    STABLE_ETA,
    assert_close,
    assert_same_model,
    binary_and_multiclass,
    each_gradient_learner,
    each_kind_of_eta,
    each_learner,
    each_online_learner,
    history,
    make_data,
    stream,
)
from naive import assert_follows_the_rule

from linclass import AdalineGD, AdalineSGD, LogisticSGD, Perceptron


class TestAverage:
    @each_online_learner
    @binary_and_multiclass
    def test_weights_count_in_proportion_to_their_step(self, learner, n_classes, backend):
        X, y = make_data(n_classes=n_classes)
        assert_follows_the_rule(learner, backend, X, y, eta=0.05, average=True)

    @each_gradient_learner
    def test_batch_counts_as_one_step(self, learner, backend):
        assert_follows_the_rule(
            learner, backend, *make_data(), eta=0.01, average=True, batch_size=7
        )

    @each_online_learner
    def test_stream_predicts_with_the_average_after_every_row(self, learner, backend):
        X, y = make_data(20)
        params = {"eta": 0.05, "random_state": 0, "backend": backend}
        plain, averaged, iterates = learner(**params), learner(average=True, **params), []
        for step, (row, label) in enumerate(zip(X, y, strict=True), 1):
            iterates.append(plain.partial_fit(row, label).w_)
            expected = np.average(iterates, axis=0, weights=range(1, step + 1))
            assert_close(averaged.partial_fit(row, label).w_, expected)
            assert_close(averaged.net_input(row), np.r_[1.0, row] @ expected)

    @each_online_learner
    def test_assigning_weights_restarts_the_average(self, learner, backend):
        X, y = make_data()
        y = 2 * y - 1
        params = {"eta": 0.05, "average": True, "backend": backend}
        trained, fresh = learner(**params).fit(X, y), learner(**params)
        trained.w_ = fresh.w_ = np.arange(5.0)
        assert_close(trained.partial_fit(X, y).w_, fresh.partial_fit(X, y).w_)


class TestMargin:
    @pytest.mark.parametrize(("n_classes", "multiclass"), [(2, "ovr"), (3, "ovr"), (3, "argmax")])
    def test_rows_inside_the_margin_cause_updates(self, n_classes, multiclass, backend):
        X, y = make_data(n_classes=n_classes)
        assert_follows_the_rule(
            Perceptron, backend, X, y, eta=0.1, margin=0.7, multiclass=multiclass
        )

    @pytest.mark.parametrize(("x", "updates"), [(0.99, 1), (1.0, 0)])
    def test_row_on_the_margin_is_left_alone(self, x, updates, backend):
        model = Perceptron(eta=0.1, margin=1.0, backend=backend)
        model.w_ = [0.0, 1.0]
        assert model.partial_fit([x], 1).errors_ == [updates]


class TestPocket:
    @binary_and_multiclass
    @pytest.mark.parametrize("seed", range(3))
    def test_epoch_with_the_fewest_mistakes_is_kept(self, n_classes, seed, backend):
        X, y = make_data(n_classes=n_classes, noise=1.0, seed=seed)
        params = {"eta": 0.1, "n_iter": 10, "shuffle": True, "random_state": 0}
        run = naive.fit(Perceptron, X, y, **params)
        model = Perceptron(pocket=True, backend=backend, **params).fit(X, y)

        def accuracy(weights):
            z = naive.with_bias(X) @ weights.T
            return np.mean((z >= 0 if n_classes == 2 else z.argmax(axis=1)) == y)

        assert model.score(X, y) == max(map(accuracy, run.weights_by_epoch))
        assert any(np.allclose(model.w_, weights) for weights in run.weights_by_epoch)
        assert model.errors_ == run.history

    @each_kind_of_eta
    def test_more_epochs_never_lose_accuracy(self, eta, backend):
        X, y = make_data(noise=1.5)
        models = [Perceptron(eta, n_iter, pocket=True, backend=backend) for n_iter in range(1, 9)]
        scores = [model.fit(X, y).score(X, y) for model in models]
        assert scores == sorted(scores)


class TestIntercept:
    @each_learner
    @binary_and_multiclass
    def test_rule_holds_without_a_bias(self, learner, n_classes, backend):
        X, y = make_data(n_classes=n_classes)
        assert_follows_the_rule(learner, backend, X, y, eta=STABLE_ETA, fit_intercept=False)

    @each_learner
    def test_bias_stays_zero_when_standardizing(self, learner, backend):
        X, y = make_data()
        model = learner(n_iter=2, fit_intercept=False, backend=backend).fit(X + 3.0, y)
        assert model.intercept_.tolist() == [0.0]

    @each_online_learner
    def test_bias_stays_zero_in_a_stream(self, learner, backend):
        X, y = make_data()
        model = stream(learner(fit_intercept=False, backend=backend), X + 3.0, y, 7)
        assert model.intercept_.tolist() == [0.0]


@each_learner
class TestWarmStart:
    @each_kind_of_eta
    def test_warm_fit_on_other_rows_starts_from_the_same_scores(self, learner, eta, backend):
        X, y = make_data()
        model = learner(eta, 2, warm_start=True, backend=backend).fit(X, y)
        before = model.net_input(X)
        model.n_iter = 0
        assert_close(
            model.fit(2 * X[:25] + 1, y[:25]).net_input(X), before, 1e-5 if eta == "auto" else 1e-9
        )

    @each_kind_of_eta
    def test_warm_fit_extends_the_history(self, learner, eta, backend):
        X, y = make_data()
        model = learner(eta, 2, warm_start=True, backend=backend).fit(X, y).fit(X[:25], y[:25])
        assert model.samples_seen_ == [60, 120, 145, 170]
        assert (len(history(model)), model.n_iter_) == (4, 2)

    def test_warm_fit_refuses_another_width(self, learner):
        X, y = make_data()
        with pytest.raises(ValueError, match="features"):
            learner(warm_start=True).fit(X, y).fit(X[:, :2], y)


@each_learner
@each_kind_of_eta
@pytest.mark.parametrize("n_classes", [2, 12])
def test_threads_change_no_bit_on_data_large_enough_to_share(learner, eta, n_classes):
    X, y = make_data(12_000, 40, n_classes)
    eta = eta if eta == "auto" else 1e-5
    alone, shared = (learner(eta, 2, random_state=0, n_jobs=n).fit(X, y) for n in [None, 3])
    assert_same_model(shared, alone, tolerance=0)
    assert_close(shared.net_input(X), alone.net_input(X), tolerance=0)


@each_learner
def test_progress_is_shown_on_request_and_changes_nothing(learner, backend, capsys):
    X, y = make_data()
    params = {"n_iter": 3, "random_state": 0, "backend": backend}
    quiet = learner(**params).fit(X, y)
    assert capsys.readouterr() == ("", "")
    assert_same_model(learner(verbose=True, **params).fit(X, y), quiet, tolerance=0)
    shown = "".join(capsys.readouterr())
    for part in ["3/3", "errors" if learner is Perceptron else "cost", "rows/s"]:
        assert part in shown


@pytest.mark.parametrize(
    ("learner", "method", "params", "named"),
    [
        (AdalineSGD, "fit", {"eta": 0.01, "average": True, "l1": 0.1}, ["average", "l1"]),
        (LogisticSGD, "partial_fit", {"eta": 0.01, "average": True, "l1": 0.1}, ["average", "l1"]),
        (Perceptron, "fit", {"eta": 0.5, "l2": 2.0}, ["eta", "l2"]),
        (AdalineSGD, "fit", {"eta": 0.01, "l2": 10.0, "batch_size": 10}, ["eta", "l2"]),
        (AdalineSGD, "partial_fit", {"eta": 0.01, "l2": 2.0, "batch_size": None}, ["eta", "l2"]),
        (AdalineGD, "fit", {"eta": 0.01, "l2": 2.0}, ["eta", "l2"]),
        (AdalineGD, "fit", {"schedule": "invscaling"}, ["schedule", "auto"]),
        (AdalineSGD, "fit", {"power_t": 0.3}, ["power_t", "schedule"]),
        (AdalineGD, "fit", {"schedule": "adaptive"}, ["schedule", "auto"]),
        (Perceptron, "fit", {"pocket": True, "validation_fraction": 0.2}, ["pocket", "validation"]),
        (Perceptron, "partial_fit", {"pocket": True}, ["pocket", "partial_fit"]),
        (AdalineSGD, "partial_fit", {"validation_fraction": 0.2}, ["validation", "partial_fit"]),
    ],
)
def test_senseless_combination_is_refused_by_name(learner, method, params, named):
    model = learner(**params)
    with pytest.raises(ValueError, match="".join(f"(?=.*{word})" for word in named)):
        getattr(model, method)(*make_data())
    assert not model.w_initialized


@pytest.mark.parametrize(
    ("learner", "option"),
    [
        (Perceptron, "batch_size"),
        (AdalineSGD, "margin"),
        (LogisticSGD, "pocket"),
        (AdalineGD, "l1"),
        (AdalineGD, "average"),
        (AdalineGD, "shuffle"),
    ],
)
def test_option_of_another_learner_is_refused(learner, option):
    with pytest.raises(TypeError, match=option):
        learner(**{option: 1})
