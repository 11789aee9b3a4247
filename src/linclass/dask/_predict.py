"""Predicting block by block: lazily for the caller, and to score an epoch for `fit`."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed

from linclass._backend import kernels_of
from linclass._estimator.base import LinearClassifier
from linclass._inputs.rows import Rows
from linclass._inputs.weights import class_totals
from linclass._model.state import State, new_table
from linclass._model.weights import published
from linclass._prediction import Scorer, accuracy
from linclass._settings import count_threads
from linclass._types import Array, Data, Floats
from linclass.dask._blocks import Blocks, check_estimator, in_row_blocks, outline
from linclass.dask._reading import Block, Reader


@dataclass(frozen=True, slots=True)
class Predictor:
    """The weights that predict, without the columns where all are zero."""

    columns: Array
    coef: Floats
    intercept: Floats
    backend: str
    threads: int

    @staticmethod
    def of(state: State, backend: str, threads: int) -> "Predictor":
        coef, intercept = published(state, kernels_of(backend), state.by_column)
        columns = np.flatnonzero(coef.any(axis=0))
        return Predictor(columns, coef[:, columns], intercept, backend, threads)

    def choose(self, rows: Rows, classes: Array) -> Array:
        if not len(rows):
            return classes[:0]
        coef = new_table(len(self.coef), rows.shape[1], rows.sparse)
        coef[:, self.columns] = self.coef
        kernels = kernels_of(self.backend)
        return Scorer(rows, coef, self.intercept.copy(), kernels, self.threads, rows).choose(
            classes
        )


def accuracy_on(blocks: Blocks, reader: Reader, state: State, held_out: bool) -> float:
    """On the training rows, or on the held-out rows if they are asked for and there are any."""
    predictor = Predictor.of(state, reader.settings.backend, reader.settings.threads)
    ask = partial(_wrong_and_right, reader, predictor, held_out)
    return accuracy(np.array([False, True]), blocks.total("score", ask, predictor.coef.nbytes))


def _wrong_and_right(reader: Reader, predictor: Predictor, held_out: bool, block: Block) -> Floats:
    examples = reader.examples(block, held_out)
    with block.blamed():
        chosen = predictor.choose(examples.rows, np.arange(len(reader.classes)))
    return class_totals(chosen == examples.labels, examples.weights, 2)


def predict(estimator: LinearClassifier, X: Data) -> Any:
    """The label of each row, lazily.

    Parameters
    ----------
    estimator : a fitted linclass estimator
        Its weights are taken now, so later training does not change the result.
    X : Dask array (dense or sparse blocks) or Dask frame of shape (n, d)

    Returns
    -------
    Dask array of shape (n,), or for a frame a Dask series with its index
        A block for each block of rows in X.
    """
    check_estimator(estimator)
    _ = estimator._model  # Not being fitted is the first thing to report.
    X = in_row_blocks(X)
    like, threads = outline(X, 1), count_threads(estimator.n_jobs)

    def snapshot() -> tuple[Predictor, Array]:
        model = estimator._model
        model.check_columns(like)
        return Predictor.of(model.state, estimator.backend, threads), model.classes.values

    predictor, classes = estimator._slot.locked(snapshot)
    shared = delayed((predictor, classes, like), traverse=False)
    if isinstance(X, da.Array):
        starts = None if np.isnan(X.shape[0]) else np.cumsum([0, *X.chunks[0]])
        return X.map_blocks(_of_chunk, shared, starts, drop_axis=1, meta=classes[:0])
    return X.map_partitions(_of_partition, shared, meta=_series(classes[:0], X._meta.index))


def _labels(block: Block, predictor: Predictor, classes: Array, like: Rows) -> Array:
    with block.blamed():
        return predictor.choose(block.rows(like, any_order=True), classes)


def _of_chunk(X: Data, shared: Any, starts: Array | None, block_id: tuple[int] = (0,)) -> Array:
    number = block_id[0]
    return _labels(Block(number, None if starts is None else starts[number], X), *shared)


def _of_partition(X: Data, shared: Any, partition_info: Any = None) -> Any:
    return _series(_labels(Block(partition_info["number"], None, X), *shared), X.index)


def _series(labels: Array, index: Any) -> Any:
    import pandas as pd

    return pd.Series(labels, index, object if labels.dtype.kind in "OSU" else labels.dtype)
