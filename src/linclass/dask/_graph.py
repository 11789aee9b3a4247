"""Task graphs over the caller's collections, shaped so that a block is loaded when it is used.

Dask runs a task as soon as it can. Loading a block waits for nothing, while training on it waits
for the block before, so loads in tasks of their own would run ahead and fill the memory.
"""

# Much of Dask has no annotations.
# mypy: allow-untyped-calls

import operator
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from copy import deepcopy
from functools import reduce
from graphlib import TopologicalSorter
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask._task_spec import convert_legacy_graph
from dask.base import collections_to_expr, get_scheduler
from dask.core import flatten
from dask.task_spec import DataNode, GraphNode, Task, TaskRef
from dask.typing import Key

from linclass._threads import pieces
from linclass._types import Data

# A result with several users is computed again by each, unless it has more users than this, or
# draws on more loads than this, as a column mean does.
_MOST_USERS, _MOST_LOADS = 16, 3
_FAN_IN = 8

# step(value, item) gives the next value.
Step = Callable[[Any, Any], Any]


class Sources:
    """The tasks that make the chunks of some collections."""

    def __init__(self, collections: Sequence[Data], uses: Iterable[tuple[int, int]] = ()) -> None:
        """`uses` names a collection and a chunk of it, once for each task that will take it."""
        self.schedule = get_scheduler(collections=collections[:1])
        self.nodes, self.keys = _materialize(collections)
        self.inlined = _to_inline(self.nodes, [self.keys[which][chunk] for which, chunk in uses])

    def ancestors(self, nodes: Iterable[GraphNode], among: Container[Key]) -> dict[Key, GraphNode]:
        """What these nodes depend on, as far as it can be reached through the keys `among`."""
        found: dict[Key, GraphNode] = {}
        pending = list(nodes)
        while pending:
            for key in pending.pop().dependencies:
                if key in among and key not in found:
                    found[key] = self.nodes[key]
                    pending.append(found[key])
        return found


def _materialize(collections: Sequence[Data]) -> tuple[dict[Key, GraphNode], list[list[Key]]]:
    """Collections of one kind are optimized together, so that X and y share a read or a shuffle."""
    nodes, keys = {}, {}
    for kind in {isinstance(collection, da.Array) for collection in collections}:
        alike = {i: c for i, c in enumerate(collections) if isinstance(c, da.Array) == kind}
        # Tuning would merge the partitions of a frame, according to the columns that are read.
        with dask.config.set({"optimization.tune.active": False}):
            expression = collections_to_expr(list(alike.values())).optimize()
            nodes.update(expression.__dask_graph__())
        for i, nested in zip(alike, expression.__dask_keys__(), strict=True):
            keys[i] = list(flatten(nested))
    return convert_legacy_graph(nodes), [keys[i] for i in range(len(collections))]


def _to_inline(nodes: dict[Key, GraphNode], outputs: list[Key]) -> set[Key]:
    """The keys to compute inside the task that uses them."""
    needs = {key: [k for k in node.dependencies if k in nodes] for key, node in nodes.items()}
    users = Counter([*outputs, *(key for keys in needs.values() for key in keys)])
    loads: dict[Key, set[Key]] = {}
    for key in TopologicalSorter(needs).static_order():
        pinned = any(_is_hub_of_shuffle(k, nodes[k]) for k in (key, *needs[key]))
        if pinned or isinstance(nodes[key], DataNode):
            continue
        behind = {load for k in needs[key] for load in loads.get(k, ())} or {key}
        if users[key] == 1 or (users[key] <= _MOST_USERS and len(behind) <= _MOST_LOADS):
            loads[key] = behind
    return set(loads)


def _is_hub_of_shuffle(key: Key, node: GraphNode) -> bool:
    """A shuffle works by side effects, on workers or in a file: its tasks must stay as they are."""
    return node.block_fusion or "zpartd-" in str(key)


class Graph:
    """One computation. Its shape depends on the blocks alone, and so does every rounding."""

    def __init__(self, sources: Sources) -> None:
        self.sources, self.token = sources, uuid4().hex
        self.tasks: dict[Key, GraphNode] = {}

    def add(self, name: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key = (f"linclass-{name}-{self.token}", len(self.tasks))
        task = Task(key, _quietly, function, *arguments)
        loading = self.sources.ancestors([task], self.sources.inlined)
        self.tasks[key] = Task.fuse(task, *loading.values(), key=key) if loading else task
        return TaskRef(key)

    def chain(self, name: str, step: Step, start: Any, items: Sequence[Any]) -> TaskRef:
        """Take a value through the items, a task for each.

        The first task holds `step` and `start` and hands them on. As a shared dependency, they
        would draw every chain to the one worker that had them.
        """
        carried: Any = (step, start)
        for i, item in enumerate(items):
            last = i == len(items) - 1
            carried = self.add(name if i else f"first-{name}", _advance, carried, item, last)
        return TaskRef(carried.key)

    def sum(self, terms: Sequence[TaskRef]) -> Any:
        """Compute the terms, and add them up in a tree."""
        while len(terms) > 1:
            terms = [self.add("sum", _sum, *terms[part]) for part in pieces(len(terms), _FAN_IN)]
        shared = self.sources.ancestors(self.tasks.values(), self.sources.nodes)
        (total,) = self.sources.schedule(shared | self.tasks, [terms[0].key])
        # Arrays can arrive unaligned, and numpy would then sum them in another order.
        return deepcopy(total)


def _quietly(function: Callable[..., Any], *arguments: Any) -> Any:
    with np.errstate(all="ignore"):  # Overflow is judged by the results.
        return function(*arguments)


def _advance(carried: tuple[Step, Any], item: Any, last: bool) -> Any:
    step, value = carried
    value = step(value, item)
    return value if last else (step, value)


def _sum(*terms: Any) -> Any:
    return reduce(operator.add, terms)
