"""Logistic regression."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linclass._backend import kernels_of
from linclass._base import LinearClassifier, OnlineClassifier
from linclass._losses import Loss, log_probabilities
from linclass._params import Settings, count_threads, with_parameters
from linclass._types import Data, Floats, Seed


class _Logistic(LinearClassifier):
    @property
    def cost_(self) -> list[float]:
        """The cost, penalties included, per epoch of `fit` and per call of `partial_fit`."""
        return self._history()

    def activation(self, z: ArrayLike) -> Any:
        """The sigmoid, 1 / (1 + exp(-z))."""
        with np.errstate(over="ignore"):
            return 1.0 / (1.0 + np.exp(-np.asarray(z, np.float64)))

    def predict_proba(self, X: Data) -> Floats:
        """The probability of each class: shape (n, K), or (K,) if X is a vector.

        For more than two classes these are the softmax of the scores, or if the model was trained
        one against the rest, their sigmoids over their sum. The predicted class has the highest.
        """
        p: Floats | None = self._cache.session.predict_proba(X)
        return self._from_scores(X, kernels_of(self.backend).probabilities) if p is None else p

    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`, finite even where the probability rounds to 0."""
        return self._from_scores(X, log_probabilities)

    def _from_scores(self, X: Data, function: Callable[[Loss, Floats], Floats]) -> Floats:
        rows, predictor, model = self._read(X)
        result = function(model.loss, predictor.scores(rows, count_threads(self.n_jobs)))
        return result[0, :] if rows.single else result


@with_parameters
@dataclass(eq=False, repr=False)
class LogisticGD(_Logistic):
    """Logistic regression by batch gradient descent.

    For each epoch, w += eta·Σ(y - sigmoid(z))·x over all rows, where y is 0 or 1, and `cost_` gets
    the summed log loss from before the step. With eta="auto" it runs to the optimum, and the cost
    never rises.
    """

    _losses = ("sigmoid", "softmax")

    random_state: Seed = 1


@with_parameters
@dataclass(eq=False, repr=False)
class LogisticSGD(_Logistic, OnlineClassifier):
    """Logistic regression by stochastic or mini-batch gradient descent.

    For each batch, w += eta·Σ(y - sigmoid(z))·x, where y is 0 or 1. `cost_` gets the mean log
    loss, each taken before its step.
    """

    _losses = ("sigmoid", "softmax")

    shuffle: bool | None = True
    random_state: Seed = Settings.random_state
    _: KW_ONLY
    batch_size: int | Sequence[int | None] | None = Settings.batch_size
