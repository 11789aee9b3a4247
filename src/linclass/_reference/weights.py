"""Weights as plain arrays, and what they predict."""

import numpy as np

from linclass._inputs.rows import Rows
from linclass._losses import Loss, favour_predicted, log_probabilities
from linclass._model.state import State, soft
from linclass._reference.rows import read, runs
from linclass._types import Codes, Floats


def publish(state: State, coef: Floats, intercept: Floats) -> None:
    counters = state.counters
    if state.sum_offset is not None and counters.average_total:
        sums = counters.sum_scale * state.stored - state.sum_offset
        coef[:] = soft(sums, counters.threshold_sum) / counters.average_total
        intercept[:] = state.bias_sum / counters.average_total
    else:
        coef[:], intercept[:] = counters.scale * soft(state.stored, counters.threshold), state.bias
    if state.scaling:
        coef *= state.scaling["factor"]
        intercept -= coef @ state.scaling["center"]


@np.errstate(all="ignore")
def score(
    rows: Rows, coef: Floats, intercept: Floats, z: Floats | None, labels: Codes | None
) -> bool:
    for run in runs(rows, len(rows), len(coef)):
        columns, X = read(rows, run, None)
        scores = X @ coef[:, columns].T + intercept
        if not np.isfinite(scores[:, 0]).all():
            return False
        if z is not None:
            z[run] = scores
        if labels is not None:
            labels[run] = scores[:, 0] >= 0.0 if len(coef) == 1 else scores.argmax(axis=1)
    return True


def probabilities(loss: Loss, z: Floats) -> Floats:
    return favour_predicted(np.exp(log_probabilities(loss, z)), z)
