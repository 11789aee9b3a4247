"""Widrow and Hoff's adaptive linear neuron: least squares on targets of -1 and +1."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linclass._base import LinearClassifier, OnlineClassifier
from linclass._inputs.encoding import encode
from linclass._params import Settings, with_parameters
from linclass._solvers.batch import largest_stable_eta
from linclass._solvers.source import LocalSource
from linclass._types import Data, Seed


class _Adaline(LinearClassifier):
    @property
    def cost_(self) -> list[float]:
        """The cost, penalties included, per epoch of `fit` and per call of `partial_fit`."""
        return self._history()

    def activation(self, z: ArrayLike) -> Any:
        """The identity."""
        return z


@with_parameters
@dataclass(eq=False, repr=False)
class AdalineGD(_Adaline):
    """Adaline by batch gradient descent.

    For each epoch, w += eta·Σ(t - z)·x over all rows, and `cost_` gets ½Σ(t - z)² from before
    the step. With eta="auto" it runs to the optimum, and the cost never rises.
    """

    _losses = ("identity", "sparsemax")

    random_state: Seed = 1


@with_parameters
@dataclass(eq=False, repr=False)
class AdalineSGD(_Adaline, OnlineClassifier):
    """Adaline by stochastic or mini-batch gradient descent.

    For each batch, w += eta·Σ(t - z)·x. `cost_` gets the mean of ½(t - z)², each taken before
    its step.
    """

    _losses = ("identity", "sparsemax")

    shuffle: bool | None = True
    random_state: Seed = Settings.random_state
    _: KW_ONLY
    batch_size: int | Sequence[int | None] | None = Settings.batch_size


def max_stable_eta(X: Data) -> float:
    """The `eta` above which `AdalineGD` diverges on X.

    Parameters
    ----------
    X : array, list, table or sparse matrix of shape (n, d)

    Returns
    -------
    float
        2 over the largest eigenvalue of XᵀX, with a column of ones for the bias.
    """
    rows, columns = encode(X)
    source = LocalSource(rows, columns, np.zeros(len(rows), bool), None, 1)
    return largest_stable_eta(source, AdalineGD(eta=1.0)._settings())
