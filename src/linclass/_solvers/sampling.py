"""What a few hundred rows show about the columns: wild values, and near-duplicates.

Nothing here may depend on how a BLAS orders its sums, so that every machine gets the same bits.
"""

import numpy as np

from linclass._inputs.rows import Examples, Rows
from linclass._model.state import Scaling
from linclass._types import Array, Floats, Indices

SAMPLE_ROWS = 512

_FEWEST_VALUES = 8  # A median of fewer says nothing.
_WIDEST_SCALE = 8.0  # In median absolute deviations. A normal column's is 1.5.
_WILDEST_TAIL = 600.0
_FAR = 16.0  # In the widest scales.

_MOST_WHITENED = 80
_NEAR_DUPLICATE = 0.003  # The share of a column's variance that the earlier columns leave.
_EXACT_DUPLICATE = 2e-11
# Products of 512 pairs of multiples of this, all under 8, add up exactly in any order.
_GRID = 2.0**-19
# At full size, a residual's outliers would make overconfident predictions.
_RESIDUAL_SCALE = 0.2


def resist_outliers(scaling: Scaling, common: Array, sample: Examples) -> None:
    """Bound each column's centre and scale by its median and its median absolute deviation.

    Columns that are not `common` are measured from zero.
    """
    if len(sample) < _FEWEST_VALUES:
        return
    center, factor = scaling["center"], scaling["factor"]
    columns = _well_filled(sample.rows, len(center))
    values = dense_columns(sample.rows, columns, len(center))
    median, deviation = median_and_deviation(values, common[columns] & scaling.may_center)
    offsets = values - median[:, None]
    scale = _WIDEST_SCALE * deviation
    (wild,) = (scale * factor[columns] < 1.0).nonzero()
    if not len(wild):
        return
    wild = wild[_bulk_matters(offsets[wild], scale[wild], factor[columns[wild]], sample)]
    columns, median, deviation = columns[wild], median[wild], deviation[wild]
    center[columns] = np.clip(center[columns], median - deviation, median + deviation)
    # Heavy tails deserve some room. Values hundreds of deviations away are not a tail.
    room = np.clip(_WILDEST_TAIL * deviation * factor[columns], 2.0, _WIDEST_SCALE)
    factor[columns] = 1.0 / (room * deviation)
    scaling.list_centred()


def median_and_deviation(values: Floats, centred: Array) -> tuple[Floats, Floats]:
    """Each line's median, or 0 if it is not `centred`, and the median distance from that.

    Values equal to it do not count, so flags and counts have a deviation too. If few are left, the
    deviation is infinite.
    """
    median = np.sort(values)[:, values.shape[1] // 2] * centred
    distances = np.sort(np.abs(values - median[:, None]))
    n_apart = (distances > 0.0).sum(axis=1)
    deviation = distances[np.arange(len(values)), -1 - n_apart // 2]
    return median, np.where(n_apart >= _FEWEST_VALUES, deviation, np.inf)


def _bulk_matters(offsets: Floats, scale: Floats, factor: Floats, sample: Examples) -> Array:
    """For each column, do its ordinary values tell more than its far ones?

    No one weight suits both. One that suits the bulk swamps the scores of the rows with far
    values, which is a price if they recur.
    """
    far = np.abs(offsets) > _FAR * scale[:, None]
    bulk = _explained(np.where(far, 0.0, offsets) / scale[:, None], sample)
    price = 0.25 * far.mean(axis=1) + _explained(offsets * factor[:, None], sample)
    matters: Array = (far.sum(axis=1) < 2) | (bulk > price)
    return matters


def find_whitening(scaling: Scaling, sample: Examples) -> tuple[Indices, Floats]:
    """Some centred columns, and a triangular matrix to multiply their standardized values by.

    It replaces a near-duplicate with its difference from the earlier columns, magnified, if the
    labels depend on that. Gradient steps would take millions of epochs to find it.
    """
    columns, nothing = scaling.centred, (np.empty(0, np.int32), np.empty((0, 0)))
    if not 2 <= len(columns) <= min(_MOST_WHITENED, len(sample) // 3):
        return nothing
    values = dense_columns(sample.rows, columns, len(scaling["center"]))
    values = (values - scaling["center"][columns, None]) * scaling["factor"][columns, None]
    tame = np.abs(values).max(axis=0) < 8.0
    values = np.rint(values * (tame / _GRID)) * _GRID
    totals, n_rows = values.sum(axis=1), max(int(np.count_nonzero(tame)), 1)
    covariance = (values @ values.T - totals[:, None] * (totals / n_rows)) / n_rows
    if n_rows < 2 * len(columns) or not _may_have_duplicates(covariance):
        return nothing

    assert sample.labels is not None
    matrix, n_classes = np.eye(len(columns)), len(np.unique(sample.labels))
    for j, recipe in _residuals(covariance):
        residual = (recipe[:, None] * values).sum(axis=0, keepdims=True)
        # Chance alone explains about one row's worth for each class.
        if _explained(residual, sample)[0] * len(sample) > 2 * n_classes + 2:
            # Staging pays for every column involved, so leave out those that hardly are.
            matrix[:, j] = _RESIDUAL_SCALE * np.where(np.abs(recipe) > 0.2, recipe, 0.0)
    changed = matrix != np.eye(len(columns))
    involved = changed.any(axis=0) | changed.any(axis=1)
    return columns[involved], np.ascontiguousarray(matrix[involved][:, involved])


def _may_have_duplicates(covariance: Floats) -> bool:
    """A quick test, loose enough that its rounding decides nothing."""
    roots = np.linalg.cholesky(covariance + 1e-9 * np.eye(len(covariance))).diagonal()
    return bool((roots * roots < 1e-8 + 1.01 * _NEAR_DUPLICATE * covariance.diagonal()).any())


def _residuals(covariance: Floats) -> list[tuple[int, Floats]]:
    """By Gram-Schmidt: each near-duplicate, and the mix of columns that is its unit residual."""
    n, found = len(covariance), []
    table = np.hstack([covariance, np.eye(n)])
    for j, variance in enumerate(covariance.diagonal()):
        left = table[j, j]
        if left <= _EXACT_DUPLICATE:
            continue
        if left < _NEAR_DUPLICATE * variance:
            found.append((j, table[j, n:] / np.sqrt(left)))
        table[j + 1 :] -= table[j + 1 :, j, None] * (table[j] / left)
    return found


def _explained(values: Floats, sample: Examples) -> Floats:
    """For each line of values, the share of its variance that lies between the classes."""
    assert sample.labels is not None
    order = np.argsort(sample.labels, kind="stable")
    _, starts, counts = np.unique(sample.labels[order], return_index=True, return_counts=True)
    values = values[:, order] - values.mean(axis=1, keepdims=True)
    totals = np.add.reduceat(values, starts, axis=1)
    share: Floats = (totals * totals / counts).sum(axis=1) / (values * values).sum(axis=1)
    return share


def _well_filled(rows: Rows, n_columns: int) -> Array:
    if rows.sparse:
        counts = np.bincount(rows.columns[rows.values[rows.stored] != 0], minlength=n_columns)
    else:
        counts = (rows.values != 0).sum(axis=0)
    return (counts >= _FEWEST_VALUES).nonzero()[0]


def dense_columns(rows: Rows, columns: Array, n_columns: int) -> Floats:
    """A dense line for each of these columns."""
    if not rows.sparse:
        return np.ascontiguousarray(rows.values.T[columns], np.float64)
    # The other columns all go to a spare last line.
    lines = np.full(n_columns, -1, np.int32)
    lines[columns] = np.arange(len(columns))
    values = np.zeros((len(columns) + 1, len(rows)))
    positions = np.repeat(np.arange(len(rows)), np.diff(rows.indptr))
    values[lines[rows.columns], positions] = rows.values[rows.stored]
    return values[:-1]
