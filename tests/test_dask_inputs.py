"""How Dask collections are read: their kinds and chunks, their faults, and how much at a time."""

import pickle
import weakref

import cloudpickle
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_model, each_learner, make_data
from scipy import sparse
from test_dask import as_if_large, by_label, chunked, dense_and_sparse  # noqa: F401

from linclass import AdalineGD, AdalineSGD, LogisticSGD, Perceptron
from linclass.dask import decision_function, fit, predict, predict_proba

X, y = make_data(120, 4, 3)
WEIGHTS = np.arange(120) % 5 / 2
NAMES = ["a", "b", "c", "d"]


def unknown(array):
    """The same chunks, of sizes that Dask does not know."""
    return array[da.ones(array.shape[0], chunks=array.chunks[:1], dtype=bool)]


def from_blocks(blocks, meta=None):
    """An array whose blocks are as given, whatever its metadata says."""
    chunks = (tuple(block.shape[0] for block in blocks), (4,))
    name = dask.base.tokenize(*blocks)
    graph = {(name, i, 0): block for i, block in enumerate(blocks)}
    return da.Array(graph, name, chunks, meta=np.empty((0, 0)) if meta is None else meta)


def table():
    frame = pd.DataFrame(X, columns=NAMES)
    return frame.assign(label=np.array(["x", "y", "z"])[y], weight=WEIGHTS, row=range(120))


LAYOUTS = {
    "other chunks": lambda: (*chunked(50, X), *chunked(7, y), *chunked(120, WEIGHTS)),
    "empty chunks": lambda: (
        *chunked((0, 70, 0, 50, 0), X),
        *chunked((70, 0, 9, 0, 41), y, WEIGHTS),
    ),
    "column chunks": lambda: (da.from_array(X, (50, 3)), *chunked(50, y, WEIGHTS)),
    "unknown sizes": lambda: map(unknown, chunked(50, X, y, WEIGHTS)),
    "unknown, unlike sizes": lambda: map(unknown, chunked(50, X) + chunked(40, y, WEIGHTS)),
    "unknown, unlike weights": lambda: map(unknown, chunked(50, X, y) + chunked(40, WEIGHTS)),
    "unknown, unlike counts": lambda: map(unknown, chunked(50, X) + chunked(13, y, WEIGHTS)),
    "local y and weights": lambda: (unknown(*chunked(50, X)), y.tolist(), pd.Series(WEIGHTS)),
    "series": lambda: (*chunked(50, X), *(dd.from_pandas(pd.Series(v), 7) for v in (y, WEIGHTS))),
    "frame": lambda: (dd.from_pandas(pd.DataFrame(X), 3), *chunked(50, y, WEIGHTS)),
    "some blocks sparse": lambda: (
        from_blocks([X[:50], sparse.csr_array(X[50:90]), sparse.coo_array(X[90:])]),
        y,
        WEIGHTS,
    ),
    "dense, said to be sparse": lambda: (
        from_blocks([X[:50], X[50:]], sparse.csr_matrix((0, 0))),
        y,
        WEIGHTS,
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "model", [AdalineGD(1e-3, 3), AdalineSGD(0.01, 2, shuffle=False, random_state=0)], ids=str
)
def test_rows_are_matched_by_position_however_they_are_chunked(layout, model):
    local = type(model)(**model.get_params()).fit(X, y, WEIGHTS)
    blocks, labels, weights = LAYOUTS[layout]()
    assert_same_model(fit(model, blocks, labels, weights), local)
    assert np.asarray(predict(model, blocks).compute()).tolist() == local.predict(X).tolist()


def test_one_number_weighs_every_row():
    model = fit(AdalineGD(), *map(unknown, chunked(50, X, y)), 0.5)
    assert_same_model(model, AdalineGD().fit(X, y, 0.5))


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int16", "bool"])
def test_blocks_keep_their_dtype_in_folds(dtype):
    small, labels = by_label((X > 0).astype(dtype), y)
    models = [
        fit(AdalineSGD(n_iter=2, random_state=0), *chunked(30, values, labels), n_lanes=2)
        for values in (small, small.astype(float))
    ]
    assert_same_model(*models)


@pytest.mark.parametrize("label_dtype", ["str", "category"])
def test_parquet_frames_keep_column_names_and_text_labels(label_dtype, tmp_path):
    frame = table().astype({"label": label_dtype, "b": "float32"})
    dd.from_pandas(frame, 6).to_parquet(tmp_path)
    read, frame = (f[(f.row < 20) | (f.row > 44)] for f in (dd.read_parquet(tmp_path), frame))
    model = fit(AdalineGD(), read[NAMES], read.label, read.weight)
    assert_same_model(model, AdalineGD().fit(frame[NAMES], frame.label, frame.weight))
    assert model.classes_.tolist() == ["x", "y", "z"]
    assert model.feature_names_in_.tolist() == NAMES
    labelled = read.assign(guess=predict(model, read[NAMES])).compute()
    assert labelled.guess.tolist() == model.predict(frame[NAMES]).tolist()


def test_scores_and_probabilities_of_a_frame_have_its_index_and_a_column_per_class():
    local = table().set_index(np.arange(120) + 7)
    model, frame = LogisticSGD().fit(local[NAMES], local.label), dd.from_pandas(local[NAMES], 3)
    for method in (decision_function, predict_proba):
        expected = getattr(model, method.__name__)(local[NAMES])
        expected = pd.DataFrame(expected, local.index, ["x", "y", "z"])
        pd.testing.assert_frame_equal(method(model, frame).compute(), expected)


def table_of_levels():
    """Sorted by colour, so that no partition has all the levels."""
    colours = np.array(["red", "green", "blue"])[(y + (X[:, 0] > 1)) % 3]
    return table().assign(colour=colours, size=np.arange(120) % 4).sort_values("colour")


@pytest.mark.parametrize("n_lanes", [None, 2])
@pytest.mark.parametrize("known", [False, True])
def test_categories_become_the_columns_of_a_local_fit(known, n_lanes, monkeypatch):
    monkeypatch.undo()
    kinds, names = {"colour": "category", "size": "category"}, ["a", "b", "colour", "size"]
    local, frame = table_of_levels().astype(kinds), dd.from_pandas(table_of_levels(), 5, sort=False)
    frame = frame.categorize(list(kinds), index=False) if known else frame.astype(kinds)
    model = fit(AdalineGD(), frame[names], frame.label, n_lanes=n_lanes)
    expected = AdalineGD().fit(local[names], local.label)
    assert model.coef_names_.tolist() == expected.coef_names_.tolist()
    assert_same_model(model, expected)
    assert predict(model, frame[names]).compute().tolist() == model.predict(local[names]).tolist()


def test_warm_fit_adds_new_levels_after_the_old():
    local = table_of_levels()[["a", "colour", "label"]].astype({"colour": "category"})
    first, frame = local[local.colour != "blue"], dd.from_pandas(local, 4, sort=False)
    model = LogisticSGD(n_iter=1, warm_start=True).fit(first[["a", "colour"]], first.label)
    fit(model, frame[["a", "colour"]], frame.label)
    assert model.coef_names_.tolist() == ["a", "colour=green", "colour=red", "colour=blue"]


@pytest.mark.parametrize("kind", ["array", "frame", "categories"])
def test_gaps_are_learned_though_only_some_partitions_have_any(kind):
    local = table_of_levels()[[*NAMES, "colour"]].astype({"colour": "category"})
    labels = np.arange(120) % 2 * (np.arange(120) >= 60)
    local.loc[labels == 1, "c"] = np.nan
    local = local if kind == "categories" else local[NAMES]
    lazy = dd.from_pandas(local, 4, sort=False)
    local, lazy = (local.values, lazy.values) if kind == "array" else (local, lazy)
    with pytest.raises(ValueError, match=r'block [23].*missing="learn"'):
        fit(LogisticSGD(), lazy, labels)
    model = fit(LogisticSGD(n_iter=10, missing="learn", random_state=0), lazy, labels, n_lanes=2)
    assert model.coef_names_[model.coef_.argmax()].endswith(" is missing")
    assert model.predict(local).tolist() == labels.tolist()
    assert np.asarray(predict(model, lazy).compute()).tolist() == labels.tolist()


def test_other_columns_are_refused_before_anything_is_predicted():
    frame = dd.from_pandas(table(), 3)
    model = fit(Perceptron(warm_start=True), frame[NAMES], frame.label)
    with pytest.raises(ValueError, match="same order"):
        predict(model, frame[NAMES[::-1]])
    with pytest.raises(ValueError, match="same order"):
        fit(model, frame[NAMES[::-1]], frame.label)
    with pytest.raises(ValueError, match="X has 3 features"):
        predict(model, da.ones((9, 3)))
    with pytest.raises(ValueError, match="not fitted"):
        predict(Perceptron(), frame[NAMES])


def test_column_vector_of_labels_warns_once():
    with pytest.warns(UserWarning, match="column-vector") as caught:
        model = fit(AdalineGD(), *chunked(50, X, y[:, None]))
    assert len(caught) == 1
    assert_same_model(model, AdalineGD().fit(X, y))


@each_learner
@dense_and_sparse
@pytest.mark.parametrize("options", [{}, {"eta": 1e-3}, {"n_iter": 0}], ids=str)
def test_bad_value_is_named_by_row_block_and_column_and_changes_nothing(learner, storage, options):
    bad, labels = by_label(X, y)
    model = learner(warm_start=True, **options).fit(bad, labels)
    bad[107, 2], before = np.nan, pickle.dumps(model)
    message = r"X has NaN .* at row 107 \(row 7 of block 2\), column 2\. Impute"
    with pytest.raises(ValueError, match=message):
        fit(model, *chunked(50, storage(bad), labels), n_lanes=2)
    with pytest.raises(ValueError, match=message):
        predict(model, *chunked(50, storage(bad))).compute()
    assert pickle.dumps(model) == before


def with_value(array, value, dtype=float):
    changed = array.astype(dtype)
    changed[57] = value
    return changed


def frame_with_infinity():
    return dd.from_pandas(table()[NAMES].assign(c=with_value(X[:, 2], np.inf)), 3), y


FAULTS = {
    r"missing label at row 57 \(row 7 of block 1\)": lambda: chunked(50, X, with_value(y, np.nan)),
    r"0.5 at row 7 of block 1, so it looks continuous": lambda: map(
        unknown, chunked(50, X, with_value(y, 0.5))
    ),
    r"sample_weight has -1.0 at row 57 \(row 7": lambda: chunked(50, X, y, with_value(WEIGHTS, -1)),
    r"text 'a' at row 57 \(row 7": lambda: chunked(50, with_value(X, "a", object), y),
    r"infinity at row 57 \(row 17 of block 1\), column 'c'": frame_with_infinity,
    r"In block 1: X has 3 features": lambda: (from_blocks([X[:50], X[50:, :3]]), y),
    r"X and y differ in length: 120 rows, but 119": lambda: map(unknown, chunked(50, X, y[1:])),
    r"X and sample_weight differ in length": lambda: chunked(50, X, y, WEIGHTS[1:]),
    r"only one class": lambda: chunked(50, X, 0 * y),
    r"weight of zero, only one class": lambda: chunked(50, X, y, 1.0 * (y == 1)),
    r"weight of zero, no class": lambda: chunked(50, X, y, 0.0 * y),
    r"X is empty: 0 sample": lambda: chunked(50, X[:0], y[:0]),
    r"X is empty: 0 feature": lambda: (da.ones((120, 0)), y),
    r"more than 10,000 classes": lambda: (da.ones((12_000, 1), chunks=4000), da.arange(12_000)),
    r"X must have 2 dimensions": lambda: chunked(50, y, y),
    r"y should be a 1d array": lambda: chunked(50, X, X),
    r"requires y to be passed": lambda: (*chunked(50, X), None),
    r"must be a Dask array or frame, not ndarray": lambda: (X, y),
    r"holds int and str": lambda: chunked(60, X, np.array([1] * 60 + ["a"] * 60, object)),
}


@pytest.mark.parametrize("message", FAULTS)
def test_bad_input_is_refused_by_its_cause(message):
    model = AdalineSGD()
    with pytest.raises((TypeError, ValueError), match=message):
        fit(model, *FAULTS[message]())
    assert not model.w_initialized


def test_warm_fit_refuses_a_new_label():
    with pytest.raises(ValueError, match="label 3"):
        fit(Perceptron(warm_start=True).fit(X, y), *chunked(50, X, y + 1))


class Loader:
    """An array that counts the reads of its blocks, and how many are in memory at once."""

    def __init__(self, values, rows):
        self.n_reads = self.most_alive = 0
        alive = weakref.WeakValueDictionary()

        def load(block):
            loaded = block.copy()
            alive[id(loaded)] = loaded
            self.n_reads, self.most_alive = self.n_reads + 1, max(self.most_alive, len(alive))
            return loaded

        self.array = chunked(rows, values)[0].map_blocks(load, name="load", meta=values[:0])


def test_batch_descent_on_few_columns_reads_x_three_times():
    loader = Loader(X, 10)
    with dask.config.set(scheduler="sync"):
        fit(AdalineGD(class_weight="balanced"), loader.array, y > 0)
    assert loader.n_reads == 3 * 12  # For the scales, a sample and the moments.


@pytest.mark.parametrize("is_sorted", [False, True])
def test_blocks_are_loaded_only_when_their_turn_comes(is_sorted):
    values, labels = make_data(6000)
    values, labels = by_label(values, labels) if is_sorted else (values, labels)
    loader = Loader(np.column_stack([values, labels]), 100)
    with dask.config.set(num_workers=4):
        fit(AdalineSGD(n_iter=2), loader.array[:, :-1], loader.array[:, -1], n_lanes=2)
    assert loader.most_alive <= 4


def test_statistic_of_the_whole_array_is_computed_once_a_pass():
    loader = Loader(X, 10)
    with dask.config.set(scheduler="sync"):
        model = fit(AdalineGD(), loader.array - loader.array.mean(axis=0), y > 0)
    assert loader.n_reads == 2 * 3 * 12
    assert_same_model(model, AdalineGD().fit(X - X.mean(axis=0), y > 0))


@pytest.mark.parametrize("learner", [AdalineGD, AdalineSGD])
def test_wide_sparse_model_travels_without_its_empty_columns(learner):
    narrow, sizes = sparse.csr_matrix(X), []
    wide = sparse.csr_matrix((narrow.data, 9 + 50_000 * narrow.indices, narrow.indptr))

    def measuring(graph, keys, **options):
        sizes.append(len(cloudpickle.dumps((graph, results := dask.get(graph, keys)))))
        return results

    with dask.config.set(scheduler=measuring):
        model = fit(learner(), *chunked(40, wide, y), n_lanes=2)
        labels = predict(model, *chunked(40, wide))
    assert max(sizes) < model.w_.nbytes / 20  # A flag for each column travels, once.
    assert len(pickle.dumps(labels)) < model.w_.nbytes / 50
    assert np.flatnonzero(model.coef_[0]).tolist() == [9, 50_009, 100_009, 150_009]
