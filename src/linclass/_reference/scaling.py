"""Column statistics, and the centres and factors that follow from them."""

import numpy as np

from linclass._inputs.rows import Rows
from linclass._model.state import Keep, State
from linclass._reference.rows import blocks, read
from linclass._reference.weights import soft
from linclass._types import Array, Floats, Indices


@np.errstate(all="ignore")
def observe(rows: Rows, row_weights: Floats | None, state: State, reach: float) -> None:
    """The sums cover the non-zeros alone, as offsets from the first of them."""
    assert state.scaling
    count, pivot, total, squares, center, factor = state.scaling.table
    # Row by row: whether a value is cut off depends on the rows before it.
    runs = np.arange(len(rows))[:, None] if reach else blocks(rows)
    for run in runs:
        weights = np.ones(len(run)) if row_weights is None else row_weights[run]
        if not weights.any():
            continue
        j, x = read(rows, run[weights > 0.0], None)
        weights = weights[weights > 0.0]
        if reach:
            limit = np.where(count[j] > 0.0, reach / factor[j], np.inf)
            x = np.clip(x, center[j] - limit, center[j] + limit) + (x - x)
        first = x[(x != 0.0).argmax(axis=0), np.arange(x.shape[1])]
        pivot[j] = np.where(pivot[j] == 0.0, first, pivot[j])
        share, offset = weights[:, None] * (x != 0.0), x - pivot[j]
        count[j] += share.sum(axis=0)
        total[j] += (share * offset).sum(axis=0)
        squares[j] += (share * offset * offset).sum(axis=0)
        state.progress.observed += weights.sum()


@np.errstate(all="ignore")
def rescale(state: State, columns: Indices | None, may_center: bool, keep: Keep) -> bool:
    scaling, observed = state.scaling, state.progress.observed
    assert scaling
    j = np.arange(state.n_columns) if columns is None else columns
    j = j[scaling.count[j] != 0.0]
    count, pivot, total, squares, old_center, old_factor = scaling.table[:, j]
    mean = pivot + total / count
    variance = np.maximum(squares / count - (total / count) ** 2, 0.0)
    share = np.where(count > observed * (1.0 - 1e-12), 1.0, count / observed)
    centred = may_center & (share > 0.5 + 1e-12)
    center = np.where(centred, share * mean, 0.0)
    with_zeros = share * (variance + (1.0 - share) * mean * mean)
    spread = np.sqrt(np.where(centred, with_zeros, variance + mean * mean))
    if not np.isfinite(mean).all():
        return False
    # Where the squares have overflowed or underflowed, a typical size has to do.
    squarable = np.isfinite(spread + squares) & (spread > 1e-150)
    spread = np.where(squarable, spread, np.maximum(abs(mean), abs(pivot)))
    # A column that is constant up to rounding must not be blown up into a feature.
    spread = np.where(spread <= 64.0 * np.finfo(float).eps * abs(center), abs(center), spread)
    factor = np.where(spread > 1e-300, 1.0 / spread, 1.0)

    ratio, shift = old_factor / factor, factor * (center - old_center)
    if keep == Keep.FUNCTION:
        _reexpress(state, j, ratio, shift)
    elif keep == Keep.ON_SWITCH:
        switched = (center == 0.0) != (old_center == 0.0)
        _reexpress(state, j[switched], np.minimum(ratio[switched], 4.0), shift[switched])
    scaling.center[j], scaling.factor[j] = center, factor
    return True


def _reexpress(state: State, j: Array, ratio: Floats, shift: Floats) -> None:
    """Multiply these columns' weights by `ratio`, then add `shift` times them to the biases."""
    progress = state.progress
    active = soft(state.stored[:, j], progress.threshold)
    state.stored[:, j] = (state.stored[:, j] - active) + ratio * active
    state.bias += (progress.scale * ratio * active) @ shift
    if state.lag is not None:
        state.lag[:, j] *= ratio
        state.bias_sum += (progress.lead * state.stored[:, j] - state.lag[:, j]) @ shift
