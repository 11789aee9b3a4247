"""The answers that `fit` needs about its rows, each from one pass over the partitions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import dask.array as da
import numpy as np

from linclass._inputs.categories import has_many_levels
from linclass._inputs.columns import Columns
from linclass._inputs.encoding import encode
from linclass._inputs.features import refuse_empty
from linclass._inputs.labels import read_labels
from linclass._inputs.rows import Examples
from linclass._inputs.weights import class_totals
from linclass._model.classes import Classes
from linclass._params import Settings
from linclass._results import Tally
from linclass._solvers.randomness import Randomness
from linclass._solvers.source import LocalSource, Preparation, sample_positions
from linclass._types import Array, Floats, Indices
from linclass.dask._mixing import Mixing
from linclass.dask._partitions import Partitions
from linclass.dask._reading import Partition, Reader, joined, located, picked
from linclass.dask._rounds import Rounds


@dataclass(slots=True)
class Summary:
    """What the first pass finds in some partitions."""

    lengths: list[int]
    labels: list[Array]  # Those of each partition that has rows.
    weights: list[Floats]  # The weight of each of those labels.
    # These are found only if the pass reads X.
    columns: Columns | None = None
    n_values: int = 0
    sparse: bool = False

    def __add__(self, other: "Summary") -> "Summary":
        columns = [part.columns for part in (self, other) if part.columns is not None]
        return Summary(
            self.lengths + other.lengths,
            self.labels + other.labels,
            self.weights + other.weights,
            Columns.merged(columns) if columns else None,
            self.n_values + other.n_values,
            self.sparse or other.sparse,
        )


class DaskSource:
    """A `Source` whose rows stay on the workers."""

    remote = True

    def __init__(
        self, partitions: Partitions, settings: Settings, start: Columns | None, measure: bool
    ) -> None:
        """`start` has the columns of a warm model."""
        X, learn_gaps = partitions.X, settings.missing == "learn"
        blank = np.empty((0, X.shape[1]), X.dtype) if isinstance(X, da.Array) else X._meta
        rows, columns = encode(blank, None if start is None else start.copy())
        # Dense numbers need no pass of their own to tell their size and their columns.
        with_X = measure or learn_gaps or not columns.plain or hasattr(X._meta, "tocsr")
        summary = partitions.total(partial(_summarize, columns, learn_gaps), with_X=with_X)
        partitions.edges = np.cumsum([0, *summary.lengths]).tolist()
        if summary.columns is not None:
            columns = Columns.merged([summary.columns], columns)
            summary = replace(summary, sparse=summary.sparse or has_many_levels(columns))
        shape = (partitions.edges[-1], len(columns))
        self.outline = replace(rows, shape=shape, sparse=summary.sparse)
        refuse_empty(self.outline)
        self.partitions, self.columns, self.threads = partitions, columns, settings.threads
        self.n_values = summary.n_values if summary.sparse else shape[0] * shape[1]

        # numpy would join numbers and text as text.
        mixed = len({labels.dtype.kind for labels in summary.labels}) > 1
        every = np.concatenate(summary.labels, dtype=object if mixed else None)
        self.found, codes = read_labels(every, len(every))
        self._label_totals = class_totals(codes, np.concatenate(summary.weights), len(self.found))
        self.reader = Reader(columns, learn_gaps, summary.sparse, Preparation(Classes(self.found)))

    def collected(self) -> LocalSource:
        """All the rows, in this process."""
        examples = joined(self.total(_all_rows))
        rows, y = replace(examples.rows, names=self.outline.names), self.found[examples.labels]
        return LocalSource(rows, self.columns, y, examples.weights, self.threads)

    def label_totals(self) -> Floats:
        return self._label_totals

    def prepare(self, preparation: Preparation) -> None:
        self.reader = replace(self.reader, preparation=preparation)
        answers = self.partitions.total(partial(_count_classes, self.reader), with_X=False)
        self.counts, totals = map(np.array, zip(*answers, strict=True))
        self.n_rows, self.class_totals = int(self.counts.sum()), totals.sum(axis=0)

    def narrow(self, columns: Indices) -> None:
        self.reader = replace(self.reader, in_use=columns)

    def total(self, function: Callable[..., Any], *arguments: Any, size: int = 0) -> Any:
        return self.partitions.total(partial(_answer, self.reader, function, arguments), size)

    def sample(self, size: int) -> Examples:
        positions = sample_positions(self.n_rows, size)
        edges = np.cumsum([0, *self.counts.sum(axis=1)])
        needed = np.unique(edges.searchsorted(positions, "right") - 1).tolist()
        parts = self.partitions.total(partial(_sample, self.reader, positions, edges), only=needed)
        return self.reader.narrowed(joined(parts))

    def train(self, learner: Any, randomness: Randomness, n_epochs: int) -> list[Tally]:
        return [self._mixing.epoch(learner, randomness) for _ in range(n_epochs)]

    @cached_property
    def _mixing(self) -> Mixing:
        return Mixing(
            Rounds(self.partitions, self.reader, self.counts, self.class_totals, self.n_values)
        )


def _summarize(start: Columns, learn_gaps: bool, partition: Partition) -> Summary:
    with located(partition.number, partition.start):
        found, labels, weights = partition.targets()
        if not len(labels):  # An empty chunk may have any dtype.
            return Summary([0], [], [])
        summary = Summary([len(labels)], [found], [class_totals(labels, weights, len(found))])
        if partition.X is None:
            return summary
        rows, columns = encode(partition.X, start.copy(), learn_gaps=learn_gaps)
    return replace(summary, columns=columns, n_values=rows.size, sparse=rows.sparse)


def _count_classes(reader: Reader, partition: Partition) -> list[tuple[Array, Floats]]:
    """Each class's rows that have weight, and that weight."""
    examples, n_classes = reader.examples(partition), len(reader.preparation.classes)
    assert examples.labels is not None
    counts = np.bincount(examples.labels[examples.weighted_rows()], minlength=n_classes)
    return [(counts, examples.class_totals(n_classes))]


def _answer(
    reader: Reader, function: Callable[..., Any], arguments: tuple[Any, ...], partition: Partition
) -> Any:
    examples = reader.examples(partition)
    with located(partition.number, partition.start):
        return function(examples, *arguments) if len(examples) else None


def _all_rows(examples: Examples) -> list[Examples]:
    examples.rows.refuse_non_finite()  # Only here can the message name the partition.
    return [picked(examples, np.arange(len(examples)))]


def _sample(reader: Reader, positions: Array, edges: Array, partition: Partition) -> list[Examples]:
    start, stop = edges[partition.number : partition.number + 2]
    own = positions[slice(*positions.searchsorted([start, stop]))] - start
    examples = reader.examples(partition)
    return [picked(examples, examples.weighted_rows()[own])]
