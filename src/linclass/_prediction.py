"""Scores and classes for rows of any number."""

from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np

from linclass._inputs.arrays import for_kernel
from linclass._inputs.rows import Rows
from linclass._model.state import State
from linclass._model.weights import publish, published
from linclass._threads import run_all
from linclass._types import Array, Codes, Floats

# With more outputs, it pays to transpose each piece of an X that is stored by column.
_MOST_OUTPUTS_BY_COLUMN = 8


@dataclass(slots=True)
class Scorer:
    """Rows, with a snapshot of the weights that later training cannot disturb."""

    rows: Rows
    coef: Floats
    intercept: Floats
    kernels: ModuleType
    threads: int
    original: Rows  # For error messages.

    @staticmethod
    def of(state: State, rows: Rows, kernels: ModuleType, threads: int) -> "Scorer":
        few = rows.sparse and state.by_column and 4 * rows.size < state.n_columns
        if not few or True in state.published:
            return Scorer(rows, *published(state, kernels, rows.sparse), kernels, threads, rows)
        # Give each stored value a column of its own, so that the other weights are never read.
        weights = publish(state, kernels, rows.indices[rows.stored].astype(np.int32))
        own = np.arange(rows.size, dtype=rows.indices.dtype)
        narrow = replace(rows, indices=own, shape=(len(rows), rows.size))
        return Scorer(narrow, *weights, kernels, threads, rows)

    def scores(self) -> Floats:
        z = np.empty((len(self.rows), len(self.intercept)))
        run_all(lambda part: self._score(part, z[part], None), self._pieces(), self.threads)
        return z

    def choose(self, classes: Array) -> Array:
        """For each row, the entry of `classes` that it is predicted to have."""
        chosen = np.empty(len(self.rows), classes.dtype)

        def fill(part: slice) -> None:
            codes = np.empty(part.stop - part.start, np.int16)
            self._score(part, None, codes)
            classes.take(codes, out=chosen[part], mode="clip")

        run_all(fill, self._pieces(), self.threads)
        return chosen

    def _pieces(self) -> list[slice]:
        return self.rows.pieces(len(self.intercept))

    def _score(self, part: slice, z: Floats | None, codes: Codes | None) -> None:
        rows = self.rows[part]
        if len(self.intercept) > _MOST_OUTPUTS_BY_COLUMN and not rows.sparse:
            rows.values = for_kernel(rows.values)
        if not self.kernels.score(rows, self.coef, self.intercept, z, codes):
            self.original.refuse_non_finite()
            raise ValueError("X has values so large that their scores overflow. Rescale it.")


def accuracy(right: Array, weights: Floats | None) -> float:
    if weights is None:
        return int(np.count_nonzero(right)) / len(right)
    if not weights.any():
        raise ValueError("Every sample_weight is zero, so there is nothing to score.")
    return float(weights.sum(where=right) / weights.sum())
