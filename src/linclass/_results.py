"""What the kernels return."""

import operator
from functools import reduce
from typing import NamedTuple

from linclass._types import Floats


class Tally(NamedTuple):
    """What one pass over the rows met."""

    costs: list[float]  # One per output. A perceptron counts its mistakes in the first.
    weight: float
    diverged: bool
    penalty: float  # Of the weights that it started with.

    def entry(self, smooth: bool) -> float:
        """For the history: the mean cost, or the count of mistakes."""
        total = reduce(operator.add, self.costs)  # In order, which `sum` is not in every Python.
        return total / self.weight + self.penalty if smooth else int(total)


class Slope(NamedTuple):
    """The cost of some rows, and its direction of steepest descent, Σ weight·error·x."""

    cost: float
    downhill: Floats  # A line per output, with the bias last.

    def __add__(self, other: "Slope") -> "Slope":  # type: ignore[override]
        return Slope(self.cost + other.cost, self.downhill + other.downhill)
