"""Centres and factors that follow a stream. `kernels/windows.pxd` gives the reasons."""

import numpy as np

from linclass._model.state import Scaling, State
from linclass._reference.scaling import reexpress
from linclass._types import Array, Floats

JUMPED, UNSEEN, FIRST, FIRST_AFTER_JUMP, AFTER_DRIFT, LONGEST = -1, 0, 2, 3, 16, 256
SETTLED, CLIP, STRAYS, CLOCK = 48, 3.0, 6, 8.0


def follow_row(state: State, x: Floats) -> None:
    """Add a row, in the units of X, to the windows, and renew the columns that are due."""
    c, counters = state.scaling, state.counters
    assert c
    counters.observed += 1
    _add(c, x, x != 0.0, counters.mistaken)
    far = abs(x - c["center"]) * c["factor"] > 1.0
    young = ((c["size"] <= UNSEEN) & (x != c["center"])) | ((c["size"] <= FIRST_AFTER_JUMP) & far)
    if young.any():
        _widen(state, c, x, young)
    for j in np.flatnonzero((c["size"] > UNSEEN) & (c["strays"] >= STRAYS)):
        _jump(c, int(j), x[j], counters.observed)
    stale = (c["center"] != 0.0) & (counters.observed - c["opened"] >= 2 * c["size"])
    full = (c["size"] > UNSEEN) & ((c["count"] >= c["size"]) | stale)
    if full.any():
        _close(state, c, full)
    c.list_centred()


def _add(c: Scaling, x: Floats, which: Array, mistaken: float) -> None:
    value = ((x - c["center"]) * c["factor"])[which]
    clipped = value.clip(-CLIP, CLIP)
    c["count"][which] += 1
    c["total"][which] += clipped
    c["squares"][which] += clipped**2
    c["strays"][which] = (c["strays"][which] + max(mistaken, STRAYS / 64)) * (clipped != value)


def _open(c: Scaling, which: Array | int, size: Floats | int, now: float) -> None:
    c["size"][which], c["opened"][which] = size, now
    c["count"][which] = c["total"][which] = c["squares"][which] = 0.0


def _widen(state: State, c: Scaling, x: Floats, young: Array) -> None:
    counters, size, offset = state.counters, c["size"], x - c["center"]
    inherited = counters.settles_at > 0.0
    first = young & (size == UNSEEN) & (c.may_center and counters.observed == 1)
    young = young & ~first & (abs(offset) > np.maximum(64 * np.finfo(float).eps * abs(x), 1e-300))
    ratio = abs(offset) * c["factor"]
    wider = young & ((size == UNSEEN) | (ratio > 1.0))
    if inherited:
        shift = np.where(first, offset * c["factor"], 0.0)
        reexpress(state, np.where(wider & np.isin(size, (UNSEEN, FIRST)), ratio, 1.0), shift)
    c["center"][first], c["factor"][wider] = x[first], 1.0 / abs(offset[wider])
    c["total"][wider] /= ratio[wider]
    c["squares"][wider] /= ratio[wider] ** 2
    new = young & (size <= UNSEEN)
    counters.n_varied += np.count_nonzero(size[new] == UNSEEN)
    _open(c, new, np.where(size[new] == UNSEEN, FIRST, FIRST_AFTER_JUMP), counters.observed - 1)
    c["strays"][new] = 0.0
    _add(c, x, new & (x != 0.0), 0.0)


def _jump(c: Scaling, j: int, x: float, now: float) -> None:
    c["strays"][j] = c["travel"][j] = 0.0
    if c["center"][j] or (c.may_center and now - c["opened"][j] < 2 * STRAYS):
        c["center"][j] = x
        _open(c, j, JUMPED, now)
    else:
        c["factor"][j] = 1.0 / abs(x)
        _open(c, j, FIRST_AFTER_JUMP, now)


def _close(state: State, c: Scaling, full: Array) -> None:
    now, count, total, squares = state.counters.observed, c["count"], c["total"], c["squares"]
    rows, zero = now - c["opened"], -c["center"] * c["factor"]
    centred = c.may_center & (2 * count > rows)
    move = np.where(centred, (total + (rows - count) * zero) / rows, zero)
    variance = np.where(
        centred,
        (squares + (rows - count) * zero * zero) / rows - move * move,
        zero * zero + (squares - 2 * zero * total) / np.maximum(count, 1),
    )
    deviation = np.sqrt(variance.clip(0.0))
    constant = (deviation <= 1e-6 * abs(move)) | (deviation < 1e-290 * c["factor"])
    onward = constant | ((c["travel"] * move > 0.0) & (4 * abs(move) > deviation))
    deviation[constant] = 1.0
    travel = (move + onward * c["travel"]) * (centred & (c["center"] != 0.0))
    spread = np.maximum(deviation, abs(travel))
    kept = full & ((c["size"] >= SETTLED) | (c["size"] % FIRST_AFTER_JUMP != 0))
    reexpress(state, np.where(kept, spread, 1.0), np.where(kept, move / spread, 0.0))
    reexpress(state, 1.0 * ~(full & (abs(travel) > CLOCK * deviation)), np.zeros(len(full)))
    c["center"][full] = np.where(centred, c["center"] + move / c["factor"], 0.0)[full]
    c["factor"][full] /= spread[full]
    c["travel"][full] = (travel / spread)[full]
    _open(c, full, np.minimum(2 * c["size"][full], LONGEST), now)
