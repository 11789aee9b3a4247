"""What training lowers, measured over all rows for any weights."""

import copy
from typing import Any

import numpy as np

from linclass._losses import LOSSES, Loss

from ._data import Features, Floats, as_labels


class Objective:
    """The cost per row or, for a perceptron, the number of rows that it gets wrong.

    Attributes
    ----------
    counts : whether it is the latter.
    name : what to call it on an axis.
    """

    def __init__(self, model: Any, X: Features, y: Any) -> None:
        self._model, self._X, self._loss = copy.deepcopy(model), X, _loss_of(model)
        self.counts = self._loss.cost is None
        self.name = "rows misclassified" if self.counts else "cost per row"
        self._codes = np.searchsorted(model.classes_, as_labels(y, len(X)))
        targets = np.where(self._codes[:, None] == np.arange(len(model.classes_)), 1.0, -1.0)
        self._targets = targets[:, 1:] if len(model.classes_) == 2 else targets
        self._shares = _row_shares(model, self._codes)
        self._l1, self._l2 = getattr(model, "l1", 0.0), model.l2 or 0.0
        automatic = isinstance(model.eta, str)
        if not self.counts and (automatic or (model.standardize and (self._l1 or self._l2))):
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


def _loss_of(model: Any) -> Loss:
    if not hasattr(model, "cost_"):
        return LOSSES["sign"]
    joint = model.multiclass != "ovr" if model.multiclass else isinstance(model.eta, str)
    names = ("sigmoid", "softmax") if hasattr(model, "predict_proba") else ("identity", "sparsemax")
    return LOSSES[names[joint and len(model.classes_) > 2]]


def _row_shares(model: Any, codes: Any) -> Floats:
    if model.class_weight == "balanced":
        by_class = 1 / np.bincount(codes)
    else:
        listed = model.class_weight or {}
        by_class = np.array([listed.get(label, 1.0) for label in model.classes_.tolist()])
    return np.asarray(by_class[codes] / by_class[codes].sum())
