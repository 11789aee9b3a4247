"""The errors and warnings that linclass raises."""

import sys
import warnings
from importlib import import_module
from pathlib import Path
from typing import Any


class DivergenceError(ValueError):
    """Training blew up, because `eta` is too large for the data. The model is unchanged."""


class DivergenceWarning(RuntimeWarning):
    """`fit` ran all its epochs, but `eta` is too large for the data and the weights are useless."""


class ConvergenceWarning(UserWarning):
    """A batch learner with eta="auto" ran out of steps before it reached the optimum."""


class NotFittedError(ValueError, AttributeError):
    """The estimator has no weights yet."""


class DataConversionWarning(UserWarning):
    """The input had to be reshaped."""


def as_sklearn_knows_it(kind: type) -> Any:
    """scikit-learn's class of the same name, for programs that use scikit-learn."""
    if sys.modules.get("sklearn") is None:
        return kind
    return getattr(import_module("sklearn.exceptions"), kind.__name__)


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the line that called into linclass."""
    package, frame, level = str(Path(__file__).parent), sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
