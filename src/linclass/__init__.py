"""Fast perceptron, Adaline and logistic classifiers, exact to the textbook."""

from linclass._backend import installed_version, show_config
from linclass._errors import ConvergenceWarning, DivergenceError, DivergenceWarning
from linclass._load import load
from linclass.adaline import AdalineGD, AdalineSGD, max_stable_eta
from linclass.logistic import LogisticGD, LogisticSGD
from linclass.perceptron import Perceptron

__all__ = [
    "AdalineGD",
    "AdalineSGD",
    "ConvergenceWarning",
    "DivergenceError",
    "DivergenceWarning",
    "LogisticGD",
    "LogisticSGD",
    "Perceptron",
    "load",
    "max_stable_eta",
    "show_config",
]


def __getattr__(name: str) -> str:
    if name == "__version__":  # Looking it up would double the time of the import.
        return installed_version()
    raise AttributeError(f"module 'linclass' has no attribute {name!r}")
