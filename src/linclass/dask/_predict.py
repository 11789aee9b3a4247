"""Lazy predictions: a copy of the estimator is called on each partition."""

import copy
from typing import Any

import dask.array as da
import numpy as np
from dask.delayed import delayed

from linclass._base import LinearClassifier
from linclass._types import Array, Data
from linclass.dask._partitions import in_whole_rows
from linclass.dask._reading import located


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
    """
    return _lazily("predict", estimator, X)


def decision_function(estimator: LinearClassifier, X: Data) -> Any:
    """As `predict`, for the scores. More than two classes have a column each."""
    return _lazily("decision_function", estimator, X)


def predict_proba(estimator: LinearClassifier, X: Data) -> Any:
    """As `predict`, for a logistic learner's probabilities. Each class has a column."""
    return _lazily("predict_proba", estimator, X)


def check_estimator(estimator: object) -> None:
    if not isinstance(estimator, LinearClassifier):
        raise TypeError(
            f"estimator must be an instance of a linclass estimator, not {estimator!r}."
        )


def _lazily(method: str, estimator: LinearClassifier, X: Data) -> Any:
    check_estimator(estimator)
    X, estimator = in_whole_rows(X), copy.deepcopy(estimator)
    shared = delayed(estimator, traverse=False)
    # A call on no rows checks the columns now, and shows the kind of result.
    if not isinstance(X, da.Array):
        meta = _as_pandas(getattr(estimator, method)(X._meta), X._meta.index, estimator)
        return X.map_partitions(_of_partition, shared, method, meta=meta)
    meta = getattr(estimator, method)(np.empty((0, X.shape[1])))
    starts = None if np.isnan(X.shape[0]) else np.cumsum([0, *X.chunks[0]])
    shape = {"drop_axis": 1} if meta.ndim == 1 else {"chunks": (X.chunks[0], meta.shape[1:])}
    return X.map_blocks(_of_chunk, shared, method, starts, meta=meta, **shape)


def _of_chunk(
    X: Data, estimator: Any, method: str, starts: Array | None, block_id: tuple[int] = (0,)
) -> Any:
    number = block_id[0]
    with located(number, None if starts is None else starts[number]):
        return getattr(estimator, method)(X)


def _of_partition(X: Data, estimator: Any, method: str, partition_info: Any = None) -> Any:
    with located(partition_info["number"], None):
        return _as_pandas(getattr(estimator, method)(X), X.index, estimator)


def _as_pandas(values: Array, index: Any, estimator: LinearClassifier) -> Any:
    import pandas as pd

    if values.ndim == 2:
        return pd.DataFrame(values, index, estimator.classes_)
    return pd.Series(values, index, object if values.dtype.kind in "OSU" else values.dtype)
