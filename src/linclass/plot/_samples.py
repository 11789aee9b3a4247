"""The samples, with a colour and a marker for each class."""

import zlib
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from linclass._types import Floats
from linclass.plot._data import as_labels
from linclass.plot._style import DISTINCT_STYLES, add_note, color, marker, verbatim

_MAX_DRAWN = 3_000
_MIN_DRAWN_PER_CLASS = 20
_HANDFUL = 16


class Classes:
    """Numbers the labels, so that a class has one style in samples and regions alike.

    The classifier's own classes come first: they keep their colours when y lacks some of them.
    """

    def __init__(self, classifier: Any) -> None:
        self.labels: list[Any] = np.asarray(getattr(classifier, "classes_", [])).tolist()

    def encode(self, y: Any, n_rows: int) -> NDArray[np.intp]:
        """Return the number of each label, giving new labels the next numbers."""
        # Hashing is far quicker than sorting a million strings.
        labels = as_labels(y, n_rows).tolist()
        new = set(labels).difference(self.labels)
        if any(label is None or label != label for label in new):
            raise ValueError("Some labels are missing (None or NaN). Drop those rows.")
        if len(new) > DISTINCT_STYLES:
            raise ValueError(
                f"Found {len(new):,} different labels, and a plot can tell {DISTINCT_STYLES} "
                "apart. Are they measurements rather than classes?"
            )
        self.labels += sorted(new)
        numbers = {label: number for number, label in enumerate(self.labels)}
        return np.fromiter(map(numbers.__getitem__, labels), dtype=np.intp, count=n_rows)


def draw_samples(ax: Axes, points: Floats, codes: NDArray[np.intp], classes: Classes) -> None:
    rows_by_class = _subsample(codes, ~np.isnan(points.sum(axis=1)))
    n_drawn = sum(map(len, rows_by_class.values()))
    if n_drawn < len(points):
        add_note(ax, f"Showing {n_drawn:,} of {len(points):,} samples")
    area = 100.0 if n_drawn <= _HANDFUL else float(np.clip(12_000 / n_drawn, 9, 40))
    already_drawn = {collection.get_gid() for collection in ax.collections}
    for code, rows in rows_by_class.items():
        # A boundary is often drawn over regions, and both bring the same samples.
        identity = f"samples-{code}-{zlib.crc32(points[rows].tobytes())}"
        if identity not in already_drawn:
            ax.scatter(
                points[rows, 0],
                points[rows, 1],
                s=area,
                color=color(code),
                marker=marker(code),
                edgecolors="white",
                linewidths=area / 70,
                label=verbatim(classes.labels[code]),
                gid=identity,
                zorder=2,
            )


def _subsample(codes: NDArray[np.intp], placed: NDArray[np.bool_]) -> dict[int, NDArray[np.intp]]:
    """Pick the rows to draw: the same share of each class, but never so few that one vanishes."""
    generator = np.random.default_rng(0)
    rows_by_class, n_placed = {}, max(int(placed.sum()), 1)
    for code in np.flatnonzero(np.bincount(codes)).tolist():
        rows = np.flatnonzero((codes == code) & placed)
        quota = max(round(len(rows) * _MAX_DRAWN / n_placed), _MIN_DRAWN_PER_CLASS)
        if len(rows) > quota:
            rows = generator.choice(rows, quota, replace=False)
        rows_by_class[code] = rows
    return rows_by_class
