"""The passage between the kernels' state and weights in the caller's units."""

from types import ModuleType

import numpy as np

from linclass._model.state import Progress, Scaling, State, copy_table, new_table
from linclass._settings import Settings
from linclass._types import Array, Floats, Indices

_ROWS_TO_SETTLE = 100


def publish(
    state: State, kernels: ModuleType, columns: Indices | None = None
) -> tuple[Floats, Floats]:
    """The weights that predict, for `columns` or else for all, and their intercepts."""
    n_columns = state.n_columns if columns is None else len(columns)
    coef = new_table(state.n_outputs, n_columns, state.by_column)
    intercept = np.empty(state.n_outputs)
    kernels.publish(state, columns, coef, intercept)
    return coef, intercept


def published(state: State, kernels: ModuleType, by_column: bool) -> tuple[Floats, Floats]:
    """`publish`, in the layout asked for, and remembered until the state changes."""
    if by_column not in state.published:
        coef, intercept = publish(state, kernels)
        if by_column != state.by_column:
            coef = copy_table(coef, by_column)
        state.published[by_column] = coef, intercept
    weights: tuple[Floats, Floats] = state.published[by_column]
    return weights


def bias_first(state: State, kernels: ModuleType) -> Floats:
    """The read-only (outputs, 1 + columns) table behind `w_`, `coef_` and `intercept_`."""
    if "w" not in state.published:
        order = "F" if state.by_column else "C"
        table = np.empty((state.n_outputs, 1 + state.n_columns), order=order)  # type: ignore[call-overload]
        intercept = np.empty(state.n_outputs)
        kernels.publish(state, None, table[:, 1:], intercept)
        table[:, 0] = intercept
        table.flags.writeable = False
        state.published["w"] = table
    weights: Floats = state.published["w"]
    return weights.view()  # Unlike its owner, a view cannot be made writable again.


def state_from(table: Floats, by_column: bool, past: Progress | None) -> State:
    """A state that holds these bias-first weights as they are, and carries on the schedule."""
    state = State.zeros(len(table), table.shape[1] - 1, by_column)
    state.bias[:], state.stored[:] = table[:, 0], table[:, 1:]
    if past:
        carry_schedule(past, state.progress)
    return state


def carry_schedule(past: Progress, progress: Progress) -> None:
    progress.steps, progress.rows, progress.slowdown = past.steps, past.rows, past.slowdown


def blend_average(state: State, share: float) -> None:
    """Move the average this share of the way to the latest weights."""
    assert state.lag is not None
    progress = state.progress
    count = progress.averaged_steps * (progress.averaged_steps + 1.0) / 2.0
    state.lag *= 1.0 - share
    progress.lead += share * (count * progress.scale - progress.lead)
    state.bias_sum += share * (count * state.bias - state.bias_sum)
    state.published.clear()


def _suits(state: State, settings: Settings) -> bool:
    """Parameters can change between calls. Does the state have the parts that these need?"""
    return (
        (state.lag is not None) == settings.average
        and (state.scaling is not None) == settings.standardize
        and (state.scaling is None or state.scaling.may_center == settings.fit_intercept)
        and (settings.l1 > 0.0 or state.progress.threshold == 0.0)
    )


def conform(state: State, settings: Settings, by_column: bool) -> State:
    """The state itself if it suits these settings and rows, or a new one that predicts alike."""
    if _suits(state, settings):
        return state if state.by_column == by_column else state.copy(by_column)
    state = state_from(bias_first(state, settings.kernels), by_column, state.progress)
    if settings.average:
        state.lag = new_table(state.n_outputs, state.n_columns, by_column)
    if settings.standardize:
        state.scaling = Scaling.identity(state.n_columns, settings.fit_intercept)
        state.scaling.settles_at = state.progress.rows + _ROWS_TO_SETTLE
    return state


def regroup(state: State, sources: Array) -> State:
    """A state for other classes: class k was class sources[k], or is new where that is -1.

    A new class starts one below the mean of the old scores, so no prediction changes.
    """

    def moved(table: Floats, handicap: float = 0.0) -> Floats:
        per_class = np.concatenate([-table, table]) if state.n_outputs == 1 else table
        if len(sources) == 2:
            return per_class[sources[1:]] if sources[1] >= 0 else -per_class[sources[:1]]
        newcomer = per_class.mean(axis=0, keepdims=True) - handicap
        return np.concatenate([per_class, newcomer])[sources]

    n_outputs = 1 if len(sources) == 2 else len(sources)
    new = State.zeros(n_outputs, state.n_columns, state.by_column, state.lag is not None)
    steps = state.progress.averaged_steps
    new.stored[:], new.bias[:] = moved(state.stored), moved(state.bias, 1.0)
    if state.lag is not None and new.lag is not None:
        new.lag[:], new.bias_sum[:] = (
            moved(state.lag),
            moved(state.bias_sum, steps * (steps + 1) / 2),
        )
    new.progress, new.scaling = state.progress.copy(), state.scaling and state.scaling.copy()
    return new
