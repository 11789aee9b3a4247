"""standardize=True trains as if on standardized columns, and answers in the caller's units."""

import naive
import numpy as np
import pytest
from helpers import (
    STABLE_ETA,
    assert_close,
    binary_and_multiclass,
    each_kind_of_eta,
    each_learner,
    each_online_learner,
    history,
    make_data,
    stream,
)
from scipy import sparse

from linclass import AdalineGD, AdalineSGD

SINGLE_PRECISION = 1e-5
each_storage = pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])


def mixed_data(n_classes=2):
    """Return columns of all scales that are zero in 0, 29, 30 and 50 of their 60 rows."""
    X, y = make_data(n_classes=n_classes)
    X = (X + 2.0) * [1e-4, 1.0, 1e3, -1e6]
    X[:29, 1] = X[30:, 2] = X[5:55, 3] = 0.0
    return X, y


def assert_trains_as_on(Z, learner, X, y, sample_weight=None, **params):
    params = {"n_iter": 3, "random_state": 0} | params
    implicit = learner(standardize=True, **params).fit(X, y, sample_weight)
    explicit = learner(standardize=False, **params).fit(Z, y, sample_weight)
    tolerance = SINGLE_PRECISION if implicit.eta == "auto" else 1e-9
    assert_close(implicit.net_input(X), explicit.net_input(Z), tolerance)
    assert_close(history(implicit), history(explicit), tolerance)


@each_learner
@each_kind_of_eta
@binary_and_multiclass
@each_storage
def test_training_equals_training_on_standardized_columns(learner, eta, n_classes, store, backend):
    X, y = mixed_data(n_classes)
    assert_trains_as_on(naive.standardized(X), learner, store(X), y, eta=eta, backend=backend)


@each_learner
def test_stored_zeros_count_as_zeros(learner, backend):
    X, y = mixed_data()
    stored = sparse.csr_array(np.ones_like(X))
    stored.data[:] = X.ravel()
    assert_trains_as_on(naive.standardized(X), learner, stored, y, backend=backend)


@each_learner
def test_columns_are_not_centred_without_an_intercept(learner, backend):
    X, y = mixed_data()
    Z = naive.standardized(X, centre=False)
    assert_trains_as_on(Z, learner, X, y, fit_intercept=False, backend=backend)


@each_learner
def test_statistics_are_weighted(learner, backend):
    X, y = mixed_data()
    weights = np.random.default_rng(0).choice([0.0, 0.3, 1.0, 2.5], len(y))
    Z = naive.standardized(X, weights)
    assert_trains_as_on(Z, learner, X, y, weights, eta=STABLE_ETA, backend=backend)


@pytest.mark.parametrize(
    ("learner", "penalty"),
    [(AdalineGD, {"l2": 0.5}), (AdalineSGD, {"l2": 0.5}), (AdalineSGD, {"l1": 0.1})],
)
def test_penalties_act_on_the_standardized_weights(learner, penalty, backend):
    X, y = mixed_data()
    assert_trains_as_on(naive.standardized(X), learner, X, y, eta=0.01, backend=backend, **penalty)


@each_learner
@pytest.mark.parametrize(
    ("scale", "offset"), [(1e-100, 0.0), (1e100, 0.0), (-1.0, 5.0), (1.0, 1.7e9), (1e-8, 1.0)]
)
def test_units_do_not_change_the_scores(learner, scale, offset, backend):
    X, y = make_data()
    params = {"n_iter": 3, "random_state": 0, "backend": backend}
    converted = X * scale + offset
    assert_close(
        learner(**params).fit(converted, y).net_input(converted),
        learner(**params).fit(X, y).net_input(X),
        1e-5,
    )


@each_online_learner
@pytest.mark.parametrize("rows_per_call", [1, 16])
def test_units_do_not_change_the_scores_of_a_stream(learner, rows_per_call, backend):
    X, y = make_data()
    converted = X * [1e-8, 1e8, -3.0, 1.0] + [0.0, 0.0, 100.0, 1e6]
    assert_close(
        stream(learner(backend=backend), converted, y, rows_per_call).net_input(converted),
        stream(learner(backend=backend), X, y, rows_per_call).net_input(X),
        1e-6,
    )


@each_learner
@pytest.mark.parametrize("value", [0.0, 0.1, -1e15])
@each_storage
def test_constant_column_changes_nothing(learner, value, store, backend):
    X, y = make_data()
    widened = np.column_stack([X, np.full(len(y), value)])
    params = {"n_iter": 3, "random_state": 0, "backend": backend}
    model = learner(**params).fit(store(widened), y)
    expected = np.r_[learner(**params).fit(X, y).w_, 0.0]
    assert_close(model.w_, expected, SINGLE_PRECISION)
    assert model.w_[-1] == pytest.approx(0.0, abs=1e-9)


@each_online_learner
def test_first_batch_of_a_stream_is_standardized_like_a_fit(learner, backend):
    X, y = mixed_data()
    params = {"eta": STABLE_ETA, "random_state": 0, "standardize": True, "backend": backend}
    streamed = learner(**params).partial_fit(X, y)
    fitted = learner(n_iter=1, shuffle=False, **params).fit(X, y)
    assert_close(streamed.net_input(X), fitted.net_input(X))


@each_online_learner
@pytest.mark.parametrize("label", [-1, 1])
def test_stream_learns_from_its_very_first_row(learner, label, backend):
    row = [1e9, 0.0, -1e-9]
    assert learner(backend=backend).partial_fit(row, label).predict(row) == label


@each_online_learner
@each_storage
def test_stream_learns_from_a_column_that_wakes_up_late(learner, store):
    X, y = make_data(1500, 2, noise=0.0)
    X[:, 1] = 1e6 * (2 * y + 5)
    X[:100, 1] = 0.0
    X[:, 0] = np.random.default_rng(1).normal(size=len(y))
    assert stream(learner(), store(X), y, 20).score(X[100:], y[100:]) > 0.95
