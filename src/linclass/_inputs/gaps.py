"""missing="learn": a gap becomes a typical value, and a 1 in a column of its own.

Any fill spans the same models, but 0 among years or timestamps would ruin the column's scale.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from linclass._inputs.columns import GAP, Columns
from linclass._inputs.rows import Rows
from linclass._inputs.sparse import compressed
from linclass._types import Array

# The model's centre of a column, or 0 if it has none.
Center = Callable[[int], float]


@dataclass(slots=True)
class GapFiller:
    columns: Columns
    center: Center
    training: bool

    def fill(self, rows: Rows) -> Rows:
        """`rows` without NaN."""
        values = rows.values[rows.stored] if rows.sparse else rows.values
        if values.dtype.kind != "f" or not np.isnan(values.min(initial=0.0)):
            return rows
        return self._fill_sparse(rows) if rows.sparse else self._fill_dense(rows)

    def _choose(self, column: int, values: Array, n_rows: int) -> tuple[float, int]:
        """A column's fill, and the column that marks its gaps. `values` may leave out zeros."""
        columns = self.columns
        fill = columns.fills.get(column)
        if fill is None:
            fill = self.center(column)
            present = values[np.isfinite(values)]
            n_present = n_rows - len(values) + len(present)
            if self.training and not fill and 2 * np.count_nonzero(present) > n_present:
                fill = float(np.quantile(present[present != 0], 0.5, method="lower"))
            if self.training and (fill or n_present):
                columns.fills[column] = fill  # For good: the marker's weight depends on it.
        return fill, columns.column((columns.key(column)[0], GAP), self.training)

    def _fill_dense(self, rows: Rows) -> Rows:
        is_gap = np.isnan(rows.values)
        gappy = np.flatnonzero(is_gap.any(axis=0)).tolist()
        chosen = [self._choose(j, rows.values[:, j], len(rows)) for j in gappy]
        dtype = _dtype_for(rows, [fill for fill, _ in chosen])
        matrix = _padded(rows.values, len(self.columns), dtype)
        for j, (fill, marker) in zip(gappy, chosen, strict=True):
            where = np.flatnonzero(is_gap[:, j])
            matrix[where, j] = fill
            if marker >= 0:
                matrix[where, marker] = 1.0
        return replace(rows, values=matrix, shape=matrix.shape, longest=matrix.shape[1])

    def _fill_sparse(self, rows: Rows) -> Rows:
        values, indices = rows.values[rows.stored], rows.indices[rows.stored]
        indptr, gaps = rows.indptr - rows.indptr[0], np.flatnonzero(np.isnan(values))
        gappy, which = np.unique(indices[gaps], return_inverse=True)
        entries = np.flatnonzero(np.isin(indices, gappy))
        entries = entries[np.argsort(indices[entries], kind="stable")]
        by_column = np.split(values[entries], np.searchsorted(indices[entries], gappy[1:]))
        chosen = map(self._choose, gappy.tolist(), by_column, [len(rows)] * len(gappy))
        fills, markers = map(np.array, zip(*chosen, strict=True))
        values = values.astype(_dtype_for(rows, fills.tolist()))
        values[gaps] = fills[which]

        # Numbered as cells of the dense matrix, the entries are sorted, and the markers merge in.
        width, markers = len(self.columns), markers[which]
        starts = np.arange(len(indptr)) * width
        cells = np.repeat(starts[:-1], np.diff(indptr)) + indices
        new = np.sort((cells[gaps] - indices[gaps] + markers)[markers >= 0])
        places = np.searchsorted(cells, new)
        values, indices = np.insert(values, places, 1), np.insert(indices, places, new % width)
        return compressed(values, indices, indptr + np.searchsorted(new, starts), width)


def widened(rows: Rows, width: int) -> Rows:
    """With columns of zeros after its own."""
    if rows.shape[1] >= width:
        return rows
    if rows.sparse:
        return replace(rows, shape=(len(rows), width))
    matrix = _padded(rows.values, width, rows.values.dtype)
    return replace(rows, values=matrix, shape=matrix.shape, longest=width)


def _padded(values: Array, width: int, dtype: np.dtype[np.generic]) -> Array:
    matrix = np.zeros((len(values), width), dtype)
    matrix[:, : values.shape[1]] = values
    return matrix


def _dtype_for(rows: Rows, fills: list[float]) -> np.dtype[np.generic]:
    with np.errstate(over="ignore"):
        exact = np.array(fills, rows.values.dtype).tolist() == fills
    return rows.values.dtype if exact else np.dtype(np.float64)
