"""Rosenblatt's perceptron."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linclass._base import OnlineClassifier
from linclass._params import Settings, with_parameters
from linclass._types import Seed


@with_parameters
@dataclass(eq=False, repr=False)
class Perceptron(OnlineClassifier):
    """The perceptron, which learns from its mistakes alone.

    For each row, w += eta·(t - prediction)·x, where t and the prediction are -1 or +1. If a
    line separates the classes, it finds one in a finite number of steps.
    """

    _losses = ("sign", "argmax")

    random_state: Seed = 1
    _: KW_ONLY
    shuffle: bool | None = Settings.shuffle
    margin: float | None = Settings.margin
    pocket: bool = Settings.pocket

    @property
    def errors_(self) -> list[int]:
        """The rows that caused an update, per epoch of `fit` and per call of `partial_fit`.

        With eta="auto", rows that were right but within the margin do not count.
        """
        return self._history()

    def activation(self, z: ArrayLike) -> Any:
        """The unit step: +1 where z >= 0, and -1 elsewhere."""
        return np.where(np.asarray(z) >= 0.0, 1.0, -1.0)[()]
