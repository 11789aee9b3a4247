"""The map from features to columns, against scikit-learn's and pandas' encoders."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer

from linclass._inputs.columns import Columns
from linclass._inputs.encoding import encode

nan = np.nan


def as_matrix(rows):
    if not rows.sparse:
        return rows.values
    matrix = sparse.csr_array((rows.values, rows.indices, rows.indptr), rows.shape)
    assert matrix.has_canonical_format
    assert rows.longest >= np.diff(rows.indptr).max(initial=0)
    return matrix.toarray()


def by_name(rows, columns):
    return dict(zip(columns.column_names(), as_matrix(rows).T.tolist(), strict=True))


def arrow_chunks(values):
    """Each chunk has a dictionary of its own, with the null among its entries."""
    parts = (pa.array(part, pa.string()) for part in (values[:1], values[1:]))
    return pa.chunked_array([part.dictionary_encode("encode") for part in parts])


LEVELS = ["unused", "d", "c", "b", "a"]
CATEGORICALS = {
    "pandas": (pd.DataFrame, pd.Categorical),
    "pandas, ordered": (pd.DataFrame, lambda v: pd.Categorical(v, LEVELS, ordered=True)),
    "pandas on Arrow": (
        pd.DataFrame,
        lambda v: pd.arrays.ArrowExtensionArray(pa.array(v, pa.string()).dictionary_encode()),
    ),
    "polars": (pl.DataFrame, lambda v: pl.Series(v, dtype=pl.Categorical)),
    "polars enum": (pl.DataFrame, lambda v: pl.Series(v, dtype=pl.Enum(LEVELS))),
    "Arrow": (pa.table, lambda v: pa.array(v, pa.string()).dictionary_encode()),
    "Arrow chunks": (pa.table, arrow_chunks),
}
cells = st.tuples(
    st.sampled_from([*"abcd", None]), st.sampled_from([0.0, 1.5, -2.0]), st.sampled_from("ab")
)


def make_table(kind, rows):
    table, categorical = CATEGORICALS[kind]
    first, number, second = (list(column) for column in zip(*rows, strict=True))
    return table({"first": categorical(first), "number": number, "second": categorical(second)})


def one_hot(rows):
    frame = pd.DataFrame(rows, columns=["first", "number", "second"])
    dummies = pd.get_dummies(frame, columns=["first", "second"], prefix_sep="=")
    if frame["first"].isna().any():
        dummies["first is missing"] = frame["first"].isna()
    return dummies.astype(float).to_dict("list")


@pytest.fixture(params=[0, 99], ids=["sparse", "dense"], scope="module")
def storage(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("linclass._inputs.categories._MOST_DENSE_COLUMNS_PER_FEATURE", request.param)
        yield


@pytest.mark.parametrize("kind", CATEGORICALS)
@given(st.lists(cells, min_size=1, max_size=8))
def test_categories_are_the_dummies_of_pandas(storage, kind, rows):
    assert by_name(*encode(make_table(kind, rows), learn_gaps=True)) == one_hot(rows)


@given(st.lists(cells, min_size=1, max_size=4), st.lists(cells, min_size=1, max_size=4), st.data())
def test_later_levels_go_by_name_in_any_library(storage, first, later, data):
    kinds = st.sampled_from(list(CATEGORICALS))
    _, columns = encode(make_table(data.draw(kinds), first), learn_gaps=True)
    names, table = columns.column_names(), make_table(data.draw(kinds), later)
    expected = {name: values[len(first) :] for name, values in one_hot(first + later).items()}

    predicted = by_name(*encode(table, columns, learn_gaps=True, training=False))
    assert predicted == {name: expected[name] for name in names}
    assert by_name(*encode(table, columns, learn_gaps=True)) == expected
    assert columns.column_names()[: len(names)] == names


@given(st.lists(st.lists(cells, min_size=1, max_size=3), min_size=1, max_size=3))
def test_partitions_merge_into_the_columns_of_the_whole(partitions):
    def columns_of(rows):
        return encode(make_table("pandas", rows), learn_gaps=True)[1]

    whole = columns_of([row for rows in partitions for row in rows])
    assert Columns.merged([columns_of(rows) for rows in partitions]) == whole


def test_merged_partitions_share_one_fill():
    parts = [encode([[year, nan], [nan, nan]], learn_gaps=True)[1] for year in (1990, 2010, 2000)]
    assert Columns.merged(parts).fills == {0: 2000}


records = st.lists(
    st.dictionaries(st.sampled_from("pqrs"), st.sampled_from([0, 2, -0.5, True, "a", "b"])),
    min_size=1,
    max_size=6,
).filter(any)


@given(records, records)
def test_dict_rows_are_read_as_by_dict_vectorizer(first, later):
    vectorizer = DictVectorizer(sparse=False).fit(first)
    encoded, columns = encode(first)
    for rows, given_rows in (encoded, first), (encode(later, columns, training=False)[0], later):
        expected = vectorizer.transform(given_rows).T.tolist()
        assert by_name(rows, columns) == dict(zip(vectorizer.feature_names_, expected, strict=True))


@given(records, records)
def test_undo_forgets_everything_since_the_mark(first, later):
    _, columns = encode(first)
    before, mark = Columns.unpack(columns.pack()), columns.mark()
    encode([*later, {"new": 5}, {"new": None}], columns, learn_gaps=True)
    columns.undo(mark)
    assert vars(columns) == vars(before)


FORMS = {
    "dense": np.array,
    "float32": lambda X: np.array(X, np.float32),
    "masked": lambda X: np.ma.masked_invalid(X),
    "None": lambda X: np.where(np.isnan(X), None, X).tolist(),
    "CSR": sparse.csr_array,
    "dicts": lambda X: [{f"x{j}": value for j, value in enumerate(row)} for row in X],
    "polars": lambda X: pl.DataFrame(np.array(X), ["x0", "x1", "x2"], orient="row").fill_nan(None),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_gap_is_a_typical_value_and_a_marker(form):
    X = [[1990, 0, 1], [nan, nan, 2], [2010, 0, 3], [2000, 7, 4]]
    rows, columns = encode(form(X), learn_gaps=True)
    assert columns.column_names() == ["x0", "x1", "x2", "x0 is missing", "x1 is missing"]
    expected = [[1990, 0, 1, 0, 0], [2000, 0, 2, 1, 1], [2010, 0, 3, 0, 0], [2000, 7, 4, 0, 0]]
    assert_array_equal(as_matrix(rows), expected)

    later = form([[nan, 5, nan], [1, nan, 1]])
    rows, _ = encode(later, columns, learn_gaps=True, training=False, center=lambda j: 0.1)
    assert_array_equal(as_matrix(rows), [[2000, 5, 0.1, 1, 0], [1, 0, 1, 0, 1]])


@given(st.lists(st.lists(st.sampled_from([0, 0, 1, 5, nan]), min_size=3, max_size=3), min_size=1))
def test_sparse_and_dense_gaps_agree(X):
    X = np.array(X)
    first, second = (encode([[1, 1, nan]], learn_gaps=True)[1] for _ in range(2))
    expected = as_matrix(encode(X, first, learn_gaps=True)[0])
    assert_array_equal(as_matrix(encode(sparse.csr_array(X), second, learn_gaps=True)[0]), expected)
    assert first == second


@pytest.mark.parametrize(
    "change",
    [
        {"n_declared": 10**12},
        {"categorical": [7]},
        {"added_features": [9, 9, 9]},
        {"added_parts": ["a", "a", "a"]},
        {"added_parts": ["a"]},
        {"fills": {0: nan}},
    ],
    ids=str,
)
def test_saved_columns_that_do_not_fit_together_are_refused(change):
    _, columns = encode(make_table("pandas", [("a", 1.0, "a"), ("b", 1.0, "a")]))
    assert Columns.unpack(columns.pack()) == columns
    with pytest.raises(ValueError, match=r"fit together|zip"):
        Columns.unpack(columns.pack() | change)
