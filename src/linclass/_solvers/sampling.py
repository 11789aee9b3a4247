"""What a few hundred rows show about the columns: wild values, and near-duplicates.

Nothing here may depend on how a BLAS orders its sums, so that every machine gets the same bits.
"""

import numpy as np

from linclass._compiled import compiled
from linclass._inputs.rows import Examples, Rows
from linclass._model.state import Scaling
from linclass._types import Array, Floats, Indices

SAMPLE_ROWS, _MOST_WHITENED = compiled.LARGEST_SURVEY

_FEWEST_VALUES = 8  # A median of fewer says nothing.
# In median absolute deviations: a normal column's scale, the most for one with heavy tails, and
# the distance of a far value.
_NORMAL, _HEAVY, _FAR = 1.5, 8.0, 24.0

_NEAR_DUPLICATE = 0.003  # The share of a column's variance that the earlier columns leave.
# At full size, a residual's outliers would make overconfident predictions.
_RESIDUAL_SCALE = 0.5


def resist_outliers(scaling: Scaling, common: Array, sample: Examples) -> None:
    """Bound each column's centre and scale by its median and its median absolute deviation.

    Columns that are not `common` are measured from zero.
    """
    clustered = compiled.clustered_columns(scaling, sample.rows, _FEWEST_VALUES)
    if not clustered:
        return
    columns, center, factor = np.array(clustered), scaling["center"], scaling["factor"]
    values = dense_columns(sample.rows, columns, len(center))
    median, deviation = median_and_deviation(values, common[columns] & scaling.may_center)
    offsets = values - median[:, None]
    spread = 1.0 / (deviation * factor[columns])
    (wide,) = (spread > 2.0 * _NORMAL).nonzero()
    if not len(wide):
        return
    columns, median, deviation = columns[wide], median[wide], deviation[wide]
    offsets = offsets[wide] / deviation[:, None]
    far = np.abs(offsets) > _FAR
    # A tail thins out gradually. Outliers and sentinels lie beyond a gap.
    has_tail = (np.abs(offsets) > _HEAVY).sum(axis=1) > 1.25 * far.sum(axis=1)
    room = np.where(has_tail, _HEAVY, _NORMAL)
    wild = spread[wide] > room
    if wild.any():
        wild[wild] = _bulk_matters(offsets[wild], far[wild], sample)
    columns, median, deviation = columns[wild], median[wild], deviation[wild]
    center[columns] = np.clip(center[columns], median - deviation, median + deviation)
    factor[columns] = 1.0 / (room[wild] * deviation)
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


def _bulk_matters(offsets: Floats, far: Array, sample: Examples) -> Array:
    """For each column, do its ordinary values tell more than its far ones?

    No one weight suits both. One that suits the bulk swamps the scores of the rows with far
    values, which is a price if they recur.
    """
    bulk = _explained(np.where(far, 0.0, offsets), sample)
    whole = _explained(offsets / np.abs(offsets).max(axis=1, keepdims=True), sample)
    matters: Array = (far.sum(axis=1) < 2) | (bulk > whole + 0.25 * far.mean(axis=1))
    return matters


def find_whitening(scaling: Scaling, sample: Examples) -> tuple[Indices, Floats] | None:
    """Some centred columns, and a triangular matrix to multiply their standardized values by.

    It replaces a near-duplicate with its difference from the earlier columns, magnified, if the
    labels depend on any such. Gradient steps would take millions of epochs to find them.
    """
    columns = scaling.centred
    if not 2 <= len(columns) <= min(_MOST_WHITENED, len(sample) // 3):
        return None
    values, recipes = compiled.find_residuals(scaling, sample.rows, _NEAR_DUPLICATE)
    if not recipes:
        return None
    residuals = np.array([(values * recipe).sum(axis=1) for recipe in recipes.values()])
    assert sample.labels is not None
    # Chance alone explains about one row's worth for each class.
    if _explained(residuals, sample).max() * len(sample) <= 2 * len(np.unique(sample.labels)) + 2:
        return None
    matrix = np.eye(len(columns))
    for j, recipe in recipes.items():
        # Staging pays for every column involved, so leave out those that hardly are.
        matrix[:, j] = _RESIDUAL_SCALE * np.where(np.abs(recipe) > 0.1, recipe, 0.0)
    changed = matrix != np.eye(len(columns))
    involved = changed.any(axis=0) | changed.any(axis=1)
    return columns[involved], np.ascontiguousarray(matrix[involved][:, involved])


def _explained(values: Floats, sample: Examples) -> Floats:
    """For each line of values, the share of its variance that lies between the classes."""
    assert sample.labels is not None
    order = np.argsort(sample.labels, kind="stable")
    _, starts, counts = np.unique(sample.labels[order], return_index=True, return_counts=True)
    values = values[:, order] - values.mean(axis=1, keepdims=True)
    totals = np.add.reduceat(values, starts, axis=1)
    share: Floats = (totals * totals / counts).sum(axis=1) / (values * values).sum(axis=1)
    return share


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
