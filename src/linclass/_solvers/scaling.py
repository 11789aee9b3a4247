"""The column statistics of a whole data set, and the textbook's standardizing."""

from dataclasses import dataclass

import numpy as np

from linclass._backend import kernels_of
from linclass._inputs.rows import Examples
from linclass._model.state import Scaling, State
from linclass._params import Settings
from linclass._solvers.source import Source
from linclass._types import Array, Floats

_SUMS = ("count", "pivot", "total", "squares")


@dataclass(slots=True)
class ColumnSums:
    """Weighted sums over each column's non-zeros, as offsets from the first of them."""

    count: Floats
    pivot: Floats
    total: Floats
    squares: Floats
    # Summed exactly as the counts are. One rounding apart, a constant column would seem to vary.
    observed: float

    @staticmethod
    def of(examples: Examples, n_columns: int, backend: str) -> "ColumnSums":
        state = State.zeros(1, n_columns, examples.rows.sparse)
        state.scaling = scaling = Scaling.identity(n_columns, True)
        for part in examples.rows.pieces():
            kernels_of(backend).observe(state, examples[part])
        count, pivot, total, squares = (scaling[name] for name in _SUMS)
        return ColumnSums(count, pivot, total, squares, state.counters.observed)

    @property
    def varies(self) -> Array:
        # Tiny values have squares of zero.
        spread: Array = (self.squares > 0.0) | (self.total != 0.0)
        return spread | ((self.count > 0.0) & (self.count < self.observed))

    def store(self, state: State) -> None:
        assert state.scaling
        for name in _SUMS:
            state.scaling[name][:] = getattr(self, name)
        state.counters.observed, state.counters.settles_at = self.observed, 0.0

    def __add__(self, other: "ColumnSums") -> "ColumnSums":
        pivot = np.where(self.count > 0.0, self.pivot, other.pivot)
        gap = other.pivot - pivot
        return ColumnSums(
            self.count + other.count,
            pivot,
            self.total + other.total + other.count * gap,
            self.squares + other.squares + gap * (2.0 * other.total + other.count * gap),
            self.observed + other.observed,
        )


def standardize(state: State, source: Source, settings: Settings, warm: bool) -> None:
    """Give the state the means and deviations of these rows. Warm weights keep their scores."""
    source.total(ColumnSums.of, state.n_columns, settings.backend).store(state)
    kernels_of(settings.backend).rescale(state, warm)
