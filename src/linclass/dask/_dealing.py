"""Which rows each lane trains on, round by round.

Blocks that are alike are trained on whole. Blocks whose classes differ, as in a table sorted by
label, would each teach that the other classes do not exist. Their rows are dealt out instead.
The rows of each class stand in line, block after block, and a hand takes the next equal part of
every line. A round deals one hand to each lane, so only those rows are in memory at once.
"""

import heapq
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from dask.task_spec import List

from linclass._inputs.features import read_rows
from linclass._inputs.rows import Examples
from linclass._types import Array, Codes, Data, Floats
from linclass.dask._blocks import Blocks
from linclass.dask._graph import Graph
from linclass.dask._reading import Block, Reader
from linclass.dask._survey import Census

_SMALLEST_HAND = 1 << 23  # In bytes. Below this the tasks cost more than the training.
_TOLERATED_SKEW = 0.05  # The variance of a class's share of a block, over its mean squared.

# X, labels and weights, as a tuple because Dask can tell the size of one.
Cards = tuple[Data, Codes, Floats | None]


@dataclass(slots=True)
class Round:
    graph: Graph
    lanes: list[list[Any]]  # For each lane, the arguments of its tasks in turn.
    read: Callable[[Any], Examples]  # What a task does with its argument.


class Dealer:
    def __init__(
        self, blocks: Blocks, reader: Reader, census: Census, n_bytes: int, n_lanes: int
    ) -> None:
        self.blocks, self.reader, self.census = blocks, reader, census
        self.filled = np.flatnonzero(census.lengths)
        self.n_lanes = min(n_lanes, len(self.filled))
        self.totals = np.bincount(census.label, census.rows).astype(int)
        self.skewed = _is_skewed(census, self.totals)
        n_hands = min(len(self.filled), n_bytes / _SMALLEST_HAND)
        self.n_rounds = max(round(n_hands / self.n_lanes), 1)

    def epoch(self, seed: int | None) -> Iterator[Round]:
        """Rounds that hold each row once. With no seed, each lane has its rows in order."""
        generator = np.random.default_rng(seed)
        order = self.filled if seed is None else generator.permutation(self.filled)
        if seed is None or not self.skewed:
            yield self._whole_blocks(order)
            return
        ahead = self._rows_ahead(order)
        for number in range(self.n_rounds):
            yield self._hands(ahead, number, seed)

    def _whole_blocks(self, order: Array) -> Round:
        lanes: list[list[Any]] = [[] for _ in range(self.n_lanes)]
        loads = [(0, lane) for lane in range(self.n_lanes)]
        for i in order.tolist():
            n_rows, lane = loads[0]
            lanes[lane].append(self.blocks.block(i))
            heapq.heapreplace(loads, (n_rows + self.census.lengths[i], lane))
        return Round(Graph(self.blocks.inputs), lanes, self.reader.narrow_examples)

    def _rows_ahead(self, order: Array) -> Array:
        """For each entry of the census, the rows of its class in the blocks that come earlier."""
        census = self.census
        turn = np.zeros(len(self.blocks), int)
        turn[order] = np.arange(len(order))
        line = np.lexsort([turn[census.block], census.label])
        ahead = np.empty_like(census.rows)
        ahead[line] = census.rows[line].cumsum() - census.rows[line]
        ahead -= (self.totals.cumsum() - self.totals)[census.label]
        return ahead

    def _hands(self, ahead: Array, number: int, seed: int) -> Round:
        graph, census, n_lanes = Graph(self.blocks.inputs), self.census, self.n_lanes
        # Where each of this round's hands starts and stops, in the line of each class.
        steps = number * n_lanes + np.arange(n_lanes + 1)
        edges = np.outer(steps, self.totals) // (self.n_rounds * n_lanes)
        start, stop = np.clip(edges[[0, -1]][:, census.label] - ahead, 0, census.rows)
        hands: list[list[Any]] = [[] for _ in range(n_lanes)]
        for i in np.unique(census.block[stop > start]).tolist():
            own = slice(*census.block.searchsorted([i, i + 1]))
            cuts = np.clip(edges[:, census.label[own]] - ahead[own], 0, census.rows[own])
            dealt = graph.add("deal", _deal, self.reader, self.blocks.block(i), cuts, seed)
            # Taken out where they were dealt, so that a lane fetches only its own.
            for lane in np.flatnonzero(np.diff(cuts, axis=0).any(axis=1)).tolist():
                hands[lane].append(graph.add("cards", operator.getitem, dealt, lane))
        return Round(graph, [[List(*hand)] for hand in hands if hand], _pick_up)


def _is_skewed(census: Census, totals: Array) -> bool:
    """Does some class's share vary between the blocks, by more than chance would make it?"""
    expected = census.lengths[census.block] * (totals / totals.sum())[census.label]
    chi_squared = np.bincount(census.label, census.rows / expected * census.rows) - totals
    freedom = np.count_nonzero(census.lengths) - 1
    chance = freedom + 5.0 * np.sqrt(2.0 * freedom)
    return bool((chi_squared > chance + _TOLERATED_SKEW * totals).any())


def _deal(reader: Reader, block: Block, cuts: Array, seed: int) -> list[Cards]:
    """Lane i gets the rows ranked from cuts[i] to cuts[i + 1] in each class of the block."""
    examples = reader.narrow_examples(block)
    rows, labels, weights = examples.rows, examples.labels, examples.weights
    assert labels is not None
    # Every round of an epoch ranks the rows alike.
    ranked = np.random.default_rng([seed, block.number]).permutation(len(rows))
    ranked = ranked[labels[ranked].argsort(kind="stable")]
    counts = np.bincount(labels)
    firsts = (counts.cumsum() - counts)[counts > 0]
    piles = [
        np.sort(np.concatenate([ranked[a:b] for a, b in zip(starts, stops, strict=True)]))
        for starts, stops in pairwise(firsts + cuts)
    ]
    X = rows.values
    if rows.sparse:
        from scipy.sparse import csr_array

        X = csr_array((X[rows.stored], rows.indices, rows.indptr), rows.shape)
    return [(X[pile], labels[pile], None if weights is None else weights[pile]) for pile in piles]


def _pick_up(hand: list[Cards]) -> Examples:
    X, labels, weights = zip(*hand, strict=True)
    stack = np.concatenate
    if not isinstance(X[0], np.ndarray):
        from scipy.sparse import vstack as stack  # type: ignore[no-redef]
    return Examples(
        read_rows(stack(X)),
        np.concatenate(labels),
        None if weights[0] is None else np.concatenate(weights),
    )
