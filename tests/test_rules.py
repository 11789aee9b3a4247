"""The update rules beyond the textbook's runs, against naive loops and scikit-learn."""

import naive
import numpy as np
import pytest
from helpers import (
    STABLE_ETA,
    assert_close,
    assert_same_model,
    binary_and_multiclass,
    each_gradient_learner,
    each_learner,
    make_data,
)
from naive import assert_follows_the_rule
from scipy import sparse
from sklearn import linear_model

from linclass import AdalineGD, AdalineSGD, Perceptron


@each_learner
@binary_and_multiclass
@pytest.mark.parametrize("n_features", [1, 4, 37])
def test_numeric_eta_follows_the_plain_rule(learner, n_classes, n_features, backend):
    X, y = make_data(40, n_features, n_classes)
    assert_follows_the_rule(learner, backend, X, y, eta=STABLE_ETA)


@each_gradient_learner
@binary_and_multiclass
@pytest.mark.parametrize("batch_size", [7, 60, 1000, None, [1, 8], (2, 5, 60, 3, 9)], ids=str)
def test_batch_takes_all_errors_from_the_same_weights(learner, n_classes, batch_size, backend):
    X, y = make_data(n_classes=n_classes)
    assert_follows_the_rule(learner, backend, X, y, eta=0.005, n_iter=4, batch_size=batch_size)


def test_batch_size_may_change_between_calls(backend):
    X, y = make_data()
    model = AdalineSGD(eta=0.005, random_state=1, backend=backend)
    for size in [1, 8, None, 3]:
        model.batch_size = size
        model.partial_fit(X, y)
    expected = naive.fit(
        AdalineSGD,
        X,
        y,
        eta=0.005,
        n_iter=4,
        random_state=1,
        shuffle=False,
        batch_size=[1, 8, 60, 3],
    )
    assert_close(model.w_, expected.w_)


def test_batch_size_sequence_advances_with_each_call(backend):
    X, y = make_data()
    params = {"eta": 0.005, "random_state": 1, "shuffle": False, "batch_size": [1, 8, 20]}
    streamed = AdalineSGD(backend=backend, **params)
    for _ in range(4):
        streamed.partial_fit(X, y)
    assert_close(streamed.w_, naive.fit(AdalineSGD, X, y, n_iter=4, **params).w_)


@binary_and_multiclass
def test_one_whole_batch_is_gradient_descent(n_classes, backend):
    X, y = make_data(n_classes=n_classes)
    params = {"eta": 0.005, "n_iter": 8, "random_state": 1, "backend": backend}
    online = AdalineSGD(batch_size=None, **params).fit(X, y)
    batch = AdalineGD(**params).fit(X, y)
    assert_close(online.w_, batch.w_)
    assert_close(np.multiply(online.cost_, len(y)), batch.cost_)


@pytest.mark.parametrize("shape", [(3000, 3), (400, 20), (20, 200)], ids=str)
@pytest.mark.parametrize("n_iter", [1, 2, 60])
@pytest.mark.parametrize("offset", [0.0, 1e4])
def test_gradient_descent_is_exact_on_tall_and_wide_data(shape, n_iter, offset, backend):
    X, y = make_data(*shape, n_classes=3)
    X += offset
    eta = 1 / np.linalg.norm(naive.with_bias(X), 2) ** 2
    assert_follows_the_rule(AdalineGD, backend, X, y, eta=eta, n_iter=n_iter, init="zeros")


@binary_and_multiclass
def test_gradient_descent_ends_at_least_squares(n_classes, backend):
    X, y = make_data(n_classes=n_classes)
    model = AdalineGD(eta=0.01, n_iter=200, backend=backend).fit(X, y)
    solution, residuals, *_ = np.linalg.lstsq(naive.with_bias(X), naive.signed_targets(y))
    assert_close(model.w_, np.squeeze(solution.T))
    assert_close(model.cost_[-1], residuals.sum() / 2)


def test_adaline_equals_scikit_learn_regression_on_signs(backend):
    X, y = make_data(100, 20)
    ours = AdalineSGD(eta=0.01, n_iter=5, shuffle=False, init="zeros", backend=backend).fit(X, y)
    theirs = linear_model.SGDRegressor(
        penalty=None, learning_rate="constant", eta0=0.01, max_iter=5, tol=None, shuffle=False
    ).fit(X, 2 * y - 1)
    assert_close(ours.w_, np.r_[theirs.intercept_, theirs.coef_])


def test_perceptron_equals_scikit_learn_at_twice_the_rate(backend):
    X, y = make_data(100, 20)
    # They count a tie as a mistake in either class, so the zero weights must meet a negative row.
    assert y[0] == 0
    ours = Perceptron(eta=0.25, n_iter=5, backend=backend).fit(X, y)
    theirs = linear_model.Perceptron(eta0=0.5, max_iter=5, tol=None, shuffle=False).fit(X, y)
    assert_close(ours.coef_, theirs.coef_)
    assert_close(ours.intercept_, theirs.intercept_)


def test_perceptron_counts_a_tie_as_positive(backend):
    model = Perceptron(eta=0.5, backend=backend)
    assert model.partial_fit([3.0, 4.0], 1).w_.tolist() == [0, 0, 0]
    assert model.partial_fit([3.0, 4.0], -1).w_.tolist() == [-1, -3, -4]
    assert model.errors_ == [0, 1]


@pytest.mark.parametrize("store", [np.array, sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("eta", [1.0, 0.1, "auto"])
def test_perceptron_learns_a_threshold_that_needs_the_bias(store, eta, backend):
    X, y = [[1], [2], [3], [4]], [0, 0, 1, 1]
    params = {"eta": eta, "n_iter": 20, "shuffle": False, "backend": backend}
    model = Perceptron(**params).fit(store(X), y)
    assert model.score(store(X), y) == 1.0
    assert_same_model(model, Perceptron(**params).fit(X, y))


@each_learner
def test_each_class_is_learned_against_the_rest(learner, backend):
    X, y = make_data(n_classes=4)
    params = {"eta": STABLE_ETA, "n_iter": 3, "random_state": 0, "init": "zeros"}
    joint = learner(backend=backend, **params).fit(X, y)
    alone = [learner(backend=backend, **params).fit(X, y == k) for k in range(4)]
    assert_close(joint.w_, [model.w_ for model in alone])
    if learner is not Perceptron:
        assert_close(joint.cost_, np.sum([model.cost_ for model in alone], axis=0))


@pytest.mark.parametrize("n_classes", [2, 3, 9])
@pytest.mark.parametrize("shuffle", [False, True])
def test_argmax_perceptron_follows_the_joint_rule(n_classes, shuffle, backend):
    X, y = make_data(n_classes=n_classes)
    assert_follows_the_rule(
        Perceptron, backend, X, y, eta=0.5, multiclass="argmax", shuffle=shuffle
    )


def test_argmax_perceptron_separates_a_class_that_lies_between_others(backend):
    X, y = [[-3.0], [-2.0], [-0.5], [0.5], [2.0], [3.0]], [0, 0, 1, 1, 2, 2]
    model = Perceptron(eta=1.0, n_iter=50, multiclass="argmax", backend=backend).fit(X, y)
    assert model.errors_[-1] == 0
    assert model.score(X, y) == 1.0
