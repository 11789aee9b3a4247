"""Weights as `kernels/weights.pxd` stores them, and prediction."""

from typing import Any

import numpy as np

from linclass._inputs.rows import Rows
from linclass._model.state import State
from linclass._reference.rows import EVERY, blocks, read
from linclass._types import Codes, Floats, Indices


def soft(values: Any, threshold: float) -> Any:
    """Move values towards zero by `threshold`, and stop at zero."""
    return values - np.clip(values, -threshold, threshold) if threshold else values


def fold_scale(state: State, progress: Any) -> None:
    """Multiply the scale into the stored weights."""
    if state.lag is not None:
        state.lag -= progress.lead * state.stored
    state.stored *= progress.scale
    progress.threshold *= progress.scale
    progress.scale, progress.lead = 1.0, 0.0


@np.errstate(all="ignore")
def penalty(state: State, l1: float, l2: float) -> float:
    size = state.progress.scale * np.abs(soft(state.stored, state.progress.threshold))
    return float((size * (l1 + 0.5 * l2 * size)).sum())


def _predicting(state: State, columns: Any) -> tuple[Floats, Floats]:
    """The average weights if there is an average, and otherwise the latest."""
    progress, stored = state.progress, state.stored[:, columns]
    if state.lag is None or not progress.averaged_steps:
        return progress.scale * soft(stored, progress.threshold), state.bias
    per_step = 2.0 / (progress.averaged_steps * (progress.averaged_steps + 1.0))
    return (progress.lead * stored - state.lag[:, columns]) * per_step, state.bias_sum * per_step


def publish(state: State, columns: Indices | None, coef: Floats, intercept: Floats) -> None:
    chosen, scaling = EVERY if columns is None else columns, state.scaling
    coef[:], intercept[:] = _predicting(state, chosen)
    if scaling:
        coef *= scaling.factor[chosen]
        centred = scaling.centred if state.by_column else EVERY
        weights = _predicting(state, centred)[0] * scaling.factor[centred]
        intercept -= weights @ scaling.center[centred]


@np.errstate(all="ignore")
def score(
    rows: Rows, coef: Floats, intercept: Floats, z: Floats | None, labels: Codes | None
) -> bool:
    for block in blocks(rows):
        columns, x = read(rows, block, None)
        scores = x @ coef[:, columns].T + intercept
        if not (np.isfinite(scores[:, 0]).all() and np.isfinite(x).all()):
            return False
        if labels is not None:
            labels[block] = scores[:, 0] >= 0.0 if len(intercept) == 1 else scores.argmax(axis=1)
        elif z is not None:
            z[block] = scores
    return True
