"""pandas, polars and Arrow tables: the same model as an array, and column names checked."""

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import assert_close, assert_same_model, each_learner, make_data, pickled, stream
from numpy.testing import assert_array_equal

from linclass import AdalineSGD, max_stable_eta

NAMES = ["width", "age", "height", "mass"]
LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "Arrow": pa.table}
WRAPPERS = {
    "array": lambda array: array,
    "chunks": lambda array: pa.chunked_array([array[:1], array[1:]]),
    "narwhals": lambda array: nw.from_native(pa.chunked_array([array]), series_only=True),
    "pandas": lambda array: pd.Series(pd.arrays.ArrowExtensionArray(array)),
}


@pytest.fixture(params=LIBRARIES)
def table(request):
    """Build a table from a dict of columns."""
    return LIBRARIES[request.param]


@pytest.fixture
def model(backend):
    return AdalineSGD(n_iter=2, random_state=0, backend=backend)


def columns_of(X, names=NAMES):
    return dict(zip(names, X.T.copy(), strict=True))


def call(model, method, X, y):
    arguments = (X, y) if method in ("fit", "partial_fit", "score") else (X,)
    return getattr(model, method)(*arguments)


@each_learner
def test_a_table_learns_the_model_of_its_values(learner, table, backend):
    X, y = make_data(n_classes=3)
    model, expected = (
        learner(n_iter=2, random_state=0, backend=backend).fit(rows, y)
        for rows in (table(columns_of(X)), X)
    )
    assert_same_model(model, expected, 0)
    assert_array_equal(model.feature_names_in_, np.array(NAMES, object), strict=True)
    assert_array_equal(model.predict(table(columns_of(X))), expected.predict(X), strict=True)


def test_columns_may_differ_in_dtype(model, table):
    X, y = make_data()
    columns = {
        "float32": X[:, 0].astype(np.float32),
        "bool": X[:, 1] > 0,
        "int8": (10 * X[:, 2]).astype(np.int8),
        "too fine for float32": (2**40 + 100 * X[:, 3]).astype(np.uint64),
    }
    values = np.column_stack([column.astype(float) for column in columns.values()])
    assert_same_model(pickled(model).fit(table(columns), y), model.fit(values, y))


VARIANTS = {
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "backed by Arrow": lambda columns: pd.DataFrame(columns).astype("double[pyarrow]"),
    "objects": lambda columns: pd.DataFrame(columns).astype(object),
    "sparse columns": lambda columns: pd.DataFrame(columns).astype(pd.SparseDtype(float, 0.0)),
    "reversed index": lambda columns: pd.DataFrame(columns, index=range(20, 0, -1)),
    "two levels of names": lambda columns: pd.concat({"body": pd.DataFrame(columns)}, axis=1),
    "polars decimals": lambda columns: pl.DataFrame(columns).cast(pl.Decimal(10, 2)),
    "Arrow chunks": lambda columns: pa.Table.from_batches(pa.table(columns).to_batches(7)),
    "Arrow record batch": pa.record_batch,
    "narwhals over pandas": lambda columns: nw.from_native(pd.DataFrame(columns)),
    "narwhals over polars": lambda columns: nw.from_native(pl.DataFrame(columns)),
}


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_the_storage_inside_a_table_does_not_matter(model, variant):
    X, y = make_data(20)
    X = np.round(4 * X) / 4
    assert_same_model(pickled(model).fit(variant(columns_of(X)), y), model.fit(X, y))


def test_tables_and_arrays_may_alternate_in_a_stream(model):
    X, y = make_data(40)
    expected = stream(pickled(model), X, y, 8)
    forms = [*LIBRARIES.values(), lambda columns: np.column_stack([*columns.values()]), pa.table]
    for form, rows, labels in zip(forms, np.split(X, 5), np.split(y, 5), strict=True):
        model.partial_fit(form(columns_of(rows)), labels)
    assert_same_model(model, expected, 0)
    assert model.feature_names_in_.tolist() == NAMES


def test_an_empty_table_changes_nothing(model, table):
    X, y = make_data()
    before = pickled(model.fit(table(columns_of(X)), y))
    assert_same_model(model.partial_fit(table(columns_of(X[:0])), y[:0]), before, 0)


def test_a_row_of_a_pandas_table_is_one_row(model):
    X, y = make_data()
    frame = pd.DataFrame(columns_of(X))
    assert_close(model.fit(frame, y).net_input(frame.iloc[3]), model.net_input(X)[3])


def test_row_weights_in_a_series_are_read_by_position(model):
    X, y = make_data()
    weights = pd.Series(np.arange(60.0), index=range(59, -1, -1))
    expected = pickled(model).fit(X, y, weights.to_numpy())
    assert_same_model(model.fit(pd.DataFrame(X), y, weights), expected, 0)


def test_max_stable_eta_reads_tables(table):
    X, _ = make_data()
    assert_close(max_stable_eta(table(columns_of(X))), max_stable_eta(X))


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame], ids=["array", "numbered columns"])
def test_a_fit_without_names_forgets_the_old_ones(model, form):
    X, y = make_data()
    model.fit(pd.DataFrame(columns_of(X)), y).fit(form(X), y)
    assert not hasattr(model, "feature_names_in_")


@pytest.mark.parametrize("method", ["partial_fit", "predict", "net_input", "score"])
@pytest.mark.parametrize(
    ("names", "cause"),
    [
        pytest.param(NAMES[::-1], "same order", id="reordered"),
        pytest.param([*NAMES[:3], "weight"], "weight", id="renamed"),
        pytest.param(NAMES[:3], "mass", id="dropped"),
        pytest.param([*NAMES, "extra"], "extra", id="added"),
    ],
)
def test_changed_columns_are_refused_by_name(model, table, method, names, cause):
    X, y = make_data(8)
    model.fit(table(columns_of(X)), y).partial_fit(X, y)
    changed = table(columns_of(make_data(8, len(names))[0], names))
    with pytest.raises(ValueError, match=cause):
        call(model, method, changed, y)


def test_one_numbered_column_does_not_switch_off_the_check(model):
    X, y = make_data()
    model.fit(pd.DataFrame(X, columns=NAMES), y)
    with pytest.raises((ValueError, TypeError), match="names"):
        model.predict(pd.DataFrame(X, columns=[*NAMES[:0:-1], 0]))


def test_a_lazy_table_is_told_to_collect(model):
    X, y = make_data()
    with pytest.raises((ValueError, TypeError), match="collect"):
        model.fit(pl.LazyFrame(columns_of(X)), y)


def test_a_warm_fit_refuses_reordered_columns(model, table):
    X, y = make_data()
    model.set_params(warm_start=True).fit(table(columns_of(X)), y)
    with pytest.raises(ValueError, match="same order"):
        model.fit(table(columns_of(X, NAMES[::-1])), y)


@pytest.mark.parametrize("method", ["fit", "partial_fit", "predict"])
class TestBadColumns:
    @pytest.fixture
    def refusal(self, model, method):
        """The message with which a model of two columns refuses a table of four rows."""
        y = [0, 1, 0, 1]
        model.fit(pd.DataFrame({"width": y, "age": y}), y)

        def message(X):
            with pytest.raises((ValueError, TypeError)) as caught:
                call(model, method, X, y)
            return str(caught.value)

        return message

    @pytest.mark.parametrize(
        "age",
        [
            [1.0, 2.0, np.nan, 4.0],
            [1.0, 2.0, np.inf, 4.0],
            [1, 2, None, 4],
            [True, False, None, True],
        ],
        ids=str,
    )
    def test_a_gap_is_named_by_row_and_column(self, refusal, table, age):
        message = refusal(table({"width": [1.0] * 4, "age": age}))
        assert "row 2" in message
        assert "'age'" in message

    @pytest.mark.parametrize("dtype", ["Int64", "Float64", "boolean", "int64[pyarrow]"])
    def test_a_gap_in_a_nullable_column_is_named_by_position(self, refusal, dtype):
        columns = {"width": [1.0] * 4, "age": pd.array([1, 0, None, 1], dtype)}
        message = refusal(pd.DataFrame(columns, index=[9, 8, 7, 6]))
        assert "row 2" in message
        assert "'age'" in message

    @pytest.mark.parametrize(
        "age",
        [list("abcd"), list("1234"), np.arange(4).astype("M8[ms]"), [[1.0]] * 4],
        ids=["words", "numerals", "dates", "lists"],
    )
    def test_a_column_of_other_things_than_numbers_is_named(self, refusal, table, age):
        assert "'age'" in refusal(table({"width": [1.0] * 4, "age": age}))

    def test_a_column_of_complex_numbers_is_named(self, refusal):
        assert "'age'" in refusal(pd.DataFrame({"width": [1.0] * 4, "age": [1j] * 4}))


def with_null(values, encoding):
    """A dictionary column whose row 2 is null, in its indices or in its dictionary."""
    return pa.array([*values[:2], None, values[0]]).dictionary_encode(encoding)


@pytest.mark.parametrize("encoding", ["mask", "encode"])
class TestNullsInArrowDictionaries:
    def test_in_X(self, model, encoding):
        with pytest.raises(ValueError, match=r"missing.*row 2, column 'age'"):
            model.fit(pa.table({"age": with_null([1, 7], encoding)}), [0, 1, 0, 1])

    @pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
    @pytest.mark.parametrize("labels", ["ab", [1, 7]])
    def test_in_y(self, model, encoding, wrap, labels):
        with pytest.raises(ValueError, match="missing label at row 2"):
            model.fit(np.eye(4), wrap(with_null(labels, encoding)))

    @pytest.mark.filterwarnings("ignore:A column-vector")
    def test_in_a_table_of_y(self, model, encoding):
        with pytest.raises(ValueError, match="missing label at row 2"):
            model.fit(np.eye(4), pa.table({"y": with_null("ab", encoding)}))

    @pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
    def test_in_sample_weight(self, model, encoding, wrap):
        with pytest.raises(ValueError, match="NaN at row 2"):
            model.fit(np.eye(4), [0, 1, 0, 1], wrap(with_null([1, 7], encoding)))


def test_the_widest_integers_of_polars_are_numbers_everywhere(model):
    X, y, weights = np.arange(8).reshape(4, 2), [0, 1, 0, 1], [1, 2, 3, 4]
    wide = pl.DataFrame(X).cast(pl.Int128), *(pl.Series(v, dtype=pl.Int128) for v in (y, weights))
    assert_same_model(pickled(model).fit(*wide), model.fit(X, y, weights), 0)


@pytest.mark.parametrize("dtype", [pl.Array(pl.Int8, 2), pl.List(pl.Int8)], ids=str)
def test_a_nested_polars_column_is_named(model, dtype):
    with pytest.raises(TypeError, match="'pair' of X holds lists"):
        model.fit(pl.DataFrame({"pair": [[1, 2], [3, 4]]}, {"pair": dtype}), [0, 1])


def test_pandas_labels_may_repeat(model):
    X, y = make_data()
    frame = pd.DataFrame(X, columns=list("abab")).convert_dtypes()
    assert_same_model(pickled(model).fit(frame, y), model.fit(X, y), 0)
