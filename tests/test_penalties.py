"""L2 and L1: per row, bias exempt, and counted in the cost."""

import numpy as np
import pytest
from helpers import (
    STABLE_ETA,
    assert_close,
    binary_and_multiclass,
    each_gradient_learner,
    each_kind_of_eta,
    each_learner,
    each_online_learner,
    make_data,
    stream,
)
from naive import assert_follows_the_rule
from scipy import sparse
from sklearn.linear_model import ElasticNet, RidgeClassifier, SGDRegressor

from linclass import AdalineGD, AdalineSGD


@each_learner
@binary_and_multiclass
def test_l2_shrinks_the_weights_before_each_step(learner, n_classes, backend):
    X, y = make_data(n_classes=n_classes)
    assert_follows_the_rule(learner, backend, X, y, eta=STABLE_ETA, l2=2.0)


@each_gradient_learner
def test_l2_counts_the_rows_of_each_batch(learner, backend):
    assert_follows_the_rule(learner, backend, *make_data(), eta=0.01, l2=0.5, batch_size=25)


@each_online_learner
@pytest.mark.parametrize("average", [False, True])
def test_strong_l2_stays_exact_past_underflow(learner, average, backend):
    # Each step keeps a tenth of the weights, so their common factor falls to 1e-360.
    assert_follows_the_rule(
        learner, backend, *make_data(), eta=0.1, l2=9.0, n_iter=6, average=average
    )


@binary_and_multiclass
def test_descent_with_l2_ends_at_the_ridge_solution(n_classes, backend):
    X, y = make_data(n_classes=n_classes)
    model = AdalineGD(eta=0.005, n_iter=200, l2=0.3, backend=backend).fit(X, y)
    ridge = RidgeClassifier(alpha=0.3 * len(y)).fit(X, y)
    assert_close(model.net_input(X), ridge.decision_function(X))


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("schedule", ["constant", "invscaling"])
def test_penalised_stream_equals_one_epoch_of_scikit_learn(penalty, store, schedule, backend):
    X, y = make_data(120, 10)
    params = {"init": "zeros", "schedule": schedule, "backend": backend, penalty: 0.1}
    ours = stream(AdalineSGD(eta=0.02, **params), store(X), y, 7)
    theirs = SGDRegressor(
        penalty=penalty, alpha=0.1, learning_rate=schedule, eta0=0.02, power_t=0.5, shuffle=False
    ).partial_fit(X, 2 * y - 1)
    assert_close(ours.w_, np.r_[theirs.intercept_, theirs.coef_])


@pytest.mark.parametrize(("l1", "l2"), [(0.1, 0.0), (0.1, 0.3), (0.0, 0.3)])
@pytest.mark.parametrize("batch_size", [1, 10, None])
def test_penalties_have_the_same_optimum_at_every_batch_size(l1, l2, batch_size):
    X, y = make_data(n_features=8)
    ours = AdalineSGD(3e-4, 800, random_state=0, l1=l1, l2=l2, batch_size=batch_size).fit(X, y)
    theirs = ElasticNet(l1 + l2, l1_ratio=max(l1 / (l1 + l2), 1e-9), tol=1e-8).fit(X, 2 * y - 1)
    assert_close(ours.w_, np.r_[theirs.intercept_, theirs.coef_], 2e-3)


@each_gradient_learner
@each_kind_of_eta
def test_l1_gives_useless_columns_exactly_zero(learner, eta, backend):
    X, _ = make_data(200, 10)
    y = X[:, 0] > 0
    model = learner(eta, 3, random_state=0, l1=0.15, backend=backend).fit(X, y)
    assert np.flatnonzero(model.coef_).tolist() == [0]


@each_online_learner
def test_l1_spares_the_bias(learner, backend):
    X, _ = make_data()
    y = np.arange(len(X)) == 0
    model = learner(eta=0.05, n_iter=3, random_state=0, l1=100.0, backend=backend).fit(X, y)
    assert not model.coef_.any()
    assert model.intercept_[0] < 0


def test_cost_includes_the_penalty_of_the_starting_weights(backend):
    model = AdalineSGD(eta=0.01, l1=0.1, l2=0.2, backend=backend)
    model.w_ = [1.0, 3.0, -4.0]
    model.partial_fit([[0.0, 0.0]], [-1])
    assert_close(model.cost_, [2**2 / 2 + 0.1 * 7 + 0.2 * 25 / 2])


@pytest.mark.parametrize("penalty", [{"l1": 0.5}, {"l2": 0.5}], ids=str)
def test_penalty_leaves_the_schedule_alone(penalty, backend):
    # On zero features only the bias learns, and no penalty touches it.
    X, y = np.zeros((30, 2)), np.arange(30) % 3 == 0
    params = {"eta": 0.1, "random_state": 0, "schedule": "invscaling", "backend": backend}
    penalised, plain = AdalineSGD(**params, **penalty), AdalineSGD(**params)
    assert_close(penalised.fit(X, y).intercept_, plain.fit(X, y).intercept_)
