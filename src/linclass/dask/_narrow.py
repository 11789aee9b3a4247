"""Leaving out the columns that no row uses, so that a wide sparse model travels light."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np

from linclass._inputs.rows import Rows
from linclass._model.state import State
from linclass._training.least_squares import columns_to_train
from linclass._types import Indices

Columns: TypeAlias = Indices | slice


def columns_to_keep(state: State, in_use: Indices) -> Columns:
    """Those in use, and those where an earlier fit left something."""
    if not state.by_column:
        return slice(None)
    wanted = [in_use]
    if state.lag is not None:
        wanted.append(np.flatnonzero(state.lag.any(axis=0)).astype(np.int32))
    if state.scaling:
        wanted.append(state.scaling.centred)
    return columns_to_train(state, np.concatenate(wanted))


def narrow_rows(rows: Rows, columns: Columns) -> Rows:
    """The rows with these columns alone, which must hold all their stored values."""
    if isinstance(columns, slice):
        return rows
    position = np.zeros(rows.shape[1], rows.indices.dtype)
    position[columns] = np.arange(len(columns))
    indices = position.take(rows.indices[: rows.stored.stop])
    return replace(rows, indices=indices, shape=(len(rows), len(columns)))


def narrow_state(state: State, columns: Columns) -> State:
    """A copy with these columns alone."""
    scaling = state.scaling and replace(state.scaling, table=state.scaling.table[:, columns])
    if scaling:
        scaling.find_centred()
    lag = None if state.lag is None else state.lag[:, columns]
    return replace(state, stored=state.stored[:, columns], lag=lag, scaling=scaling).copy()


def widen_into(state: State, narrow: State, columns: Columns) -> None:
    """Put the weights back in the state that `narrow` was cut from."""
    state.stored[:, columns], state.bias[:] = narrow.stored, narrow.bias
    if state.lag is not None:
        state.lag[:, columns], state.bias_sum[:] = narrow.lag, narrow.bias_sum
    state.published.clear()
