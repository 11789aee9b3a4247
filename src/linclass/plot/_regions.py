"""Decision regions: what any classifier predicts, over a grid."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Rectangle

from linclass._types import Floats
from linclass.plot._data import Features
from linclass.plot._plane import Plane
from linclass.plot._samples import Classes, draw_samples
from linclass.plot._style import color, draw_legend, verbatim

OPACITY = 0.25
_SUREST = 0.45  # The opacity at a probability of 1.
_CONTOURS = {0.75: "dotted", 0.95: "dashed"}
_COARSEST = 20  # cells a side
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
    features: Sequence[int | str] | None = None,
    held: Mapping[Any, Any] | None = None,
    probability: bool = False,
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
        a side, or fewer when X has hundreds of features. A step that would leave an axis fewer
        than 20 cells is too coarse to show the regions, and that axis takes the default.
    features : pair of int or str, optional
        The columns along the two axes. By default the first two that hold numbers.
    held : dict of int or str to value, optional
        Where to hold the other columns. By default at their means, or their commonest level.
    probability : bool, default=False
        Shade each region by its class's ``predict_proba``, from white where all classes are
        equally likely, and draw its contours at 75% and 95%.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The current axes by default.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if resolution is not None and not 0 < resolution < math.inf:
        raise ValueError(f"resolution must be a positive number or None, got {resolution!r}.")
    if probability and not hasattr(classifier, "predict_proba"):
        raise TypeError(
            f"{type(classifier).__name__} has no predict_proba to shade by. "
            "Use a logistic learner, or leave probability off."
        )
    plane = Plane(Features(X), classifier, features, held)
    classes = Classes(classifier)
    codes = classes.encode(y, len(plane.points))
    across, up = (_cell_edges(plane, axis, resolution) for axis in (0, 1))
    centres = np.stack(np.meshgrid(_midpoints(across), _midpoints(up)), axis=-1)
    predicted = classes.encode(_on_grid(classifier.predict, plane, centres), centres.size // 2)
    tints = to_rgba_array([color(code) for code in range(len(classes.labels))], alpha=OPACITY)
    image = tints[predicted.reshape(centres.shape[:2])]

    ax = ax or plt.gca()
    if probability:
        image[..., 3] = _SUREST * _draw_certainty(ax, classifier, plane, centres)
    ax.imshow(
        image,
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
    affordable = math.isqrt(_VALUES_PER_GRID // len(plane.centre))
    most_cells = min(max(affordable, _MIN_CELLS_PER_SIDE), _MAX_CELLS_PER_SIDE)
    if resolution is None or not (high - low) / most_cells < resolution <= (high - low) / _COARSEST:
        return np.linspace(low, high, most_cells + 1, dtype=np.float64)
    steps = np.arange(math.ceil((high - low) / resolution) + 1)
    return np.asarray(low + resolution * steps)


def _midpoints(edges: Floats) -> Floats:
    return (edges[:-1] + edges[1:]) / 2


def _on_grid(method: Callable[[Any], Any], plane: Plane, centres: Floats) -> Any:
    points = centres.reshape(-1, 2)
    calls = math.ceil(len(points) * len(plane.centre) / _VALUES_PER_CALL)
    parts = np.array_split(points, min(calls, len(points)))
    return np.concatenate([np.asarray(method(plane.lift(part))) for part in parts])


def _draw_certainty(ax: Axes, classifier: Any, plane: Plane, centres: Floats) -> Floats:
    """Draw contours of the highest probability, and return it on a scale from chance to 1."""
    highest = _on_grid(lambda rows: np.max(classifier.predict_proba(rows), axis=1), plane, centres)
    highest = highest.reshape(centres.shape[:2])
    chance = 1 / np.shape(classifier.predict_proba(plane.lift(centres[0, :1])))[1]
    for level, dashes in _CONTOURS.items():
        if highest.min() < level < highest.max():
            grid = centres[..., 0], centres[..., 1], highest
            ax.contour(*grid, [level], colors="0.25", linewidths=1, linestyles=dashes, zorder=1)
            ax.plot([], [], color="0.25", linewidth=1, linestyle=dashes, label=f"{level:.0%} sure")
    return np.asarray(np.clip((highest - chance) / (1 - chance), 0, 1))
