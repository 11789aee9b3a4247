"""The passage between the kernels' state and weights in the units of X."""

from dataclasses import replace

import numpy as np

from linclass._backend import kernels_of
from linclass._inputs.columns import Columns
from linclass._losses import Loss
from linclass._model.classes import Classes
from linclass._model.model import Model
from linclass._model.state import Scaling, State, new_table
from linclass._params import Settings
from linclass._types import Array, Floats

WORTH_OF_ASSIGNED = 100  # The rows that weights count for if they were not learned here.
_INHERITED_WINDOW = 64


def published(state: State, backend: str, n_spare: int = 0) -> tuple[Floats, Floats]:
    """The weights and biases that predict, over the state's columns and some spare ones of zero."""
    coef = new_table((state.n_outputs, state.n_columns + n_spare), state.by_column)
    intercept = np.empty(state.n_outputs)
    kernels_of(backend).publish(state, coef[:, : state.n_columns], intercept)
    return coef, intercept


def bias_first(state: State, backend: str) -> Floats:
    """The (outputs, 1 + features) table behind `w_`, `coef_` and `intercept_`."""
    coef, intercept = published(state, backend)
    table = np.zeros((state.n_outputs, 1 + state.n_features), order="F" if state.by_column else "C")
    table[:, 0] = intercept
    table[:, 1:][:, slice(None) if state.columns is None else state.columns] = coef
    return table


def assigned(model: Model | None, table: Floats, loss: Loss) -> Model:
    """The model with these bias-first weights. `loss` is for a new one."""
    if model is None:
        classes, columns = Classes.placeholders(len(table)), Columns(table.shape[1] - 1)
        return Model(classes, columns, _state_from(table, False, None), loss)
    return replace(model, state=_state_from(table, model.state.by_column, model.state), latest=None)


def _state_from(table: Floats, by_column: bool, past: State | None) -> State:
    state = State.zeros(len(table), table.shape[1] - 1, by_column)
    state.bias[:], state.stored[:] = table[:, 0], table[:, 1:]
    if past:
        state.counters.carry_schedule(past.counters)
        state.class_totals[:] = past.class_totals
    return state


def suits(state: State, settings: Settings, windowed: bool = False) -> bool:
    """Parameters can change between calls. Does the state have the parts that these need?"""
    return (
        (state.sum_offset is not None) == settings.average
        and (state.scaling is not None) == settings.standardize
        and (state.scaling is None or state.scaling.may_center == settings.fit_intercept)
        and (windowed or state.scaling is None or not state.scaling.windowed)
        and (settings.l1 > 0.0 or state.counters.threshold == 0.0)
    )


def conformed(state: State, settings: Settings, by_column: bool, windowed: bool = False) -> State:
    """A copy over all columns that predicts alike, and suits these settings and rows."""
    if suits(state, settings, windowed):
        return state.arranged(by_column)
    state = _state_from(bias_first(state, settings.backend), by_column, state)
    if settings.average:
        state.sum_offset = new_table(state.stored.shape, by_column)
    if settings.standardize:
        state.scaling = Scaling.identity(state.n_columns, settings.fit_intercept)
        state.counters.settles_at = state.counters.rows + WORTH_OF_ASSIGNED
    return state


def start_tracking(state: State, n_rows: float) -> None:
    """Ready the state for automatic steps, unless it is. Its weights are worth this many rows."""
    counters, old = state.counters, state.scaling
    if counters.weight_seen and (old is None or old.windowed):
        return
    counters.observed = counters.mean_norm = counters.n_norms = counters.cusum = 0.0
    counters.full_weight = counters.heaviest = counters.weight_seen = 0.0
    counters.step_age = counters.averaged_steps = counters.settles_at = n_rows
    if n_rows and state.sum_offset is not None and not counters.average_total:
        state.hold(state.stored, state.bias)
    if old:
        state.scaling = new = Scaling.identity(state.n_columns, old.may_center, windowed=True)
        new["center"][:], new["factor"][:] = old["center"], old["factor"]
        new["size"][(old["center"] != 0.0) | (old["factor"] != 1.0)] = _INHERITED_WINDOW
        new.list_centred()
        counters.n_varied = np.count_nonzero(new["size"])


def regrouped(state: State, sources: Array, loss: Loss) -> State:
    """A state for other classes: class k was class sources[k], or is new where that is -1.

    A new class starts one below the mean of the old scores, so no prediction changes.
    """
    # A joint activation sees the gap between two scores, where one output saw its own.
    share = 0.5 if loss.joint and loss.smooth else 1.0

    def moved(table: Floats, handicap: float = 0.0) -> Floats:
        per_class = share * np.concatenate([-table, table]) if state.n_outputs == 1 else table
        if len(sources) == 2:
            return per_class[sources[1:]] if sources[1] >= 0 else -per_class[sources[:1]]
        newcomer = per_class.mean(axis=0, keepdims=True) - handicap
        return np.concatenate([per_class, newcomer])[sources]

    n_outputs = 1 if len(sources) == 2 else len(sources)
    new = State.zeros(n_outputs, state.n_features, state.by_column, state.sum_offset is not None)
    handicaps = (0.0, 1.0, state.counters.average_total, 0.0)
    for old, table, handicap in zip(state.per_output(), new.per_output(), handicaps, strict=False):
        table[:] = moved(old, handicap)
    totals = np.append(state.class_totals, 0.0)[sources]
    return replace(new, counters=state.counters, scaling=state.scaling, class_totals=totals)
