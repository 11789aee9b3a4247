"""The weights that training passes through, found by running it again."""

import itertools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linclass import ConvergenceWarning, DivergenceError, DivergenceWarning
from linclass._solvers.randomness import Randomness
from linclass._threads import pieces
from linclass._types import Floats
from linclass.plot._data import Features, as_labels

Rows = NDArray[np.intp]

STREAM_EPOCHS = 10  # Where n_iter is None, and no fit has chosen a number.
_MAX_STEPS = 20_000


@dataclass(frozen=True)
class Trace:
    """Training, from its start to its end.

    Attributes
    ----------
    model : a fitted copy of the estimator.
    weights : its ``w_`` at the start, and after each epoch or each step that changed it.
    epochs : the epochs done by then, with fractions.
    rows : the rows of each step, or None for the start and for a whole epoch.
    method : "fit" or "partial_fit", whichever takes this path.
    """

    model: Any
    weights: Floats
    epochs: Floats
    rows: list[Rows | None]
    method: str
    diverges: bool

    @property
    def by_epoch(self) -> bool:
        return self.rows[-1] is None


def trace(estimator: Any, X: Features, y: Any, by_epoch: bool, max_epochs: int) -> Trace:
    """Follow each step if that is possible, and otherwise at most `max_epochs` of the epochs."""
    y = as_labels(y, len(X))
    estimator = copy_with(estimator, verbose=False)
    model, overflows = fit_short_of_overflow(estimator, X.given, y)
    diverges = overflows or model.stop_reason_ == "diverged"

    def fit(n_iter: int) -> Any:
        return fit_short_of_overflow(copy_with(estimator, n_iter=n_iter), X.given, y)[0]

    if not by_epoch and hasattr(model, "partial_fit"):
        # Under eta="auto", fit takes rows in blocks and in an order of its own.
        streams = isinstance(model.eta, str)
        start = fit(0)  # It has the first weights, and knows every class and level.
        n_epochs = model.n_iter_
        if overflows or (streams and model.n_iter is None):
            n_epochs = estimator.n_iter or STREAM_EPOCHS
        steps = list(itertools.islice(batches(start, len(X), n_epochs), _MAX_STEPS + 1))
        if len(steps) <= _MAX_STEPS:
            weights, epochs, rows = zip(*_replay(start, X, y, steps), strict=True)
            # Options that look at all rows at once, such as standardize, part a stream from fit.
            same = not (streams or diverges) and np.allclose(weights[-1], model.w_, 1e-9, 0)
            # One diverging epoch can leap by 1e20, so its steps show more, until they are refused.
            if same or streams or diverges:
                method = "fit" if same else "partial_fit"
                return Trace(model, np.array(weights), np.array(epochs), [*rows], method, diverges)

    shown = early_and_late(model.n_iter_ + 1, max_epochs)
    fits = [fit(n_iter).w_ for n_iter in shown[:-1].tolist()] + [model.w_]
    return Trace(model, np.array(fits), shown.astype(float), [None] * len(fits), "fit", diverges)


def _replay(
    stream: Any, X: Features, y: Any, steps: list[Rows]
) -> Iterator[tuple[Floats, float, Rows | None]]:
    """Make one call of each step. Yield the start, and the steps that change the weights."""
    # partial_fit refuses the options that judge whole epochs.
    neutral = {"pocket": False, "validation_fraction": None, "batch_size": None}
    stream.set_params(**{name: neutral[name] for name in neutral.keys() & stream.get_params()})
    before, n_seen = stream.w_, 0
    yield before, 0.0, None
    for rows in steps:
        try:
            weights = stream.partial_fit(X.take(rows), y[rows]).w_
        except DivergenceError:
            return
        n_seen += len(rows)
        # An average or a penalty also moves a perceptron's weights at rows that it gets right.
        if (weights != before).any() and getattr(stream, "errors_", [1])[-1]:
            yield weights, n_seen / len(X), rows
            before = weights
    if (stream.w_ != before).any():
        yield stream.w_, n_seen / len(X), np.empty(0, np.intp)


def batches(model: Any, n_rows: int, n_epochs: int) -> Iterator[Rows]:
    """Yield the rows of each step, as `fit` takes them with a numeric eta (see docs/rules.md)."""
    settings = model._resolved()
    randomness, order = Randomness(settings), np.arange(n_rows)
    if settings.init == "normal":
        randomness.generator.normal(size=model.w_.shape)  # The first weights.
    for epoch in range(n_epochs):
        if settings.shuffle:
            order = order[randomness.generator.permutation(n_rows)]
        yield from (order[part] for part in pieces(n_rows, settings.batch_size_at(epoch, n_rows)))


def early_and_late(count: int, most: int) -> NDArray[np.intp]:
    """Pick at most `most` of range(count): every early one, where most happens, up to the last."""
    if count <= most:
        return np.arange(count)
    skipped = np.geomspace(1, count - most + 1, most) - 1
    return np.arange(most) + np.rint(skipped).astype(np.intp)


def copy_with(estimator: Any, **changes: Any) -> Any:
    """An unfitted copy. One without a seed gets one, so that all of its own copies agree."""
    parameters = estimator.get_params() | changes
    if parameters.get("random_state", 0) is None:
        parameters["random_state"] = np.random.randint(2**31)  # noqa: NPY002
    return type(estimator)(**parameters)


def fit_short_of_overflow(estimator: Any, X: Any, y: Any) -> tuple[Any, bool]:
    """Fit a copy, and tell if its epochs had to be halved: an overflow leaves nothing to draw."""
    model = copy_with(estimator)
    with warnings.catch_warnings(action="ignore", category=DivergenceWarning):
        warnings.simplefilter("ignore", ConvergenceWarning)  # Fits are cut short on purpose.
        while True:
            try:
                return model.fit(X, y), model.n_iter != estimator.n_iter
            except DivergenceError:
                if model.n_iter == 0:
                    raise
                model.n_iter = (model.n_iter or STREAM_EPOCHS) // 2
