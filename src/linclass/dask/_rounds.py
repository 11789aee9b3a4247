"""Which rows each copy of the weights trains on, round by round.

Partitions that are alike are trained on whole. Those whose classes differ, as in a table sorted by
label, would each teach that the other classes do not exist. They are cut into stratified folds
instead: the rows of each class stand in line, partition after partition, and a fold takes the next
equal part of every line. A round makes one fold for each copy, so only those are in memory at once.
"""

import heapq
import operator
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from dask.sizeof import sizeof
from dask.task_spec import List

from linclass._inputs.rows import Examples
from linclass._types import Array, Floats
from linclass.dask._graph import Graph
from linclass.dask._partitions import Partitions
from linclass.dask._reading import Partition, Reader, joined, picked

_USUAL_COPIES, _MOST_COPIES = 4, 16
_SMALLEST_FOLD = 1 << 20  # In values. Below this the tasks cost more than the training.
_TOLERATED_SKEW = 0.05  # The variance of a class's share of a partition, over its mean squared.


class Round(NamedTuple):
    graph: Graph
    chains: list[list[Any]]  # For each copy, the arguments of its tasks in turn.
    read: Callable[[Any], Examples]  # What a task does with its argument.


class Rounds:
    def __init__(
        self, partitions: Partitions, reader: Reader, counts: Array, weights: Floats, n_values: int
    ) -> None:
        """`counts` has a line for each partition, with its rows of each class.

        `weights` has the total of each class.
        """
        self.partitions, self.reader, self.counts = partitions, reader, counts
        self.filled = np.flatnonzero(counts.any(axis=1))
        width = len(reader.columns if reader.in_use is None else reader.in_use)
        n_copies = partitions.n_lanes or _copies_for(counts.sum(axis=0), weights, width)
        self.n_copies = min(n_copies, len(self.filled))
        self.skewed = _is_skewed(counts[self.filled][:, counts.any(axis=0)])
        n_folds = min(len(self.filled), n_values / _SMALLEST_FOLD)
        self.n_rounds = max(round(n_folds / self.n_copies), 1)

    def of_epoch(self, seed: int | None) -> Iterator[Round]:
        """Rounds that hold each row once. With no seed, each copy has its rows in order."""
        if seed is None:
            return iter([self._whole_partitions(self.filled)])
        order = np.random.default_rng(seed).permutation(self.filled)
        if self.skewed:
            return (self._folds(order, number, seed) for number in range(self.n_rounds))
        return iter([self._whole_partitions(order)])

    def _whole_partitions(self, order: Array) -> Round:
        chains: list[list[Any]] = [[] for _ in range(self.n_copies)]
        loads = [(0, copy) for copy in range(self.n_copies)]
        for i in order.tolist():
            n_rows, copy = loads[0]
            chains[copy].append(self.partitions.argument(i))
            heapq.heapreplace(loads, (n_rows + self.counts[i].sum(), copy))
        return Round(Graph(self.partitions.inputs), chains, self.reader.examples)

    def _folds(self, order: Array, number: int, seed: int) -> Round:
        graph, counts, n_copies = Graph(self.partitions.inputs), self.counts[order], self.n_copies
        ahead = counts.cumsum(axis=0) - counts
        # Where each of this round's folds starts and stops, in the line of each class.
        steps = number * n_copies + np.arange(n_copies + 1)
        edges = np.outer(steps, counts.sum(axis=0)) // (self.n_rounds * n_copies)
        start, stop = np.clip(edges[[0, -1], None] - ahead, 0, counts)
        folds: list[list[Any]] = [[] for _ in range(n_copies)]
        for turn in np.flatnonzero((stop > start).any(axis=1)):
            cuts = np.clip(edges - ahead[turn], 0, counts[turn])
            partition = self.partitions.argument(int(order[turn]))
            pieces = graph.add("split", _split, self.reader, partition, cuts, seed)
            # Taken apart where they were made, so that a fold fetches only its own.
            for copy in np.flatnonzero(np.diff(cuts, axis=0).any(axis=1)).tolist():
                folds[copy].append(graph.add("piece", operator.getitem, pieces, copy))
        return Round(graph, [[List(*fold)] for fold in folds if fold], partial(_fold, self.reader))


def _copies_for(counts: Array, weights: Floats, n_columns: int) -> int:
    """Each needs enough rows to learn from: 1,000 at least, and if possible 10 a column."""
    # The effective sample size, which is small if a few rows carry much of the weight.
    n_rows = round(1.0 / (np.square(weights / weights.sum()) / np.maximum(counts, 1)).sum())
    wanted = min(max(n_rows // (10 * n_columns), _USUAL_COPIES), _MOST_COPIES)
    return int(max(min(wanted, n_rows // 1000), 1))


def _is_skewed(counts: Array) -> bool:
    """Does some class's share vary between the partitions, by more than chance would make it?"""
    totals, freedom = counts.sum(axis=0), len(counts) - 1
    expected = np.outer(counts.sum(axis=1), totals / totals.sum())
    chi_squared = (np.square(counts - expected) / expected).sum(axis=0)
    chance = freedom + 5.0 * np.sqrt(2.0 * freedom)
    return bool((chi_squared > chance + _TOLERATED_SKEW * totals).any())


def _split(reader: Reader, partition: Partition, cuts: Array, seed: int) -> list[Examples]:
    """Piece i has the rows ranked from cuts[i] to cuts[i + 1] in each class."""
    examples = reader.examples(partition)
    assert examples.labels is not None
    # Every round of an epoch ranks the rows alike.
    ranked = np.random.default_rng([seed, partition.number]).permutation(examples.weighted_rows())
    ranked = ranked[examples.labels[ranked].argsort(kind="stable")]
    firsts = examples.labels[ranked].searchsorted(np.arange(cuts.shape[1]))
    pieces = (
        np.concatenate([ranked[a:b] for a, b in zip(starts, stops, strict=True)])
        for starts, stops in pairwise(firsts + cuts)
    )
    return [picked(examples, np.sort(piece)) for piece in pieces]


def _fold(reader: Reader, pieces: list[Examples]) -> Examples:
    return reader.narrowed(joined(pieces))


@sizeof.register(Examples)  # type: ignore[no-untyped-call, untyped-decorator]
def _size(examples: Examples) -> int:
    """Dask moves the smaller inputs of a task to the worker that has the larger."""
    return examples.rows.values.nbytes + examples.rows.indices.nbytes
