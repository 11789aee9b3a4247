"""The kernels in plain numpy: the oracle for tests, and the baseline for benchmarks.

It is eager: every step changes every weight that the formulas say it does. Start at `epoch.py`.
"""

from linclass._reference.blocks import learn_blocks
from linclass._reference.epoch import learn_rows, shuffle, slope
from linclass._reference.hessian import hessian_blocks, hessian_diagonal
from linclass._reference.scaling import observe, rescale
from linclass._reference.stream import learn_stream
from linclass._reference.weights import probabilities, publish, score

__all__ = [
    "hessian_blocks",
    "hessian_diagonal",
    "learn_blocks",
    "learn_rows",
    "learn_stream",
    "observe",
    "probabilities",
    "publish",
    "rescale",
    "score",
    "shuffle",
    "slope",
]
