"""The plane of two features on which samples, regions and boundaries are drawn."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
from matplotlib.axes import Axes

from linclass._inputs.tables import level_of
from linclass._types import Floats
from linclass.plot._data import Features, find, find_pair
from linclass.plot._style import add_note, share_for_notes, verbatim

_PADDING = 0.08  # of the data's range, on each side


class Plane:
    """A slice through feature space: two features vary and the rest are held.

    Attributes
    ----------
    features : the two column numbers.
    points : the samples' coordinates on the plane, of shape (n, 2), with NaN for gaps.
    centre : where each column is held.
    low, high : opposite corners of the view.
    """

    def __init__(
        self,
        X: Features,
        classifier: Any,
        features: Sequence[int | str] | None,
        held: Mapping[Any, Any] | None,
    ) -> None:
        self._X, count = X, X.matrix.shape[1]
        self._names, self._table_library = _describe_table(X, classifier)
        if count != (expected := getattr(classifier, "n_features_in_", count)):
            raise ValueError(
                f"X has {count} features, but the classifier takes {expected}. "
                "Pass all of them, and pick the two to draw with features=(i, j)."
            )
        numeric = X.numeric
        if len(numeric) < 2:
            raise ValueError(f"A plane needs two features of numbers, but X has {len(numeric)}.")
        features = numeric[:2] if features is None else features
        self.features = find_pair(features, self._names, count, "feature")
        for column in X.levels.keys() & self.features:
            raise ValueError(
                f"{self._name(column)} is categorical. Pick one of its levels in held."
            )
        self.centre = self._typical_row(getattr(classifier, "missing", None) == "learn")
        self._held = {
            find(key, self._names, count, "feature"): v for key, v in (held or {}).items()
        }
        for column, value in self._held.items():
            self._hold(column, value)
        self.points = np.column_stack([X.column(column) for column in self.features])
        self.low, self.high = np.transpose([_padded_range(values) for values in self.points.T])

    def numbers(self, points: Floats) -> Floats:
        """Turn points of the plane into whole rows."""
        rows = np.tile(self.centre, (len(points), 1))
        rows[:, self.features] = points
        return rows

    def lift(self, points: Floats) -> Any:
        """As `numbers`, in the form that the classifier takes."""
        if self._table_library is None:
            return self.numbers(points)
        return self._X.as_table(self.numbers(points), self._names, self._table_library)

    def frame(self, ax: Axes) -> None:
        """Fit the axes to the data, with room for notes, and name them unless the caller has."""
        for axis, column in zip((ax.xaxis, ax.yaxis), self.features, strict=True):
            if not axis.get_label_text():
                axis.set_label_text(self._name(column))
        if self._held:
            values = (f"{self._name(column)} = {verbatim(v)}" for column, v in self._held.items())
            add_note(ax, "Held at " + ", ".join(values))
        if len(self.centre) > 2 + len(self._held):
            levels = " or commonest levels" if self._X.levels.keys() - self._held.keys() else ""
            add_note(ax, f"Other features are held at their means{levels}")
        share = share_for_notes(ax)
        bottom = self.low[1] - (self.high[1] - self.low[1]) * share / (1 - share)
        ax.set(xlim=(self.low[0], self.high[0]), ylim=(bottom, self.high[1]))

    def _name(self, column: int) -> str:
        return verbatim(self._names[column]) if self._names else f"feature {column}"

    def _typical_row(self, gaps_allowed: bool) -> Floats:
        with np.errstate(invalid="ignore"):
            row = np.asarray(self._X.matrix.mean(axis=0, dtype=np.float64)).ravel()
        for column in np.flatnonzero(~np.isfinite(row)).tolist():
            values = self._X.column(column)
            refused = np.isinf(values) if gaps_allowed else ~np.isfinite(values)
            if refused.any():
                name = repr(self._names[column]) if self._names else column
                where = f"row {refused.argmax()}, column {name}"
                raise ValueError(f"X has NaN or inf at {where}. Impute or drop it.")
            row[column] = _known(values).mean()
        for column in self._X.levels:
            row[column] = np.bincount(self._X.column(column).astype(np.intp)).argmax()
        return row

    def _hold(self, column: int, value: Any) -> None:
        name, levels = self._name(column), self._X.levels.get(column)
        if column in self.features:
            raise ValueError(f"{name} is drawn along an axis, so it cannot be held.")
        if levels is not None:
            if level_of(value) not in levels:
                raise ValueError(f"{name} has no level {value!r} in X. It has {levels[:20]}.")
            value = levels.index(level_of(value))
        if isinstance(value, str) or not np.isfinite(float(value)):
            raise ValueError(f"{name} must be held at a finite number, not {value!r}.")
        self.centre[column] = value


def _describe_table(X: Features, classifier: Any) -> tuple[list[str], Any]:
    """Return the column names, and the library whose tables the classifier takes, if any."""
    fitted_names = list(getattr(classifier, "feature_names_in_", []))
    if X.table is None:
        # The table it was fitted on came from a library that is already imported.
        loaded = nw.dependencies
        library = loaded.get_pandas() or loaded.get_polars() or loaded.get_pyarrow()
        return fitted_names, library if fitted_names else None
    names = list(X.table.names or fitted_names)
    if fitted_names and names != fitted_names:
        raise ValueError(
            f"X has the columns {names}, but the classifier was fitted on {fitted_names}. "
            "Pass those, in that order, and pick the two to draw with features=(i, j)."
        )
    fitted_on_array = hasattr(classifier, "n_features_in_") and not (fitted_names or X.levels)
    repeats = len(set(names)) < len(names)  # narwhals cannot build such a table.
    return names, None if fitted_on_array or repeats else X.table.frame.implementation


def _known(values: Floats) -> Floats:
    known = values[~np.isnan(values)]
    return known if len(known) else np.zeros(1)


def _padded_range(values: Floats) -> tuple[float, float]:
    low, high = _known(values).min(), _known(values).max()
    # A constant feature has no range to be in proportion to.
    padding = _PADDING * ((high - low) or abs(high) or 1.0)
    return low - padding, high + padding
