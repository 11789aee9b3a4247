"""The plane of two features on which samples, regions and boundaries are drawn."""

import operator
from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from matplotlib.axes import Axes

from ._data import Floats, as_matrix, as_table, is_sparse
from ._style import add_note, verbatim

_PADDING = 0.08  # of the data's range, on each side


class Plane:
    """A slice through feature space: two features vary and the rest stay at their means.

    Attributes
    ----------
    features : the two column numbers.
    points : the samples' coordinates on the plane, of shape (n, 2).
    means : the mean of every column.
    low, high : opposite corners of the view.
    """

    def __init__(self, X: Any, classifier: Any, features: Sequence[int | str]) -> None:
        matrix = as_matrix(X)
        self._names, self._table_library = _describe_table(X, classifier)
        expected = getattr(classifier, "n_features_in_", matrix.shape[1])
        if matrix.shape[1] != expected:
            raise ValueError(
                f"X has {matrix.shape[1]} features, but the classifier takes {expected}. "
                "Pass all of them, and pick the two to draw with features=(i, j)."
            )
        self.features = _find_columns(features, self._names, matrix.shape[1])
        with np.errstate(invalid="ignore"):
            self.means: Floats = np.asarray(matrix.mean(axis=0, dtype=np.float64)).ravel()
        for column in np.flatnonzero(~np.isfinite(self.means)):
            row = np.isfinite(_dense_columns(matrix, [column])).argmin()
            name = repr(self._names[column]) if self._names else column
            raise ValueError(f"X has NaN or inf at row {row}, column {name}. Impute or drop it.")
        self.points = _dense_columns(matrix, self.features)
        self.low, self.high = np.transpose([_padded_range(values) for values in self.points.T])

    def lift(self, points: Floats) -> Any:
        """Turn points of the plane into whole rows, in the form that the classifier takes."""
        rows = np.tile(self.means, (len(points), 1))
        rows[:, self.features] = points
        if self._table_library is None:
            return rows
        columns = dict(zip(self._names, rows.T, strict=True))
        return nw.from_dict(columns, backend=self._table_library).to_native()

    def frame(self, ax: Axes) -> None:
        """Fit the axes to the data, and name them unless the caller has."""
        ax.set(xlim=(self.low[0], self.high[0]), ylim=(self.low[1], self.high[1]))
        for axis, column in zip((ax.xaxis, ax.yaxis), self.features, strict=True):
            if not axis.get_label_text():
                name = self._names[column] if self._names else f"feature {column}"
                axis.set_label_text(verbatim(name))
        if len(self.means) > 2:
            add_note(ax, "Other features are held at their means")


def _describe_table(X: Any, classifier: Any) -> tuple[list[str], Any]:
    """Return the column names, and the library whose tables the classifier takes, if any."""
    fitted_names = list(getattr(classifier, "feature_names_in_", []))
    table = as_table(X)
    if table is None:
        # The table it was fitted on came from a library that is already imported.
        loaded = nw.dependencies
        library = loaded.get_pandas() or loaded.get_polars() or loaded.get_pyarrow()
        return fitted_names, library if fitted_names else None
    if fitted_names and table.columns != fitted_names:
        raise ValueError(
            f"X has the columns {table.columns}, but the classifier was fitted on {fitted_names}. "
            "Pass those, in that order, and pick the two to draw with features=(i, j)."
        )
    fitted_on_array = hasattr(classifier, "n_features_in_") and not fitted_names
    return table.columns, None if fitted_on_array else table.implementation


def _find_columns(features: Sequence[int | str], names: list[str], n_features: int) -> list[int]:
    if n_features < 2:
        raise ValueError(f"A plane needs two features, but X has {n_features}.")
    columns = []
    for feature in features:
        if isinstance(feature, str) and feature in names:
            columns.append(names.index(feature))
        elif not isinstance(feature, str) and -n_features <= feature < n_features:
            columns.append(operator.index(feature) % n_features)
        else:
            raise ValueError(f"X has no feature {feature!r}. Its columns: {names or n_features}.")
    if len(columns) != 2 or columns[0] == columns[1]:
        raise ValueError(f"features must be two different columns, got {features!r}.")
    return columns


def _dense_columns(matrix: Any, columns: Sequence[Any]) -> Floats:
    picked = matrix[:, columns]
    return np.asarray(picked.toarray() if is_sparse(picked) else picked, dtype=np.float64)


def _padded_range(values: Floats) -> tuple[float, float]:
    low, high = values.min(), values.max()
    # A constant feature has no range to be in proportion to.
    padding = _PADDING * ((high - low) or abs(high) or 1.0)
    return low - padding, high + padding
