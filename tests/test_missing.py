"""missing="learn": a learned contribution for each column's gaps."""

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, each_learner, pickled, stream
from numpy.testing import assert_array_equal
from scipy import sparse

import linclass
from linclass import LogisticSGD


def make_gaps(n_rows=600, offset=1.7e9, seed=0):
    """Late timestamps are positive, and so is a gap, which only its marker can tell."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 2))
    y = X[:, 0] > 0.5
    X[:, 0] = offset + 1000 * X[:, 0]
    gaps = rng.random(n_rows) < 0.3
    X[gaps, 0], y[gaps] = np.nan, True
    return X, y


FORMS = {
    "array": np.asarray,
    "CSR": sparse.csr_array,
    "table": lambda X: pd.DataFrame(X, columns=["x0", "x1"]).convert_dtypes(),
    "dicts": lambda X: [{"x0": None if a != a else a, "x1": b} for a, b in X.tolist()],
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@each_form
@pytest.mark.parametrize("method", ["fit", "partial_fit", "predict"])
def test_the_default_refusal_names_the_option(form, method):
    X, y = np.array([[1.0, 2.0], [np.nan, 4.0]]), [0, 1]
    model = LogisticSGD().fit(form(np.nan_to_num(X)), y)
    with pytest.raises(ValueError, match=r'row 1.*missing="learn"'):
        getattr(model, method)(form(X), *[y] * (method != "predict"))


@each_learner
@each_form
def test_a_timestamp_with_gaps_is_learned(learner, form):
    (X, y), (X_test, y_test) = make_gaps(), make_gaps(seed=1)
    model = learner(missing="learn", random_state=0).fit(form(X), y)
    assert sorted(model.coef_names_) == ["x0", "x0 is missing", "x1"]
    assert model.score(form(X_test), y_test) > 0.9


@each_form
@pytest.mark.parametrize("first", [1.7e9, np.nan], ids=["a value first", "a gap first"])
def test_a_stream_of_single_rows_learns_it_too(form, first, backend):
    (X, y), (X_test, y_test) = make_gaps(), make_gaps(seed=1)
    X[0, 0], y[0] = first, np.isnan(first)
    model = stream(LogisticSGD(missing="learn", backend=backend), form(X), y, 1)
    assert model.score(form(X_test), y_test) > 0.9


def test_the_scores_follow_from_the_public_attributes(backend):
    X, y = make_gaps(60, offset=0.0)
    model = LogisticSGD(missing="learn", backend=backend).fit(X, y)
    X[:5, 1] = np.nan
    columns = np.c_[np.where(np.isnan(X), model.fill_values_, X), np.isnan(X[:, 0])]
    assert_close(model.net_input(X), columns @ model.coef_.ravel() + model.intercept_)
    assert model.n_features_in_ == 2


@each_learner
def test_a_gap_that_training_never_met_counts_as_a_typical_value(learner):
    X, y = make_gaps()
    whole = ~np.isnan(X[:, 0])
    model = learner(missing="learn", random_state=0).fit(X[whole], y[whole])
    low, high = model.net_input([[1.7e9 - 300, 0], [1.7e9 + 300, 0]])
    assert low < model.net_input([np.nan, 0]) < high


def test_without_gaps_the_option_changes_nothing():
    X, y = make_gaps()
    models = (LogisticSGD(missing=missing, random_state=0) for missing in ("error", "learn"))
    assert_array_equal(*(model.fit(np.nan_to_num(X), y).w_ for model in models))


def test_a_gap_in_a_categorical_is_a_level_of_its_own():
    X, y = pd.DataFrame({"kind": pd.Categorical(["a", None, "b"] * 10)}), [0, 1, 0] * 10
    with pytest.raises(ValueError, match=r"row 1, column 'kind'.*missing=\"learn\""):
        LogisticSGD().fit(X, y)
    model = LogisticSGD(missing="learn").fit(X, y)
    assert model.coef_names_.tolist() == ["kind=a", "kind=b", "kind is missing"]
    assert model.score(X, y) == 1
    assert model.predict(pd.DataFrame({"kind": [np.nan]})) == model.predict({"kind": None}) == 1


@each_form
def test_infinity_is_still_refused_and_adds_no_column(form):
    model = LogisticSGD(missing="learn").fit(form(np.eye(2)), [0, 1])
    with np.errstate(invalid="ignore"), pytest.raises(ValueError, match="infinity at row 0"):
        model.partial_fit(form(np.array([[np.nan, np.inf]])), [1])
    assert model.coef_.size == len(model.coef_names_) == 2


def test_a_row_as_wide_as_the_weights_is_refused():
    model = LogisticSGD(missing="learn").partial_fit(*make_gaps())
    model.predict(np.ones(2))
    for row in np.ones(3), sparse.csr_array(np.ones((1, 3))):
        with pytest.raises(ValueError, match="3 features"):
            model.predict(row)
        with pytest.raises(ValueError, match="3 features"):
            model.partial_fit(row, [True])


def test_switching_the_option_off_refuses_gaps_again():
    model = LogisticSGD(missing="learn").fit(*make_gaps())
    expected = model.net_input([1.7e9, 1])
    assert model.set_params(missing="error").net_input([1.7e9, 1]) == expected
    with pytest.raises(ValueError, match="column 1"):
        model.predict([1.7e9, np.nan])


def test_a_saved_model_keeps_its_fills(tmp_path):
    model = LogisticSGD(missing="learn").fit(*make_gaps())
    model.save(tmp_path / "model")
    X, y = make_gaps(seed=1)
    for twin in linclass.load(tmp_path / "model"), pickled(model):
        assert_array_equal(twin.partial_fit(X, y).w_, pickled(model).partial_fit(X, y).w_)
