"""What training lowers, measured over all rows for any weights."""

import copy
from typing import Any

import numpy as np

from linclass._inputs.weights import balanced, listed
from linclass._params import Settings
from linclass._types import Floats
from linclass.plot._data import Features, as_labels


class Objective:
    """The cost per row or, for a perceptron, the number of rows that it gets wrong.

    Attributes
    ----------
    counts : whether it is the latter.
    name : what to call it on an axis.
    """

    def __init__(self, model: Any, X: Features, y: Any) -> None:
        settings: Settings = model._resolved().for_classes(len(model.classes_))
        self._model, self._X, self._loss = copy.deepcopy(model), X, settings.loss
        self.counts = self._loss.cost is None
        self.name = "rows misclassified" if self.counts else "cost per row"
        self._codes = np.searchsorted(model.classes_, as_labels(y, len(X)))
        targets = np.where(self._codes[:, None] == np.arange(len(model.classes_)), 1.0, -1.0)
        self._targets = targets[:, 1:] if len(model.classes_) == 2 else targets
        self._shares = _row_shares(model, self._codes)
        self._l1, self._l2 = settings.l1, settings.l2 or 0.0
        standardized = settings.standardize and (self._l1 or self._l2)
        if not self.counts and (settings.automatic or standardized):
            # It is chosen by the fit, or acts on standardized weights: w_ shows neither.
            self._l1 = self._l2 = 0.0
            self.name += ", without the penalty"

    def scores(self, weights: Floats) -> Floats:
        self._model.w_ = weights
        return np.asarray(self._model.net_input(self._X.given), dtype=np.float64)

    def __call__(self, weights: Floats) -> float:
        z = self.scores(weights).reshape(self._targets.shape)
        return float(self.given_scores(np.atleast_2d(weights), z))

    @np.errstate(over="ignore", invalid="ignore")
    def given_scores(self, weights: Floats, z: Floats) -> Any:
        """Shapes (..., outputs, 1 + d) and (..., n, outputs) give a result of shape (...)."""
        if self._loss.cost is None:
            predicted = z[..., 0] >= 0 if z.shape[-1] == 1 else z.argmax(axis=-1)
            return np.count_nonzero(predicted != self._codes, axis=-1)
        sizes = np.abs(weights[..., 1:])
        penalty = (sizes * (self._l1 + self._l2 / 2 * sizes)).sum(axis=(-2, -1))
        return self._loss.cost(self._targets, z).sum(axis=-1) @ self._shares + penalty

    def minima(self, columns: Floats, base: Floats, pair: list[int]) -> list[Floats]:
        """The best two weights for scores of base + weights·columns, if a formula gives them."""
        if self._loss.name != "identity" or self._l1:
            return []
        weighted = columns * self._shares
        curvature = weighted @ columns.T + self._l2 * np.diag(np.not_equal(pair, 0))
        return [np.linalg.lstsq(curvature, weighted @ (self._targets[:, 0] - base))[0]]


def _row_shares(model: Any, codes: Any) -> Floats:
    if model.class_weight == "balanced":
        by_class = balanced(np.bincount(codes).astype(float))
    else:
        by_class = listed(model.class_weight or {}, model.classes_, complete=False)
    return np.asarray(by_class[codes] / by_class[codes].sum())
