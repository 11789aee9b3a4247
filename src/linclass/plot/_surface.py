"""The cost as a landscape over two weights, and the path that training takes through it."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from linclass._types import Floats
from linclass.plot._data import Features, find_pair
from linclass.plot._objective import Objective
from linclass.plot._style import add_note, color, draw_legend, verbatim
from linclass.plot._training import Trace, trace

_MAX_MARKED_POINTS = 101
_CELLS_PER_SIDE = 150
_MIN_CELLS_PER_SIDE = 30
_SCORES_PER_GRID = 200_000_000
_LEVELS = 12
_RUNAWAY = 10  # A diverging path leaves the view once its cost is this many times the first.
_STEPS_OUT_OF_VIEW = 3
_NEGLIGIBLE = 0.1  # of the view
_HEIGHTS = LinearSegmentedColormap.from_list("heights", ["white", "0.65"])


def plot_cost_surface(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    weights: Sequence[int] = (1, 2),
    by_epoch: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the contours of the cost over two weights, and the path of training on them.

    The path is the one that `animate_training` shows. The other weights are held where the path
    is lowest. A perceptron's surface is the number of rows that it gets wrong.

    Parameters
    ----------
    estimator : linclass estimator, or dict of label to estimator
        A copy of each is trained. The surface is that of the first, and the labels make the legend.
    X : array, table or sparse matrix of shape (n_samples, n_features)
    y : array of shape (n_samples,)
        Labels of two classes.
    weights : pair of int, default=(1, 2)
        The entries of ``w_`` along the two axes: 0 is the bias, and 1 the first feature's weight.
    by_epoch : bool, default=False
        Draw a point for each epoch of `fit`, even where each step could have one.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The current axes by default.

    Returns
    -------
    matplotlib.axes.Axes
    """
    labelled = estimator if isinstance(estimator, Mapping) else {"": estimator}
    if not labelled:
        raise ValueError("estimator is empty. Pass one, or a dict of label to estimator.")
    data = Features(X)
    paths = [trace(each, data, y, by_epoch, _MAX_MARKED_POINTS) for each in labelled.values()]
    model = paths[0].model
    if len(model.classes_) > 2:
        raise ValueError(f"A cost surface needs two classes, but y has {len(model.classes_)}.")
    pair = find_pair(weights, [], len(model.w_), "weight")
    objective = Objective(model, data, y)
    surface = _Slice(objective, min(paths[0].weights[::-1], key=objective), pair)
    in_view = [_before_runaway(path, objective)[:, pair] for path in paths]
    across, up = _square_around(np.vstack([*in_view, *surface.minima]), len(data))

    ax = ax or plt.gca()
    _draw_contours(ax, across, up, surface.heights(across, up), objective)
    for style, (label, path) in enumerate(zip(labelled, paths, strict=True)):
        points = path.weights[: len(in_view[style]) + _STEPS_OUT_OF_VIEW, pair]
        _draw_path(ax, points, _describe(label, path), color(style))
    _mark(ax, paths[0].weights[0, pair], "o", "start", -16)
    for point in surface.minima:
        _mark(ax, point, "*", "lowest", 9)
    ax.set(xlim=across[[0, -1]], ylim=up[[0, -1]], aspect="equal")
    ax.locator_params(nbins=5)
    ax.set(xlabel=_name(model, pair[0]), ylabel=_name(model, pair[1]))
    others = np.delete(paths[0].weights[: len(in_view[0])], pair, axis=1)
    if np.ptp(others, axis=0).max(initial=0) > _NEGLIGIBLE * np.ptp(across):
        add_note(ax, "Other weights are held at the path's best")
    if any(path.method != "fit" for path in paths):
        add_note(ax, "The steps are those of partial_fit")
    draw_legend(ax, small=True)
    return ax


class _Slice:
    """The objective as two weights vary and the others stay at `held`."""

    def __init__(self, objective: Objective, held: Floats, pair: list[int]) -> None:
        self._objective, self._held, self._pair = objective, held.copy(), pair
        self._held[pair] = 0.0
        self._base = objective.scores(self._held)
        # Scores are linear in the weights, so a weight of 1 reads out the column that it scales.
        units = np.arange(len(held)) == np.array(pair)[:, None]
        self._columns = np.array([objective.scores(unit.astype(float)) for unit in units])
        self.minima = objective.minima(self._columns, self._base, pair)

    def heights(self, across: Floats, up: Floats) -> Floats:
        return np.array([self._at(np.column_stack(np.broadcast_arrays(across, v))) for v in up])

    def _at(self, points: Floats) -> Any:
        weights = np.tile(self._held, (len(points), 1))
        weights[:, self._pair] = points
        z = self._base + points @ self._columns
        return self._objective.given_scores(weights[:, None], z[..., None])


def _before_runaway(path: Trace, objective: Objective) -> Floats:
    if path.diverges:
        ceiling = _RUNAWAY * objective(path.weights[0])
        for index, weights in enumerate(path.weights):
            if objective(weights) > ceiling:
                return path.weights[: max(index, 2)]
    return path.weights


def _square_around(points: Floats, n_rows: int) -> Floats:
    """A grid with one scale on both axes, so that a narrow valley looks narrow."""
    cells = int(np.clip(np.sqrt(_SCORES_PER_GRID / n_rows), _MIN_CELLS_PER_SIDE, _CELLS_PER_SIDE))
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    reach = 0.8 * (np.ptp(points, axis=0).max() or 1.0)
    return np.asarray(centre[:, None] + np.linspace(-reach, reach, cells))


def _draw_contours(
    ax: Axes, across: Floats, up: Floats, heights: Floats, objective: Objective
) -> None:
    # Levels that rise as squares make evenly spaced rings around a bowl.
    levels = heights.min() + (np.ptp(heights) or 1.0) * np.linspace(0, 1, _LEVELS + 1) ** 2
    if objective.counts:
        levels = np.unique(np.append(np.floor(levels), levels[0] - 1)) + 0.5
    tints = _HEIGHTS(np.linspace(0, 1, len(levels) - 1))
    bands = ax.contourf(across, up, heights, levels, colors=tints)
    ax.contour(bands, colors="0.5", linewidths=0.5, zorder=1)
    digits = "%d" if objective.counts else "%.2g"
    ax.figure.colorbar(bands, ax=ax, format=digits, label=objective.name)


def _mark(ax: Axes, point: Floats, marker: str, name: str, rise: float) -> None:
    ax.plot(*point, marker, color="black", markerfacecolor="white", markersize=9, zorder=4)
    ax.annotate(
        name, tuple(point), (0, rise), textcoords="offset points", ha="center", size="small"
    )


def _draw_path(ax: Axes, points: Floats, label: str, tint: str) -> None:
    points = points[(np.abs(points) < 1e30).all(axis=1)]  # Renderers overflow beyond this.
    if len(points) <= _MAX_MARKED_POINTS:
        ax.plot(*points.T, "o-", color=tint, label=label, markersize=4, zorder=3)
    else:
        ax.plot(*points.T, color=tint, label=label, linewidth=1)


def _describe(label: object, path: Trace) -> str:
    unit = "by epoch" if path.by_epoch else "by step"
    return verbatim(unit if label == "" else label) + (": diverges" if path.diverges else "")


def _name(model: Any, weight: int) -> str:
    if weight == 0:
        return "bias"
    named = hasattr(model, "feature_names_in_")
    return "weight of " + (
        verbatim(model.coef_names_[weight - 1]) if named else f"feature {weight - 1}"
    )
