"""What an estimator shows: its defaults, attributes, history, weights and use of randomness."""

import naive
import numpy as np
import pytest
from helpers import (
    STABLE_ETA,
    assert_close,
    assert_same_model,
    binary_and_multiclass,
    each_kind_of_eta,
    each_learner,
    each_online_learner,
    history,
    make_data,
    pickled,
    stream,
)
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from linclass import AdalineGD, AdalineSGD, LogisticSGD, Perceptron


class TestDefaults:
    @pytest.mark.parametrize(
        ("learner", "defaults"),
        [
            (Perceptron, {"eta": "auto", "n_iter": None, "random_state": 1}),
            (AdalineGD, {"eta": "auto", "n_iter": None, "random_state": 1}),
            (AdalineSGD, {"eta": "auto", "n_iter": None, "shuffle": True, "random_state": None}),
            (LogisticSGD, {"eta": "auto", "n_iter": None, "shuffle": True, "random_state": None}),
        ],
    )
    def test_positional_parameters_are_the_textbook_ones(self, learner, defaults):
        values = list(range(len(defaults)))
        assert {name: getattr(learner(), name) for name in defaults} == defaults
        assert [getattr(learner(*values), name) for name in defaults] == values
        assert learner().backend == "cython"
        with pytest.raises(TypeError, match="positional"):
            learner(*values, None)

    @pytest.mark.parametrize(
        ("learner", "given", "implied"),
        [
            (Perceptron, {}, {"shuffle": True, "average": True, "margin": 2.0}),
            (Perceptron, {"pocket": True}, {"average": False}),
            (AdalineSGD, {}, {"average": True, "multiclass": "sparsemax"}),
            (AdalineSGD, {"l1": 0.01}, {"average": True}),
            (LogisticSGD, {}, {"average": True, "multiclass": "softmax"}),
            (AdalineGD, {}, {}),
        ],
    )
    def test_automatic_eta_makes_the_documented_choices(self, learner, given, implied, backend):
        X, y = make_data(n_classes=3)
        given = given | {"n_iter": 3, "random_state": 0, "backend": backend}
        explicit = learner(standardize=True, init="zeros", **given, **implied)
        assert_same_model(learner(**given).fit(X, y), explicit.fit(X, y), tolerance=0)

    @pytest.mark.parametrize(
        "choice",
        [
            {"init": "normal"},
            {"shuffle": False},
            {"average": False},
            {"l2": 0.1},
        ],
        ids=str,
    )
    @each_online_learner
    def test_automatic_choice_can_be_overruled(self, learner, choice, backend):
        X, y = make_data()
        params = {"n_iter": 2, "random_state": 0, "backend": backend}
        chosen, default = learner(**params, **choice).fit(X, y), learner(**params).fit(X, y)
        assert not np.allclose(chosen.w_, default.w_)


@each_learner
class TestAttributes:
    @each_kind_of_eta
    @pytest.mark.parametrize(("n_classes", "shape"), [(2, (5,)), (3, (3, 5))])
    def test_fit_sets_the_usual_attributes(self, learner, eta, n_classes, shape, backend):
        X, y = make_data(n_classes=n_classes)
        model = learner(eta=eta, n_iter=3, backend=backend)
        assert model.fit(X, y) is model
        assert (model.w_.shape, model.w_.dtype) == (shape, np.float64)
        assert_array_equal(model.intercept_, np.atleast_2d(model.w_)[:, 0], strict=True)
        assert_array_equal(model.coef_, np.atleast_2d(model.w_)[:, 1:], strict=True)
        assert model.classes_.tolist() == list(range(n_classes))
        assert (model.n_features_in_, model.n_iter_) == (4, 3)
        assert model.stop_reason_ == "n_iter" or (learner, eta) == (AdalineGD, "auto")
        assert model.w_initialized
        assert not hasattr(model, "feature_names_in_")

    def test_unfitted_estimator_has_no_results(self, learner):
        model = learner()
        assert not model.w_initialized
        for name in ["w_", "coef_", "intercept_", "classes_", "n_features_in_", "n_iter_"]:
            assert not hasattr(model, name)

    @pytest.mark.parametrize("method", ["predict", "net_input", "decision_function"])
    def test_unfitted_estimator_refuses_to_predict(self, learner, method):
        with pytest.raises(NotFittedError, match="fit"):
            getattr(learner(), method)([[1.0, 2.0]])

    @each_kind_of_eta
    def test_second_fit_starts_afresh(self, learner, eta, backend):
        X, y = make_data()
        params = {"eta": eta, "n_iter": 3, "random_state": 0, "backend": backend}
        reused = learner(**params).fit(*make_data(30, 7, 3, seed=1))
        assert_same_model(reused.fit(X, y), learner(**params).fit(X, y), tolerance=0)

    @each_kind_of_eta
    def test_no_epochs_give_a_usable_untrained_model(self, learner, eta, backend):
        X, y = make_data()
        model = learner(eta=eta, n_iter=0, init="zeros", backend=backend).fit(X, y)
        assert (history(model), model.samples_seen_, model.n_iter_) == ([], [], 0)
        assert not model.w_.any()
        assert model.predict(X).tolist() == [1] * len(y)


@each_learner
class TestPrediction:
    @each_kind_of_eta
    @binary_and_multiclass
    def test_scores_are_the_weights_applied_to_raw_features(self, learner, eta, n_classes, backend):
        X, y = make_data(n_classes=n_classes)
        X = X * [1, 2, 0.1, 1] + [0, 1, -2, 0]
        model = learner(eta=eta, n_iter=3, backend=backend).fit(X, y)
        z = naive.with_bias(X) @ model.w_.T
        assert_close(model.net_input(X), z)
        assert_array_equal(model.decision_function(X), model.net_input(X))
        assert_array_equal(model.predict(X), z >= 0 if n_classes == 2 else z.argmax(axis=1))

    @binary_and_multiclass
    def test_one_row_gives_one_result(self, learner, n_classes, backend):
        X, y = make_data(n_classes=n_classes)
        model = learner(n_iter=2, backend=backend).fit(X, y)
        assert np.isscalar(model.predict(X[5]))
        assert model.predict(X[5]) == model.predict(X)[5]
        assert_close(model.net_input(X[5]), model.net_input(X)[5])
        assert_close(model.net_input(X[5:6]), model.net_input(X)[5:6])

    def test_score_is_weighted_accuracy(self, learner, backend):
        X, y = make_data(noise=2.0)
        model = learner(n_iter=2, backend=backend).fit(X, y)
        right, weights = model.predict(X) == y, np.arange(len(y))
        assert_close(model.score(X, y), right.mean())
        assert_close(model.score(X, y, weights), weights[right].sum() / weights.sum())

    def test_zero_score_predicts_the_positive_class(self, learner, backend):
        model = learner(backend=backend).fit([[0.0], [1.0]], ["no", "yes"])
        model.w_ = [-2.0, 1.0]
        assert model.predict([[np.nextafter(2, 0)], [2.0]]).tolist() == ["no", "yes"]

    def test_first_of_equal_scores_wins(self, learner, backend):
        model = learner(backend=backend).fit([[0.0], [1.0], [2.0]], ["a", "b", "c"])
        model.w_ = [[0.0, 0.0], [0.0, 1.0], [0.0, 1.0]]
        assert model.predict([[0.0], [1.0]]).tolist() == ["a", "b"]


@pytest.mark.parametrize("learner", [AdalineGD, AdalineSGD])
def test_adaline_activation_is_the_identity(learner):
    z = np.array([-3.0, 0.0, 0.5])
    assert_array_equal(learner().activation(z), z)


class TestHistory:
    @each_learner
    @each_kind_of_eta
    def test_fit_adds_an_entry_per_epoch(self, learner, eta, backend):
        model = learner(eta=eta, n_iter=3, backend=backend).fit(*make_data())
        entry = int if learner is Perceptron else float
        assert type(history(model)) is list
        assert [type(value) for value in history(model)] == [entry] * 3
        assert model.samples_seen_ == [60, 120, 180]
        assert not hasattr(model, "cost_" if learner is Perceptron else "errors_")

    @each_online_learner
    @each_kind_of_eta
    def test_partial_fit_adds_an_entry_per_call(self, learner, eta, backend):
        X, y = make_data()
        model = learner(eta=eta, n_iter=2, backend=backend).fit(X, y)
        fitted = list(history(model))
        stream(model, X, y, 25)
        assert history(model)[:2] == fitted
        assert len(history(model)) == 5
        assert model.samples_seen_ == [60, 120, 145, 170, 180]
        assert model.n_iter_ == 1

    @each_online_learner
    def test_editing_a_history_does_not_reach_the_model(self, learner):
        model = learner(n_iter=3).fit(*make_data())
        history(model).clear()
        model.samples_seen_.clear()
        assert len(history(pickled(model))) == len(model.samples_seen_) == 3

    @each_learner
    def test_refit_leaves_an_earlier_history_alone(self, learner):
        model = learner(n_iter=3).fit(*make_data())
        earlier, copy = history(model), list(history(model))
        model.fit(*make_data(seed=1))
        assert earlier == copy

    @pytest.mark.parametrize("learner", [Perceptron, AdalineSGD])
    def test_history_is_complete_up_to_its_bound_and_then_stops_growing(self, learner):
        row, model = np.ones(1), learner(eta=0.01)
        for _ in range(100_000):
            model.partial_fit(row, 1)
        assert model.samples_seen_ == list(range(1, 100_001))
        assert len(history(model)) == 100_000

        for _ in range(150_000):
            model.partial_fit(row, 1)
        assert len(history(model)) == len(model.samples_seen_) <= 100_000
        assert model.samples_seen_[-1] == 250_000
        assert np.all(np.diff(model.samples_seen_) > 0)


class TestAssigningWeights:
    @each_learner
    @each_kind_of_eta
    @binary_and_multiclass
    def test_assigned_weights_are_in_the_units_of_the_data(self, learner, eta, n_classes, backend):
        X, y = make_data(n_classes=n_classes)
        X += 1.0
        model = learner(eta=eta, n_iter=2, backend=backend).fit(X, y)
        model.predict(X[0])
        weights = np.random.default_rng(0).normal(size=model.w_.shape)
        model.w_ = weights
        assert_close(model.w_, weights)
        assert_close(model.net_input(X), naive.with_bias(X) @ weights.T)
        assert_close(model.net_input(X[0]), np.r_[1.0, X[0]] @ weights.T)

    @each_learner
    def test_coef_and_intercept_can_be_assigned_separately(self, learner):
        model = learner().fit(*make_data())
        bias = model.w_[0]
        model.coef_ = [[1.0, 2.0, 3.0, 4.0]]
        assert_close(model.w_, [bias, 1, 2, 3, 4])
        model.intercept_ = [5.0]
        assert_close(model.w_, [5, 1, 2, 3, 4])

    @each_learner
    @each_kind_of_eta
    @pytest.mark.parametrize("name", ["w_", "coef_", "intercept_"])
    def test_write_into_the_weights_raises(self, learner, eta, name):
        model = learner(eta=eta).fit(*make_data())
        for fitted in [model, pickled(model)]:
            with pytest.raises(ValueError, match="read-only"):
                getattr(fitted, name)[0] = 1.0

    @each_online_learner
    @each_kind_of_eta
    def test_weights_once_read_or_assigned_are_not_shared(self, learner, eta, backend):
        X, y = make_data()
        model = learner(eta=eta, n_iter=1, backend=backend).fit(X, y)
        assigned = np.ones(5)
        model.w_ = assigned
        assigned[:] = 7.0
        read = model.w_
        model.partial_fit(X, y)
        assert_close(read, np.ones(5))
        assert_array_equal(assigned, 7.0)

    @each_learner
    @pytest.mark.parametrize(
        ("weights", "labels"),
        [([0.0, 1.0], [-1, 1, 1]), ([[0.0, -1.0], [1.0, 0.0], [0.0, 1.0]], [0, 1, 2])],
    )
    def test_weights_make_an_unfitted_estimator_usable(self, learner, weights, labels, backend):
        model = learner(backend=backend)
        model.w_ = weights
        assert model.w_initialized
        assert model.predict([[-2.0], [0.0], [2.0]]).tolist() == labels

    @pytest.mark.parametrize("fitted", [False, True])
    def test_training_continues_from_assigned_weights(self, fitted, backend):
        model = AdalineSGD(eta=0.1, backend=backend)
        if fitted:
            model.fit([[0.0], [1.0]], [-1, 1])
        model.w_ = [0.5, 1.0]
        model.partial_fit([2.0], 1)
        assert_close(model.w_, [0.5 - 0.15, 1.0 - 0.3])

    @each_learner
    @pytest.mark.parametrize(
        "weights", [np.ones(4), np.ones((3, 5)), np.ones((1, 1, 5)), 1.0, np.full(5, np.nan)]
    )
    def test_unusable_weights_are_refused(self, learner, weights):
        model = learner().fit(*make_data())
        before = model.w_
        with pytest.raises(ValueError, match="w_"):
            model.w_ = weights
        assert_array_equal(model.w_, before)


class TestFirstCall:
    @each_online_learner
    @each_kind_of_eta
    @pytest.mark.parametrize("label", [-1, 1])
    def test_first_call_may_be_one_row_of_either_shape(self, learner, eta, label, backend):
        row, params = np.array([1.0, -2.0, 3.0]), {"eta": eta, "random_state": 0}
        flat = learner(backend=backend, **params).partial_fit(row, label)
        table = learner(backend=backend, **params).partial_fit(row[None], [label])
        assert flat.n_features_in_ == 3
        assert_same_model(flat, table)

    @each_online_learner
    def test_partial_fit_takes_rows_in_the_order_given(self, learner, backend):
        X, y = make_data()
        params = {"eta": 0.01, "random_state": 3}
        model = learner(shuffle=True, backend=backend, **params).partial_fit(X, y)
        assert_close(model.w_, naive.fit(learner, X, y, n_iter=1, shuffle=False, **params).w_)

    def test_batch_learner_has_no_partial_fit(self):
        assert not hasattr(AdalineGD(), "partial_fit")


class TestRandomness:
    @each_learner
    @binary_and_multiclass
    @pytest.mark.parametrize("seed", [0, 1, 2**32 - 1])
    def test_initial_weights_are_the_first_draw(self, learner, n_classes, seed, backend):
        model = learner(eta=0.01, n_iter=0, init="normal", random_state=seed, backend=backend)
        model.fit(*make_data(n_classes=n_classes))
        assert_array_equal(model.w_, np.random.RandomState(seed).normal(0, 0.01, model.w_.shape))

    @each_online_learner
    @pytest.mark.parametrize("init", ["zeros", "normal"])
    @pytest.mark.parametrize("n_rows", [2, 3, 64, 65, 700])
    def test_each_shuffle_reorders_the_previous_order(self, learner, init, n_rows, backend):
        X, y = make_data(n_rows)
        naive.assert_follows_the_rule(
            learner, backend, X, y, eta=0.01, n_iter=2, shuffle=True, init=init, random_state=0
        )

    @each_online_learner
    @each_kind_of_eta
    @pytest.mark.parametrize("make_seed", [int, np.random.RandomState, np.random.default_rng])
    def test_seed_decides_the_model(self, learner, eta, make_seed, backend):
        X, y = make_data()
        params = {"eta": eta, "n_iter": 2, "shuffle": True, "backend": backend}
        model = learner(random_state=make_seed(0), **params)
        first = model.fit(X, y).w_
        assert_array_equal(model.fit(X, y).w_, first)
        assert_array_equal(learner(random_state=make_seed(0), **params).fit(X, y).w_, first)
        assert not np.allclose(learner(random_state=make_seed(1), **params).fit(X, y).w_, first)

    def test_random_state_instance_acts_like_its_seed(self, backend):
        X, y = make_data()
        seeded, given = (
            AdalineSGD(eta=0.01, random_state=seed, backend=backend).fit(X, y)
            for seed in [5, np.random.RandomState(5)]
        )
        assert_same_model(given, seeded, tolerance=0)

    @pytest.mark.parametrize("make_generator", [np.random.RandomState, np.random.default_rng])
    def test_given_generator_is_not_advanced(self, make_generator, backend):
        generator = make_generator(0)
        AdalineSGD(eta=0.01, random_state=generator, backend=backend).fit(*make_data())
        assert generator.random() == make_generator(0).random()

    @each_kind_of_eta
    def test_no_seed_draws_one_from_the_global_generator(self, eta, backend):
        X, y = make_data(200)
        model, runs = AdalineSGD(eta=eta, n_iter=2, random_state=None, backend=backend), []
        for _ in range(2):
            np.random.seed(7)  # noqa: NPY002
            runs.append([model.fit(X, y).w_, model.fit(X, y).w_])
        assert not np.array_equal(*runs[0])
        assert_array_equal(*runs)


class TestSubclasses:
    @each_learner
    @pytest.mark.parametrize("method", ["activation", "net_input"])
    def test_override_that_training_would_ignore_is_refused(self, learner, method, backend):
        parent = type("Parent", (learner,), {method: lambda self, values: np.tanh(values)})
        for subclass in [parent, type("Child", (parent,), {})]:
            with pytest.raises(TypeError, match=method):
                subclass(backend=backend).fit(*make_data())

    @each_online_learner
    @pytest.mark.parametrize("method", ["activation", "net_input"])
    def test_override_is_refused_in_a_stream_too(self, learner, method):
        subclass = type("Custom", (learner,), {method: lambda self, values: np.tanh(values)})
        model = subclass(eta=0.01)
        model.w_ = [0.0, 1.0]
        with pytest.raises(TypeError, match=method):
            model.partial_fit(np.ones(1), 1)

    @each_learner
    def test_subclass_that_overrides_neither_trains_as_usual(self, learner):
        class Described(learner):
            def describe(self):
                return f"{self.n_features_in_} features"

        X, y = make_data()
        params = {"eta": STABLE_ETA, "random_state": 0}
        assert_same_model(Described(**params).fit(X, y), learner(**params).fit(X, y), tolerance=0)
