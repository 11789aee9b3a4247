"""What training lowers, measured over all rows for any weights."""

import copy
from typing import Any

import numpy as np

from ._data import Features, Floats, as_labels


class Objective:
    """The cost per row of a model with two classes. For any other, the rows that it gets wrong.

    Attributes
    ----------
    counts : whether it is the latter.
    name : what to call it on an axis.
    """

    def __init__(self, model: Any, X: Features, y: Any) -> None:
        self._model, self._X = copy.deepcopy(model), X
        self.counts = not hasattr(model, "cost_") or len(model.classes_) > 2
        self.name = "rows misclassified" if self.counts else "cost per row"
        self._squared = not (self.counts or hasattr(model, "predict_proba"))
        self._codes = np.searchsorted(model.classes_, as_labels(y, len(X)))
        self._targets = 2.0 * self._codes - 1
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
        z = self.scores(weights)
        if z.ndim == 2:
            return float(np.count_nonzero(z.argmax(axis=1) != self._codes))
        return float(self.given_scores(weights, z))

    @np.errstate(over="ignore", invalid="ignore")
    def given_scores(self, weights: Floats, z: Floats) -> Any:
        """For two classes. Leading axes may run over many weights and their scores."""
        t = self._targets
        if self.counts:
            return np.count_nonzero((z >= 0) != (t > 0), axis=-1)
        losses = (t - z) ** 2 / 2 if self._squared else np.logaddexp(0, -t * z)
        sizes = np.abs(weights[..., 1:])
        return losses @ self._shares + (sizes * (self._l1 + self._l2 / 2 * sizes)).sum(axis=-1)

    def minima(self, columns: Floats, base: Floats, pair: list[int]) -> list[Floats]:
        """The best two weights for scores of base + weights·columns, if a formula gives them."""
        if not self._squared or self._l1:
            return []
        weighted = columns * self._shares
        curvature = weighted @ columns.T + self._l2 * np.diag(np.not_equal(pair, 0))
        return [np.linalg.lstsq(curvature, weighted @ (self._targets - base))[0]]


def _row_shares(model: Any, codes: Any) -> Floats:
    if model.class_weight == "balanced":
        by_class = 1 / np.bincount(codes)
    else:
        listed = model.class_weight or {}
        by_class = np.array([listed.get(label, 1.0) for label in model.classes_.tolist()])
    return np.asarray(by_class[codes] / by_class[codes].sum())
