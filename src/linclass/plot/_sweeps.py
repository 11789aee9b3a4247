"""Experiments: train a copy of an estimator for each setting, and give each a panel."""

import copy
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

from linclass import DivergenceError
from linclass.plot._cost import plot_cost
from linclass.plot._data import Features, as_labels
from linclass.plot._style import add_note
from linclass.plot._training import STREAM_EPOCHS, Rows, batches, copy_with, fit_short_of_overflow

BatchSize = int | Sequence[int] | None

_PANELS_PER_ROW = 3
_PANEL_INCHES = (3.8, 3.1)
_MAX_BATCHES = 5_000


def plot_learning_rates(
    estimator: Any, X: Any, y: Any, etas: Iterable[float | str], *, ax: Any = None
) -> NDArray[Any]:
    """Fit a copy of the estimator at each learning rate, and draw each history in a panel.

    A run that diverges gets a log scale and no warning. One that would overflow is cut short,
    and its panel says so.

    Parameters
    ----------
    estimator : linclass estimator
        Supplies every parameter but ``eta``. It is not changed.
    X : array, table or sparse matrix of shape (n_samples, n_features)
    y : array of shape (n_samples,)
    etas : sequence of float or "auto"
    ax : sequence of matplotlib.axes.Axes, optional
        One for each rate. By default they are made in a new figure.

    Returns
    -------
    ndarray of matplotlib.axes.Axes, of shape (len(etas),)
    """
    etas, estimator = list(etas), copy_with(estimator)
    fits = [fit_short_of_overflow(copy_with(estimator, eta=eta), X, y) for eta in etas]
    panels = _panels(ax, len(etas), "etas")
    for panel, eta, (model, overflows) in zip(panels, etas, fits, strict=True):
        diverges = overflows or model.stop_reason_ == "diverged"
        plot_cost(model, log=diverges, ax=panel)
        rate = eta if isinstance(eta, str) else f"{eta:.4g}"
        panel.set_title(f"eta = {rate}" + (": diverges" if diverges else ""))
        if overflows:
            planned = f" of {estimator.n_iter}" if estimator.n_iter else ""
            add_note(panel, f"Overflows: showing {model.n_iter}{planned} epochs")
    return panels


def plot_batch_sizes(
    estimator: Any,
    X: Any,
    y: Any,
    batch_sizes: Iterable[BatchSize],
    *,
    log: bool = False,
    ax: Any = None,
) -> NDArray[Any]:
    """Draw each batch's average cost against the rows trained, in a panel for each batch size.

    Every panel sees the rows in the same order, and the panels share their vertical range. A run
    stops after 5,000 batches, or where it diverges, and its panel says so.

    Parameters
    ----------
    estimator : AdalineSGD or LogisticSGD
        Supplies every parameter but ``batch_size``, ``n_iter`` and ``shuffle`` among them. It is
        not changed.
    X : array, table or sparse matrix of shape (n_samples, n_features)
    y : array of shape (n_samples,)
    batch_sizes : sequence
        Each is an int, None for all rows, or a sequence with a size for each epoch.
    log : bool, default=False
        Use a log scale. A run that diverges always does.
    ax : sequence of matplotlib.axes.Axes, optional
        One for each size. By default they are made in a new figure.

    Returns
    -------
    ndarray of matplotlib.axes.Axes, of shape (len(batch_sizes),)
    """
    if "batch_size" not in estimator.get_params():
        name = type(estimator).__name__
        raise TypeError(f"{name} has no batch_size. Use AdalineSGD or LogisticSGD.")
    sizes = list(batch_sizes)
    data, estimator = Features(X), copy_with(estimator)
    y = as_labels(y, len(data))
    # A fit of no epochs checks the data and the size, and finds the classes.
    models = [copy_with(estimator, batch_size=size, n_iter=0).fit(X, y) for size in sizes]
    n_epochs = STREAM_EPOCHS if estimator.n_iter is None else estimator.n_iter

    panels = _panels(ax, len(sizes), "batch_sizes")
    stable = []
    for panel, size, model in zip(panels, sizes, models, strict=True):
        steps = batches(copy.copy(model), len(y), n_epochs)
        diverges = _train(model, data, y, itertools.islice(steps, _MAX_BATCHES))
        plot_cost(model, x="samples", log=log or diverges, ax=panel)
        panel.set(title=_describe(size) + (": diverges" if diverges else ""), ylabel="average cost")
        panel.set_xlim(left=0)
        if not diverges:
            stable.append(panel)
            if next(steps, None) is not None:
                add_note(panel, f"Showing the first {_MAX_BATCHES:,} batches")
    limits = [limit for panel in stable for limit in panel.get_ylim()]
    for panel in stable:
        panel.set_ylim(min(limits), max(limits))
    return panels


def _train(model: Any, X: Features, y: Any, steps: Iterable[Rows]) -> bool:
    """Make one call of each batch, so that each gets a history entry. Tell if it diverged."""
    model.set_params(batch_size=None, verbose=False)
    try:
        for rows in steps:
            model.partial_fit(X.take(rows), y[rows])
    except DivergenceError:
        return True
    return False


def _describe(batch_size: BatchSize) -> str:
    if batch_size is None:
        return "all rows at once"
    return "batch size " + " → ".join(map(str, np.atleast_1d(batch_size)))


def _panels(ax: Any, count: int, settings: str) -> NDArray[Any]:
    if count == 0:
        raise ValueError(f"{settings} is empty, so there is nothing to draw.")
    if ax is None:
        rows = math.ceil(count / _PANELS_PER_ROW)
        columns = math.ceil(count / rows)
        width, height = _PANEL_INCHES
        figure = plt.figure(figsize=(width * columns, height * rows), layout="constrained")
        ax = [figure.add_subplot(rows, columns, place + 1) for place in range(count)]
    panels = np.ravel(ax)
    if len(panels) != count:
        raise ValueError(f"Each of the {count} {settings} needs an axes, but ax has {len(panels)}.")
    return panels
