"""What Dask has no public route to. The bounds on its version in pyproject.toml are for this file.

That is to optimize several frames together, to read tasks of the old style, and to tell which
tasks make up a shuffle.
"""

# Much of Dask has no annotations.
# mypy: allow-untyped-calls

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dask.array as da
from dask._task_spec import convert_legacy_graph
from dask.base import collections_to_expr
from dask.core import flatten
from dask.task_spec import GraphNode, Task, TaskRef
from dask.typing import Key

from linclass._types import Data

_SHUFFLE_OUTPUT = re.compile(r"((disk|task|simple|p2p)shuffle|hashjoinp2p|broadcastjoin)-")
_ORIGIN = "_linclass_origin"


def tasks_of(collections: Sequence[Data]) -> tuple[dict[Key, GraphNode], list[list[Key]]]:
    """One graph for all the collections, and the keys of each one's partitions."""
    graph: dict[Key, Any] = {}
    frames = [c for c in collections if not isinstance(c, da.Array)]
    keys_of_frames: list[Any] = []
    if frames:
        plan = _optimized(frames)
        graph.update(plan.__dask_graph__())
        keys_of_frames = plan.__dask_keys__()
    keys = []
    for collection in collections:
        if isinstance(collection, da.Array):
            graph.update(collection.__dask_graph__())
            keys.append(list(flatten(collection.__dask_keys__())))
        else:
            keys.append(keys_of_frames.pop(0))
    nodes = convert_legacy_graph(graph)
    return {key: _in_order(key, node) for key, node in nodes.items()}, keys


def _optimized(frames: list[Data]) -> Any:
    """One plan for all the frames, so that X and y share a read or a shuffle."""
    from dask.dataframe.dask_expr._expr import Blockwise

    plan: Any = collections_to_expr(frames)
    try:
        plan = plan.simplify()
    except (KeyError, ValueError):  # Dask fails so on two selections from a categorized frame.
        return plan.lower_completely()
    # `optimize` merges files according to the columns that are read, so y on its own would not
    # have the partitions of X. Operations across partitions count on that, but the rest need not.
    if all(isinstance(step, Blockwise) for frame in plan for step in frame.walk()):
        return plan.lower_completely()
    return plan.optimize()


def is_shuffle_output(key: Key) -> bool:
    return isinstance(key, tuple) and bool(_SHUFFLE_OUTPUT.match(str(key[0])))


def is_shuffle_hub(key: Key, node: GraphNode) -> bool:
    """Do the tasks beside this one pass rows through side effects, on workers or in a file?"""
    return node.block_fusion or _is_shuffle_file(key)


def _is_shuffle_file(key: Key) -> bool:
    return isinstance(key, tuple) and str(key[0]).startswith("zpartd-")


def _in_order(key: Any, node: GraphNode) -> GraphNode:
    """The node, under its key in the graph, and with an `_OrderedFile` if it shuffles on disk."""
    for file in filter(_is_shuffle_file, node.dependencies):
        node = node.substitute({file: Task(None, _OrderedFile, TaskRef(file), key[-1])})
    return node if node.key == key else Task(key, _identity, node)


def _identity(value: Any) -> Any:
    return value


@dataclass
class _OrderedFile:
    """A disk shuffle's file, giving rows in their original order and not as threads wrote them."""

    file: Any
    partition: int

    def append(self, groups: dict[int, Data], **options: Any) -> None:
        origin = {_ORIGIN: self.partition}
        self.file.append({i: rows.assign(**origin) for i, rows in groups.items()}, **options)

    def get(self, group: int) -> Data:
        rows = self.file.get(group)
        return rows.sort_values(_ORIGIN, kind="stable").drop(columns=_ORIGIN) if len(rows) else rows

    def drop(self) -> None:
        self.file.drop()
