"""Logistic regression."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linclass._estimator.docs import with_parameters
from linclass._estimator.gradient import StochasticGradient
from linclass._settings import Rule
from linclass._types import Data, Floats


@with_parameters
@dataclass(eq=False, repr=False)
class LogisticSGD(StochasticGradient):
    """Logistic regression by stochastic or mini-batch gradient descent.

    For each batch, w += eta·Σ(y - sigmoid(z))·x, where y is 0 or 1. `cost_` gets the mean log
    loss, each taken before its step.
    """

    _rule = Rule.LOGISTIC

    def activation(self, z: ArrayLike) -> Any:
        """The sigmoid, 1 / (1 + exp(-z))."""
        with np.errstate(over="ignore"):
            return 1.0 / (1.0 + np.exp(-np.asarray(z, np.float64)))

    def predict_proba(self, X: Data) -> Floats:
        """The probability of each class: shape (n, K), or (K,) if X is a vector.

        For more than two classes these are the sigmoids over their sum.
        """
        z = self._class_scores(X)
        if z.shape[-1] == 2:
            return np.asarray(self.activation(z))
        # Scaled up by exp(-shift), the sigmoids cannot all underflow to 0.
        shift = np.minimum(z.max(axis=-1, keepdims=True), 0.0)
        with np.errstate(over="ignore"):
            sigmoids: Floats = 1.0 / (np.exp(shift) + np.exp(shift - z))
        sigmoids /= sigmoids.sum(axis=-1, keepdims=True)
        return sigmoids

    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`, finite even where the probability rounds to 0."""
        z = self._class_scores(X)
        logs: Floats = np.minimum(z, 0.0) - np.log1p(np.exp(-np.abs(z)))
        if z.shape[-1] > 2:
            logs -= logs.max(axis=-1, keepdims=True)
            logs -= np.log(np.exp(logs).sum(axis=-1, keepdims=True))
        return logs

    def _class_scores(self, X: Data) -> Floats:
        z = self.net_input(X)
        return np.stack([-z, z], axis=-1) if len(self._model.classes) == 2 else np.asarray(z)
