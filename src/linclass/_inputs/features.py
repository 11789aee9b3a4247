"""X, of whatever kind."""

import numpy as np

from linclass._inputs.arrays import as_real, for_kernel, is_readable_by_column
from linclass._inputs.rows import Rows
from linclass._inputs.sparse import read_sparse
from linclass._inputs.tables import Table, is_table, names_of
from linclass._types import Data

_MOST = np.iinfo(np.int32).max


def read_rows(X: Data, any_order: bool = False) -> Rows:
    """Values are not yet checked for NaN: the pass that uses them does that.

    Training needs each row in one piece. Prediction can take `any_order`.
    """
    if type(X) is np.ndarray:
        rows = _read_array(X, any_order)
    elif hasattr(type(X), "tocsr"):
        _check_size(X.shape)
        rows = read_sparse(X)
    elif is_table(X):
        rows = read_table(Table(X), any_order)
    else:
        rows = _read_array(X, any_order)
        if hasattr(type(X), "iloc"):  # One row of a pandas table.
            rows.names = names_of(X.index)
    return rows


def read_table(table: Table, any_order: bool) -> Rows:
    """Every column as numbers."""
    rows = _read_array(table.numbers(order="F" if any_order else "C"), any_order)
    rows.names = table.names
    return rows


def as_data_set(rows: Rows) -> Rows:
    """A whole data set cannot be empty or a lone vector."""
    if rows.single and rows.shape[1]:
        raise ValueError(
            "X must have 2 dimensions, a row per sample, not 1. "
            "Reshape your data: X.reshape(-1, 1) if it is one feature."
        )
    refuse_empty(rows)
    return rows


def refuse_empty(rows: Rows) -> None:
    for size, what in zip(rows.shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(
                f"X is empty: 0 {what}(s) (shape={rows.shape}) while a minimum of 1 is required."
            )


def _read_array(X: Data, any_order: bool) -> Rows:
    array = as_real(X, "X")
    if not 1 <= array.ndim <= 2:
        raise ValueError(
            f"X must have 2 dimensions, or 1 for a single row, but has shape {array.shape}."
        )
    _check_size(array.shape)
    single = array.ndim == 1
    if single:
        array = array.reshape(min(len(array), 1), len(array))  # [] has no rows.
    rows = Rows.dense(array if any_order and is_readable_by_column(array) else for_kernel(array))
    rows.single = single and len(rows) == 1
    return rows


def _check_size(shape: tuple[int, ...]) -> None:
    if max(shape) > _MOST:
        raise ValueError(
            f"X has shape {shape}, too many rows or features to index: at most {_MOST:,} of each. "
            "Feed rows in batches, and hash features to fit the weights in memory."
        )
