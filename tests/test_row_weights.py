"""sample_weight and class_weight scale each row's step and cost."""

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
    make_data,
    pickled,
    stream,
)
from naive import assert_follows_the_rule
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.class_weight import compute_sample_weight

from linclass import AdalineGD, AdalineSGD

WEIGHTS = np.random.default_rng(0).choice([0.0, 0.4, 1.0, 2.3], 60)


@each_learner
@binary_and_multiclass
def test_weight_scales_the_step_and_the_cost(learner, n_classes, backend):
    X, y = make_data(n_classes=n_classes)
    assert_follows_the_rule(learner, backend, X, y, WEIGHTS, eta=STABLE_ETA, l2=0.5)


@each_gradient_learner
def test_weights_apply_inside_a_batch(learner, backend):
    assert_follows_the_rule(learner, backend, *make_data(), WEIGHTS, eta=0.01, batch_size=3, l2=0.5)


@each_learner
@each_kind_of_eta
def test_weights_of_one_change_nothing(learner, eta, backend):
    X, y = make_data()
    params = {"eta": eta, "n_iter": 3, "random_state": 0, "backend": backend}
    assert_same_model(learner(**params).fit(X, y, np.ones(60)), learner(**params).fit(X, y))


@each_kind_of_eta
def test_whole_weights_act_as_repeated_rows_in_descent(eta, backend):
    X, y = make_data(n_classes=3)
    counts = np.arange(60) % 4
    weighted = AdalineGD(eta, backend=backend).fit(X, y, counts)
    repeated = AdalineGD(eta, backend=backend).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_close(weighted.w_, repeated.w_, 1e-7)
    assert_close(weighted.cost_, repeated.cost_)


@each_online_learner
@each_kind_of_eta
def test_row_of_no_weight_might_as_well_be_absent(learner, eta, backend):
    X, y = make_data()
    kept = WEIGHTS > 0
    X[~kept] *= 1e12
    params = {"eta": eta, "n_iter": 2, "random_state": 0, "shuffle": False, "backend": backend}
    params |= {"l2": 0.1, "schedule": "invscaling"}
    assert_same_model(
        learner(**params).fit(X, y, WEIGHTS), learner(**params).fit(X[kept], y[kept], WEIGHTS[kept])
    )


@each_online_learner
@each_kind_of_eta
@pytest.mark.parametrize("options", [{"l1": 0.01}, {"l2": 0.1, "average": True}], ids=str)
def test_batch_of_no_weight_changes_nothing_not_even_the_step(learner, eta, options, backend):
    X, y = make_data()
    model = learner(eta, schedule="invscaling", backend=backend, **options).partial_fit(X, y)
    undisturbed = pickled(model)
    model.partial_fit(5 * X, y, sample_weight=np.zeros(60))
    assert_same_model(model, undisturbed, tolerance=0)
    assert_same_model(model.partial_fit(X, y), undisturbed.partial_fit(X, y), tolerance=0)


@each_learner
@each_kind_of_eta
@pytest.mark.parametrize("class_weight", ["balanced", {"a": 3.0, "c": 0.5}], ids=str)
def test_class_weight_is_a_sample_weight_by_label(learner, eta, class_weight, backend):
    X, y = make_data(n_classes=3)
    y = np.array(["c", "a", "b"])[y]
    params = {"eta": eta, "n_iter": 3, "random_state": 0, "backend": backend}
    assert_same_model(
        learner(class_weight=class_weight, **params).fit(X, y),
        learner(**params).fit(X, y, compute_sample_weight(class_weight, y)),
    )


@each_online_learner
@pytest.mark.parametrize("rows_per_call", [1, 20])
@pytest.mark.parametrize("sample_weight", [None, WEIGHTS], ids=["alone", "with sample weights"])
def test_class_weight_applies_in_a_stream(learner, rows_per_call, sample_weight, backend):
    X, y = make_data()
    params = {"eta": 0.01, "random_state": 0, "backend": backend}
    by_class = learner(class_weight={0: 3.0, 1: 0.5}, **params)
    product = np.where(y == 0, 3.0, 0.5) * (1.0 if sample_weight is None else sample_weight)
    assert_same_model(
        stream(by_class, X, y, rows_per_call, classes=[0, 1], sample_weight=sample_weight),
        stream(learner(**params), X, y, rows_per_call, classes=[0, 1], sample_weight=product),
    )


@each_online_learner
def test_heavy_row_does_not_reach_back_to_the_steps_before_it(learner, backend):
    X, y = make_data()
    weights = np.r_[np.ones(59), 10.0]
    params = {"eta": STABLE_ETA, "random_state": 0, "backend": backend}
    chunked = stream(learner(**params), X, y, 20, sample_weight=weights)
    assert_close(chunked.w_, learner(n_iter=1, shuffle=False, **params).fit(X, y, weights).w_)


@each_learner
def test_balanced_weights_find_a_rare_class(learner):
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.02
    X = rng.normal(size=(4000, 4)) + y[:, None]
    model = learner(random_state=0, class_weight="balanced").fit(X, y)
    # The classes lie two deviations apart, so the best possible is 0.84.
    assert balanced_accuracy_score(y, model.predict(X)) > 0.8


def test_a_last_chunk_of_one_weighted_row_steps_like_a_short_batch(backend):
    X, y = make_data(9)
    weights = np.linspace(3.0, 1.0, 9)
    params = {"eta": 0.01, "batch_size": 4, "init": "zeros", "shuffle": False, "backend": backend}
    chunked = stream(AdalineSGD(**params), X, y, 4, sample_weight=weights)
    assert_close(chunked.w_, AdalineSGD(n_iter=1, **params).fit(X, y, weights).w_)
