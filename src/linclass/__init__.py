"""Fast perceptron, Adaline and logistic classifiers, exact to the textbook."""

from linclass._backend import __version__, show_config
from linclass._errors import DivergenceError, DivergenceWarning
from linclass._load import load
from linclass.adaline import AdalineGD, AdalineSGD, max_stable_eta
from linclass.logistic import LogisticSGD
from linclass.perceptron import Perceptron

__all__ = [
    "AdalineGD",
    "AdalineSGD",
    "DivergenceError",
    "DivergenceWarning",
    "LogisticSGD",
    "Perceptron",
    "__version__",
    "load",
    "max_stable_eta",
    "show_config",
]
