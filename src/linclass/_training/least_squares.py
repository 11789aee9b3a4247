"""Adaline's cost over a whole data set, from its moments or by a pass per question.

Weights here are a matrix with a column per output: a line per feature, then the biases.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol

import numpy as np

from linclass._backend import compiled
from linclass._inputs.rows import Examples
from linclass._model.state import State
from linclass._settings import Settings
from linclass._threads import PIECE_OF_WORK, Watch, pieces, run_all, shares
from linclass._types import Floats, Indices

# total(function, *arguments) sums function(block, *arguments) over blocks of examples.
Total = Callable[..., Any]


class Objective(Protocol):
    columns: Indices | slice  # The features that the weights have lines for.

    def slope(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each output's ½Σ(t - z)², and Σ(t - z)·x, the direction of steepest descent."""

    def curve(self, direction: Floats) -> Floats:
        """XᵀX times the direction, bias column included."""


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


def moments_of(block: Examples, n_outputs: int, watch: Watch | None = None) -> Moments:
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
            if watch:
                watch.pulse()
        weight, mean = sums[-1, -1], sums[-1, :-1] / sums[-1, -1]
        products = sums[:-1, :-1] - np.outer(mean, weight * mean)
        mean[:n_columns] += pivot
    return Moments(weight, mean, products)


class FromMoments:
    """After one read of the data, every question costs O(features²)."""

    columns: Indices | slice = slice(None)

    def __init__(self, moments: Moments, state: State, fit_intercept: bool) -> None:
        d = state.n_columns
        mean, xx, xt = moments.mean[:d], moments.products[:d, :d], moments.products[:d, d:]
        if state.scaling:
            factor = state.scaling.factor[:, None]
            mean = (mean - state.scaling.center) * state.scaling.factor
            xx, xt = xx * factor * factor.T, xt * factor
        self.weight, self.target_mean = moments.weight, moments.mean[d:]
        self.mean = np.append(mean, 1.0)
        self.pull = self.weight * np.append(mean, float(fit_intercept))[:, None]
        self.xx, self.xt = np.zeros((d + 1, d + 1)), np.zeros((d + 1, state.n_outputs))
        self.xx[:d, :d], self.xt[:d] = xx, xt
        self.tt = moments.products.diagonal()[d:].copy()

    def slope(self, weights: Floats) -> tuple[Floats, Floats]:
        miss = self.target_mean - self.mean @ weights
        centred = self.xt - self.xx @ weights
        scatter = np.maximum(self.tt - ((self.xt + centred) * weights).sum(axis=0), 0.0)
        return 0.5 * (scatter + self.weight * miss * miss), centred + self.pull * miss

    def curve(self, direction: Floats) -> Floats:
        curved: Floats = self.xx @ direction + self.pull * (self.mean @ direction)
        return curved


def gradient_of(
    block: Examples,
    state: State,
    settings: Settings,
    columns: Indices | slice,
    labelled: bool,
    watch: Watch | None = None,
) -> Floats:
    """Σ error·x for `columns` and the bias, and a last line of losses."""
    gradient = replace(state, spare_gradient=None).gradient()
    block = block if labelled else Examples(block.rows, None, block.weights)
    losses = settings.kernels.add_gradient(block, settings, state, gradient, watch or Watch())
    return np.vstack([gradient.table.T[columns], gradient.bias, losses])


class FromPasses:
    """Every question is one pass over the data, for scores and gradient together."""

    def __init__(
        self, total: Total, state: State, settings: Settings, columns: Indices | slice
    ) -> None:
        self.total, self.settings, self.columns = total, settings, columns
        self.probe = State.zeros(state.n_outputs, state.n_columns, state.by_column)
        self.probe.scaling = state.scaling

    def _ask(self, weights: Floats, labelled: bool) -> Floats:
        put_weights(self.probe, self.columns, weights)
        sums: Floats = self.total(gradient_of, self.probe, self.settings, self.columns, labelled)
        if np.isnan(sums[-1]).any():
            raise OverflowError
        return sums

    def slope(self, weights: Floats) -> tuple[Floats, Floats]:
        sums = self._ask(weights, labelled=True)
        return sums[-1], sums[:-1]

    def curve(self, direction: Floats) -> Floats:
        return -self._ask(direction, labelled=False)[:-1]


def get_weights(state: State, columns: Indices | slice) -> Floats:
    return np.vstack([state.stored.T[columns], state.bias])


def put_weights(state: State, columns: Indices | slice, weights: Floats) -> None:
    state.stored.T[columns], state.bias[:] = weights[:-1], weights[-1]
    state.published.clear()


def moments_pay(state: State, n_bytes: int, settings: Settings) -> bool:
    """Are moments much smaller than X, and quicker than a pass per epoch?"""
    if state.by_column or settings.backend == "numpy":
        return False
    if state.scaling and np.abs(np.log10(state.scaling.factor)).max() > 100:
        return False  # Products of raw values would overflow or underflow.
    size = (state.n_columns + state.n_outputs + 1) ** 2
    return (
        8 * size <= max(n_bytes // 8, 1 << 16) and size < 12 * settings.n_iter * state.stored.size
    )


def columns_to_train(state: State, in_use: Indices) -> Indices:
    """Hashed text leaves most columns empty, and a zero weight there stays zero."""
    wanted = np.asarray(state.stored.any(axis=0))
    wanted[in_use] = True
    return np.flatnonzero(wanted).astype(np.int32)


def local_objective(examples: Examples, state: State, settings: Settings) -> Objective:
    rows, watch = examples.rows, Watch()

    def summing(answer_size: int) -> Total:
        # The blocks depend on the data alone, so the threads cannot change the rounding.
        n_blocks = min(rows.size * state.n_outputs // max(PIECE_OF_WORK // 4, 64 * answer_size), 8)
        blocks = [examples[part] for part in shares(len(examples), n_blocks)]

        def total(function: Callable[..., Any], *arguments: Any) -> Any:
            answers = run_all(
                lambda block: function(block, *arguments, watch), blocks, settings.threads, watch
            )
            return reduce(operator.add, answers)

        return total

    if moments_pay(state, rows.values.nbytes, settings):
        total = summing((state.n_columns + state.n_outputs) ** 2 * state.n_outputs)
        return FromMoments(total(moments_of, state.n_outputs), state, settings.fit_intercept)
    if not rows.sparse:
        return FromPasses(summing(state.stored.size), state, settings, slice(None))
    columns = columns_to_train(state, rows.columns_in_use())
    return FromPasses(summing(len(columns) * state.n_outputs), state, settings, columns)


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
