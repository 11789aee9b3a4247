"""Column statistics, and the centres and factors that follow from them."""

import numpy as np

from linclass._inputs.rows import Examples
from linclass._model.state import State, soft
from linclass._reference.rows import chunks
from linclass._types import Array, Floats


@np.errstate(all="ignore")
def observe(sums: Floats, examples: Examples, observed: float) -> float:
    """The sums cover the non-zeros alone, as offsets from the first of them."""
    count, pivot, total, squares = sums
    for j, x, _, weights in chunks(examples, None, None, 1):
        first = x[(x != 0.0).argmax(axis=0), np.arange(x.shape[1])]
        pivot[j] = np.where(pivot[j] == 0.0, first, pivot[j])
        share, offset = weights[:, None] * (x != 0.0), x - pivot[j]
        count[j] += share.sum(axis=0)
        total[j] += (share * offset).sum(axis=0)
        squares[j] += (share * offset * offset).sum(axis=0)
        observed += weights.sum()
    return observed


@np.errstate(all="ignore")
def rescale(state: State, keep_function: bool | Array, on_switch: bool = False) -> None:
    """`on_switch` also keeps the function of a column whose centring starts or stops."""
    scaling = state.scaling
    assert scaling
    count, pivot, squares = scaling["count"], scaling["pivot"], scaling["squares"]
    offset, share, seen = scaling["total"] / count, count / state.counters.observed, count > 0.0
    mean, variance = pivot + offset, np.maximum(squares / count - offset * offset, 0.0)
    if not np.isfinite(mean[count != 0.0]).all():
        raise OverflowError
    share[share > 1.0 - 1e-12] = 1.0
    centred = scaling.may_center & (share > 0.5 + 1e-12)
    center = np.where(centred, share * mean, 0.0)
    spread = np.sqrt(
        np.where(centred, share * (variance + (1 - share) * mean * mean), variance + mean * mean)
    )
    usable = np.isfinite(spread + squares) & (spread > 1e-150)
    spread = np.where(usable, spread, np.maximum(abs(mean), abs(pivot)))
    spread = np.where(spread <= 64 * np.finfo(float).eps * abs(center), abs(center), spread)
    factor = np.where(seen, np.where(spread > 1e-300, 1.0 / spread, 1.0), scaling["factor"])
    center = np.where(seen, center, scaling["center"])

    ratio = scaling["factor"] / factor
    kept = keep_function | (on_switch & ((center == 0.0) != (scaling["center"] == 0.0)))
    ratio = np.where(keep_function, ratio, np.where(kept, np.minimum(ratio, 4.0), 1.0))
    reexpress(state, ratio, np.where(kept, factor * (center - scaling["center"]), 0.0))
    scaling["center"][:], scaling["factor"][:] = center, factor
    scaling.list_centred()


def reexpress(state: State, ratio: Floats, shift: Floats) -> None:
    """Multiply each column's weights by `ratio`, then add `shift` times them to the biases."""
    state.fold_scale()
    active = soft(state.stored, state.counters.threshold)
    state.stored[:] = (state.stored - active) + ratio * active
    state.bias += (ratio * active) @ shift
    if state.sum_offset is not None:
        active = soft(state.sum_offset, state.counters.threshold_sum)
        state.sum_offset[:] = (state.sum_offset - active) + ratio * active
        state.bias_sum -= (ratio * active) @ shift
