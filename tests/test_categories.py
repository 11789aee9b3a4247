"""Categorical columns in fits, streams and prediction."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import STABLE_ETA, assert_close, each_learner, each_online_learner, pickled
from numpy.testing import assert_array_equal

import linclass
from linclass import LogisticSGD

LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "Arrow": pa.table}
each_library = pytest.mark.parametrize("convert", LIBRARIES.values(), ids=LIBRARIES)


def make_frame(n_rows=200, colors=("red", "green", "blue"), seed=0):
    """The label needs a number with an offset, and the middle one of three levels."""
    rng = np.random.default_rng(seed)
    color, size = rng.choice(colors, n_rows), rng.normal(50, 1, n_rows)
    frame = pd.DataFrame({"color": pd.Categorical(color), "size": size})
    return frame, (size - 50 + np.where(color == "green", 2, -1) > 0).astype(int)


@pytest.fixture
def model(backend):
    return LogisticSGD(random_state=0, backend=backend).fit(*make_frame())


@each_learner
@each_library
def test_a_fit_is_that_of_the_dummies(learner, convert, backend):
    X, y = make_frame(40)
    X["size"] -= 50
    dummies = pd.get_dummies(X, prefix_sep="=", dtype=float)
    model, expected = (
        learner(STABLE_ETA, n_iter=3, random_state=0, backend=backend).fit(table, y)
        for table in (convert(X), dummies)
    )
    assert model.coef_names_.tolist() == expected.coef_names_.tolist() == list(dummies)
    assert (model.n_features_in_, model.feature_names_in_.tolist()) == (2, ["color", "size"])
    assert_close(model.w_, expected.w_)
    assert_close(model.net_input(convert(X)), expected.net_input(dummies))


@each_learner
def test_the_defaults_learn_a_raw_frame(learner):
    assert learner(random_state=0).fit(*make_frame()).score(*make_frame(seed=1)) > 0.9


def test_an_unseen_level_adds_nothing(model):
    X, _ = make_frame(5, ["purple"])
    assert_close(model.net_input(X), model.intercept_ + X["size"] * model.coef_.flat[0])
    assert len(model.coef_names_) == 4


@each_online_learner
def test_a_stream_gives_an_unseen_level_a_column(learner, backend):
    model = learner(random_state=0, backend=backend).fit(*make_frame())
    X, y = make_frame(400, ["amber", "green", "red"])
    y[X["color"] == "amber"] = 1
    for _ in range(5):
        model.partial_fit(X, y)
    assert model.coef_names_[-1] == "color=amber"
    assert model.score(X, y) > 0.9


def test_a_refused_call_adds_no_level(model):
    X, y = make_frame(5, ["amber"])
    before = pickled(model)
    with pytest.raises(ValueError, match="label"):
        model.partial_fit(X, y + 7)
    assert_array_equal(model.coef_names_, before.coef_names_)
    assert_array_equal(model.partial_fit(X, y).w_, before.partial_fit(X, y).w_)


def test_a_warm_fit_adds_levels_and_a_cold_one_forgets_them(model):
    X, y = make_frame(20, ["amber", "green"])
    assert len(pickled(model).set_params(warm_start=True).fit(X, y).coef_names_) == 5
    assert model.fit(X, y).coef_names_.tolist() == ["size", "color=amber", "color=green"]


def test_numbers_in_a_categorical_are_levels_by_name():
    y = [0, 1, 0] * 10
    model = LogisticSGD().fit(pd.DataFrame({"cylinders": pd.Categorical([4, 6, 8] * 10)}), y)
    assert model.coef_names_.tolist() == ["cylinders=4", "cylinders=6", "cylinders=8"]
    for X in (
        pd.DataFrame({"cylinders": pd.Categorical([4.0, 6.0, 8.0])}),
        pl.DataFrame({"cylinders": list("468")}, {"cylinders": pl.Categorical}),
        [{"cylinders": 4}, {"cylinders": 6.0}, {"cylinders": "8"}],
    ):
        assert model.predict(X).tolist() == y[:3]


def test_a_feature_trained_as_numbers_stays_numbers():
    X = pd.DataFrame({"cylinders": [4, 6, 8]})
    model = LogisticSGD().fit(X, [0, 1, 1])
    assert_array_equal(model.net_input(X.astype("category")), model.net_input(X))


@each_library
def test_text_is_refused_with_a_cast_that_works(convert):
    frame, y = make_frame()
    X = convert(frame.astype({"color": str}))
    with pytest.raises(ValueError, match="'color' of X has the text") as caught:
        LogisticSGD().fit(X, y)
    cast = str(caught.value).rpartition(" with ")[2].removesuffix(".")
    assert LogisticSGD().fit(eval(cast, {"X": X, "pl": pl}), y).score(frame, y) > 0.9


def test_codes_are_never_taken_for_levels(model):
    X, _ = make_frame()
    X["color"] = X["color"].cat.codes
    with pytest.raises(ValueError, match="'color' of X held categories"):
        model.predict(X)
    for array in X.to_numpy(), np.ones(4), np.ones((2, 4)), [1.0] * 4:
        with pytest.raises(ValueError, match="table or dict"):
            model.predict(array)
        with pytest.raises(ValueError, match="table or dict"):
            model.partial_fit(array, 1)


def test_a_row_may_come_as_a_series_or_a_dict(model):
    X, _ = make_frame()
    for row in X.iloc[3], X.iloc[3].to_dict():
        assert_close(model.net_input(row), model.net_input(X)[3])


def test_a_saved_model_keeps_its_levels_and_continues(model, tmp_path):
    model.save(tmp_path / "model")
    X, y = make_frame(20, ["amber", "green"])
    twin = linclass.load(tmp_path / "model").partial_fit(X, y)
    assert_array_equal(twin.w_, model.partial_fit(X, y).w_)
    assert_array_equal(twin.coef_names_, model.coef_names_)


def test_many_levels_take_memory_in_proportion_to_the_rows():
    X, y = make_frame(50_000, list(map(str, range(5000))))
    LogisticSGD(n_iter=1).fit(*make_frame())
    tracemalloc.start()
    LogisticSGD(n_iter=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * len(X)
