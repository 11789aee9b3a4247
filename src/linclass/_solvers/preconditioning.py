"""The scales, penalties and step bounds of an automatic fit. `docs/rules.md` explains them."""

import numpy as np

from linclass._model.iterate import Plan
from linclass._model.state import State
from linclass._params import Settings
from linclass._solvers.scaling import standardize
from linclass._solvers.source import Source


def make_plan(state: State, source: Source, settings: Settings, warm: bool) -> tuple[Plan, float]:
    """Scale the state's columns. Returns the plan, and a typical row's squared norm."""
    standardize(state, source, settings, warm)
    assert state.scaling
    share = state.scaling["count"] / state.counters.observed
    norm = 1.0 + float(np.where(state.scaling["center"] != 0.0, 1.0, share).sum())
    total = float(source.class_totals.sum())
    l2 = min(1.0, state.n_columns / 50) / source.n_rows if settings.l2 is None else settings.l2
    plan = Plan(
        scaling=state.scaling,
        l2=np.full(state.n_columns, l2),
        l1=np.full(state.n_columns, settings.l1) if settings.l1 else None,
        weight_unit=source.n_rows / total,
        mean_weight=1.0,
        top_rate=0.5 / settings.loss.curvature / norm,
        far_norm=32.0 * norm,
        largest_gain=8.0 if settings.loss.bounded else 1.0,
        blocks_per_sweep=max(4, int(state.n_columns / norm / 8)),
    )
    return plan, norm
