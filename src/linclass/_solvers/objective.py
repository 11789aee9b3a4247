"""The cost of a whole data set, from its moments or by a pass per question.

Weights here have a line per output: the standardized weights, and then the bias.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from linclass._backend import kernels_of
from linclass._compiled import compiled
from linclass._inputs.rows import Examples
from linclass._losses import LOSSES
from linclass._model.state import State
from linclass._params import Settings
from linclass._results import Slope
from linclass._solvers.source import Source
from linclass._threads import pieces
from linclass._types import Floats


class Objective(Protocol):
    def slope(self, weights: Floats) -> Slope:
        """Without any penalty."""

    def curve(self, direction: Floats) -> Floats:
        """The direction times XᵀX, bias column included."""


@dataclass(slots=True)
class Moments:
    """Of the features and then the targets. Centred, as raw sums would cancel badly."""

    weight: float
    mean: Floats
    products: Floats

    def __add__(self, other: "Moments") -> "Moments":
        if not (self.weight and other.weight):
            return self if self.weight else other
        weight, gap = self.weight + other.weight, other.mean - self.mean
        products = np.outer(gap, gap * (self.weight / weight * other.weight))
        products += self.products
        products += other.products
        return Moments(weight, self.mean + gap * (other.weight / weight), products)


def moments_of(block: Examples, n_outputs: int) -> Moments:
    n_columns = block.rows.shape[1]
    width = n_columns + n_outputs + 1
    if not block.n_weighted:
        return Moments(0.0, np.zeros(0), np.zeros((0, 0)))
    first = 0 if block.weights is None else int(block.weights.argmax())
    pivot = block.rows.values[first].astype(np.float64)
    staged = np.empty((min(max((1 << 16) // width, 512), len(block)), width))
    sums = np.zeros((width, width))
    with np.errstate(all="ignore"):
        for part in pieces(len(block), len(staged)):
            lines = staged[: part.stop - part.start]
            compiled.stage_moments(block[part], pivot, int(n_outputs == 1), lines)
            sums += lines.T @ lines
        weight, mean = sums[-1, -1], sums[-1, :-1] / sums[-1, -1]
        products = sums[:-1, :-1] - np.outer(mean, weight * mean)
        mean[:n_columns] += pivot
    return Moments(weight, mean, products)


class FromMoments:
    """After one read of the data, every question costs O(features²)."""

    def __init__(self, moments: Moments, state: State, fit_intercept: bool) -> None:
        d = state.n_columns
        mean, xx, xt = moments.mean[:d], moments.products[:d, :d], moments.products[:d, d:]
        if state.scaling:
            factor = state.scaling["factor"][:, None]
            mean = (mean - state.scaling["center"]) * state.scaling["factor"]
            xx, xt = xx * factor * factor.T, xt * factor
        self.weight, self.target_mean = moments.weight, moments.mean[d:]
        self.mean = np.append(mean, 1.0)
        self.pull = self.weight * np.append(mean, float(fit_intercept))[:, None]
        self.xx, self.xt = np.zeros((d + 1, d + 1)), np.zeros((d + 1, state.n_outputs))
        self.xx[:d, :d], self.xt[:d] = xx, xt
        self.tt = moments.products.diagonal()[d:].copy()

    def slope(self, weights: Floats) -> Slope:
        miss = self.target_mean - self.mean @ weights.T
        centred = self.xt - self.xx @ weights.T
        scatter = np.maximum(self.tt - ((self.xt + centred) * weights.T).sum(axis=0), 0.0)
        costs = 0.5 * (scatter + self.weight * miss * miss)
        return Slope(sum(costs.tolist()), (centred + self.pull * miss).T)

    def curve(self, direction: Floats) -> Floats:
        curved: Floats = self.xx @ direction.T + self.pull * (self.mean @ direction.T)
        return curved.T


@dataclass(slots=True)
class FromPasses:
    """Every question is one pass over the data, for scores and gradient together."""

    source: Source
    state: State  # For its scaling and layout.
    settings: Settings

    def slope(self, weights: Floats) -> Slope:
        return self._ask(weights, self.settings, True)

    def curve(self, direction: Floats) -> Floats:
        return -self._ask(direction, self.settings.with_(loss=LOSSES["identity"]), False).downhill

    def _ask(self, weights: Floats, settings: Settings, labelled: bool) -> Slope:
        arguments = (self.state, settings, weights, labelled)
        slope: Slope = self.source.total(_slope, *arguments, size=self.state.stored.size)
        return slope


def _slope(
    part: Examples, state: State, settings: Settings, weights: Floats, labelled: bool
) -> Slope:
    part = part if labelled else Examples(part.rows, None, part.weights)
    return kernels_of(settings.backend).slope(state, part, settings, weights)


def objective_of(state: State, source: Source, settings: Settings, n_passes: int) -> Objective:
    """Moments serve least squares, if they are much smaller than X and quicker than the passes."""
    size = (state.n_columns + state.n_outputs + 1) ** 2
    n_bytes = source.n_values * source.outline.values.itemsize
    if (
        settings.loss.bounded
        or state.by_column
        or settings.backend == "numpy"
        or 8 * size > max(n_bytes // 8, 1 << 16)
        or size >= 12 * n_passes * state.stored.size
        # Products of raw values would overflow or underflow.
        or (state.scaling and np.abs(np.log10(state.scaling["factor"])).max() > 100)
    ):
        return FromPasses(source, state, settings)
    size = (state.n_columns + state.n_outputs) ** 2 * state.n_outputs
    moments = source.total(moments_of, state.n_outputs, size=size)
    return FromMoments(moments, state, settings.fit_intercept)


def largest_eigenvalue(objective: Objective, shape: tuple[int, ...]) -> float:
    """Of XᵀX, by the Lanczos method."""
    vector = np.random.default_rng(0).normal(size=shape)
    basis: list[Floats] = []
    projected, largest = np.zeros((0, 0)), 0.0
    for _ in range(min(vector.size, 200)):
        basis.append(vector / np.linalg.norm(vector))
        vector = objective.curve(basis[-1])
        projected = np.pad(projected, (0, 1))
        projected[-1] = [np.vdot(earlier, vector) for earlier in basis]
        for earlier in basis:
            vector -= np.vdot(earlier, vector) * earlier
        if not np.isfinite(projected).all():
            raise OverflowError
        values, vectors = np.linalg.eigh(projected)
        largest = float(values[-1])
        if np.linalg.norm(vector) * abs(vectors[-1, -1]) <= 1e-8 * largest:
            break
    return largest
