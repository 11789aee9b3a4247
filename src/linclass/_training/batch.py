"""The epochs of AdalineGD: the textbook's fixed step, or conjugate gradients."""

import math

import numpy as np

from linclass._inputs.rows import Examples, Rows
from linclass._model.state import State
from linclass._settings import Settings
from linclass._training.least_squares import (
    Objective,
    get_weights,
    largest_eigenvalue,
    local_objective,
    put_weights,
)
from linclass._types import Array, Floats

_DEFAULT_RIDGE = 5.0  # In rows' worth of weight: l2 = 5 / n.


class FixedSteps:
    """w += eta·Σ(t - z)·x"""

    def __init__(
        self, state: State, objective: Objective, settings: Settings, n_rows: int, weight: float
    ) -> None:
        """`n_rows` counts the rows that have weight, and `weight` is their total."""
        settings.check_shrinkage(weight)
        self.state, self.objective, self.settings = state, objective, settings
        self.n_rows, self.total_weight = n_rows, weight
        self.ridge = settings.l2 * weight
        if settings.default_ridge:
            # The ridge must not outweigh a handful of rows, or weights that sum to 1.
            self.ridge = min(_DEFAULT_RIDGE * min(weight / n_rows, 1.0), weight / 20.0)
        self.weights = get_weights(state, objective.columns)
        self._measure()
        self.first_cost = self.last_cost = self.cost

    def _measure(self) -> None:
        losses, self.downhill = self.objective.slope(self.weights)
        self.cost = sum(losses.tolist())
        if self.ridge:
            penalised = self.weights[:-1]
            self.cost += 0.5 * self.ridge * float(_dots(penalised, penalised).sum())
            self.downhill[:-1] -= self.ridge * penalised
        if not math.isfinite(self.cost):
            raise OverflowError

    def _step(self) -> None:
        progress = self.state.progress
        eta = self.settings.eta / progress.steps**self.settings.power * progress.slowdown
        self.weights += eta * self.downhill
        self._measure()

    def epoch(self) -> float:
        self.last_cost = self.cost
        self.state.progress.steps += 1
        self.state.progress.rows += self.n_rows
        self._step()
        return self.last_cost

    def store(self) -> None:
        put_weights(self.state, self.objective.columns, self.weights)

    def finish(self) -> bool:
        """Has the cost grown, by more than rounding? A falling rate may outlive an early rise."""
        return self.cost > min(self.last_cost, self.first_cost) + 1e-10 * self.total_weight

    def stable_eta(self) -> float:
        return 1.0 / (largest_eigenvalue(self.objective, self.weights.shape) + self.ridge)


class ConjugateGradients(FixedSteps):
    """Each output takes the exact best step, in a direction that undoes no earlier one."""

    def __init__(
        self, state: State, objective: Objective, settings: Settings, n_rows: int, weight: float
    ) -> None:
        super().__init__(state, objective, settings, n_rows, weight)
        self.downhill /= weight  # Squares of sums could overflow; those of means cannot.
        self.direction = self.downhill.copy()
        self.steepness = _dots(self.downhill, self.downhill)
        # Below this the gradient is rounding noise, and following it would do harm.
        self.flat = 1e-24 * np.maximum(self.steepness, float(settings.standardize))
        # Gradients are orthogonal in theory. Keeping them so stops rounding from steering the
        # path, which would set dense, sparse and distributed fits apart.
        n_kept = min(settings.n_iter, len(self.weights))
        n_kept = n_kept if n_kept * self.weights.size <= 1 << 20 else 0
        self.past = np.zeros((state.n_outputs, n_kept, len(self.weights)))
        self.n_past = 0

    def _step(self) -> None:
        active = self.steepness > self.flat
        if not np.isfinite(self.steepness).all():
            raise OverflowError
        if not active.any():
            return
        curved = self.objective.curve(self.direction)
        curved[:-1] += self.ridge * self.direction[:-1]
        curved /= self.total_weight
        gain, curvature = _dots(self.downhill, self.direction), _dots(self.direction, curved)
        if not np.isfinite(curvature).all():
            raise OverflowError
        active &= curvature > 0.0
        step = np.where(active, gain / curvature, 0.0)
        self.weights += step * self.direction
        self.cost = max(self.cost - 0.5 * self.total_weight * float(step @ gain), 0.0)
        self._remember_gradient(active)
        curved *= step
        self.downhill -= curved
        self._orthogonalise()
        steepness = np.where(active, _dots(self.downhill, self.downhill), 0.0)
        self.direction *= np.where(active, steepness / self.steepness, 0.0)
        self.direction += self.downhill
        self.steepness = steepness

    def _remember_gradient(self, active: Array) -> None:
        if self.n_past < self.past.shape[1]:
            unit = self.downhill * np.where(active, self.steepness**-0.5, 0.0)
            self.past[:, self.n_past] = unit.T
            self.n_past += 1

    def _orthogonalise(self) -> None:
        if self.n_past:
            past = self.past[:, : self.n_past]
            overlaps = past @ self.downhill.T[:, :, None]
            self.downhill -= (overlaps.transpose(0, 2, 1) @ past)[:, 0].T


def _dots(a: Floats, b: Floats) -> Floats:
    """The dot product for each output."""
    dots: Floats = np.einsum("jk,jk->k", a, b)
    return dots


def batch_descent(
    state: State, objective: Objective, settings: Settings, n_rows: int, weight: float
) -> FixedSteps:
    method = ConjugateGradients if settings.automatic else FixedSteps
    return method(state, objective, settings, n_rows, weight)


def largest_stable_eta(rows: Rows, settings: Settings) -> float:
    state = State.zeros(1, rows.shape[1], rows.sparse)
    with np.errstate(all="ignore"):
        try:
            examples = Examples(rows, np.zeros(len(rows), np.int16))
            objective = local_objective(examples, state, settings)
            return 2.0 / largest_eigenvalue(objective, get_weights(state, objective.columns).shape)
        except OverflowError:
            rows.refuse_non_finite(huge_too=True)
            raise
