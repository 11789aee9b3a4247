"""Training as a film: the boundary moves, and the cost falls beside it."""

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array

from linclass._types import Floats
from linclass.plot._boundary import boundary, class_scores
from linclass.plot._cost import scale_vertically, whole_numbers
from linclass.plot._data import Features
from linclass.plot._objective import Objective
from linclass.plot._plane import Plane
from linclass.plot._regions import OPACITY
from linclass.plot._samples import Classes, draw_samples
from linclass.plot._style import color
from linclass.plot._training import Trace, early_and_late, trace

_MILLISECONDS_PER_FRAME = 300
_CELLS_PER_SIDE = 400
_MAX_RINGED = 100
_LONG_RUN = 200  # Beyond this many steps or epochs, a linear axis would hide the early ones.


class _Film(FuncAnimation):
    def _repr_html_(self) -> str:
        """Play in a notebook whatever rcParams say, and without a still figure underneath."""
        plt.close(self._fig)  # type: ignore[attr-defined]
        return self.to_jshtml()


def animate_training(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    features: Sequence[int | str] | None = None,
    held: Mapping[Any, Any] | None = None,
    by_epoch: bool = False,
    max_frames: int = 60,
) -> FuncAnimation:
    """Train a copy of the estimator, and show the boundary moving beside the cost over all rows.

    Each frame rings the rows that caused a step, and dashes the boundary before it. With a numeric
    ``eta`` these are the steps of `fit`. With "auto", `fit` takes rows in blocks, so they are the
    steps of `partial_fit`. So are those of a run that diverges. The title says which.

    A frame is an epoch of `fit` for batch learners, beyond 20,000 steps, and where an option such
    as ``standardize`` or ``pocket`` makes the weights depend on all the rows.

    Parameters
    ----------
    estimator : linclass estimator
        It is not changed.
    X : array, table or sparse matrix of shape (n_samples, n_features)
    y : array of shape (n_samples,)
    features : pair of int or str, optional
        The columns along the two axes. By default the first two that hold numbers.
    held : dict of int or str to value, optional
        Where to hold the other columns. By default at their means, or their commonest level.
    by_epoch : bool, default=False
        Show the epochs of `fit`, even where each step could be shown.
    max_frames : int, default=60
        A longer run shows its first steps, then ever fewer, and always its last.

    Returns
    -------
    matplotlib.animation.FuncAnimation
        It plays in a notebook or with ``plt.show()``, and ``save("training.gif")`` writes a GIF.
    """
    if operator.index(max_frames) < 2:
        raise ValueError(f"max_frames must be at least 2, got {max_frames}.")
    data = Features(X)
    path = trace(estimator, data, y, by_epoch, max_frames)
    shown = early_and_late(len(path.weights), max_frames)
    plane = Plane(data, path.model, features, held)
    objective = Objective(path.model, data, y)
    times = path.epochs[shown] if path.by_epoch else shown.astype(np.float64)
    costs = np.array([objective(w) for w in path.weights[shown]])

    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4.2), layout="constrained")
    scene = _Scene(left, path, plane, y)
    trail, dot = _draw_curve(right, path, times, costs, objective)
    figure.legend(loc="outside lower center", ncols=6, frameon=False, columnspacing=1.2)

    def show(frame: int) -> list[Artist]:
        scene.show(shown[frame])
        trail.set_data(times[: frame + 1], costs[: frame + 1])
        dot.set_data(times[[frame]], costs[[frame]])
        return []

    # Laid out once, or the axes would shift with each title.
    show(0)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    return _Film(figure, show, len(shown), interval=_MILLISECONDS_PER_FRAME, repeat_delay=1500)


class _Scene:
    """The samples, and the regions and boundary at one point of a trace."""

    def __init__(self, ax: Axes, path: Trace, plane: Plane, y: Any) -> None:
        self._ax, self._path, self._plane = ax, path, plane
        classes = Classes(path.model)
        draw_samples(ax, plane.points, classes.encode(y, len(plane.points)), classes)
        self._tints = to_rgba_array([color(code) for code in range(len(classes.labels))], OPACITY)
        extent = (plane.low[0], plane.high[0], plane.low[1], plane.high[1])
        self._regions = ax.imshow(np.zeros((1, 1, 4)), extent=extent, origin="lower", aspect="auto")
        self._rings = ax.scatter([], [], s=200, facecolors="none", edgecolors="black", zorder=3)
        self._rings.set(linewidth=2, label="" if path.by_epoch else "caused the step")
        self._before = LineCollection([], colors="0.4", linestyles="--", label="boundary before")
        self._line = LineCollection([], colors="black", linewidths=1.8)
        ax.add_collection(self._before)
        ax.add_collection(self._line)
        plane.frame(ax)

    def show(self, index: int) -> None:
        path, plane = self._path, self._plane
        self._before.set_segments(boundary(self._scores(index - 1), plane) if index else [])
        scores = self._scores(index)
        self._line.set_segments(boundary(scores, plane))
        self._regions.set_data(self._tints[_winners(scores)] * scores.any())
        rows = path.rows[index]
        self._rings.set_offsets(plane.points[[] if rows is None else rows[:_MAX_RINGED]])
        self._ax.set_title(_caption(path, index))

    def _scores(self, index: int) -> Floats:
        self._path.model.w_ = self._path.weights[index]
        return class_scores(self._path.model, self._plane)


def _winners(scores: Floats) -> Any:
    """The class with the highest score, over a grid on the unit square."""
    u = (np.arange(_CELLS_PER_SIDE)[:, None] + 0.5) / _CELLS_PER_SIDE
    constant, across, up = scores.T
    return np.array([(constant + across * u + up * v).argmax(axis=1) for v in u])


def _caption(path: Trace, index: int) -> str:
    if index == 0:
        return "Start"
    epoch, rows = f"Epoch {math.ceil(path.epochs[index])}", path.rows[index]
    if rows is None or len(rows) == 0:
        return epoch
    cause = f"row {rows[0]}" if len(rows) == 1 else f"{len(rows):,} rows"
    return f"{epoch}, step {index:,}: {cause}"


def _draw_curve(ax: Axes, path: Trace, times: Floats, costs: Floats, objective: Objective) -> Any:
    """Draw the whole curve faintly, and return the line and the dot that follow it."""
    ax.plot(times, costs, color="0.85")
    title = f"{type(path.model).__name__}.{path.method}" + (": diverges" if path.diverges else "")
    ax.set(title=title, xlabel="epochs" if path.by_epoch else "steps", ylabel=objective.name)
    if times[-1] > _LONG_RUN:
        ax.set_xscale("symlog", linthresh=1, linscale=0.3)
        ax.set_xlim(left=-0.3)
        ax.xaxis.set_major_formatter("{x:,.0f}")
    else:
        ax.xaxis.set_major_locator(whole_numbers())
    ax.grid(alpha=0.25)
    scale_vertically(ax, costs, log=path.diverges)
    if objective.counts and not path.diverges:
        ax.yaxis.set_major_locator(whole_numbers())
    return ax.plot([], [], "k-", [], [], "ko")
