"""Columns whose deviation comes from a few far values, such as sentinels of -9999."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from linclass._inputs.rows import Examples, Rows
from linclass._model.state import State
from linclass._solvers.source import Source
from linclass._types import Array, Floats

_SAMPLE = 128
_FAR = 20.0  # In spreads from the median.


@dataclass(frozen=True, slots=True)
class Outliers:
    columns: Array
    median: Floats
    spread: Floats  # The median distance from the median, of the values that differ from it.

    @staticmethod
    def among(source: Source, state: State) -> "Outliers":
        """`state` holds the means and deviations of the source's rows."""
        assert state.scaling
        columns = np.flatnonzero(state.scaling["count"] > state.counters.observed / 8)
        values = np.sort(_values(source.sample(_SAMPLE).rows, columns).T)
        median = values[:, values.shape[1] // 2].copy()
        distances = np.sort(np.abs(values - median[:, None]))
        n_apart = np.count_nonzero(distances, axis=1)
        spread = distances[np.arange(len(columns)), -1 - n_apart // 2]
        wild = (n_apart >= 8) & (4.0 * spread * state.scaling["factor"][columns] < 1.0)
        return Outliers(columns[wild], median[wild], spread[wild])

    def trim(self, examples: Examples) -> Examples:
        """With a weight of 0 for each row that has a far value."""
        rows, weights = examples.rows, np.ones(len(examples))
        for part in rows.pieces(work=1 << 18):
            distances = np.abs(_values(rows[part], self.columns) - self.median)
            weights[part] = (distances <= _FAR * self.spread).all(axis=1)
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


def _values(rows: Rows, columns: Array) -> Floats:
    """These sorted columns of the state, as a dense matrix."""
    if not rows.sparse:
        return rows.values[:, columns].astype(np.float64, copy=False)
    values, stored = np.zeros((len(rows), len(columns))), rows.columns
    (wanted,) = np.isin(stored, columns).nonzero()
    lines = np.searchsorted(rows.indptr, wanted + rows.indptr[0], side="right") - 1
    values[lines, np.searchsorted(columns, stored[wanted])] = rows.values[rows.stored][wanted]
    return values
