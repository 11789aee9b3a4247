"""Everything that fitting leaves behind."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from linclass._inputs.columns import Columns, Mark
from linclass._inputs.encoding import encode
from linclass._inputs.rows import Rows
from linclass._losses import Loss
from linclass._model.classes import Classes
from linclass._model.state import State
from linclass._types import Data, Floats, Indices


@dataclass(slots=True)
class History:
    """An entry per epoch or call: a cost or a count of mistakes.

    A longer history shares the lists of the one that it extends, so only `length` entries count.
    """

    LIMIT: ClassVar[int] = 100_000

    values: list[Any] = field(default_factory=list)
    samples_seen: list[int] = field(default_factory=list)
    length: int = 0
    n_dropped: int = 0

    def copy(self) -> "History":
        n = self.length
        return History(self.values[:n], self.samples_seen[:n], n, self.n_dropped)

    def extended(self, values: list[Any], samples_seen: list[int]) -> "History":
        """With more entries. Past the limit, the older half is thinned."""
        old = self.copy() if self.length + len(values) > self.LIMIT else self
        old.values[self.length :], old.samples_seen[self.length :] = values, samples_seen
        n_entries = self.n_dropped + len(old.values)
        while len(old.values) > self.LIMIT:
            thinned = slice(1, len(old.values) // 2, 2)
            del old.values[thinned], old.samples_seen[thinned]
        return History(old.values, old.samples_seen, len(old.values), n_entries - len(old.values))


@dataclass(slots=True)
class GeneratorState:
    """Where the random numbers stood, so that a warm fit can carry on."""

    latest: dict[str, Any]
    split_seed: int | None = None
    # The row order is too large to save, so it is replayed: from `origin`, this many shuffles.
    origin: dict[str, Any] | None = None
    n_shuffles: int = 0
    n_ordered: int = 0
    order: Indices | None = None


@dataclass(slots=True)
class Model:
    """A state with its classes, columns and history.

    A change makes a new model. The one exception is a stream's step in place.
    """

    classes: Classes
    columns: Columns
    state: State
    loss: Loss  # The rule that trained it, which its probabilities follow.
    history: History = field(default_factory=History)
    n_iter: int = 0
    stop_reason: str | None = None
    validation_scores: list[float] | None = None
    l2: float | None = None  # The penalty of the last fit.
    # What only a warm fit needs.
    generator: GeneratorState | None = None
    latest: State | None = None  # Where training had got to, if `state` came out of the pocket.
    best_cost: float = math.inf
    n_stalls: int = 0
    n_fitted_rows: int = 0
    # Weights in the units of X, made on demand. `replace` leaves them behind.
    published: dict[Any, Any] = field(default_factory=dict, init=False)
    # Training adds to `columns` in place. Whatever lies past this mark is from a failed call.
    mark: Mark = field(init=False)

    def __post_init__(self) -> None:
        self.mark = self.columns.mark()

    @property
    def epochs(self) -> int:
        """Passes so far: epochs of `fit` and calls of `partial_fit`."""
        return self.history.length + self.history.n_dropped

    def center(self, column: int) -> float:
        return float(self.state.centers(np.array([column]))[0])

    def fill_values(self) -> Floats:
        """What stands in for a gap in each feature."""
        columns = self.columns
        fills = np.append(self.state.centers(np.arange(len(columns))), 0.0)
        fills[list(columns.fills)] = list(columns.fills.values())
        return fills[columns.value_columns()]


def encoded(X: Data, model: Model | None, missing: str, training: bool) -> tuple[Rows, Columns]:
    """X in the columns of a model, which must be locked or a copy, or else in new columns."""
    if model is None:
        return encode(X, learn_gaps=missing == "learn")
    return encode(
        X, model.columns, learn_gaps=missing == "learn", training=training, center=model.center
    )
