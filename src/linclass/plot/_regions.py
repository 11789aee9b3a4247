"""Decision regions: what any classifier predicts, over a grid."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Rectangle

from ._data import Floats
from ._plane import Plane
from ._samples import Classes, draw_samples
from ._style import color, draw_legend, verbatim

_OPACITY = 0.25
_MAX_CELLS_PER_SIDE = 600
_MIN_CELLS_PER_SIDE = 32
# Each cell is a whole row of X, so wide data gets fewer cells, and fewer in each call.
_VALUES_PER_GRID = 100_000_000
_VALUES_PER_CALL = 2_000_000


def plot_decision_regions(
    X: Any,
    y: Any,
    classifier: Any,
    resolution: float | None = None,
    *,
    features: Sequence[int | str] = (0, 1),
    ax: Axes | None = None,
) -> Axes:
    """Colour the plane by the predicted class, and draw the samples on it.

    Parameters
    ----------
    X : array, table or sparse matrix of shape (n_samples, n_features)
        The samples. A table's columns name the axes. Of many samples, about 3,000 are drawn,
        and the plot says so.
    y : array of shape (n_samples,)
        Their labels, which the legend shows.
    classifier : object
        Anything with ``predict``. If it was fitted on a table, it is given tables.
    resolution : float, optional
        The grid's step, in the units of X. By default, and at most, the grid has 600 cells
        a side, or fewer when X has hundreds of features.
    features : pair of int or str, default=(0, 1)
        The columns along the two axes. The others are held at their means.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The current axes by default.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if resolution is not None and not 0 < resolution < math.inf:
        raise ValueError(f"resolution must be a positive number or None, got {resolution!r}.")
    plane = Plane(X, classifier, features)
    classes = Classes(classifier)
    codes = classes.encode(y, len(plane.points))
    across, up = (_cell_edges(plane, axis, resolution) for axis in (0, 1))
    centres = np.stack(np.meshgrid(_midpoints(across), _midpoints(up)), axis=-1)
    predicted = classes.encode(
        _predict(classifier, plane, centres.reshape(-1, 2)), centres.size // 2
    )
    tints = to_rgba_array([color(code) for code in range(len(classes.labels))], alpha=_OPACITY)

    ax = ax or plt.gca()
    ax.imshow(
        tints[predicted.reshape(centres.shape[:2])],
        extent=(across[0], across[-1], up[0], up[-1]),
        origin="lower",
        interpolation="nearest",
        aspect=ax.get_aspect(),
    )
    draw_samples(ax, plane.points, codes, classes)
    # A region with no samples still needs its name in the legend.
    for code in np.setdiff1d(predicted, codes):
        label = verbatim(classes.labels[code])
        ax.add_artist(Rectangle((0, 0), 0, 0, facecolor=tints[code], label=label))
    plane.frame(ax)
    draw_legend(ax)
    return ax


def _cell_edges(plane: Plane, axis: int, resolution: float | None) -> Floats:
    low, high = plane.low[axis], plane.high[axis]
    affordable = math.isqrt(_VALUES_PER_GRID // len(plane.means))
    most_cells = min(max(affordable, _MIN_CELLS_PER_SIDE), _MAX_CELLS_PER_SIDE)
    if resolution is None or resolution <= (high - low) / most_cells:
        return np.linspace(low, high, most_cells + 1, dtype=np.float64)
    steps = np.arange(math.ceil((high - low) / resolution) + 1)
    return np.asarray(low + resolution * steps)


def _midpoints(edges: Floats) -> Floats:
    return (edges[:-1] + edges[1:]) / 2


def _predict(classifier: Any, plane: Plane, points: Floats) -> Any:
    calls = math.ceil(len(points) * len(plane.means) / _VALUES_PER_CALL)
    parts = np.array_split(points, min(calls, len(points)))
    return np.concatenate([np.asarray(classifier.predict(plane.lift(part))) for part in parts])
