"""Dict rows in fits, streams and prediction."""

from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, each_learner, each_online_learner, make_data, pickled
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.feature_extraction import DictVectorizer

import linclass
from linclass import AdalineSGD, LogisticSGD
from linclass._model.state import State

values = st.sampled_from([0, 2, -0.5, True, np.float32(3), np.int8(-1), "a", "b", np.str_("c")])
streams = st.lists(
    st.tuples(st.dictionaries(st.sampled_from("pqrstu"), values), st.integers(0, 2)),
    min_size=1,
    max_size=12,
).filter(lambda pairs: any(row for row, _ in pairs))


@pytest.fixture
def model(backend):
    model = LogisticSGD(backend=backend)
    for size, color, label in [(1.0, "red", 0), (2.0, "blue", 1)] * 3:
        model.partial_fit({"size": size, "color": color}, label)
    return model


@each_learner
def test_dicts_of_numbers_learn_the_model_of_the_table(learner, backend):
    X, y = make_data(n_classes=3)
    frame = pd.DataFrame(X, columns=list("dcba"))
    model, expected = (
        learner(0.001, n_iter=2, random_state=0, backend=backend).fit(rows, y)
        for rows in (frame.to_dict("records"), frame)
    )
    assert_close(model.w_, expected.w_)
    assert model.feature_names_in_.tolist() == model.coef_names_.tolist() == list("dcba")
    assert_close(model.net_input(frame), expected.net_input(frame.to_dict("records")))


@each_online_learner
@given(streams)
def test_a_growing_stream_learns_the_model_of_dict_vectorizer(learner, backend, pairs):
    rows = [row for row, _ in pairs]
    vectorizer = DictVectorizer(sparse=False).fit(rows)
    model, expected = (learner(0.125, init="zeros", backend=backend) for _ in range(2))
    for row, label in pairs:
        model.partial_fit(row, label, [0, 1, 2])
        expected.partial_fit(vectorizer.transform(row)[0], label, [0, 1, 2])
    order = [vectorizer.vocabulary_[name] for name in model.coef_names_]
    assert_close(model.coef_, expected.coef_[:, order])
    assert_close(model.net_input(rows), expected.net_input(vectorizer.transform(rows)))


@each_online_learner
@given(streams)
def test_a_dict_is_read_as_a_list_of_one(learner, pairs):
    model, expected = learner(), learner()
    for row, label in pairs:
        model.partial_fit(row, label, [0, 1, 2])
        expected.partial_fit([row], [label], [0, 1, 2])
        assert_close(model.net_input(row), expected.net_input([row])[0])
    assert_close(model.w_, expected.w_)


@given(streams, streams)
def test_a_saved_stream_continues_bit_for_bit(tmp_path_factory, first, later):
    model, path = AdalineSGD(), tmp_path_factory.getbasetemp() / "records.linclass"
    for row, label in first:
        model.partial_fit(row, label, [0, 1, 2])
    model.save(path)
    twin = linclass.load(path)
    for row, label in later:
        assert_array_equal(twin.partial_fit(row, label).w_, model.partial_fit(row, label).w_)
    assert_array_equal(twin.coef_names_, model.coef_names_)


def test_prediction_ignores_what_it_has_not_seen(model):
    expected = model.net_input({"size": 3})
    assert model.net_input({"size": 3, "color": "green", "weight": 9, "when": None}) == expected
    assert model.net_input(MappingProxyType({"size": Decimal(3)})) == expected
    assert_close(model.net_input({}), model.w_[0])
    assert model.coef_names_.tolist() == ["size", "color=red", "color=blue"]


def test_keys_need_not_be_strings(tmp_path):
    rows = [{7: 1.0}, {("a", 1): 1.0}]
    LogisticSGD().fit(rows, [0, 1]).save(tmp_path / "model")
    assert linclass.load(tmp_path / "model").predict(rows).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, 'missing="learn"'),
        (np.nan, 'missing="learn"'),
        (np.inf, "infinity"),
        (1e160, "too large"),
        (10**400, "infinity"),
        ([1.0, 2.0], "A dict is one row"),
        (np.ones(1), "A dict is one row"),
        (b"red", "bytes"),
        (1j, "complex"),
    ],
    ids=lambda case: repr(case)[:16],
)
@pytest.mark.parametrize("extra", [{}, {"new": 1, "color": "green"}], ids=["known", "new"])
def test_a_bad_value_is_named_and_changes_nothing(model, value, message, extra):
    before = pickled(model)
    with pytest.raises((ValueError, TypeError), match=message) as caught:
        model.partial_fit(extra | {"size": value}, 1)
    assert "'size'" in str(caught.value)
    assert_array_equal(model.coef_names_, before.coef_names_)
    row = {"other": 2.0, "color": "green"}
    assert_array_equal(model.partial_fit(row, 1).w_, before.partial_fit(row, 1).w_)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_call_that_diverges_adds_no_column():
    model = AdalineSGD(1.0).partial_fit({"old": 0.1}, 1)
    with pytest.raises(linclass.DivergenceError):
        model.partial_fit([{"new": 1e140}] * 9, [1] * 9)
    assert (model.coef_names_.tolist(), model.n_features_in_, model.coef_.size) == (["old"], 1, 1)


def test_a_row_of_weight_zero_adds_no_column(model):
    assert len(model.partial_fit({"new": 1}, 1, sample_weight=0).coef_names_) == 3


def test_growth_stops_at_the_limit(model, monkeypatch):
    monkeypatch.setattr("linclass._inputs.columns.MOST_ADDED", 4)
    with pytest.raises(ValueError, match=r"room for 4 keys.*'b'"):
        model.partial_fit({"a": 1, "b": 1}, 1)
    assert model.partial_fit({"b": 1}, 1).coef_names_[3:].tolist() == ["b"]


def test_a_model_without_names_refuses_dicts():
    with pytest.raises(ValueError, match="distinct name"):
        LogisticSGD().fit(np.eye(2), [0, 1]).predict({"x0": 1})


def test_text_under_a_numeric_column_of_a_table_is_refused():
    model = LogisticSGD().fit(pd.DataFrame({"size": [1.0, 2.0]}), [0, 1])
    with pytest.raises(ValueError, match=r"'1,5'.*'size'"):
        model.predict({"size": "1,5"})


def test_threads_that_add_keys_lose_none_and_predict_whole_models(backend):
    model = AdalineSGD(0.5, init="zeros", fit_intercept=False, backend=backend)
    model.partial_fit({"first": 1}, 1, [-1, 1])

    def work(thread):
        for i in range(40):
            key = f"{thread} {i}"
            with pytest.raises(ValueError, match="label"):
                model.partial_fit({f"refused {key}": 1}, 7)
            model.partial_fit({key: 1}, 1)
            assert model.net_input({key: 1, f"refused {key}": 1}) == 0.5

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))
    assert model.coef_.tolist() == [[0.5] * 121]


def test_adding_keys_copies_the_weights_only_now_and_then(monkeypatch):
    copies, arranged = [], State.arranged
    monkeypatch.setattr(State, "arranged", lambda *args: copies.append(1) or arranged(*args))
    model = LogisticSGD()
    for i in range(1000):
        model.partial_fit({"id": str(i)}, i % 2)
    assert model.coef_.shape == (1, 1000)
    assert 0 < len(copies) < 100


def test_a_grown_model_can_be_assigned_to_and_fitted_warm(model):
    for i in range(7):
        model.partial_fit({f"key {i}": 1}, i % 2)
    model.coef_ = np.arange(10.0)
    assert_close(model.net_input({"key 6": 2}), model.intercept_[0] + 18)
    model.partial_fit({"more": 1}, 1).set_params(warm_start=True)
    assert model.fit([{"size": 1}, {"last": 1}], [0, 1]).coef_.shape == (1, 12)
