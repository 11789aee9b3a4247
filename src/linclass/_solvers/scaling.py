"""The column statistics of a whole data set, and the textbook's standardizing."""

from dataclasses import dataclass

import numpy as np

from linclass._backend import kernels_of
from linclass._inputs.rows import Examples
from linclass._model.state import Scaling, State
from linclass._params import Settings
from linclass._solvers.source import Source
from linclass._types import Floats


@dataclass(slots=True)
class ColumnSums:
    """Weighted sums over each column's non-zeros, as offsets from the first of them."""

    lines: Floats  # The count, pivot, total and squares: the first four of a `Scaling`.
    # Summed exactly as the counts are. One rounding apart, a constant column would seem to vary.
    observed: float

    @staticmethod
    def of(examples: Examples, n_columns: int, backend: str) -> "ColumnSums":
        lines = np.zeros((4, n_columns))
        return ColumnSums(lines, kernels_of(backend).observe(lines, examples, 0.0))

    def rescale(self, state: State, settings: Settings, keep_function: bool) -> Scaling:
        """Give the state these statistics, and the centres and factors that follow."""
        assert state.scaling
        state.scaling.table[:4] = self.lines
        state.counters.observed, state.counters.settles_at = self.observed, 0.0
        kernels_of(settings.backend).rescale(state, keep_function)
        return state.scaling

    def __add__(self, other: "ColumnSums") -> "ColumnSums":
        count, pivot, total, squares = self.lines
        their_count, their_pivot, their_total, their_squares = other.lines
        pivot = np.where(count > 0.0, pivot, their_pivot)
        gap = their_pivot - pivot
        total = total + their_total + their_count * gap
        squares = squares + their_squares + gap * (2.0 * their_total + their_count * gap)
        lines = np.array([count + their_count, pivot, total, squares])
        return ColumnSums(lines, self.observed + other.observed)


def standardize(state: State, source: Source, settings: Settings, warm: bool) -> None:
    """Give the state the means and deviations of these rows. Warm weights keep their scores."""
    source.total(ColumnSums.of, state.n_columns, settings.backend).rescale(state, settings, warm)
