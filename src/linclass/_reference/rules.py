"""The learning rules: from scores to errors and losses. The step is eta·error·x.

Each works on one score or on an array of them, with targets of -1 and +1.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from linclass._settings import Rule

ErrorsAndLosses = Callable[[Any, Any, float], tuple[Any, Any]]


def perceptron(target: Any, z: Any, margin: float) -> tuple[Any, Any]:
    """Zero when right, ±2 when wrong. A tie counts as the positive class."""
    wrong = ((z >= 0.0) != (target > 0.0)) | (target * z < margin)
    return 2.0 * target * wrong, 0.0


def joint_perceptron(target: Any, z: Any, margin: float) -> tuple[Any, Any]:
    """A mistake adds x to the true class and takes it from its strongest rival."""
    label, rival = target.argmax(), np.where(target > 0.0, -np.inf, z).argmax()
    errors = np.zeros(len(z))
    if z.argmax() != label or z[label] - z[rival] < margin:
        errors[label], errors[rival] = 1.0, -1.0
    return errors, 0.0


def adaline(target: Any, z: Any, margin: float) -> tuple[Any, Any]:
    error = target - z
    return error, 0.5 * error * error


def logistic(target: Any, z: Any, margin: float) -> tuple[Any, Any]:
    """(1 or 0) - sigmoid(z), and the log loss."""
    return target / (1.0 + np.exp(target * z)), np.logaddexp(0.0, -target * z)


def rule_for(rule: Rule, n_outputs: int) -> ErrorsAndLosses:
    joint = joint_perceptron if n_outputs > 1 else perceptron
    return (perceptron, joint, adaline, logistic)[rule]
