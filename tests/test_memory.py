"""What a call allocates, as tracemalloc sees it."""

import gc
import tracemalloc
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import each_kind_of_eta, each_learner, each_online_learner, make_data
from scipy import sparse

from linclass import AdalineGD, AdalineSGD, LogisticGD, LogisticSGD, Perceptron

pytestmark = pytest.mark.native

BYTES_PER_ROW = 24
# Wide enough that a copy of X, even as bytes, breaks the allowance.
N_FEATURES = 32
N_ROWS = 20_000
SMALL_ETA = 1e-9


def peak_bytes(function, *arguments):
    tracemalloc.start()
    try:
        function(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def bytes_per_row(function, form=np.asarray, classes=(0, 1), weighted=False, n_rows=N_ROWS):
    """How the peak grows with the rows. Buffers of a fixed size cancel out."""

    def peak(n_rows):
        rng = np.random.default_rng(0)
        X = form(rng.integers(0, 3, (n_rows, N_FEATURES), np.uint8))
        weights = [rng.random(n_rows)] if weighted else []
        return peak_bytes(function, X, rng.choice(classes, n_rows), *weights)

    peak(n_rows // 4)  # Imports on first use are not the call's memory.
    return (peak(2 * n_rows) - peak(n_rows)) / n_rows


def csr(X, dtype=np.float64, index_dtype=np.int32):
    X = sparse.csr_array(X, dtype=dtype)
    X.indices, X.indptr = X.indices.astype(index_dtype), X.indptr.astype(index_dtype)
    return X


def named_columns(X):
    return {f"x{j}": column.astype(float) for j, column in enumerate(X.T)}


IN_PLACE = {
    "float64": np.float64,
    "float32": np.float32,
    "uint8": np.uint8,
    "read-only": lambda X: np.frombuffer(X.tobytes(), X.dtype).reshape(X.shape),
    "CSR": csr,
    "CSR of float32 and int64": lambda X: csr(X, np.float32, np.int64),
}
COPIED = {
    "int64": np.int64,
    "bool": np.bool_,
    "big-endian": lambda X: X.astype(">f8"),
    "Fortran order": lambda X: np.asfortranarray(X, float),
    "Fortran order, int32": lambda X: np.asfortranarray(X, np.int32),
    "pandas": lambda X: pd.DataFrame(named_columns(X)),
    "pandas, mixed": lambda X: pd.DataFrame(named_columns(X)).astype({"x0": bool, "x1": int}),
    "polars": lambda X: pl.DataFrame(named_columns(X)),
    "Arrow": lambda X: pa.table(named_columns(X)),
}


@pytest.mark.parametrize("form", IN_PLACE.values(), ids=IN_PLACE)
@pytest.mark.parametrize("eta", [SMALL_ETA, "auto"])
@pytest.mark.parametrize("learner", [AdalineSGD, AdalineGD, LogisticGD])
def test_fit_reads_rows_in_place(form, eta, learner):
    assert bytes_per_row(learner(eta, 2).fit, form) <= BYTES_PER_ROW


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8])
@pytest.mark.parametrize("model", [AdalineSGD(batch_size=2000), AdalineGD()], ids=repr)
def test_the_numpy_backend_reads_rows_in_place(dtype, model):
    model.set_params(n_iter=1, backend="numpy")
    assert bytes_per_row(model.fit, dtype) <= BYTES_PER_ROW


@pytest.mark.parametrize(
    "model",
    [
        Perceptron(SMALL_ETA, 2),
        Perceptron(n_iter=2, pocket=True),
        Perceptron(n_iter=2, n_jobs=2),
        AdalineSGD(SMALL_ETA, 2),
        AdalineSGD(n_iter=2, class_weight="balanced"),
        AdalineSGD(n_iter=2, validation_fraction=0.5),
        LogisticSGD(n_iter=2, batch_size=None),
        LogisticSGD(n_iter=2, l1=1e-3, warm_start=True),
        AdalineGD(n_iter=20, class_weight="balanced"),
        LogisticGD(class_weight="balanced"),
        AdalineGD(n_iter=2, validation_fraction=0.5),
    ],
    ids=repr,
)
def test_no_option_breaks_the_allowance(model):
    assert bytes_per_row(model.fit, classes=range(5), weighted=True) <= BYTES_PER_ROW


@pytest.mark.parametrize(
    "classes",
    [
        [False, True],
        [0.0, 1.0, 2.0],
        [-(10**12), 0, 10**12],
        ["setosa", "versicolor", "virginica"],
        np.array(["a", "b"], object),
    ],
    ids=str,
)
def test_no_kind_of_label_breaks_the_allowance(classes):
    assert bytes_per_row(Perceptron(n_iter=1).fit, classes=classes, n_rows=2**16) <= BYTES_PER_ROW


@pytest.mark.parametrize("form", IN_PLACE.values(), ids=IN_PLACE)
def test_partial_fit_and_predict_read_rows_in_place(form):
    model = AdalineSGD()

    def learn_and_predict(X, y):
        model.partial_fit(X, y).predict(X)

    assert bytes_per_row(learn_and_predict, form, range(5)) <= BYTES_PER_ROW


def test_a_memory_map_is_read_in_place(tmp_path):
    def mapped(X):
        path = tmp_path / f"{len(X)}.npy"
        np.save(path, X)
        return np.load(path, mmap_mode="r")

    assert bytes_per_row(Perceptron(n_iter=1).fit, mapped) <= BYTES_PER_ROW


@pytest.mark.parametrize("form", COPIED.values(), ids=COPIED)
def test_any_other_table_costs_one_copy_at_most(form):
    assert bytes_per_row(Perceptron(n_iter=1).fit, form) <= 8 * N_FEATURES + BYTES_PER_ROW


@pytest.mark.parametrize("layout", ["csc", "coo"])
@pytest.mark.parametrize("dtype", [np.float64, np.int64])
def test_any_other_sparse_format_costs_one_copy_at_most(layout, dtype):
    # Two thirds of the values are stored, in 8 bytes and an index of 4.
    one_copy = 12 * N_FEATURES * 2 / 3 + 4
    cost = bytes_per_row(Perceptron(n_iter=1).fit, lambda X: csr(X, dtype).asformat(layout))
    assert cost <= one_copy + BYTES_PER_ROW


@pytest.mark.parametrize("eta", [SMALL_ETA, "auto"])
def test_adaline_gd_holds_no_gram_matrix_of_wide_rows(eta):
    X, y = make_data(400, 2000)
    for learner in AdalineGD, LogisticGD:
        assert peak_bytes(learner(eta).fit, X, y) < X.nbytes / 2


@each_online_learner
@each_kind_of_eta
@pytest.mark.parametrize("params", [{"l2": 0.01}, {"l1": 0.01}], ids=str)
def test_a_sparse_row_allocates_nothing_the_size_of_the_model(learner, eta, params):
    n_features = 2**17
    row = sparse.csr_array(([1.0, 2.0], [5, n_features - 1], [0, 2]), shape=(1, n_features))
    model = learner(eta, **params)

    def learn_and_predict(label):
        model.partial_fit(row, [label], classes=[0, 1, 2]).predict(row)

    learn_and_predict(0)
    learn_and_predict(1)
    assert peak_bytes(learn_and_predict, 2) < n_features


@each_learner
@pytest.mark.parametrize(("n_features", "n_classes"), [(2**42, 2), (2**31 - 1, 5000)])
def test_weights_too_large_for_memory_are_refused_before_allocating(
    learner, n_features, n_classes, backend
):
    X = sparse.csr_array((n_classes, n_features))

    def refused_fit():
        with pytest.raises(ValueError, match="memory"):
            learner(backend=backend).fit(X, np.arange(n_classes))

    assert peak_bytes(refused_fit) < 2**22


@each_learner
def test_a_model_keeps_no_reference_to_its_data(learner, backend):
    data = [*make_data(), np.ones(60)]
    references = [weakref.ref(array) for array in data]
    model = learner(n_iter=1, backend=backend).fit(*data)
    model.score(*data)
    data.clear()
    assert all(reference() is None for reference in references)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_repeated_calls_leak_nothing(form):
    X, y = make_data(8, 50, 3)
    X, model = form(X), LogisticSGD(n_iter=1, batch_size=4)

    def held_after(n_rounds):
        for _ in range(n_rounds):
            model.fit(X, y).partial_fit(X, y).partial_fit(X, y).predict_proba(X)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    held = []
    peak_bytes(lambda: held.extend([held_after(20), held_after(50)]))
    assert held[1] - held[0] < 50 * 8 * 50
