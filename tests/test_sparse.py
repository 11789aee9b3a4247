"""Sparse input: any format is read like its dense twin, and no broken matrix reaches a kernel."""

import numpy as np
import pytest
from helpers import (
    FLOAT32,
    STABLE_ETA,
    assert_close,
    assert_same_model,
    binary_and_multiclass,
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

from linclass import AdalineGD, AdalineSGD, LogisticSGD, Perceptron, max_stable_eta


def with_arrays(matrix, **arrays):
    """Replace a matrix's arrays behind the back of scipy's checks and cached flags."""
    for name, array in arrays.items():
        setattr(matrix, name, array)
    return matrix


def index_dtypes(X, indices, indptr):
    X = sparse.csr_array(X)
    return with_arrays(X, indices=X.indices.astype(indices), indptr=X.indptr.astype(indptr))


def unsorted(X):
    mirrored = sparse.csr_array(X[:, ::-1])
    arrays = mirrored.data, X.shape[1] - 1 - mirrored.indices, mirrored.indptr
    return sparse.csr_array(arrays, shape=X.shape)


def repeated(X):
    X = sparse.csr_array(X)
    arrays = np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr
    return sparse.csr_array(arrays, shape=X.shape)


def falsely_canonical(X):
    X = repeated(X)
    X.has_canonical_format = True
    return X


def stored_zeros(X):
    return with_arrays(sparse.csr_array(np.ones(X.shape)), data=X.ravel().copy())


def spare_capacity(X):
    X = sparse.csr_array(X)
    indices = np.append(X.indices, np.int32(-5))
    return with_arrays(X, data=np.append(X.data, np.nan), indices=indices)


def each_array(change):
    def form(X):
        X = sparse.csr_array(X)
        return with_arrays(X, **{name: change(getattr(X, name)) for name in CSR_ARRAYS})

    return form


CSR_ARRAYS = ["data", "indices", "indptr"]
CSR_FORMS = {
    "int64 indices": lambda X: index_dtypes(X, np.int64, np.int64),
    "int64 indptr alone": lambda X: index_dtypes(X, np.int32, np.int64),
    "int64 indices alone": lambda X: index_dtypes(X, np.int64, np.int32),
    "unsorted": unsorted,
    "repeated": repeated,
    "falsely canonical": falsely_canonical,
    "stored zeros": stored_zeros,
    "spare capacity": spare_capacity,
    "strided": each_array(lambda array: np.repeat(array, 2)[::2]),
    "read-only": each_array(lambda array: np.frombuffer(array.tobytes(), array.dtype)),
}
FORMS = {
    **{
        f"{layout}_{kind}": getattr(sparse, f"{layout}_{kind}")
        for layout in ("csr", "csc", "coo", "lil", "dok", "bsr", "dia")
        for kind in ("array", "matrix")
    },
    **{
        dtype: lambda X, dtype=dtype: sparse.csr_array(X.astype(dtype))
        for dtype in ("float32", "longdouble", "uint8", "int8", "int64")
    },
    **CSR_FORMS,
    "repeated COO": lambda X: repeated(X).tocoo(),
    "repeated CSC": lambda X: repeated(X.T).T,
}


def counts(n_rows=24, n_classes=3):
    """Small counts, with an empty row, an empty column and a full one."""
    X, y = make_data(n_rows, 8, n_classes, density=0.35)
    X = np.ceil(3 * np.abs(X))
    X[:, 2], X[:, 5] = 0, 1 + np.arange(n_rows) % 7
    X[4] = 0
    return X, y


@pytest.fixture
def model(backend):
    return AdalineSGD(n_iter=2, random_state=0, backend=backend)


class TestAccepted:
    @pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
    @pytest.mark.parametrize("learner", [AdalineSGD, AdalineGD])
    def test_any_form_is_read_like_its_dense_twin(self, form, learner, backend):
        X, y = counts()
        model, expected = (
            learner(n_iter=2, random_state=0, backend=backend).fit(rows, y) for rows in (form(X), X)
        )
        assert_same_model(model, expected, FLOAT32)
        assert_close(model.net_input(form(X)), expected.net_input(X), FLOAT32)
        assert_array_equal(model.predict(form(X)), expected.predict(X), strict=True)

    @pytest.mark.parametrize("form", CSR_FORMS.values(), ids=CSR_FORMS)
    def test_any_form_streams_like_its_dense_twin_and_is_not_modified(self, model, form):
        X, y = counts()
        matrix, expected = form(X), pickled(model)
        for _ in range(2):
            model.partial_fit(matrix, y).predict(matrix)
            expected.partial_fit(X, y)
        assert_same_model(model, expected)
        model.fit(matrix, y)
        for name in CSR_ARRAYS:
            assert_array_equal(getattr(matrix, name), getattr(form(X), name), strict=True)

    def test_bools_are_zeros_and_ones(self, model):
        X, y = counts()
        expected = pickled(model).fit(X > 0, y)
        assert_same_model(model.fit(sparse.csr_array(X > 0), y), expected, FLOAT32)

    @pytest.mark.parametrize("eta", [1.0, 0.5, "auto"])
    def test_the_bias_learns_as_fast_as_on_dense_rows(self, eta, backend):
        X, y = np.array([[1], [2], [3], [4]]), [0, 0, 1, 1]
        model, expected = (
            Perceptron(eta, 20, shuffle=False, backend=backend).fit(rows, y)
            for rows in (sparse.csr_array(X), X)
        )
        assert_same_model(model, expected)
        assert model.score(sparse.csr_array(X), y) == expected.score(X, y) == 1.0

    @each_learner
    @each_kind_of_eta
    def test_a_matrix_with_no_values_trains_the_bias(self, learner, eta, backend):
        X, y = sparse.csr_array((5, 3)), [0, 1, 1, 1, 1]
        model, expected = (
            learner(eta, random_state=0, backend=backend).fit(rows, y) for rows in (X, X.toarray())
        )
        assert_same_model(model, expected)
        assert_close(model.net_input(X), np.repeat(model.intercept_, 5))

    def test_an_empty_batch_changes_nothing(self, model):
        X, y = counts()
        before = pickled(model.partial_fit(sparse.csr_array(X), y))
        assert_same_model(model.partial_fit(sparse.csr_array((0, 8)), []), before, 0)

    @binary_and_multiclass
    def test_a_one_dimensional_array_is_one_row(self, model, n_classes):
        X, y = counts(n_classes=n_classes)
        row = sparse.coo_array(X[0])
        expected = pickled(model.fit(X, y)).partial_fit(X[0], y[0])
        assert_same_model(model.partial_fit(row, y[0]), expected)
        assert_close(model.net_input(row), expected.net_input(X[0]))

    @each_online_learner
    @pytest.mark.parametrize("eta", [STABLE_ETA, "auto"])
    @given(is_sparse=st.lists(st.booleans(), min_size=4, max_size=4))
    def test_the_storage_may_change_between_calls(self, learner, eta, backend, is_sparse):
        X, y = make_data(16, 6, 3, density=0.5)
        model, expected = (learner(eta, random_state=0, l2=0.1, backend=backend) for _ in range(2))
        for rows, labels, compress in zip(np.split(X, 4), np.split(y, 4), is_sparse, strict=True):
            model.partial_fit(sparse.csr_array(rows) if compress else rows, labels)
        assert_same_model(model, stream(expected, X, y, 4))
        assert_close(model.net_input(sparse.csr_array(X)), expected.net_input(X))

    @binary_and_multiclass
    def test_predictions_between_calls_use_the_latest_weights(self, n_classes, backend):
        X, y = make_data(12, 200, n_classes, density=0.03)
        X, model = sparse.csr_array(X), LogisticSGD(l2=0.01, backend=backend)
        for row in range(12):
            model.partial_fit(X[[row]], y[[row]], classes=range(n_classes))
            scores = model.net_input(X[:3])
            assert_close(scores, np.squeeze(X[:3] @ model.coef_.T + model.intercept_))

    def test_max_stable_eta_reads_sparse_rows(self):
        X, _ = counts()
        assert_close(max_stable_eta(repeated(X)), max_stable_eta(X), 1e-6)


@pytest.mark.parametrize("method", ["fit", "partial_fit", "predict"])
class TestRefused:
    @pytest.fixture
    def call(self, model, method):
        """Hand 24 rows to a model that was trained on 8 columns."""
        X, y = counts()
        model.fit(sparse.csr_array(X), y)
        labels = () if method == "predict" else (y,)
        return lambda rows: getattr(model, method)(rows, *labels)

    @pytest.mark.parametrize(
        ("dtype", "index"),
        [
            *[(dtype, index) for dtype in ("i4", "i8") for index in (8, 2_000_000_000, -1)],
            ("i8", 2**32 + 1),
            ("i8", -(2**63)),
        ],
    )
    @pytest.mark.parametrize("row", [0, 23])
    def test_a_column_index_out_of_range_is_named_with_its_row(self, call, dtype, index, row):
        X = index_dtypes(counts()[0], dtype, dtype)
        assert X.has_canonical_format  # scipy now trusts this flag, whatever follows.
        X.indices[X.indptr[row + 1] - 1] = index
        with pytest.raises(ValueError, match=rf"(?=.*ind(ex|ices))(?=.*row {row}\b)"):
            call(X)

    @pytest.mark.parametrize("layout", ["csr", "csc"])
    @pytest.mark.parametrize(
        ("position", "value"),
        [(0, 1), (0, -1), (3, -1), (3, 0), (3, 2_000_000_000), (-1, 10_000), (-1, -1)],
    )
    def test_a_broken_indptr_is_refused(self, call, layout, position, value):
        X = sparse.csr_array(counts()[0]).asformat(layout)
        X.indptr[position] = value
        with pytest.raises(ValueError, match="indptr"):
            call(X)

    @pytest.mark.parametrize("name", CSR_ARRAYS)
    @pytest.mark.parametrize("length", [0, -1])
    def test_an_array_that_is_too_short_is_refused(self, call, name, length):
        X = sparse.csr_array(counts()[0])
        with pytest.raises(ValueError, match=r"indptr|indices|data"):
            call(with_arrays(X, **{name: getattr(X, name)[:length]}))

    @pytest.mark.parametrize(
        ("layout", "name"), [("csc", "indices"), ("bsr", "indices"), ("coo", "row"), ("coo", "col")]
    )
    @pytest.mark.parametrize("index", [24, 2_000_000_000, -1])
    def test_other_formats_are_checked_before_conversion(self, call, layout, name, index):
        X = sparse.csr_array(counts()[0]).asformat(layout)
        getattr(X, name)[-1] = index
        with pytest.raises(ValueError, match=r"ind(ex|ices)"):
            call(X)

    @pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array, unsorted])
    @pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "inf")])
    @pytest.mark.parametrize(("row", "column"), [(5, 0), (23, 2)])
    def test_a_non_finite_value_is_named_with_its_place(self, call, form, value, name, row, column):
        X, _ = counts()
        X[row, column] = value
        with pytest.raises(ValueError, match=rf"{name}.* row {row}, column {column}"):
            call(form(X))

    def test_a_lil_matrix_whose_lists_disagree_is_refused(self, call):
        X = sparse.lil_array(counts()[0])
        X.data[-1].pop()
        with pytest.raises(ValueError, match="malformed"):
            call(X)

    def test_complex_values_are_refused(self, call):
        with pytest.raises((ValueError, TypeError), match=r"[Cc]omplex"):
            call(sparse.csr_array(counts()[0] * 1j))


@pytest.mark.parametrize("n_features", [7, 9])
def test_a_changed_column_count_is_named(model, n_features):
    X, y = counts()
    model.fit(sparse.csr_array(X), y)
    changed = sparse.csr_array((24, n_features))
    for call in (model.predict, lambda rows: model.partial_fit(rows, y)):
        with pytest.raises(ValueError, match=rf"{n_features} features.* 8 features"):
            call(changed)


@given(
    name=st.sampled_from(["indices", "indptr"]), place=st.integers(0, 24), value=st.integers(-3, 99)
)
def test_a_changed_index_is_refused_exactly_when_it_breaks_the_matrix(backend, name, place, value):
    X, y = counts()
    X, model = sparse.csr_array(X), AdalineSGD(n_iter=1, random_state=0, backend=backend)
    getattr(X, name)[place] = value
    bounds = np.array([*X.indptr, len(X.indices)])
    if bounds[0] == 0 and all(np.diff(bounds) >= 0) and set(X.indices) <= set(range(8)):
        assert_same_model(pickled(model).fit(X, y), model.fit(X.toarray(), y), FLOAT32)
    else:
        with pytest.raises(ValueError, match=r"indptr|ind(ex|ices)"):
            model.fit(X, y)
