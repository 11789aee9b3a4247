"""The kernel contract of `_core.pyi` in plain numpy: the oracle for tests, and the baseline."""

from linclass._reference.epoch import add_gradient, run_epoch, shuffle
from linclass._reference.scaling import observe, rescale
from linclass._reference.weights import penalty, publish, score

__all__ = [
    "add_gradient",
    "observe",
    "penalty",
    "publish",
    "rescale",
    "run_epoch",
    "score",
    "shuffle",
]
