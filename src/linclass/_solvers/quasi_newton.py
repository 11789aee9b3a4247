"""L-BFGS, preconditioned by an estimate of the Hessian that is renewed when progress is slow.

Small problems get the exact Hessian, and so nearly Newton's method.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from linclass._solvers.problem import EXACT, Form, Hessian, Problem
from linclass._types import Floats

MOST_STEPS = 1000
_PATIENCE = 60  # The steps after which a larger Hessian is worth its memory.
_LONGEST_MOVE = 10.0  # Of a weight in one step, where the loss has no curvature to limit it.
_STEP_PRICE = 3e4  # Besides its pass.
_SMALL_PRICE = 3e5  # Less is not worth saving.


class Point(NamedTuple):
    weights: Floats
    cost: float
    downhill: Floats


class QuasiNewton:
    """Minimises the problem's loss + ½·Σ penalty·w², with a penalty per column."""

    def __init__(
        self, problem: Problem, penalty: Floats, weights: Floats, tolerance: float
    ) -> None:
        """It has converged when a step promises to save less than `tolerance` of the cost."""
        self.problem, self.penalty, self.tolerance = problem, penalty, tolerance
        self.past: deque[tuple[Floats, Floats, float]] = deque(maxlen=8)
        self.spent, self.depth, self.length = 0.0, 16.0, 1.0
        self.n_steps, self.gain, self.converged = 0, math.inf, False
        self.weights = self._centred(weights)
        self.point = self._measure(self.weights)  # The last weights whose cost is known.
        if not math.isfinite(self.point.cost):
            raise OverflowError
        self._renew()

    def run(self) -> Point:
        for _ in range(MOST_STEPS):
            self.step()
            if self.converged:
                break
        return self.point

    def step(self) -> None:
        self.n_steps += 1
        if self.n_steps == _PATIENCE:
            self.problem.forms = self.problem.forms_that_fit(stalled=True)
        start, (direction, gain) = self.point, self._direction()
        done = self._is_negligible(gain)
        if not done and gain > 0.1 * self.gain and self.spent >= self.renewal_due:
            self._renew()
            direction, gain = self._direction()
            done = self._is_negligible(gain)
        self.gain = gain
        if done:
            # So short a step needs no pass to check it, and it adds several digits.
            self.weights, self.converged = start.weights + direction * _is_short(direction), True
            return
        self.point = self._search(direction, gain)
        self.weights = self.point.weights
        step, change = self.weights - start.weights, start.downhill - self.point.downhill
        if (bend := _dot(step, change)) > 0.0 and self.point.cost < start.cost:
            self.past.append((step, change, bend))
        elif self.past:
            self.past.clear()
            self._renew()
        else:  # Even with a new Hessian, rounding hides any progress.
            self.converged = self.point.cost == start.cost

    def _is_negligible(self, gain: float) -> bool:
        # The second term ends separable data, whose cost would fall towards 0 for ever.
        little = 2.0 * self.tolerance * self.point.cost + 1e-13 * self.problem.weight
        if gain > little:
            return False
        # One far row can swell the Hessian and hide a column, so the slope must be small too.
        downhill = self.point.downhill
        return _dot(downhill, downhill / (self.problem.weight + self.penalty)) <= 100.0 * little

    def _measure(self, weights: Floats) -> Point:
        self.spent += self.problem.pass_price + _STEP_PRICE
        loss, downhill = self.problem.objective.slope(weights)
        pull = self.penalty * weights
        return Point(weights, loss + 0.5 * _dot(pull, weights), downhill - pull)

    def _renew(self) -> None:
        """Take the richest Hessian that the work so far justifies, each time from more terms."""
        problem, depth, price = self.problem, self.depth, self.problem.hessian_price
        budget = 3 * _SMALL_PRICE + 10 * problem.pass_price + self.spent
        form = next((f for f in problem.forms if price(f, depth) < budget), problem.forms[-1])
        if price(form, EXACT) < _SMALL_PRICE:
            depth = EXACT
        while depth < EXACT and price(form, 2 * depth) < problem.pass_price / 2:
            depth *= 2
        vars(self).pop("inverse", None)  # Its memory is needed for the next.
        hessian = problem.hessian(self.point.weights, form, depth)
        self.inverse = InverseHessian(hessian, self.penalty, self.point.downhill)
        self.renewal_due = self.spent + 1.5 * price(form, depth)
        self.depth = min(2.0 * self.depth, 128.0)
        # Past steps make up for what a form leaves out. A complete one is better without them.
        self.complete = form is problem.complete_form
        if self.complete:
            self.past.clear()

    def _direction(self) -> tuple[Floats, float]:
        """The two-loop recursion, and the rate at which the cost falls in that direction."""
        rest, shares = self.point.downhill.copy("K"), []
        for step, change, bend in reversed(self.past):
            shares.append(_dot(step, rest) / bend)
            rest -= shares[-1] * change
        direction = self.inverse(rest)
        if self.past and not self.complete:
            _, change, bend = self.past[-1]
            direction *= bend / _dot(change, self.inverse(change))
        for step, change, bend in self.past:
            direction += (shares.pop() - _dot(change, direction) / bend) * step
        direction = self._centred(direction)
        return direction, _dot(direction, self.point.downhill)

    def _centred(self, weights: Floats) -> Floats:
        """Moving all classes alike does not change a joint loss."""
        return weights - weights.sum(axis=0) / len(weights) if self.problem.loss.joint else weights

    def _search(self, direction: Floats, gain: float) -> Point:
        """A point that meets Wolfe's conditions, or else the lowest that was found.

        A far row puts a corner in the cost, so each try aims just short of where the tangents meet.
        """
        start = best = self.point
        short, long, length = (0.0, start.cost, gain), None, min(3.0 * self.length, 1.0)
        for _ in range(30):
            point = self._measure(start.weights + length * direction)
            tried = length, point.cost, _dot(point.downhill, direction)
            if not point.cost <= start.cost - 1e-4 * length * gain:
                long = tried
            elif tried[2] > 0.9 * gain:
                short, best = tried, point
            else:
                self.length = length
                return point
            if long is None:
                length *= 4.0
                continue
            span = long[0] - short[0]
            corner = np.divide(short[1] - long[1] - long[2] * span, (short[2] - long[2]) * span)
            length = short[0] + span * min(max(0.5 if short[0] else 0.03, 0.6 * corner), 0.6)
        return best


class InverseHessian:
    """Multiplies by the inverse of a Hessian and its penalty. It uses up the Hessian's blocks."""

    def __init__(self, hessian: Hessian, penalty: Floats, downhill: Floats) -> None:
        form, diagonal, blocks = hessian
        added = np.maximum(penalty, np.abs(downhill) / _LONGEST_MOVE - diagonal)
        added += 1e-12 * diagonal[:, -1].max() + 1e-200
        self.scale: Floats | float = (diagonal + added) ** -0.5
        self.root: Floats | None = None
        if form is Form.DIAGONAL:
            return
        own = np.einsum("kjj->kj", blocks)
        own *= 1.0 + 1e-10  # Columns may be collinear.
        if form is Form.SHARED:
            own += added.sum(axis=0)
            self.scale *= np.sqrt((diagonal + added).sum(axis=0))
        else:
            own += added.reshape(own.shape)
            self.scale = 1.0
        if not np.isfinite(own).all():
            raise OverflowError
        self.root = _invert_triangles(np.asarray(np.linalg.cholesky(blocks), float))

    def __call__(self, downhill: Floats) -> Floats:
        step = downhill * self.scale
        if self.root is not None:
            lines = step.reshape(len(self.root), -1, self.root.shape[1])
            step = (lines @ self.root.swapaxes(1, 2) @ self.root).reshape(step.shape)
        return step * self.scale


def first_guess(problem: Problem, penalty: Floats) -> Floats:
    """The rough optimum of a sample if rows abound, or else the biases that fit the classes."""
    size, totals = problem.source.n_rows // 24, problem.source.class_totals
    if problem.pass_price > _SMALL_PRICE and size >= max(20 * problem.width, problem.fewest_rows):
        sample = problem.sample(size)
        solver = QuasiNewton(sample, penalty, first_guess(sample, penalty), 1e-3)
        solver.run()
        return solver.weights
    weights = np.zeros((problem.n_outputs, problem.width), order="F")
    if problem.settings.fit_intercept:
        shares = totals[-problem.n_outputs :] / problem.weight
        weights[:, -1] = problem.loss.link(shares.clip(1e-12, 1.0 - 1e-12))
    return weights


def _invert_triangles(lower: Floats) -> Floats:
    """In place, by halves. numpy's own inverse makes no use of the zeros."""
    half = lower.shape[-1] // 2
    if half < 24:
        lower[:] = np.linalg.inv(lower)
    else:
        top = _invert_triangles(lower[:, :half, :half])
        bottom = _invert_triangles(lower[:, half:, half:])
        lower[:, half:, :half] = -bottom @ lower[:, half:, :half] @ top
    return lower


def _is_short(step: Floats) -> bool:
    return bool(np.abs(step).max() < 0.05)


def _dot(a: Floats, b: Floats) -> float:
    return float(np.vdot(a.T, b.T))  # Slopes are stored by column.
