"""Widrow and Hoff's adaptive linear neuron: least squares on targets of -1 and +1."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from linclass._estimator.docs import with_parameters
from linclass._estimator.gradient import HasCost, StochasticGradient
from linclass._inputs.features import read_matrix
from linclass._settings import Rule
from linclass._training.batch import largest_stable_eta
from linclass._types import Data, Seed


class _Adaline(HasCost):
    def activation(self, z: ArrayLike) -> Any:
        """The identity."""
        return z


@with_parameters
@dataclass(eq=False, repr=False)
class AdalineGD(_Adaline):
    """Adaline by batch gradient descent.

    For each epoch, w += eta·Σ(t - z)·x over all rows, and `cost_` gets ½Σ(t - z)² from before
    the step. With eta="auto" it takes conjugate gradient steps, and the cost never rises.
    """

    _rule = Rule.ADALINE

    n_iter: int = 50
    random_state: Seed = 1


@with_parameters
@dataclass(eq=False, repr=False)
class AdalineSGD(StochasticGradient, _Adaline):
    """Adaline by stochastic or mini-batch gradient descent.

    For each batch, w += eta·Σ(t - z)·x. `cost_` gets the mean of ½(t - z)², each taken before
    its step.
    """

    _rule = Rule.ADALINE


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
    return largest_stable_eta(read_matrix(X), AdalineGD(eta=1.0)._settings())
