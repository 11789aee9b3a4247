"""A numeric eta that diverges is reported with its cure, and never ruins a model."""

import re

import naive
import numpy as np
import pytest
from helpers import (
    assert_close,
    assert_same_model,
    binary_and_multiclass,
    each_learner,
    make_data,
    pickled,
    stream,
)
from scipy import sparse

from linclass import (
    AdalineGD,
    AdalineSGD,
    DivergenceError,
    DivergenceWarning,
    LogisticSGD,
    Perceptron,
    max_stable_eta,
)

each_diverging_fit = pytest.mark.parametrize(
    ("learner", "params"),
    [
        (AdalineGD, {"eta": 0.1}),
        (AdalineSGD, {"eta": 1.0}),
        (AdalineSGD, {"eta": 0.5, "batch_size": 10}),
        (AdalineSGD, {"eta": 0.2, "batch_size": None}),
    ],
    ids=["descent", "rows", "batches", "whole batch"],
)
each_storage = pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])


def advised_eta(problem):
    """Return the smallest eta in a warning or error, which must also offer eta="auto"."""
    message = str(problem)
    assert 'eta="auto"' in message
    return min(map(float, re.findall(r"eta ?[=<]+ ?(\d+\.?\d*(?:e[-+]?\d+)?)", message)))


def test_error_and_warning_are_of_the_usual_families():
    assert issubclass(DivergenceError, ValueError)
    assert issubclass(DivergenceWarning, Warning)


@each_diverging_fit
@binary_and_multiclass
@each_storage
def test_finite_divergence_runs_to_the_end_and_warns_once(
    learner, params, n_classes, store, backend
):
    X, y = make_data(n_classes=n_classes)
    params = params | {"n_iter": 6, "random_state": 1}
    with pytest.warns(DivergenceWarning) as caught:
        model = learner(backend=backend, **params).fit(store(X), y)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert (model.stop_reason_, model.n_iter_) == ("diverged", 6)
    assert_close(model.cost_, naive.fit(learner, X, y, **params).history, 1e-6)


@each_diverging_fit
@pytest.mark.parametrize(
    ("scale", "options"),
    [(1.0, {}), (1e-3, {"standardize": True}), (1.0, {"class_weight": {0: 20.0}})],
    ids=["plain", "standardized", "weighted"],
)
def test_advised_eta_is_stable(learner, params, scale, options, backend):
    X, y = make_data()
    X *= scale
    model = learner(n_iter=3, random_state=1, backend=backend, **params, **options)
    with pytest.warns(DivergenceWarning) as caught:
        model.fit(X, y)
    model.eta, model.n_iter = advised_eta(caught[0].message), 30
    assert model.fit(X, y).stop_reason_ == "n_iter"
    assert model.cost_[-1] < model.cost_[0]


@each_diverging_fit
@each_storage
def test_overflowing_fit_raises_and_keeps_the_old_model(learner, params, store, backend):
    X, y = make_data()
    model = learner(backend=backend, **params | {"eta": 1e-3}).fit(X, y)
    before = pickled(model)
    model.eta, model.n_iter = params["eta"], 100
    with pytest.raises(DivergenceError) as caught:
        model.fit(store(1e4 * X), y)
    assert_same_model(model, before, tolerance=0)
    assert model.stop_reason_ == "n_iter"

    model.eta, model.n_iter = advised_eta(caught.value), 10
    assert model.fit(store(1e4 * X), y).stop_reason_ == "n_iter"


@each_learner
def test_overflowing_first_fit_leaves_the_estimator_unfitted(learner, backend):
    X, y = make_data()
    model = learner(eta=1e300, backend=backend)
    with pytest.raises(DivergenceError, match='eta="auto"'):
        model.fit(1e10 * X, y)
    assert not model.w_initialized


@pytest.mark.parametrize("learner", [Perceptron, AdalineSGD, LogisticSGD])
def test_overflow_in_the_very_last_step_is_caught(learner, backend):
    model = learner(eta=1e300, backend=backend)
    model.w_ = [0.0, 1e-10]
    with pytest.raises(DivergenceError):
        model.partial_fit(np.array([1e10]), -1)
    assert model.w_.tolist() == [0.0, 1e-10]


@binary_and_multiclass
@each_storage
@pytest.mark.parametrize("n_wild_rows", [1, 20])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"batch_size": 5},
        {"batch_size": None},
        {"average": True, "l2": 0.1},
        {"l1": 0.01, "schedule": "invscaling"},
    ],
    ids=str,
)
def test_stream_goes_on_as_if_a_wild_batch_never_came(
    n_classes, store, n_wild_rows, options, backend
):
    X, y = make_data(n_classes=n_classes)
    model = stream(AdalineSGD(eta=0.01, backend=backend, **options), store(X), y, 20)
    undisturbed = pickled(model)
    with pytest.raises(DivergenceError) as caught:
        model.partial_fit(store(1000 * X[:n_wild_rows]), y[:n_wild_rows])
    assert advised_eta(caught.value) < 0.01
    assert_same_model(model, undisturbed, tolerance=0)
    assert_same_model(
        stream(model, store(X), y, 20), stream(undisturbed, store(X), y, 20), tolerance=0
    )


def test_diverging_first_call_leaves_the_estimator_unfitted(backend):
    X, y = make_data()
    model = AdalineSGD(eta=0.01, backend=backend)
    with pytest.raises(DivergenceError):
        model.partial_fit(1000 * X, y)
    assert not model.w_initialized


@pytest.mark.parametrize("batch_size", [1, None])
def test_step_diverges_once_it_leaves_an_error_above_1000(batch_size, backend):
    # From zero weights the error is 1, and a step leaves 1 - eta·(3² + 1).
    params = {"init": "zeros", "batch_size": batch_size, "backend": backend}
    assert_close(AdalineSGD(eta=100.0, **params).partial_fit([3.0], 1).net_input([3.0]), 1000.0)
    with pytest.raises(DivergenceError):
        AdalineSGD(eta=100.2, **params).partial_fit([3.0], 1)


@pytest.mark.parametrize("batch_size", [1, 10, None])
def test_large_but_falling_error_is_not_divergence(batch_size, backend):
    X, y = make_data()
    model = AdalineSGD(eta=0.01, batch_size=batch_size, backend=backend).fit(X, y)
    model.w_ = np.full(5, 1e6)
    model.partial_fit(X, y).partial_fit(X, y)
    assert 1e6 < model.cost_[-1] < model.cost_[-2]


@pytest.mark.parametrize(("eta", "batch_size"), [(0.2, 1), (0.1, 10)])
def test_noisy_but_stable_run_is_not_divergence(eta, batch_size, backend):
    X, y = make_data(200, noise=5.0)
    assert eta * batch_size * (X**2).sum(axis=1).max() > 2
    model = AdalineSGD(eta, 10, random_state=0, batch_size=batch_size, backend=backend).fit(X, y)
    assert np.any(np.diff(model.cost_) > 0)
    assert model.stop_reason_ == "n_iter"


@pytest.mark.parametrize("learner", [Perceptron, LogisticSGD])
def test_bounded_steps_do_not_diverge_at_any_rate(learner, backend):
    X, y = make_data()
    model = learner(eta=1e6, random_state=0, backend=backend).fit(1e6 * X, y)
    assert model.stop_reason_ == "n_iter"
    assert model.score(1e6 * X, y) > 0.7


@pytest.mark.parametrize("shape", [(60, 4), (2000, 3), (10, 40)], ids=str)
def test_descent_diverges_just_above_the_stable_eta_and_not_below(shape, backend):
    X, y = make_data(*shape)
    limit = max_stable_eta(X)
    assert AdalineGD(0.99 * limit, 300, backend=backend).fit(X, y).stop_reason_ == "n_iter"
    with pytest.warns(DivergenceWarning):
        AdalineGD(1.01 * limit, 300, backend=backend).fit(X, y)


@pytest.mark.parametrize("shape", [(60, 4), (10, 40)], ids=["tall", "wide"])
@pytest.mark.parametrize("l2", [0.0, 1.0])
def test_rounding_at_the_optimum_is_not_divergence(shape, l2, backend):
    X, y = make_data(*shape)
    model = AdalineGD(0.5 * max_stable_eta(X), 600, l2=l2, backend=backend).fit(X, y)
    assert_close(model.cost_[-1], model.cost_[-50], 1e-6)
    assert model.stop_reason_ == "n_iter"


def test_descent_that_blows_up_in_its_last_step_is_reported(backend):
    X, y = make_data()
    with pytest.warns(DivergenceWarning):
        AdalineGD(eta=100.0, n_iter=1, backend=backend).fit(X, y)


def test_early_stopping_does_not_pass_divergence_off_as_convergence(backend):
    with pytest.warns(DivergenceWarning):
        model = AdalineGD(eta=0.1, n_iter=20, tol=1e-3, backend=backend).fit(*make_data())
    assert model.stop_reason_ == "diverged"
