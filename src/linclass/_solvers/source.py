"""Where `fit` gets its rows: from this process's memory, or from Dask's partitions."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol

import numpy as np

from linclass._inputs.columns import Columns
from linclass._inputs.features import as_data_set
from linclass._inputs.labels import read_labels
from linclass._inputs.rows import Examples, Rows, slots_of
from linclass._inputs.weights import class_totals, combine, read_weights
from linclass._model.classes import Classes
from linclass._model.state import State
from linclass._results import Tally
from linclass._solvers.randomness import Randomness, hold_out
from linclass._threads import PIECE_OF_WORK, run_all, shares
from linclass._types import Array, Codes, Data, Floats, Indices

_GOLDEN_RATIO = 0.6180339887498949


@dataclass(frozen=True, slots=True)
class Preparation:
    """What turns the caller's rows, labels and weights into examples."""

    classes: Classes
    class_weights: Floats | None = None
    validation_fraction: float | None = None
    split_seed: int = 0

    def apply(
        self, rows: Rows, found: Array, labels: Codes, weights: Floats | None, partition: int = 0
    ) -> Examples:
        labels = self.classes.recode(found, labels)
        if self.class_weights is not None:
            weights = combine(weights, self.class_weights, labels)
        examples = Examples(rows, labels, weights)
        if self.validation_fraction:
            held = hold_out(labels, weights, self.validation_fraction, self.split_seed + partition)
            examples.held_out = held, None if weights is None else weights[held]
            if weights is None or self.class_weights is None:  # Else `combine` has made a copy.
                weights = np.ones(len(rows)) if weights is None else weights.copy()
            weights[held], examples.weights = 0.0, weights
        if weights is not None and not weights.all():
            rows.refuse_non_finite()  # No kernel will read those rows.
        return examples


class Learner(Protocol):
    """Weights, and a rule that takes them through some examples."""

    def learn(self, examples: Examples, randomness: Randomness, n_epochs: int) -> list[Tally]: ...

    def store(self, state: State) -> None:
        """Bring the model's state up to date."""


class Source(Protocol):
    """Labelled rows. The first four attributes are known at once, the rest after `prepare`."""

    outline: Rows  # The shape, names and storage of X. It need not hold values.
    columns: Columns  # What its columns stand for. A warm model's come first.
    found: Array  # The distinct labels, sorted.
    remote: bool  # Whether the weights must travel to the rows.
    n_rows: int  # The training rows that have weight.
    n_values: int  # The values that X stores.
    class_totals: Floats  # The weight of each class among the training rows.

    def label_totals(self) -> Floats:
        """The sample weight of each label in `found`."""

    def prepare(self, preparation: Preparation) -> None: ...

    def narrow(self, columns: Indices) -> None:
        """From now on, give sparse rows the slots of a state over these columns."""

    def total(self, function: Callable[..., Any], *arguments: Any, size: int = 0) -> Any:
        """The sum of function(examples, *arguments) over the partitions, in a fixed order.

        With the `size` of an answer in numbers, local rows are split too, for the threads.
        """

    def sample(self, size: int) -> Examples:
        """The rows at `sample_positions` among those that have weight."""

    def train(self, learner: Any, randomness: Randomness, n_epochs: int) -> list[Tally]:
        """Take the learner through all rows, this many times."""


def sample_positions(n_rows: int, size: int) -> Array:
    """One from each of `size` equal runs, at offsets that follow no period."""
    if size >= n_rows:
        return np.arange(n_rows)
    runs = np.arange(size)
    return ((runs + runs * _GOLDEN_RATIO % 1.0) * (n_rows / size)).astype(np.intp)


class LocalSource:
    """One partition, read in place."""

    remote = False

    def __init__(
        self, rows: Rows, columns: Columns, y: Data, sample_weight: Data, threads: int
    ) -> None:
        self.outline, self.columns = as_data_set(rows), columns
        self.found, self._labels = read_labels(y, len(self.outline))
        self._weights = read_weights(sample_weight, len(self.outline))
        self.n_values, self.threads = self.outline.size, threads

    def label_totals(self) -> Floats:
        return class_totals(self._labels, self._weights, len(self.found))

    def prepare(self, preparation: Preparation) -> None:
        self.examples = preparation.apply(self.outline, self.found, self._labels, self._weights)
        self.n_rows = self.examples.n_weighted
        self.class_totals = self.examples.class_totals(len(preparation.classes))

    def narrow(self, columns: Indices) -> None:
        self.examples.rows = replace(self.outline, slots=slots_of(columns, self.outline.shape[1]))

    def total(self, function: Callable[..., Any], *arguments: Any, size: int = 0) -> Any:
        # The split depends on the data alone, so the threads cannot change the rounding.
        n_outputs = len(self.class_totals) if len(self.class_totals) > 2 else 1
        n_parts = min(self.n_values * n_outputs // max(PIECE_OF_WORK // 4, 64 * size), 8)
        if not size or n_parts < 2:
            return function(self.examples, *arguments)
        parts = [self.examples[part] for part in shares(len(self.examples), n_parts)]
        return reduce(operator.add, run_all(lambda p: function(p, *arguments), parts, self.threads))

    def sample(self, size: int) -> Examples:
        examples = self.examples
        if size >= len(examples) == self.n_rows:
            return examples
        positions = sample_positions(self.n_rows, size)
        if examples.weights is not None and self.n_rows < len(examples):
            positions = np.flatnonzero(examples.weights)[positions]
        return examples.take(positions)

    def train(self, learner: Learner, randomness: Randomness, n_epochs: int) -> list[Tally]:
        return learner.learn(self.examples, randomness, n_epochs)


class Sample(LocalSource):
    """Some of another source's examples."""

    def __init__(self, examples: Examples, n_classes: int) -> None:
        self.examples, self.outline, self.threads = examples, examples.rows, 1
        self.n_rows, self.n_values = examples.n_weighted, examples.rows.size
        self.class_totals = examples.class_totals(n_classes)
