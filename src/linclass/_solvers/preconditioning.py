"""The scales, penalties and step bounds of an automatic fit. `docs/rules.md` explains them."""

import numpy as np

from linclass._backend import kernels_of
from linclass._inputs.rows import Examples
from linclass._model.iterate import BLOCK, Plan
from linclass._model.state import Scaling, State
from linclass._params import Settings
from linclass._solvers.sampling import SAMPLE_ROWS, find_whitening, resist_outliers
from linclass._solvers.scaling import ColumnSums
from linclass._solvers.source import Source

# The default penalty is at full strength from this many columns on, for columns that are mostly
# non-zero and for the rest.
_WIDE, _WIDE_FOR_RARE = 50, 200


def make_plan(state: State, source: Source, settings: Settings) -> tuple[Plan, float]:
    """Give the state a new scaling, but leave its weights. Returns the plan, and the l2 in use."""
    sample, tuning = source.sample(SAMPLE_ROWS), settings.loss.tuning
    given = bool(settings.l1 or settings.l2)
    sums = _column_sums(state, source, settings, sample)
    state.scaling = scaling = Scaling.identity(state.n_columns, settings.fit_intercept)
    sums.store(state)
    kernels_of(settings.backend).rescale(state, False)
    share = sums.count / sums.observed
    common = share > 0.5
    resist_outliers(scaling, common, sample)
    share[common] = 1.0  # Once centred, they have no zeros.

    # A rare column is seldom stepped, so its steps are made longer.
    boost = 1.0 / np.sqrt(np.sqrt(share + (share == 0.0)))
    boosted = Scaling(np.zeros(scaling.table.shape), scaling.may_center, scaling.listed)
    boosted["center"][:], boosted["factor"][:] = scaling["center"], scaling["factor"] * boost
    # Sums in order, so that the empty columns which only dense rows keep cannot change a bit.
    used = sums.varies if settings.fit_intercept else share > 0.0
    squares = used * np.sqrt(share)
    norm, n_used = 1.0 + squares.cumsum()[-1], np.count_nonzero(used)
    top_rate = tuning.top_rate / norm
    if not settings.loss.bounded:
        # The steps of a block's rows add up in the columns that they share, and must not diverge.
        top_rate = min(
            top_rate, 1.6 / (norm + (BLOCK - 1) * (1.0 + (squares * share).cumsum()[-1]))
        )

    unit = 1.0 if sample.weights is None else 1.0 / np.median(sample.weights)
    total_weight = unit * source.class_totals.sum()
    # A penalty that the caller gives is for standardized weights, or else for those of X.
    size = boost if settings.standardize else boosted["factor"]
    if settings.l2 is None:
        strength = tuning.penalty / total_weight
        l2, rare_l2 = (strength * min(1.0, n_used / wide) for wide in (_WIDE, _WIDE_FOR_RARE))
        column_l2 = np.where(common, l2, rare_l2 * boost * boost)
    else:
        l2, column_l2 = settings.l2, np.minimum(settings.l2 * size * size, 1e20)
    plan = Plan(
        scaling=boosted,
        boost=boost,
        l2=column_l2,
        l1=np.minimum(settings.l1 * size, 1e20) if settings.l1 else None,
        weight_unit=float(unit),
        mean_weight=float(total_weight / source.n_rows),
        typical_norm=float(norm),
        top_rate=float(top_rate),
        far_norm=float(tuning.far_norm * norm),
        largest_gain=tuning.largest_gain,
        # A strong penalty must be paid often, or the weights overshoot between sweeps.
        blocks_per_sweep=max(
            1 if given else 8, int(n_used / (1.0 + (used * share).cumsum()[-1]) / 8)
        ),
    )
    if not given:  # Whitening would change what the penalties mean.
        plan.whitened, plan.whitening = find_whitening(scaling, sample)
        if len(plan.whitened):
            plan.l2[plan.whitened[plan.whitening.diagonal() != 1.0]] *= 0.2
    return plan, float(l2)


def _column_sums(state: State, source: Source, settings: Settings, sample: Examples) -> ColumnSums:
    """A pass costs as much as an epoch, so the sample will do if it shows every column."""
    n_columns, n_rows = state.n_columns, source.n_rows
    exact = settings.l1 or settings.l2 or n_rows < 8 * len(sample)
    if not exact and n_columns == state.n_features and 8 * n_columns <= sample.rows.size:
        sums = _unweighted_sums(sample, n_columns, settings.backend)
        if ((sums.count >= 8) & sums.varies).all():
            return sums
    sums = source.total(_unweighted_sums, n_columns, settings.backend)
    assert isinstance(sums, ColumnSums)
    return sums


def _unweighted_sums(examples: Examples, n_columns: int, backend: str) -> ColumnSums:
    """With weights, one heavy row would shrink every deviation."""
    weights = None if examples.weights is None else np.sign(examples.weights)
    return ColumnSums.of(Examples(examples.rows, examples.labels, weights), n_columns, backend)
