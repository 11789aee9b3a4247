"""Columns whose deviation comes from a few far values, such as sentinels of -9999."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from linclass._inputs.rows import Examples
from linclass._model.state import State
from linclass._solvers.sampling import dense_columns, median_and_deviation
from linclass._solvers.source import Source
from linclass._threads import pieces
from linclass._types import Array, Floats

_FAR = 20.0  # In spreads from the median.


@dataclass(frozen=True, slots=True)
class Outliers:
    columns: Array
    median: Floats
    spread: Floats  # The median absolute deviation.
    n_columns: int

    @staticmethod
    def among(sample: Examples, state: State) -> "Outliers":
        """`state` holds the means and deviations of the rows that `sample` is from."""
        assert state.scaling
        columns = np.flatnonzero(state.scaling["count"] > state.counters.observed / 8)
        centred = state.scaling["center"][columns] != 0.0
        median, spread = np.empty((2, len(columns)))
        for part in pieces(len(columns), 256):
            values = dense_columns(sample.rows, columns[part], state.n_columns)
            median[part], spread[part] = median_and_deviation(values, centred[part])
        wild = 4.0 * spread * state.scaling["factor"][columns] < 1.0
        return Outliers(columns[wild], median[wild], spread[wild], state.n_columns)

    def trim(self, examples: Examples) -> Examples:
        """With a weight of 0 for each row that has a far value."""
        rows, weights = examples.rows, np.ones(len(examples))
        for part in rows.pieces(work=1 << 18):
            values = dense_columns(rows[part], self.columns, self.n_columns)
            distances = np.abs(values - self.median[:, None])
            weights[part] = (distances <= _FAR * self.spread[:, None]).all(axis=0)
        if examples.weights is not None:
            weights *= examples.weights
        return Examples(rows, examples.labels, weights)


class Trimmed:
    """A source without its far rows."""

    def __init__(self, source: Source, outliers: Outliers) -> None:
        self.source, self.outliers = source, outliers
        self.outline, self.remote = source.outline, source.remote
        self.n_rows, self.n_values = source.n_rows, source.n_values
        self.class_totals = self.total(Examples.class_totals, len(source.class_totals))

    def total(self, function: Callable[..., Any], *arguments: Any, size: int = 0) -> Any:
        return self.source.total(_trimmed, self.outliers, function, *arguments, size=size)

    def sample(self, size: int) -> Examples:
        return self.outliers.trim(self.source.sample(size))


def _trimmed(part: Examples, outliers: Outliers, function: Callable[..., Any], *rest: Any) -> Any:
    return function(outliers.trim(part), *rest)
