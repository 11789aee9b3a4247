"""Labels of any kind, in `fit` and in a stream."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import (
    STABLE_ETA,
    assert_close,
    assert_same_model,
    each_kind_of_eta,
    each_learner,
    each_online_learner,
    make_data,
    pickled,
    stream,
)
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from sklearn.multiclass import OneVsRestClassifier

from linclass import AdalineGD, AdalineSGD, LogisticSGD, Perceptron

REFUSAL = (ValueError, TypeError)

PAIRS = {
    "0 and 1": np.array([0, 1]),
    "1 and 2": np.array([1, 2]),
    "negative": np.array([-7, -3]),
    "bools": np.array([False, True]),
    "whole floats": np.array([-2.0, 5.0]),
    "float32": np.array([0, 1], np.float32),
    "big-endian": np.array([1, 256], ">i4"),
    "all of int8": np.array([-128, 127], np.int8),
    "all of int64": np.array([-(2**63), 2**63 - 1]),
    "too close for floats": np.array([2**64 - 2, 2**64 - 1], np.uint64),
    "strings": np.array(["ham", "spam"]),
    "empty and accented": np.array(["", "é"]),
    "numerals": np.array(["10", "9"]),
    "bytes": np.array([b"ham", b"spam"]),
    "string objects": np.array(["ham", "spam"], object),
    "int objects": np.array([3, 4], object),
}
each_pair = pytest.mark.parametrize("pair", PAIRS.values(), ids=PAIRS)

CONTAINERS = {
    "list": lambda y: y.tolist(),
    "tuple": lambda y: tuple(y.tolist()),
    "list of numpy scalars": list,
    "strided": lambda y: np.repeat(y, 2)[::2],
    "nothing masked": np.ma.array,
    "Series": pd.Series,
    "Series with a shuffled index": lambda y: pd.Series(
        y, index=np.random.default_rng(0).permutation(len(y))
    ),
    "Series with a repeated index": lambda y: pd.Series(y, index=["row"] * len(y)),
    "nullable Series": lambda y: pd.Series(y).convert_dtypes(),
    "Index": pd.Index,
    "Categorical": pd.Categorical,
    "categories out of order": lambda y: pd.Series(pd.Categorical(y, np.unique(y)[::-1])),
    "an unused category": lambda y: pd.Series(pd.Categorical(y).add_categories("unused")),
    "polars": pl.Series,
    "Arrow": pa.array,
    "Arrow chunks": lambda y: pa.chunked_array([y[:5], y[5:]]),
    "Arrow dictionary": lambda y: pa.array(y).dictionary_encode(),
}


def keys(labels):
    return dict.fromkeys(labels).keys()


@pytest.fixture
def model(backend):
    return AdalineSGD(n_iter=2, random_state=0, backend=backend)


class TestKinds:
    @pytest.mark.parametrize("learner", [Perceptron, AdalineGD])
    @each_pair
    def test_any_two_labels_learn_the_model_of_minus_one_and_one(self, learner, pair, backend):
        X, y = make_data(20)
        model, expected = (
            learner(STABLE_ETA, 2, random_state=0, backend=backend).fit(X, labels)
            for labels in (pair[y], 2 * y - 1)
        )
        assert_same_model(model, expected, 0)
        assert_array_equal(model.classes_, pair)
        assert_array_equal(model.predict(X), pair[(expected.predict(X) + 1) // 2])
        assert type(model.predict(X).tolist()[0]) is type(pair.tolist()[0])
        assert model.score(X, pair[y]) == expected.score(X, 2 * y - 1)

    @each_pair
    @pytest.mark.parametrize("rows_per_call", [1, 8, 260])
    def test_any_two_labels_stream_alike(self, model, pair, rows_per_call):
        X, y = make_data(3 * rows_per_call)
        model.set_params(eta=STABLE_ETA, batch_size=64)
        expected = stream(pickled(model), X, 2 * y - 1, rows_per_call, classes=[-1, 1])
        assert_same_model(stream(model, X, pair[y], rows_per_call, classes=pair), expected, 0)
        assert model.predict(X[0]) == pair[(expected.predict(X[0]) + 1) // 2]

    @pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
    @pytest.mark.parametrize("classes", [[3, 5, 40], ["ant", "bee", "cat"]], ids=["ints", "words"])
    def test_labels_in_any_container_are_read_by_position(self, model, container, classes):
        X, y = make_data(20, n_classes=3)
        labels = container(np.array(classes)[y])
        expected = pickled(model).fit(X, y).partial_fit(X, y)
        assert_same_model(model.fit(X, labels).partial_fit(X, labels), expected, 0)
        assert model.classes_.tolist() == classes
        assert model.score(X, labels) == expected.score(X, y)

    @given(
        st.one_of(
            st.lists(label, min_size=2, max_size=6, unique=True)
            for label in (st.integers(-(2**63), 2**63 - 1), st.text("aB é9", max_size=4))
        )
    )
    def test_only_the_order_of_the_labels_matters(self, backend, classes):
        X, y = make_data(20, n_classes=len(classes))
        model, expected = (
            Perceptron(n_iter=2, backend=backend).fit(X, labels)
            for labels in ([sorted(classes)[code] for code in y], y)
        )
        assert model.classes_.tolist() == sorted(classes)
        assert_same_model(model, expected, 0)

    @pytest.mark.parametrize(
        "classes",
        [
            np.arange(-128, 128).astype(np.int8),
            np.arange(256).astype(np.uint8),
            np.arange(2**64 - 3, 2**64, dtype=np.uint64),
            np.array([-(2**63), 0, 2**63 - 1]),
            np.array([2**63 - 9, 2**63 - 4, 2**63 - 1]),
            [1, 2**63 + 1, 2**63 + 2],
            np.array([-1, 2**63 + 1, 2**63 + 2], object),
        ],
        ids=["int8", "uint8", "uint64", "int64 apart", "int64 close", "list", "objects"],
    )
    def test_integers_at_the_limits_of_their_type_stay_distinct(self, model, classes):
        X, y = make_data(3 * len(classes))[0], np.arange(len(classes)).repeat(3)
        labels = [c for c in classes for _ in range(3)] if type(classes) is list else classes[y]
        assert_same_model(pickled(model).fit(X, labels), model.fit(X, y), 0)

    @pytest.mark.parametrize("classes", [[0, 2, 9], [0.0, 5.0, 1e9], ["a", "b", "c"]], ids=str)
    @pytest.mark.parametrize("row", [2, 4321, 9999])
    def test_a_class_with_one_row_among_many_is_found(self, model, classes, row):
        X, y = make_data(10_000, 1)
        y *= 2
        y[row] = 1
        model.n_iter = 0
        assert model.fit(X, np.array(classes)[y]).classes_.tolist() == classes

    @pytest.mark.parametrize("method", ["fit", "partial_fit"])
    @pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, pd.DataFrame, pl.DataFrame])
    def test_a_column_vector_is_accepted_with_a_warning(self, model, method, form):
        X, y = make_data(8)
        stream(model, X, y, 4)
        expected = getattr(pickled(model), method)(X, y)
        with pytest.warns(DataConversionWarning, match="A column-vector y was passed"):
            getattr(model, method)(X, form(y[:, None]))
        assert_same_model(model, expected, 0)

    def test_score_counts_an_unknown_label_as_a_miss(self, model):
        X, y = make_data(20)
        labels = model.fit(X, y).predict(X)
        labels[:5] = 7
        assert model.score(X, labels) == 0.75


class TestRefused:
    @pytest.mark.parametrize("method", ["fit", "partial_fit"])
    @pytest.mark.parametrize(
        ("y", "cause"),
        [
            ([0.0, 1.0, 0.5, 1.0], "continuous"),
            (np.array([0, 1, 0.5, 1], object), "continuous"),
            ([0.0, 1.0, np.nan, 1.0], "(NaN|missing).* row 2"),
            ([0.0, 1.0, np.inf, 1.0], "inf.* row 2"),
            ([0, 1, None, 1], "(None|missing).* row 2"),
            (["a", "b", None, "b"], "(None|missing).* row 2"),
            (["a", "b", np.nan, "b"], "(NaN|missing).* row 2"),
            (np.ma.array([0, 1, 0, 1], mask=[0, 0, 1, 0]), "(masked|missing).* row 2"),
            (pd.Series([0, 1, None, 1], dtype="Int64"), "(NaN|missing).* row 2"),
            (pd.Series([False, True, None, True], dtype="boolean"), "(NaN|missing).* row 2"),
            (pd.Series(["a", "b", None, "b"], dtype="string"), "(NaN|missing).* row 2"),
            (pd.Categorical(["a", "b", None, "b"]), "(NaN|missing).* row 2"),
            (pl.Series(["a", "b", None, "b"]), "(None|missing).* row 2"),
            (pa.array([0, 1, None, 1]), "(NaN|missing).* row 2"),
            (np.array([0, 1, "a", 1], object), "int and str"),
            ([0, 1, "a", 1], "int and str"),
            ([0, 1, 1j, 1], "[Cc]omplex"),
            (np.eye(4, 2), "shape"),
            (sparse.csr_array(np.eye(4, 2)), "[Ss]parse|shape"),
            (None, "None"),
        ],
    )
    def test_values_that_are_not_labels_are_refused(self, model, method, y, cause):
        with pytest.raises(REFUSAL, match=cause):
            getattr(model, method)(np.eye(4), y)

    @each_learner
    @pytest.mark.parametrize("label", [1, 0, True, "spam"])
    def test_fit_refuses_one_class(self, learner, label, backend):
        with pytest.raises(ValueError, match=r"(one|1) class"):
            learner(backend=backend).fit(np.eye(4), [label] * 4)

    def test_ten_thousand_classes_are_the_limit(self, model):
        X, y = np.ones((10_001, 1)), np.arange(10_001)
        with pytest.raises(ValueError, match=r"10,?000"):
            model.fit(X, y)
        with pytest.raises(ValueError, match=r"10,?000"):
            model.partial_fit(X[:2], y[:2], classes=y)
        model.partial_fit(X[:2], y[:2], classes=y[:-1])
        with pytest.raises(ValueError, match=r"10,?000"):
            model.partial_fit(X[:2], y[:2], classes=y)
        assert model.w_.shape == (10_000, 2)


class TestStreams:
    def test_the_first_call_sets_the_classes(self, model):
        assert model.partial_fit(np.eye(3), ["c", "a", "b"]).classes_.tolist() == ["a", "b", "c"]

    @pytest.mark.parametrize("form", [list, tuple, set, np.array, pd.Series, keys])
    def test_classes_may_be_unsorted_repeated_and_not_yet_seen(self, model, form):
        for _ in range(3):
            model.partial_fit(np.eye(2), [5, 5], classes=form([9, 5, 2, 5]))
        assert model.classes_.tolist() == [2, 5, 9]

    @each_online_learner
    @each_kind_of_eta
    @pytest.mark.parametrize("pair", [[-1, 1], [0, 1], [0.0, 1.0], [False, True]], ids=str)
    @pytest.mark.parametrize("first", [0, 1], ids=["negatives first", "positives first"])
    def test_a_stream_sorted_by_label_needs_no_classes(self, learner, eta, pair, first, backend):
        X, _ = make_data(24)
        y = np.repeat([pair[first], pair[1 - first]], 12)
        model, expected = (
            stream(learner(eta, random_state=0, backend=backend), X, y, 4, classes=classes)
            for classes in (None, pair)
        )
        assert_same_model(model, expected, 0)
        assert_array_equal(model.classes_, pair, strict=True)
        assert_array_equal(model.predict(X), expected.predict(X), strict=True)

    @pytest.mark.parametrize("dtype", [np.uint8, np.uint64, np.int8])
    @pytest.mark.parametrize("first", [0, 1])
    def test_integer_labels_that_come_one_by_one_stay_integers(self, model, dtype, first):
        stream(model, np.eye(2), np.array([first, 1 - first], dtype), 1)
        assert model.predict(np.eye(2)).dtype.kind in "iu"

    @pytest.mark.parametrize("classes", [2, "ab", [1], [[0, 1]], [0, 1, np.nan]], ids=str)
    def test_classes_must_list_two_labels_or_more(self, model, classes):
        with pytest.raises(REFUSAL, match="classes"):
            model.partial_fit(np.eye(2), [1, 1], classes=classes)

    def test_the_negative_label_is_minus_one_until_zero_comes(self, model):
        stream(model, np.eye(3), np.ones(3, int), 1)
        assert model.classes_.tolist() == [-1, 1]
        assert model.partial_fit(np.ones(3), 0).classes_.tolist() == [0, 1]

    @pytest.mark.parametrize(("negative", "other"), [(-1, 0), (0, -1)])
    @pytest.mark.parametrize("n_positives", [0, 1, 3])
    def test_the_first_negative_label_rules_out_the_other(
        self, model, negative, other, n_positives
    ):
        for label in [1] * n_positives + [negative]:
            model.partial_fit(np.ones(3), label)
        with pytest.raises(ValueError, match=rf"(?<![-\d]){other}\b"):
            model.partial_fit(np.ones(3), other)
        assert model.classes_.tolist() == [negative, 1]

    @pytest.mark.parametrize("classes", [[0, 1], [1, 2], [0, 1, 2]], ids=str)
    def test_classes_replace_a_negative_label_that_was_only_assumed(self, model, classes):
        model.partial_fit(np.eye(3), [1, 1, 1])
        model.partial_fit(np.eye(3), [1, 1, 1], classes=classes)
        assert model.classes_.tolist() == classes
        assert_array_equal(model.predict(np.eye(3)), [1, 1, 1])

    @pytest.mark.parametrize("label", [2, -2, 7.0, "spam", "1"])
    def test_any_other_lone_label_asks_for_classes(self, model, label):
        with pytest.raises(ValueError, match="classes"):
            model.partial_fit(np.eye(2), [label, label])

    @pytest.mark.parametrize("n_rows", [1, 8, 260])
    @pytest.mark.parametrize("passes_classes", [False, True])
    @pytest.mark.parametrize(
        ("classes", "unseen"),
        [([10, 30], 20), ([10, 30], 65546), ([0, 1], 0.5), (["ham", "spam"], "spammer")],
    )
    def test_an_unseen_label_is_refused_by_name(
        self, model, n_rows, passes_classes, classes, unseen
    ):
        model.partial_fit(np.eye(2), classes).partial_fit(np.eye(2), classes)
        y = np.array([classes[0]] * (n_rows - 1) + [unseen])
        with pytest.raises(ValueError, match=str(unseen)):
            model.partial_fit(np.ones((n_rows, 2)), y, classes=classes if passes_classes else None)

    @pytest.mark.parametrize(("classes", "y"), [([0, 1], ["0", "1"]), (["0", "1"], [0, 1])])
    def test_numerals_and_numbers_are_different_labels(self, model, classes, y):
        model.partial_fit(np.eye(2), classes)
        with pytest.raises(REFUSAL, match="label"):
            model.partial_fit(np.eye(2), y)

    def test_a_first_label_outside_classes_is_refused_by_name(self, model):
        with pytest.raises(ValueError, match="eggs"):
            model.partial_fit(np.eye(2), ["ham", "eggs"], classes=["ham", "spam"])

    @pytest.mark.parametrize("classes", [["a", "b"], ["a", "b", "d", "e"], []], ids=str)
    def test_classes_cannot_drop_a_known_class(self, model, classes):
        model.partial_fit(np.eye(3), ["a", "b", "c"])
        with pytest.raises(ValueError, match="class"):
            model.partial_fit(np.ones(3), "a", classes=classes)

    @pytest.mark.parametrize("dtype", [np.int8, np.uint64, np.float32, bool, object])
    @pytest.mark.parametrize("n_rows", [8, 260])
    def test_the_dtype_of_labels_may_change_between_calls(self, model, dtype, n_rows):
        X, y = make_data(n_rows)
        expected = pickled(model.partial_fit(X[:4], y[:4])).partial_fit(X, y)
        assert_same_model(model.partial_fit(X, y.astype(dtype)), expected, 0)
        assert_array_equal(model.classes_, expected.classes_, strict=True)

    @each_online_learner
    @pytest.mark.parametrize("options", [False, True])
    @pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
    @pytest.mark.parametrize("new", [5, 15, 99], ids=["first", "between", "last"])
    def test_a_new_class_leaves_the_others_learning_as_before(
        self, learner, options, storage, new, backend
    ):
        X, y = make_data(24, n_classes=3)
        X, y = storage(X), 10 * (y + 1)
        params = {"standardize": options, "average": options, "backend": backend}
        model = stream(learner(STABLE_ETA, random_state=0, **params), X, y, 12)
        expected = pickled(model).partial_fit(X, y)
        model.partial_fit(X, y, classes=[10, 20, 30, new])
        assert model.classes_.tolist() == sorted([10, 20, 30, new])
        assert_close(model.w_[model.classes_ != new], expected.w_)
        assert model.samples_seen_ == [12, 24, 48]

    @pytest.mark.parametrize("learner", [AdalineSGD, LogisticSGD])
    @each_kind_of_eta
    def test_a_third_class_keeps_the_boundary_between_the_first_two(self, learner, eta, backend):
        X, y = make_data(24)
        model = stream(learner(eta, random_state=0, average=False, backend=backend), X, y, 12)
        before = model.predict(X)
        model.partial_fit(X[0], y[0], classes=[0, 1, 2], sample_weight=1e-12)
        assert_array_equal(model.predict(X), before)

    @each_online_learner
    def test_a_class_that_appears_in_mid_stream_is_learned(self, learner, backend):
        classes = np.array(["b", "c", "a longer name"])
        codes = np.concatenate([np.arange(40) % 2, np.arange(200) % 3])
        X, y = np.eye(3)[codes] + 0.05 * make_data(240, 3)[0], classes[codes]
        model = learner(backend=backend).partial_fit(X[:40], y[:40].tolist())
        stream(model, X[40:], y[40:], 20, classes=classes)
        assert_array_equal(model.predict(np.eye(3)), classes)

    def test_fit_forgets_the_classes_of_a_stream(self, model):
        model.partial_fit(np.eye(3), ["a", "b", "c"])
        assert model.fit(np.eye(2), [4, 7]).classes_.tolist() == [4, 7]


@pytest.mark.parametrize("odd", [Decimal("1.5"), Fraction(3, 2), Decimal("Infinity")], ids=repr)
def test_continuous_decimals_and_fractions_are_refused(odd):
    with pytest.raises(ValueError, match="row 2, so it looks continuous"):
        Perceptron().fit(np.eye(3), [type(odd)(1), type(odd)(2), odd])


@pytest.mark.parametrize("kind", [Decimal, Fraction])
def test_whole_decimals_and_fractions_are_classes(kind):
    y = [kind(1), kind(10**40), kind(1)]
    assert Perceptron().fit(np.eye(3), y).predict(np.eye(3)).tolist() == y


@pytest.mark.parametrize(
    "y",
    [
        np.eye(3, dtype=int),
        sparse.eye_array(3),
        [["a"], ["a", "b"], []],
        [{"a"}, {"a", "b"}, {"b"}],
        pd.Series([["a"], ["a", "b"], []]),
    ],
    ids=["indicators", "sparse", "lists", "sets", "series of lists"],
)
def test_several_labels_per_row_are_sent_to_one_vs_rest(y):
    with pytest.raises((ValueError, TypeError), match="OneVsRestClassifier"):
        Perceptron().fit(np.eye(3), y)


def test_one_vs_rest_learns_several_labels_per_row():
    X = np.random.default_rng(0).choice([-1.0, 1.0], (60, 3))
    assert_array_equal(OneVsRestClassifier(Perceptron()).fit(X, X > 0).predict(X), X > 0)
