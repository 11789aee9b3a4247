"""The scales, penalties and step bounds of an automatic fit. `docs/rules.md` explains them."""

import numpy as np

from linclass._inputs.rows import Examples
from linclass._model.iterate import BLOCK, Plan
from linclass._model.state import Scaling, State
from linclass._params import Settings
from linclass._solvers.sampling import SAMPLE_ROWS, find_whitening, resist_outliers
from linclass._solvers.scaling import ColumnSums
from linclass._solvers.source import Source
from linclass._types import Array, Floats, Indices

# The default penalty is at full strength from this many columns on, for columns that are mostly
# non-zero and for the rest.
_WIDE, _WIDE_FOR_RARE = 50, 200
_RESIDUAL_PENALTY = 0.5  # A whitened column has a small scale, so it needs a large weight.
_STRONGEST = 1e20  # Within single precision.


def make_plan(state: State, source: Source, settings: Settings) -> Plan:
    """Give the state a new scaling, but leave its weights."""
    sample, tuning = source.sample(SAMPLE_ROWS), settings.loss.tuning
    scaling, share = _scale_columns(state, source, settings, sample)
    squares, n_used = np.sqrt(share), int(np.count_nonzero(share))
    # A rare column is seldom stepped, so its steps are made longer.
    boost = 1.0 / np.sqrt(squares + (share == 0.0))

    norm = 1.0 + _total(squares)
    top_rate = tuning.top_rate / norm
    if not settings.loss.bounded:
        # The steps of a block's rows add up in the columns that they share, and must not diverge.
        shared = 1.0 + _total(squares * share)
        top_rate = min(top_rate, 1.6 / (norm + (BLOCK - 1) * shared))

    unit, total_weight = 1.0, float(source.class_totals.sum())
    if sample.weights is not None:
        # The floor keeps the heaviest row within single precision.
        unit /= max(float(np.median(sample.weights)), 1e-9 * total_weight / source.n_rows)
        total_weight *= unit
    # A penalty that the caller gives is for standardized weights, or else for those of X.
    size = boost if settings.standardize else boost * scaling["factor"]
    if settings.l2 is None:
        strength = tuning.penalty / total_weight
        l2, rare_l2 = (strength * min(1.0, n_used / wide) for wide in (_WIDE, _WIDE_FOR_RARE))
        column_l2 = np.where(share == 1.0, l2, rare_l2 * boost * boost)
    else:
        l2, column_l2 = settings.l2, np.minimum(settings.l2 * size * size, _STRONGEST)
    # A strong penalty must be paid often, or the weights overshoot between sweeps.
    penalised = _is_penalised(settings)
    blocks_per_sweep = max(1 if penalised else 8, int(n_used / (1.0 + _total(share)) / 8))

    plan = Plan(
        scaling=scaling,
        boost=boost,
        l2=column_l2,
        reported_l2=l2,
        l1=np.minimum(settings.l1 * size, _STRONGEST) if settings.l1 else None,
        weight_unit=unit,
        mean_weight=total_weight / source.n_rows,
        typical_norm=norm,
        top_rate=top_rate,
        far_norm=tuning.far_norm * norm,
        largest_gain=tuning.largest_gain,
        blocks_per_sweep=blocks_per_sweep,
    )
    if not penalised and (whitening := find_whitening(scaling, sample)):
        _whiten(plan, *whitening, settings)
    return plan


def _is_penalised(settings: Settings) -> bool:
    """Has the caller given a penalty that is strong enough to need exact treatment?"""
    return max(settings.l1, settings.l2 or 0.0) > 1e-5


def _whiten(plan: Plan, columns: Indices, matrix: Floats, settings: Settings) -> None:
    """A residual pays the caller's penalties on the weights that it stands for."""
    plan.whitened, plan.whitening = columns, matrix
    if plan.l1 is not None:
        plan.l1[columns] = (plan.l1[columns, None] * np.abs(matrix)).sum(axis=0)
    if settings.l2 is None:
        plan.l2[columns[matrix.diagonal() != 1.0]] *= _RESIDUAL_PENALTY
    else:
        plan.l2[columns] = (plan.l2[columns, None] * matrix * matrix).sum(axis=0)


def _scale_columns(
    state: State, source: Source, settings: Settings, sample: Examples
) -> tuple[Scaling, Floats]:
    """Also returns each scaled column's share of non-zeros."""
    sums = _column_sums(state, source, settings, sample)
    state.scaling = Scaling.identity(state.n_columns, settings.fit_intercept)
    scaling, share = sums.rescale(state, settings, False), sums.lines[0] / sums.observed
    common = share > 0.5
    resist_outliers(scaling, common, sample)
    return scaling, np.where(common, _varies(sums) if settings.fit_intercept else 1.0, share)


def _varies(sums: ColumnSums) -> Array:
    """Of the columns that have non-zeros. Tiny values have squares of zero, but a total."""
    varies: Array = sums.lines[2:].any(axis=0) | (sums.lines[0] < sums.observed)
    return varies


def _total(values: Floats) -> float:
    """In order, so that the empty columns which only dense rows keep cannot change a bit."""
    return float(values.cumsum()[-1])


def _column_sums(state: State, source: Source, settings: Settings, sample: Examples) -> ColumnSums:
    """A pass costs as much as an epoch, so the sample will do if it shows every column."""
    n_columns, n_rows = state.n_columns, source.n_rows
    exact = _is_penalised(settings) or n_rows < 8 * len(sample)
    if not exact and n_columns == state.n_features and 8 * n_columns <= sample.rows.size:
        sums = _unweighted_sums(sample, n_columns, settings.backend)
        if ((sums.lines[0] >= 8) & _varies(sums)).all():
            return sums
    sums = source.total(_unweighted_sums, n_columns, settings.backend)
    assert isinstance(sums, ColumnSums)
    return sums


def _unweighted_sums(examples: Examples, n_columns: int, backend: str) -> ColumnSums:
    """With weights, one heavy row would shrink every deviation."""
    weights = None if examples.weights is None else np.sign(examples.weights)
    return ColumnSums.of(Examples(examples.rows, examples.labels, weights), n_columns, backend)
