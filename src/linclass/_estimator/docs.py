"""Each parameter's description, written once for all the estimators that take it."""

import inspect
import textwrap
from functools import cache
from typing import TypeVar

Class = TypeVar("Class", bound=type)

_PARAMETERS = {
    "eta": (
        'float or "auto"',
        'The learning rate. A number gives the textbook algorithm. "auto" chooses the steps from '
        "the data, and also sets each option that is left at None.",
    ),
    "n_iter": ("int", "The epochs that `fit` runs, unless it stops early."),
    "random_state": (
        "int, RandomState, Generator or None",
        "Seeds the first weights, the shuffles and the held-out rows. A generator is copied, "
        "not advanced.",
    ),
    "shuffle": (
        "bool or None",
        "Visit the rows in a new order in each epoch of `fit`. None means on, except for a "
        "perceptron with a numeric `eta`.",
    ),
    "batch_size": (
        "int, None, or a sequence of those",
        "The rows per step. None takes all rows of the call. A sequence gives a size for each "
        "epoch or call, and its last one repeats.",
    ),
    "standardize": (
        "bool or None",
        "Train as if each column had mean 0 and deviation 1, without copying X. A column that is "
        'zero in at least half of the rows is only scaled. None means on with eta="auto".',
    ),
    "init": (
        '"zeros", "normal" or None',
        'The first weights; "normal" has deviation 0.01. None means "normal" for Adaline and '
        'logistic learners with a numeric `eta`, and otherwise "zeros".',
    ),
    "fit_intercept": ("bool", "Learn a bias. Without one, `standardize` does not centre."),
    "l2": (
        "float or None",
        'The ridge penalty per row. None means 0, but 5 / n for AdalineGD with eta="auto".',
    ),
    "l1": ("float", "The lasso penalty per row. It gives exact zeros."),
    "average": (
        "bool or None",
        "Predict with the average of the weights so far, each counting in proportion to its step "
        'number. None means on with eta="auto", unless `l1` or `pocket` is set.',
    ),
    "margin": ("float", "Also update on a row whose t·z is below this."),
    "pocket": ("bool", "Keep the weights of the epoch with the fewest training mistakes."),
    "multiclass": (
        '"ovr" or "argmax"',
        "For more than two classes: a perceptron per class against the rest, or the joint rule, "
        "which moves weight from the predicted class to the true one.",
    ),
    "schedule": (
        '"constant", "invscaling" or "adaptive"',
        '"invscaling" divides the rate by step ** power_t. "adaptive" divides it by 5 whenever '
        "`n_iter_no_change` epochs of `fit` bring no progress.",
    ),
    "power_t": ("float", 'The exponent of "invscaling".'),
    "tol": (
        "float or None",
        "Stop `fit` once `n_iter_no_change` epochs in a row fail to beat the best by more than "
        "this, and keep the best weights. It is in the units of `cost_` or `errors_`, or of "
        "accuracy with `validation_fraction`.",
    ),
    "n_iter_no_change": ("int", "The epochs without progress that count as a stall."),
    "validation_fraction": (
        "float or None",
        "Hold out this share of each class, and stop `fit` early on its accuracy.",
    ),
    "class_weight": (
        'dict, "balanced" or None',
        'A weight per label, for its rows\' steps and costs. "balanced" gives each class the same '
        "total; a stream uses the counts so far.",
    ),
    "warm_start": (
        "bool",
        "Let `fit` carry on from the last weights, history, generator and row order.",
    ),
    "n_jobs": (
        "int or None",
        "Threads for classes, batch gradients and prediction; -1 uses all cores. It never "
        "changes the result.",
    ),
    "verbose": ("bool", "Show a progress bar in `fit`, with cost and rows per second."),
    "backend": ('"cython" or "numpy"', "The compiled kernels, or the same rules in plain numpy."),
}


def with_parameters(cls: Class) -> Class:
    """Add a Parameters section to the docstring, in the constructor's order."""
    lines = [inspect.cleandoc(cls.__doc__ or ""), "", "Parameters", "----------"]
    for name, parameter in inspect.signature(cls).parameters.items():
        kind, text = _PARAMETERS[name]
        lines += [f"{name} : {kind}, default={parameter.default!r}", _wrapped(text)]
    cls.__doc__ = "\n".join(lines)
    return cls


@cache
def _wrapped(text: str) -> str:
    return textwrap.indent(textwrap.fill(text, 76), "    ")
