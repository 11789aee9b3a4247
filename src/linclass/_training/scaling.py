"""Keeping the column statistics that standardize the rows."""

import numpy as np

from linclass._inputs.rows import Examples
from linclass._model.state import Keep, State
from linclass._settings import Settings
from linclass._types import Indices


def observe(state: State, examples: Examples, settings: Settings, reach: float = 0.0) -> None:
    for part in examples.rows.pieces():
        piece = examples[part]
        settings.kernels.observe(piece.rows, piece.weights, state, reach)


def rescale(state: State, settings: Settings, keep: Keep, columns: Indices | None = None) -> None:
    """Set centres and factors from the statistics. `columns` must include every centred one."""
    assert state.scaling
    if not settings.kernels.rescale(state, columns, state.scaling.may_center, keep):
        raise OverflowError
    if state.by_column:
        state.scaling.find_centred(columns)


def forget_statistics(state: State) -> None:
    assert state.scaling
    if state.progress.observed:
        state.scaling.table[:4] = 0.0
    state.progress.observed = state.scaling.settles_at = 0.0


def follow_stream(
    state: State, examples: Examples, settings: Settings, columns: Indices | None
) -> float:
    """Add a batch to the statistics. Returns the reach at which to cut its values off, or 0.

    One wild value would otherwise inflate its column's spread, and silence it for good.
    """
    scaling, seen = state.scaling, state.progress.rows
    assert scaling
    if scaling.settles_at:
        _follow_with_inherited_weights(state, examples, settings, columns)
        return 0.0
    tame = settings.automatic and seen >= max(len(examples), scaling.TAMED_AFTER)
    reach = scaling.REACH if tame else 0.0
    observe(state, examples, settings, reach)
    rescale(state, settings, Keep.ON_SWITCH if seen else Keep.STANDARDIZED, columns)
    return reach


def _follow_with_inherited_weights(
    state: State, examples: Examples, settings: Settings, columns: Indices | None
) -> None:
    """Assigned weights are in the caller's units, and must stay so until their scale is known."""
    scaling = state.scaling
    assert scaling
    every = np.arange(state.n_columns, dtype=np.int32) if columns is None else columns
    settled = state.progress.rows >= scaling.settles_at
    unknown = every[scaling.count[every] == 0.0] if settled else every
    observe(state, examples, settings)
    rescale(state, settings, Keep.FUNCTION, unknown)
    rescale(state, settings, Keep.ON_SWITCH, columns)
    if settled and columns is None and not state.stored[:, scaling.count == 0.0].any():
        scaling.settles_at = 0.0
