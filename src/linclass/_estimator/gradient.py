"""What the learners that descend a cost have in common."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from linclass._estimator.base import LinearClassifier, OnlineClassifier
from linclass._types import Seed


class HasCost(LinearClassifier):
    @property
    def cost_(self) -> list[float]:
        """The cost, penalties included, per epoch of `fit` and per call of `partial_fit`."""
        return self._model.history.values


@dataclass(eq=False, repr=False)
class StochasticGradient(OnlineClassifier, HasCost):
    shuffle: bool | None = True
    random_state: Seed = None
    _: KW_ONLY
    batch_size: int | Sequence[int | None] | None = 1
