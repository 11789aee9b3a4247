"""The epochs of the batch learners with a numeric eta."""

import math

import numpy as np

from linclass._model.classes import Classes
from linclass._model.state import State
from linclass._params import Settings
from linclass._solvers.objective import largest_eigenvalue, objective_of
from linclass._solvers.scaling import standardize
from linclass._solvers.source import Preparation, Source


class FixedSteps:
    """The textbook's w += eta·Σ error·x."""

    converged = False

    def __init__(self, state: State, source: Source, settings: Settings, warm: bool) -> None:
        self.state, self.settings = state, settings
        self.n_iter, self.l2 = settings.n_iter or 0, settings.l2 or 0.0
        self.total_weight = float(source.class_totals.sum())
        settings.check_shrinkage(self.total_weight)
        if settings.standardize:
            standardize(state, source, settings, warm)
        self.objective = objective_of(state, source, settings, self.n_iter)
        self.ridge = self.l2 * self.total_weight
        self.weights = np.vstack([state.stored.T, state.bias]).T
        self._measure()
        self.first_cost = self.last_cost = self.cost

    def _measure(self) -> None:
        self.cost, self.downhill = self.objective.slope(self.weights)
        if self.ridge:
            penalised = self.weights[:, :-1]
            self.cost += 0.5 * self.ridge * float(np.einsum("kj,kj->k", penalised, penalised).sum())
            self.downhill[:, :-1] -= self.ridge * penalised
        if not math.isfinite(self.cost):
            raise OverflowError

    def run(self, n_epochs: int) -> list[float]:
        counters, settings, costs = self.state.counters, self.settings, []
        for _ in range(n_epochs):
            self.last_cost = self.cost
            costs.append(self.cost)
            counters.steps += 1
            eta = settings.eta / counters.steps**settings.power * counters.slowdown
            self.weights += eta * self.downhill
            self._measure()
        return costs

    def store(self) -> None:
        self.state.hold(self.weights[:, :-1], self.weights[:, -1])

    def finish(self) -> bool:
        """Has the cost grown, by more than rounding? A falling rate may outlive an early rise."""
        return self.cost > min(self.last_cost, self.first_cost) + 1e-10 * self.total_weight

    def stable_eta(self) -> float:
        largest = largest_eigenvalue(self.objective, self.weights.shape)
        return 1.0 / (self.settings.loss.curvature * largest + self.ridge)


def largest_stable_eta(source: Source, settings: Settings) -> float:
    rows = source.outline
    source.prepare(Preparation(Classes(np.array([False, True]))))
    state = State.zeros(1, rows.shape[1], rows.sparse)
    with np.errstate(all="ignore"):
        try:
            objective = objective_of(state, source, settings, settings.n_iter or 0)
            return 2.0 / largest_eigenvalue(objective, (1, 1 + rows.shape[1]))
        except OverflowError:
            rows.refuse_non_finite(huge_too=True)
            raise
