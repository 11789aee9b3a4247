"""Learning curves, from the history that a model keeps."""

from collections.abc import Mapping
from typing import Any, Literal

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from linclass._types import Floats
from linclass.plot._style import add_note, color, draw_legend, marker, verbatim

_X_LABELS = {"epoch": "epoch", "samples": "rows trained"}
_MAX_MARKED_POINTS = 25
_MAX_BOLD_POINTS = 100
# matplotlib's margins and ticks reach far past the data, and overflow beyond these.
_FLOOR, _CEILING = 1e-30, 1e150


def plot_cost(
    models: Any,
    x: Literal["epoch", "samples"] | None = None,
    log: bool = False,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw the ``cost_`` or ``errors_`` of one model, or of several together.

    Parameters
    ----------
    models : fitted model, or dict of label to fitted model
        Anything with ``cost_`` or ``errors_``. The labels make the legend.
    x : {"epoch", "samples"}, optional
        Count epochs, or the rows trained. By default epochs, unless a history has calls of
        `partial_fit` that are not whole epochs. An epoch has as many rows as the first entry.
    log : bool, default=False
        Use a log scale. If a curve touches zero, the scale is linear just above it.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The current axes by default.

    Returns
    -------
    matplotlib.axes.Axes
    """
    if x is not None and x not in _X_LABELS:
        raise ValueError(f"x must be 'epoch' or 'samples', got {x!r}.")
    labelled = models if isinstance(models, Mapping) else {"": models}
    if not labelled:
        raise ValueError("models is empty. Pass a fitted model, or a dict of label to model.")
    quantities, histories = zip(*map(_history, labelled.values()), strict=True)
    x = x or ("epoch" if all(map(_has_whole_epochs, labelled.values())) else "samples")

    ax = ax or plt.gca()
    for (label, model), history in zip(labelled.items(), histories, strict=True):
        style = len(ax.lines)
        ax.plot(
            model.samples_seen_ if x == "samples" else _epochs(model),
            history,
            color=color(style),
            marker=marker(style),
            markevery=None if len(history) <= _MAX_MARKED_POINTS else [],
            markersize=5,
            linewidth=1.6 if len(history) <= _MAX_BOLD_POINTS else 1.0,
            label=verbatim(label),
        )
    ax.set(xlabel=_X_LABELS[x], ylabel=" or ".join(dict.fromkeys(quantities)))
    ax.xaxis.set_major_locator(whole_numbers())
    ax.grid(alpha=0.25)
    scale_vertically(ax, np.concatenate(histories), log)
    if set(quantities) == {"errors"} and not log:
        ax.yaxis.set_major_locator(whole_numbers())
    if isinstance(models, Mapping):
        draw_legend(ax)
    return ax


def _history(model: Any) -> tuple[str, Floats]:
    for quantity in ("cost", "errors"):
        if hasattr(model, f"{quantity}_"):
            return quantity, np.asarray(getattr(model, f"{quantity}_"), dtype=np.float64)
    raise TypeError(
        f"This {type(model).__name__} has neither cost_ nor errors_. "
        "Pass a fitted model, or a dict of label to fitted model."
    )


def _epochs(model: Any) -> Floats:
    if hasattr(model, "partial_fit") and len(seen := getattr(model, "samples_seen_", [])):
        return np.asarray(seen, dtype=np.float64) / float(seen[0])
    return np.arange(1.0, len(_history(model)[1]) + 1)


def _has_whole_epochs(model: Any) -> bool:
    only_streamed = getattr(model, "stop_reason_", "") is None
    return not only_streamed and bool((np.diff(_epochs(model)) == 1).all())


def whole_numbers() -> MaxNLocator:
    return MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)


def scale_vertically(ax: Axes, values: Floats, log: bool) -> None:
    if (values > _CEILING).any():
        ax.set_ylim(min(values.min(), 1.0) if log else 0, _CEILING)
        add_note(ax, f"The curve goes on above {_CEILING:g}")
    positive = values[values > _FLOOR]
    if not log:
        # From zero, so that a crawl does not look like a plunge.
        ax.update_datalim([(0, 0)], updatex=False)
        ax.autoscale_view()
    elif 0 < len(positive) == len(values):
        ax.set_yscale("log")
    else:
        # A perceptron's best epochs have no errors, and a pure log scale would drop them.
        ax.set_yscale("symlog", linthresh=positive.min(initial=1.0))
