"""The batch learners under eta="auto": steps to the optimum, with a penalty of their own."""

import math
from dataclasses import replace
from typing import cast

import numpy as np

from linclass._errors import ConvergenceWarning, warn
from linclass._model.state import Scaling, State
from linclass._params import Settings
from linclass._prediction import Predictor, wrong_and_right
from linclass._solvers.evidence import choose_penalty
from linclass._solvers.outliers import Outliers, Trimmed
from linclass._solvers.problem import Problem
from linclass._solvers.quasi_newton import MOST_STEPS, QuasiNewton, first_guess
from linclass._solvers.scaling import standardize
from linclass._solvers.source import Sample, Source
from linclass._types import Floats

_LONG_PASS = 2e5  # Nanoseconds.


class Units:
    """Columns of a size that suits the solver, whatever units the state and the penalty have."""

    def __init__(self, state: State, source: Source, settings: Settings, warm: bool) -> None:
        if settings.standardize:
            standardize(state, source, settings, warm)
        own = state.scaling or Scaling.identity(state.n_columns, settings.fit_intercept)
        scaling = Scaling(own.table.copy(), own.may_center, own.listed.copy())
        self.state = replace(state, scaling=scaling, counters=state.counters.copy())
        center, factor = scaling["center"], scaling["factor"]
        sample = source.sample(min(max(source.n_rows // 8, 32), 128))
        if not state.scaling and settings.l2 and not state.by_column:
            # These scales cannot move the optimum, so rough ones will do, and save a pass.
            standardize(self.state, Sample(sample, len(source.class_totals)), settings, False)
            factor[factor == 0.0] = 1.0
        elif not state.scaling:
            standardize(self.state, source, settings, False)
        # The most that a penalty on the state's weights comes to on a standardized one.
        harshest = (factor / own["factor"])[(factor > 0.0) & (scaling["count"] > 0.0)].max(
            initial=0
        )
        self.harshest = float(np.clip(harshest or 1.0, 1e-60, 1e60)) ** 2
        self.outliers = outliers = Outliers.among(sample, self.state)
        # A rare column gives its rows more leverage.
        share = np.maximum(scaling["count"] / self.state.counters.observed, 1e-6)
        factor /= np.where((center == 0.0) & (scaling["count"] > 0.0), np.sqrt(share), 1.0)
        center[outliers.columns] = outliers.median
        factor[outliers.columns] = 0.25 / outliers.spread
        scaling.list_centred()
        self.ratio: Floats = np.append(np.where(factor > 0.0, factor / own["factor"], 1.0), 1.0)
        self.shift = np.append((own["center"] - center) * factor, 0.0)
        self.pattern = np.append(np.square(self.ratio[:-1].clip(1e-60, 1e60)), 0.0)

    def inward(self, weights: Floats) -> Floats:
        weights = weights / self.ratio
        weights[:, -1] -= weights @ self.shift
        return weights

    def outward(self, weights: Floats) -> Floats:
        converted = weights * self.ratio
        converted[:, -1] += weights @ self.shift
        return converted


class ExactSolver:
    """An epoch is one step, and its entry is the cost before it."""

    def __init__(self, state: State, source: Source, settings: Settings, warm: bool) -> None:
        self.state = state
        self.n_iter = MOST_STEPS if settings.n_iter is None else settings.n_iter
        units = Units(state, source, settings, warm)
        if settings.l2 is None and len(units.outliers.columns):
            trimmed = cast(Source, Trimmed(source, units.outliers))
            if _is_misled(units, source, trimmed, settings):
                source, units = trimmed, Units(state, trimmed, settings, warm)
        self.units = units
        problem, guess = Problem(units.state, source, settings), None
        if settings.l2 is None:
            strength, guess = choose_penalty(problem, units.pattern / units.harshest)
            self.l2 = strength / units.harshest / problem.weight
        else:
            self.l2 = settings.l2
        penalty = self.l2 * problem.weight * units.pattern
        if warm or settings.init != "zeros" or not self.n_iter:
            guess = units.inward(np.column_stack([state.stored, state.bias]))
        elif guess is None or problem.pass_price < _LONG_PASS:
            guess = first_guess(problem, penalty)  # So that `cost_` shows a whole descent.
        # Where steps cost next to nothing, take them until the digits run out.
        tolerance = 1e-8 * min(problem.pass_price / _LONG_PASS, 1.0) ** 2
        self.descent = QuasiNewton(problem, penalty, guess, tolerance)

    @property
    def converged(self) -> bool:
        return self.descent.converged

    def run(self, n_epochs: int) -> list[float]:
        if self.converged:
            return [self.descent.point.cost] * n_epochs
        costs: list[float] = []
        while len(costs) < n_epochs and not self.converged:
            costs.append(self.descent.point.cost)
            self.descent.step()
        self.state.counters.steps += len(costs)
        return costs

    def store(self) -> None:
        weights = self.units.outward(self.descent.weights)
        self.state.hold(weights[:, :-1], weights[:, -1])

    def finish(self) -> bool:
        if 0 < self.descent.n_steps == self.n_iter and not self.converged:
            warn(
                f"The fit has not converged after {self.n_iter} steps. Raise n_iter"
                f"{' or l2' if self.n_iter >= MOST_STEPS else ', or leave it at None'}.",
                ConvergenceWarning,
            )
        return False

    def stable_eta(self) -> float:
        return 0.0


def _is_misled(units: Units, source: Source, trimmed: Source, settings: Settings) -> bool:
    """Does a rough fit without the far rows get clearly more of all the rows right?"""
    if np.any(trimmed.class_totals < source.class_totals / 2):
        return False
    row, state = source.class_totals.sum() / source.n_rows, units.state.copy()

    def n_wrong(rows: Source, penalty: Floats) -> float:
        problem = Problem(state, rows, settings)
        weights = QuasiNewton(problem, penalty, first_guess(problem, penalty), 1e-3).run().weights
        state.hold(weights[:, :-1], weights[:, -1])
        predictor = Predictor.of(state, source.outline.sparse, settings.backend)
        return float(source.total(wrong_and_right, predictor, settings.threads)[0] / row)

    pattern = units.pattern / units.harshest
    with_all = n_wrong(source, 0.1 * row * pattern)
    return n_wrong(trimmed, 0.1 * row * pattern.clip(max=1.0)) < with_all - 2 * math.sqrt(with_all)
