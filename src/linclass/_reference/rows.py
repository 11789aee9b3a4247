"""Reading X, as float64 and standardized if asked."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from linclass._inputs.rows import Examples, Rows
from linclass._model.state import Scaling
from linclass._threads import pieces, pulse
from linclass._types import Array, Floats


class Chunk(NamedTuple):
    """Some rows. Outside `columns` they are zero, also once standardized."""

    columns: Any
    X: Floats
    targets: Floats  # -1 or +1, with a column per output.
    weights: Floats


def read(rows: Rows, which: Array, scaling: Scaling | None) -> tuple[Any, Floats]:
    """Some columns, and these rows' values in them."""
    taken = rows.take(which)
    columns: Any = slice(None)
    X = taken.values
    if rows.sparse:
        columns = (
            np.union1d(taken.columns, scaling.centred) if scaling else np.unique(taken.columns)
        )
        X = np.zeros((len(which), len(columns)))
        row_of = np.repeat(np.arange(len(which)), np.diff(taken.indptr))
        X[row_of, columns.searchsorted(taken.columns)] = taken.values
    if scaling:
        return columns, (X - scaling["center"][columns]) * scaling["factor"][columns]
    return columns, X.astype(np.float64, copy=False)


def runs(rows: Rows, length: int, n_outputs: int = 1) -> list[slice]:
    """Few enough rows at a time to hold as a dense block, with their scores."""
    values = 1 << (10 if rows.sparse else 16)
    return pieces(length, min(values // (rows.size // max(len(rows), 1) + 8), 2**16 // n_outputs))


def chunks(
    examples: Examples, which: Array, scaling: Scaling | None, n_outputs: int
) -> Iterator[Chunk]:
    """Those of these rows that have weight. Without labels, every target is 0."""
    classes, labels = np.arange(n_outputs) + (n_outputs == 1), examples.labels
    for run in runs(examples.rows, len(which), n_outputs):
        pulse()
        part = which[run]
        weights = np.ones(len(part)) if examples.weights is None else examples.weights[part]
        part, weights = part[weights > 0.0], weights[weights > 0.0]
        targets = np.zeros(1) if labels is None else 2.0 * (labels[part, None] == classes) - 1.0
        if len(part):
            yield Chunk(*read(examples.rows, part, scaling), targets, weights)
