"""Small calls take a compiled path of their own, which must agree with the general one."""

import numpy as np
import pytest
from helpers import assert_same_model, each_kind_of_eta, each_online_learner, make_data, pickled
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

from linclass import AdalineSGD, LogisticSGD

EXTREMES = [0.0, 1.0, -3.5, 1e-320, 1e-160, 1e20, -1e100, 1e153, 1e160, -1e308, np.inf, np.nan]
OPTIONS = st.fixed_dictionaries(
    {
        "standardize": st.booleans(),
        "average": st.booleans(),
        "l2": st.sampled_from([None, 0.1]),
        "class_weight": st.sampled_from([None, "balanced", {0: 2.0}]),
    }
)


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except ValueError as error:
        return str(error)


@each_online_learner
@each_kind_of_eta
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@given(
    options=OPTIONS,
    n_classes=st.sampled_from([2, 3]),
    values=st.lists(st.sampled_from(EXTREMES), min_size=1, max_size=4),
    weight=st.sampled_from([None, 0.0, 2.5, 1e200]),
)
def test_every_path_agrees_on_any_row(learner, eta, store, options, n_classes, values, weight):
    X, y = make_data(12, 40, n_classes, density=0.1)
    model = learner(eta, random_state=0, **options).partial_fit(store(X), y)
    model.partial_fit(store(X), y)
    for value in values:
        row = store(np.r_[X[0, :-1], value][None])
        # A copy has no session yet, so it takes the general path.
        general = pickled(model)
        results = [outcome(m.partial_fit, row, [1], None, weight) for m in (model, general)]
        assert results == [model, general] or results[0] == results[1]
        assert_same_model(model, general, 0)
        assert_array_equal(outcome(model.net_input, row), outcome(general.net_input, row))


@pytest.mark.parametrize("learner", [AdalineSGD, LogisticSGD])
@pytest.mark.parametrize("standardize", [False, True])
def test_a_huge_row_does_not_stop_the_learning(learner, standardize, backend):
    X, y = make_data(200, noise=0.0)
    model = learner(standardize=standardize, average=False, backend=backend)
    model.partial_fit(X[:5], y[:5]).partial_fit(X[5:10], y[5:10])
    outcome(model.partial_fit, np.array([1e160, 0, 0, 0]), 1)
    for row, label in zip(X, y, strict=True):
        model.partial_fit(row, label)
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("n_classes", [2, 3, 11])
@pytest.mark.parametrize("n_features", [3, 16, 43])
def test_neither_layout_nor_length_changes_a_score(n_classes, n_features):
    X, y = make_data(100, n_features, n_classes)
    model = LogisticSGD(n_iter=1).fit(X, y)
    many = np.tile(X, (500, 1))[:-3]
    one_by_one = [model.net_input(row) for row in X]
    for rows in many, np.asfortranarray(many):
        assert_array_equal(model.net_input(rows)[:100], one_by_one)
        assert_array_equal(model.predict(rows)[-97:], model.predict(X)[:97])
    assert_array_equal(model.predict_proba(many)[:100], [model.predict_proba(row) for row in X])


@pytest.mark.parametrize("order", ["C", "F"])
@given(
    gap=st.sampled_from([0.0, 1e-12, 1e-8, 1e-6, 1e-4, 1.0]),
    offset=st.sampled_from([0.0, 1e9]),
    size=st.sampled_from([1e-300, 1e-42, 1e-20, 1.0, 1e20, 1e39, 1e150]),
    weight_size=st.sampled_from([1e-150, 1e-42, 1.0, 1e39]),
    n_features=st.sampled_from([32, 45, 131]),
)
def test_single_precision_never_changes_a_class(order, gap, offset, size, weight_size, n_features):
    rng = np.random.default_rng(0)
    X = np.asarray(size * (rng.normal(size=(3001, n_features)) + offset), order=order)
    model = LogisticSGD()
    nearly_tied = rng.normal(size=n_features) + gap * rng.normal(size=(5, n_features))
    model.coef_ = weight_size * nearly_tied
    assert_array_equal(model.predict(X), model.net_input(X).argmax(axis=1))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_one_bad_value_among_many_wide_rows_is_named(bad):
    X, y = make_data(3000, 200, 5)
    model = LogisticSGD(n_iter=1).fit(X, y)
    X[2001, 150] = bad
    for call in model.predict, lambda X: model.fit(X, y), lambda X: model.fit(X, y > 2):
        with pytest.raises(ValueError, match="row 2001, column 150"):
            call(X)
