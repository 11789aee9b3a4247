"""Decision boundaries: exact lines, worked out from a linear classifier's weights."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D

from linclass._types import Floats
from linclass.plot._data import Features
from linclass.plot._plane import Plane
from linclass.plot._samples import Classes, draw_samples
from linclass.plot._style import add_note, draw_legend

# A row (c, a, b) stands for the half-plane c + a·u + b·v >= 0. These four make the unit square.
_SQUARE = np.array([[0.0, 1, 0], [1, -1, 0], [0, 0, 1], [1, 0, -1]])
_CORNERS = np.array([[0.0, 0], [1, 0], [0, 1]])
# Where three classes tie along a whole line, rounding must not hide it.
_TIE = 1e-14


def plot_decision_boundary(
    X: Any,
    y: Any,
    classifier: Any,
    *,
    features: Sequence[int | str] | None = None,
    held: Mapping[Any, Any] | None = None,
    ax: Axes | None = None,
    **line_style: Any,
) -> Axes:
    """Draw the exact line w₀ + w₁x₁ + w₂x₂ = 0 among the samples.

    With more than two classes there is one segment for each pair of neighbouring regions. Each
    is a ``Line2D`` that ends at the edge of the data. If there is none, the plot says why.

    Parameters
    ----------
    X : array, table or sparse matrix of shape (n_samples, n_features)
        The samples, drawn as by `plot_decision_regions` unless the axes already show them.
    y : array of shape (n_samples,)
        Their labels, which the legend shows.
    classifier : object
        Anything with ``w_`` (bias first), or with ``coef_`` and ``intercept_``. With a row of
        weights for each class, the highest score wins.
    features : pair of int or str, optional
        The columns along the two axes. By default the first two that hold numbers.
    held : dict of int or str to value, optional
        Where to hold the other columns. By default at their means, or their commonest level.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The current axes by default.
    **line_style
        Properties of the line, such as ``color``, ``linestyle``, or a ``label`` for the legend.

    Returns
    -------
    matplotlib.axes.Axes
    """
    plane = Plane(Features(X), classifier, features, held)
    classes = Classes(classifier)
    codes = classes.encode(y, len(plane.points))
    scores = class_scores(classifier, plane)
    segments = boundary(scores, plane)

    ax = ax or plt.gca()
    draw_samples(ax, plane.points, codes, classes)
    style = {"color": "black", "linewidth": 1.6, **normalize_kwargs(line_style, Line2D)}
    for ends in segments:
        ax.plot(*ends.T, **style)
    if not scores.any():
        add_note(ax, "There is no boundary: all weights are zero")
    elif not segments:
        add_note(ax, "There is no boundary in view: one class wins")
    plane.frame(ax)
    draw_legend(ax)
    return ax


def boundary(scores: Floats, plane: Plane) -> list[Floats]:
    """The ends of each segment, in the units of X."""
    return [plane.low + ends * (plane.high - plane.low) for ends in _segments(scores)]


def class_scores(classifier: Any, plane: Plane) -> Floats:
    """Write each class's score as c + a·u + b·v, where u and v run from 0 to 1 over the view.

    The geometry then works on numbers near 1, whatever the scales of the data and the weights.
    """
    corners = plane.low + _CORNERS * (plane.high - plane.low)
    if hasattr(classifier, "net_input") and hasattr(classifier, "n_features_in_"):
        # A linclass model alone knows which weights its levels and gaps have.
        z = np.reshape(classifier.net_input(plane.lift(corners)), (3, -1)).T
    else:
        weights = _normalized(_weights(classifier, len(plane.centre)))
        z = weights[:, :1] + weights[:, 1:] @ plane.numbers(corners).T
    if len(z) == 1:
        # Two classes: the positive one competes with a score of zero.
        z = np.vstack([np.zeros_like(z), z])
    return _normalized(np.column_stack([z[:, 0], z[:, 1:] - z[:, :1]]))


def _weights(classifier: Any, n_features: int) -> Floats:
    """Return a row of weights for each output, bias first."""
    if hasattr(classifier, "w_"):
        weights = np.atleast_2d(np.asarray(classifier.w_, dtype=np.float64))
    elif hasattr(classifier, "coef_"):
        coef = np.atleast_2d(np.asarray(classifier.coef_, dtype=np.float64))
        intercept = np.broadcast_to(getattr(classifier, "intercept_", 0.0), len(coef))
        weights = np.column_stack([intercept, coef])
    else:
        raise TypeError(
            f"This {type(classifier).__name__} has neither w_ nor coef_. Fit it first, or, if it "
            "is not a bare linear model, use plot_decision_regions, which needs only predict."
        )
    if weights.shape[1:] != (1 + n_features,):
        raise ValueError(
            f"X has {n_features} features, which calls for {1 + n_features} weights with the bias "
            f"first, but the classifier has {weights.shape[-1]}."
        )
    if not np.isfinite(weights).all():
        raise ValueError("The classifier's weights hold NaN or inf, so it has no boundary.")
    if len(weights) > 1 and hasattr(classifier, "decision_function_shape"):
        raise TypeError(
            f"{type(classifier).__name__} has weights for each pair of classes, not for each "
            "class. Use plot_decision_regions."
        )
    return weights


def _normalized(values: Floats) -> Floats:
    return values / (float(np.abs(values).max()) or 1.0)


def _segments(scores: Floats) -> Iterator[Floats]:
    """Yield the ends of each stretch on which two classes tie and no other beats them."""
    for first, second in itertools.combinations(range(len(scores)), 2):
        leads = scores[first] - np.delete(scores, [first, second], axis=0)
        leads[:, 0] += _TIE
        ends = _clip(scores[first] - scores[second], np.vstack([_SQUARE, leads]))
        if ends is not None:
            yield ends


def _clip(line: Floats, half_planes: Floats) -> Floats | None:
    """Return the ends of the part of the line c + a·u + b·v = 0 that is in every half-plane."""
    length = np.hypot(*line[1:])
    if abs(line[0]) >= 2 * length:  # no line at all, or one that passes far from the square
        return None
    normal = line[1:] / length
    start, direction = -line[0] / length * normal, np.array([-normal[1], normal[0]])
    # At start + t·direction, a half-plane holds where room + t·rate >= 0.
    room = half_planes[:, 0] + half_planes[:, 1:] @ start
    rate = half_planes[:, 1:] @ direction
    with np.errstate(over="ignore"):  # an edge all but parallel to the line is met at infinity
        enter = (-room[rate > 0] / rate[rate > 0]).max()
        leave = (-room[rate < 0] / rate[rate < 0]).min()
    if enter >= leave or (room[rate == 0] < 0).any():
        return None
    return np.asarray(start + np.outer([enter, leave], direction))
