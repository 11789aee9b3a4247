"""Everything that fitting leaves behind."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar

from linclass._inputs.rows import Rows
from linclass._inputs.tables import check_names
from linclass._model.classes import Classes
from linclass._model.state import State
from linclass._types import Floats, Indices


@dataclass(slots=True)
class History:
    """An entry per epoch or call: a cost or a count of mistakes."""

    LIMIT: ClassVar[int] = 100_000

    values: list[Any] = field(default_factory=list)
    samples_seen: list[int] = field(default_factory=list)
    n_dropped: int = 0

    def copy(self) -> "History":
        return History(self.values.copy(), self.samples_seen.copy(), self.n_dropped)

    def with_entry(self, value: float, samples_seen: int) -> "History":
        """This history, appended to; or if it is full, a copy with its older half thinned."""
        history = self
        if len(self.values) >= self.LIMIT:
            history, thinned = self.copy(), slice(1, self.LIMIT // 2, 2)
            del history.values[thinned], history.samples_seen[thinned]
            history.n_dropped += len(self.values) - len(history.values)
        history.values.append(value)
        history.samples_seen.append(samples_seen)
        return history


@dataclass(slots=True)
class Trail:
    """Where the random numbers stood, so that a warm fit can carry on."""

    generator: dict[str, Any]
    split_seed: int | None = None
    # The row order is too large to save, so it is replayed: from `origin`, this many shuffles.
    origin: dict[str, Any] | None = None
    n_shuffles: int = 0
    n_ordered: int = 0
    order: Indices | None = None


@dataclass(slots=True)
class Model:
    classes: Classes
    state: State
    names: tuple[str, ...] | None = None
    history: History = field(default_factory=History)
    n_iter: int = 0
    stop_reason: str | None = None
    validation_scores: list[float] | None = None
    class_totals: Floats | None = None  # For balanced class weights.
    # What only a warm fit needs.
    trail: Trail | None = None
    unpocketed: State | None = None  # Where training had got to, if `state` is an earlier best.
    best_cost: float = math.inf
    n_stalls: int = 0
    n_fitted_rows: int = 0

    @property
    def epochs(self) -> int:
        """Passes so far: epochs of `fit` and calls of `partial_fit`."""
        return len(self.history.values) + self.history.n_dropped

    def record(self, value: float) -> None:
        self.history = self.history.with_entry(value, int(self.state.progress.rows))

    def check_columns(self, rows: Rows) -> None:
        if rows.names is not None and self.names is not None:
            check_names(rows.names, self.names)
        if rows.shape[1] != self.state.n_columns and rows.shape != (0, 0):
            hint = " Reshape your data: a vector counts as one row." if rows.single else ""
            raise ValueError(
                f"X has {rows.shape[1]} features, but linclass is expecting "
                f"{self.state.n_columns} features as input: the columns it was trained on.{hint}"
            )
