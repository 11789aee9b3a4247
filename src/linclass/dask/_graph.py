"""Task graphs over the caller's collections, shaped so that a partition is loaded when it is used.

Dask runs a task as soon as it can. Loading a partition waits for nothing, while training on it
waits for the one before, so loads in tasks of their own would run ahead and fill the memory.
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

import numpy as np
from dask.base import get_scheduler
from dask.task_spec import DataNode, GraphNode, Task, TaskRef
from dask.typing import Key

from linclass._threads import pieces
from linclass._types import Data
from linclass.dask._internals import is_shuffle_hub, is_shuffle_output, tasks_of

# A result with several users is computed again by each, unless it has more users than this, or
# draws on more loads than this, as a column mean does.
_MOST_USERS, _MOST_LOADS = 16, 3
_FAN_IN = 8

# step(value, item) gives the next value.
Step = Callable[[Any, Any], Any]


class Inputs:
    """The tasks that make the partitions of some collections."""

    def __init__(self, collections: Sequence[Data]) -> None:
        self.schedule = get_scheduler(collections=collections[:1])
        self.nodes, self.keys = tasks_of(collections)
        self.inline([key for keys in self.keys for key in keys])

    def inline(self, uses: list[Key]) -> None:
        """Choose what to compute inside its user, given a key for each task that takes one."""
        nodes = self.behind(uses)
        needs = {key: self._needs(node) for key, node in nodes.items()}
        users = Counter([*uses, *(key for keys in needs.values() for key in keys)])
        loads: dict[Key, set[Key]] = {}
        for key in TopologicalSorter(needs).static_order():
            pinned = any(is_shuffle_hub(k, nodes[k]) for k in (key, *needs[key]))
            if pinned or isinstance(nodes[key], DataNode):
                continue
            behind = {load for k in needs[key] for load in loads.get(k, ())} or {key}
            if users[key] == 1 or (users[key] <= _MOST_USERS and len(behind) <= _MOST_LOADS):
                loads[key] = behind
        self.inlined = set(loads)

    def behind(
        self, keys: Iterable[Key], among: Container[Key] | None = None
    ) -> dict[Key, GraphNode]:
        """These keys and all that they depend on, as far as it can be reached through `among`."""
        found: dict[Key, GraphNode] = {}
        pending = list(keys)
        while pending:
            key = pending.pop()
            if key in (self.nodes if among is None else among) and key not in found:
                found[key] = self.nodes[key]
                pending.extend(found[key].dependencies)
        return found

    def shuffling(self, keys: list[Key]) -> tuple[int, int]:
        """How many partitions these were shuffled into, and out of how many that were loaded.

        The order that a shuffle leaves depends on both. One that all the partitions draw on alike
        only made a table to look values up in.
        """
        common = self.behind(keys[:1]).keys() & self.behind(keys[1:][-1:])
        outputs: list[Any] = list(filter(is_shuffle_output, self.behind(keys)))
        names = {key[0] for key in outputs if key not in common}
        outputs = [key for key in outputs if key[0] in names]
        loads = [key for key, node in self.behind(outputs).items() if not self._needs(node)]
        return len(outputs), len(loads)

    def _needs(self, node: GraphNode) -> list[Key]:
        return [key for key in node.dependencies if key in self.nodes]


class Graph:
    """One computation. Its shape depends on the partitions alone, and so does every rounding."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.token = inputs, uuid4().hex
        self.tasks: dict[Key, GraphNode] = {}

    def add(self, name: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key = (f"linclass-{name}-{self.token}", len(self.tasks))
        task = Task(key, _quietly, function, *arguments)
        loading = self.inputs.behind(task.dependencies, self.inputs.inlined)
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
            terms = [self.add("sum", add_up, *terms[part]) for part in pieces(len(terms), _FAN_IN)]
        shared = self.inputs.behind(
            key for task in self.tasks.values() for key in task.dependencies
        )
        (total,) = self.inputs.schedule(shared | self.tasks, [terms[0].key])
        # Arrays can arrive unaligned, and numpy would then sum them in another order.
        return deepcopy(total)


def _quietly(function: Callable[..., Any], *arguments: Any) -> Any:
    with np.errstate(all="ignore"):  # Overflow is judged by the results.
        return function(*arguments)


def _advance(carried: tuple[Step, Any], item: Any, last: bool) -> Any:
    step, value = carried
    value = step(value, item)
    return value if last else (step, value)


def add_up(*terms: Any) -> Any:
    present = [term for term in terms if term is not None]
    return reduce(operator.add, present) if present else None
