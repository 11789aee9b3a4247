"""X, y and sample_weight, cut along the partitions of X."""

# Much of Dask has no annotations.
# mypy: allow-untyped-calls

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.task_spec import List, Task, TaskRef

from linclass._inputs.labels import read_labels
from linclass._inputs.weights import read_weights
from linclass._threads import shares
from linclass._types import Data
from linclass.dask._graph import Graph, Inputs, add_up
from linclass.dask._reading import CURE, Partition

# A sum runs in as many chains as leave this many numbers in partial sums, within these limits.
_SIZE_OF_SUMS, _FEWEST_CHAINS, _MOST_CHAINS = 1 << 24, 4, 256

# Where a partition's rows lie in y or in sample_weight: chunks, and a run of rows in each.
Spans = list[tuple[int, slice]]


def in_whole_rows(X: Data) -> Data:
    """X, with whole rows in each chunk."""
    if not (is_dask_collection(X) and hasattr(X, "ndim")):
        raise TypeError(
            f"X must be a Dask array or frame, not {type(X).__name__}. For data that this "
            "process can read, a memory map included, call the estimator's own method."
        )
    if X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, a row per sample, not {X.ndim}.")
    if not isinstance(X, da.Array):
        return X
    if np.isnan(X.shape[1]):
        raise ValueError("X has an unknown number of columns. Call X.compute_chunk_sizes() first.")
    return X.rechunk({1: -1}, method="tasks") if X.numblocks[1] > 1 else X


class Partitions:
    """The partitions of X, each with the labels and weights of its rows."""

    def __init__(
        self, X: Data, y: Data, sample_weight: Data, n_lanes: int | None, measure: bool
    ) -> None:
        """Equally many partitions of unknown size are taken to match, unless `measure` is set."""
        self.X, self.n_lanes = in_whole_rows(X), n_lanes
        # None, or one number for all rows, goes to each task as it is.
        vectors, self.weight = {"y": _labels(y)}, _weights(sample_weight)
        if is_dask_collection(self.weight):
            vectors["sample_weight"], self.weight = self.weight, None
        collections = [*vectors.values(), self.X]
        self.inputs = self.without_X = Inputs(collections)
        _check_shuffles(self.inputs, list(vectors))
        self.edges: list[int] = []  # The row at which each starts, once it is known.
        if not measure and None in map(_known_lengths, collections):
            # Without X beside it, y is one column of a Parquet file and far cheaper to read.
            alone = Inputs(collections[:-1])
            if {len(keys) for keys in self.inputs.keys + alone.keys} == {len(self)}:
                self.without_X = alone
                self.spans = [[[(i, slice(None))] for i in range(len(self))] for _ in vectors]
                return
        *others, lengths = _lengths(collections, self.inputs)
        self.edges = np.cumsum([0, *lengths]).tolist()
        self.spans = [_spans(lengths, *pair) for pair in zip(others, vectors, strict=True)]
        keys = self.inputs.keys
        uses = [keys[v][c] for v, spans in enumerate(self.spans) for s in spans for c, _ in s]
        self.inputs.inline(uses + keys[-1])

    def __len__(self) -> int:
        return len(self.inputs.keys[-1])

    def argument(self, i: int, with_X: bool = True) -> Task:
        """For a task, at which it arrives as a `Partition`."""
        keys, edges = (self.inputs if with_X else self.without_X).keys, self.edges
        y, *weights = [
            Task(None, _join, List(*(TaskRef(chunks[c]) for c, _ in spans[i])), spans[i])
            for chunks, spans in zip(keys, self.spans, strict=False)
        ]
        X = TaskRef(keys[-1][i]) if with_X else None
        start, length = (edges[i], edges[i + 1] - edges[i]) if edges else (None, None)
        return Task(None, Partition, i, start, length, X, y, *weights or [self.weight])

    def total(
        self,
        ask: Callable[[Partition], Any],
        size: int = 0,
        with_X: bool = True,
        only: Sequence[int] = (),
    ) -> Any:
        """The sum, in order, of the answers that are not None. Each has about `size` numbers."""
        graph = Graph(self.inputs if with_X else self.without_X)
        affordable = max(_SIZE_OF_SUMS // max(size, 1), _FEWEST_CHAINS)
        arguments = [self.argument(i, with_X) for i in only or range(len(self))]
        runs = shares(len(arguments), self.n_lanes or min(affordable, _MOST_CHAINS))
        step = partial(_add_answer, ask)
        return graph.sum([graph.chain("read", step, None, arguments[run]) for run in runs])


def _add_answer(ask: Callable[[Partition], Any], total: Any, partition: Partition) -> Any:
    return add_up(total, ask(partition))


def _labels(y: Data) -> Data:
    if not is_dask_collection(y):
        found, codes = read_labels(y, len(y) if hasattr(y, "__len__") else 1)
        return da.from_array(found[codes], chunks=1 << 16, name=False)
    if y.ndim == 1:
        return y
    is_array = isinstance(y, da.Array)
    width = y.shape[1:] if is_array else (len(y.columns),)
    read_labels(np.zeros((1, *width)), 1)  # Warns of a column vector, and refuses anything wider.
    return y[:, 0] if is_array else y.iloc[:, 0]


def _weights(sample_weight: Data) -> Data:
    if is_dask_collection(sample_weight):
        if sample_weight.ndim != 1:
            raise ValueError(f"sample_weight must have 1 dimension, not {sample_weight.ndim}.")
        return sample_weight
    weights = read_weights(sample_weight, np.size(sample_weight))
    if np.ndim(sample_weight):
        return da.from_array(weights, chunks=1 << 16, name=False)
    return sample_weight


def _check_shuffles(inputs: Inputs, names: list[str]) -> None:
    *others, of_X = map(inputs.shuffling, inputs.keys)
    for name, shuffling in zip(names, others, strict=True):
        if shuffling != of_X:
            raise ValueError(
                f"X and {name} were not shuffled together, so their rows may not match. {CURE}"
            )


def _known_lengths(collection: Data) -> list[int] | None:
    known = isinstance(collection, da.Array) and not np.isnan(collection.shape[0])
    return list(collection.chunks[0]) if known else None


def _lengths(collections: list[Data], inputs: Inputs) -> list[list[int]]:
    known, graph = list(map(_known_lengths, collections)), Graph(inputs)
    unknown = [key for k, keys in zip(known, inputs.keys, strict=True) if not k for key in keys]
    tasks = [graph.add("length", _length, TaskRef(key)) for key in unknown]
    found = dict(zip(unknown, graph.sum(tasks), strict=True)) if tasks else {}
    return [k or [found[key] for key in keys] for k, keys in zip(known, inputs.keys, strict=True)]


def _length(chunk: Data) -> list[int]:
    return [chunk.shape[0]]


def _spans(lengths: list[int], chunk_lengths: list[int], name: str) -> list[Spans]:
    if sum(lengths) != sum(chunk_lengths):
        raise ValueError(
            f"X and {name} differ in length: {sum(lengths)} rows, but {sum(chunk_lengths)} values."
        )
    edges = np.cumsum([0, *chunk_lengths])

    def covering(start: int, stop: int) -> Spans:
        chunks = range(edges.searchsorted(start, "right") - 1, edges.searchsorted(stop))
        return [(c, slice(max(start - edges[c], 0), stop - edges[c])) for c in chunks]

    return [covering(*block) for block in pairwise(np.cumsum([0, *lengths]))]


def _join(chunks: list[Data], spans: Spans) -> Data:
    parts = [
        getattr(chunk, "iloc", chunk)[rows] for chunk, (_, rows) in zip(chunks, spans, strict=True)
    ]
    if len(parts) == 1:
        return parts[0]
    return np.ma.concatenate([np.asanyarray(part) for part in parts]) if parts else np.empty(0)
