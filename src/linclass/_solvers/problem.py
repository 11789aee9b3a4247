"""What the batch solver minimises: the loss over a source's rows, and its curvature.

Weights here have a line per output, with the bias last.
"""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from linclass._backend import kernels_of
from linclass._inputs.rows import Examples
from linclass._model.state import State
from linclass._params import Settings
from linclass._solvers.objective import FromMoments, objective_of
from linclass._solvers.source import Sample, Source
from linclass._types import Floats

EXACT = 1e12  # A depth at which no term that matters is left out.
_SMALL_HESSIAN = 1 << 16  # In numbers. A larger one must be much smaller than X.
_SMALL_SOURCE = 1 << 22  # In values. It is fetched whole, so its Hessian is the local one.


class Form(Enum):
    """Which products of two weights a Hessian holds, from the most to the fewest."""

    FULL = auto()
    PER_OUTPUT = auto()
    SHARED = auto()  # One block, summed over the outputs.
    DIAGONAL = auto()


class Hessian(NamedTuple):
    form: Form
    diagonal: Floats  # Shaped like the weights.
    blocks: Floats  # Only their lower triangles count.


class Problem:
    """Prices are estimates in nanoseconds. A clock would make fits unrepeatable."""

    def __init__(self, state: State, source: Source, settings: Settings) -> None:
        """`state` gives the layout, and a scaling that brings typical values to about 1."""
        self.state, self.source, self.settings, self.loss = state, source, settings, settings.loss
        self.objective = objective_of(state, source, settings, 20)
        self.n_outputs, self.width = state.n_outputs, state.n_columns + 1
        self.weight = float(source.class_totals.sum())
        if self.weight < 1e-150:
            raise ValueError(f"sample_weight sums to {self.weight:g}, too little to work with.")
        # A smaller sample would hardly hold the rarest class.
        self.fewest_rows = 20 * self.weight / source.class_totals[source.class_totals > 0].min()
        self.quadratic = not self.loss.bounded
        self.in_moments = isinstance(self.objective, FromMoments)
        per_row = (2 + 0.3 * self.width) + (2 + 0.13 * self.width) * self.n_outputs
        self.pass_price = 0.0 if self.in_moments else source.n_rows * per_row
        self.forms = self.forms_that_fit(stalled=False)
        self._sample: Problem | None = None

    def forms_that_fit(self, stalled: bool) -> list[Form]:
        """Those that memory allows, the richest first. A stalled fit may use more."""
        assert self.state.scaling
        n_non_zeros = self.source.n_rows * self.state.scaling["count"].sum()
        limit = n_non_zeros / self.state.counters.observed / (3 if stalled else 12)
        small = _SMALL_HESSIAN * (16 if stalled else 4 if self.width <= 32 else 1)
        forms = [Form.FULL, Form.PER_OUTPUT, Form.SHARED]
        return [
            form
            for form in forms[forms.index(self.complete_form) :]
            if self.in_moments or math.prod(self._shape(form)) <= max(limit, small)
        ] or [Form.DIAGONAL]

    @property
    def complete_form(self) -> Form:
        """The smallest that leaves nothing out."""
        if self.loss.joint:
            return Form.FULL
        return Form.SHARED if self.quadratic or self.n_outputs == 1 else Form.PER_OUTPUT

    def sample(self, size: int) -> "Problem":
        if not (self._sample and self._sample.source.n_rows == size):
            source = Sample(self.source.sample(size), len(self.source.class_totals))
            self._sample = Problem(self.state, source, self.settings)
        return self._sample

    def hessian_price(self, form: Form, depth: float) -> float:
        if form is Form.DIAGONAL:
            return self.pass_price
        count, side, _ = self._shape(form)
        factoring = 6e4 + count * side**2 * (8 + side / 50)
        if self.in_moments:
            return factoring
        per_row = math.comb(self.n_outputs, 2) if form is Form.FULL else self.n_outputs
        n_terms = min(depth * count * side, self.source.n_rows * per_row)
        scan = self.pass_price * self._rows_to_scan(depth) / self.source.n_rows
        return factoring + scan + n_terms * (10 + self.width**2 / 100)

    def hessian(self, weights: Floats, form: Form, depth: float) -> Hessian:
        """Estimated from about `depth` terms per weight, as `kernels/curvature.pxi` explains."""
        if form is Form.DIAGONAL:
            return Hessian(form, self._diagonal(weights), np.zeros((0, 0, 0)))
        if self.in_moments:
            blocks = self.n_outputs * self.objective.curve(np.eye(self.width)).T[None]
        else:
            blocks = self._products(weights, form, depth)
        if form is Form.FULL:
            blocks = _join_pairs(blocks, self.n_outputs)
        if form is Form.SHARED and self.complete_form is not Form.SHARED:
            return Hessian(form, self._diagonal(weights), blocks)
        diagonal = blocks.diagonal(0, 1, 2).reshape(-1, self.width)
        copies = self.n_outputs // len(diagonal)
        return Hessian(form, diagonal.repeat(copies, axis=0) / copies, blocks)

    def _shape(self, form: Form) -> tuple[int, int, int]:
        side = self.width * (self.n_outputs if form is Form.FULL else 1)
        return self.n_outputs if form is Form.PER_OUTPUT else 1, side, side

    def _rows_to_scan(self, depth: float) -> int:
        """A sample is a copy, so it must be a small one."""
        size = max(8 * depth * self.width * math.sqrt(self.n_outputs), self.fewest_rows)
        return self.source.n_rows if 20 * size > self.source.n_rows else int(size)

    def _products(self, weights: Floats, form: Form, depth: float) -> Floats:
        source, size = self.source, self._rows_to_scan(depth)
        if size < source.n_rows or (source.remote and source.n_values <= _SMALL_SOURCE):
            source = self.sample(size).source
        paired = form is Form.FULL
        count = math.comb(self.n_outputs, 2) if paired else self._shape(form)[0]
        arguments = self.state, self.settings, weights, count, paired, depth / size
        products: Floats = source.total(_products, *arguments)
        products *= self.source.n_rows / size
        return products

    def _diagonal(self, weights: Floats) -> Floats:
        arguments = self.state, self.settings, weights
        diagonal: Floats = self.source.total(_diagonal, *arguments, size=weights.size)
        return diagonal


def _products(
    part: Examples,
    state: State,
    settings: Settings,
    weights: Floats,
    count: int,
    paired: bool,
    depth_per_row: float,
) -> Floats:
    kernels, depth = kernels_of(settings.backend), depth_per_row * part.n_weighted
    return kernels.hessian_blocks(state, part, settings, weights, count, paired, depth)


def _diagonal(part: Examples, state: State, settings: Settings, weights: Floats) -> Floats:
    return kernels_of(settings.backend).hessian_diagonal(state, part, settings, weights)


def _join_pairs(products: Floats, n_outputs: int) -> Floats:
    """A joint loss sees only differences of scores, so its Hessian is a Laplacian of blocks."""
    width = products.shape[1]
    full = np.zeros((n_outputs, width, n_outputs, width))
    first, second = np.nonzero(np.tri(n_outputs, k=-1, dtype=bool))
    symmetric = np.where(np.tri(width, dtype=bool), products, products.swapaxes(1, 2))
    full[first, :, second] = full[second, :, first] = np.negative(symmetric, out=symmetric)
    full[range(n_outputs), :, range(n_outputs)] = -full.sum(axis=2)
    return full.reshape(1, n_outputs * width, -1)
