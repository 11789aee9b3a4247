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


def read(rows: Rows, which: Array | slice, scaling: Scaling | None) -> tuple[Any, Floats]:
    """Some columns, and these rows' values in them."""
    taken = rows[which] if isinstance(which, slice) else rows.take(which)
    columns: Any = slice(None)
    X = taken.values
    if rows.sparse:
        columns = (
            np.union1d(taken.columns, scaling.centred) if scaling else np.unique(taken.columns)
        )
        X = np.zeros((len(taken), len(columns)))
        row_of = np.repeat(np.arange(len(taken)), np.diff(taken.indptr))
        X[row_of, columns.searchsorted(taken.columns)] = taken.values[taken.stored]
    if scaling:
        return columns, (X - scaling["center"][columns]) * scaling["factor"][columns]
    return columns, X.astype(np.float64, copy=False)


def runs(rows: Rows, length: int, n_outputs: int = 1, copied: bool = True) -> list[slice]:
    """Few enough rows at a time to hold as a dense block, with their scores."""
    values = 1 << (10 if rows.sparse else 16 if copied else 19)
    return pieces(length, min(values // (rows.size // max(len(rows), 1) + 8), 2**13 // n_outputs))


def chunks(
    examples: Examples, which: Array | None, scaling: Scaling | None, n_outputs: int
) -> Iterator[Chunk]:
    """Of these rows, or of all, those that have weight. Without labels, every target is 0."""
    rows, labels, weights = examples.rows, examples.labels, examples.weights
    classes = np.arange(n_outputs, dtype=np.int16) + (n_outputs == 1)
    if weights is not None:
        which = examples.weighted_rows() if which is None else which[weights[which] > 0.0]
    copied = which is not None or scaling is not None or rows.values.dtype != np.float64
    for run in runs(rows, len(rows if which is None else which), n_outputs, copied):
        pulse()
        part = run if which is None else which[run]
        columns, X = read(rows, part, scaling)
        targets = np.zeros(1) if labels is None else 2.0 * (labels[part, None] == classes) - 1.0
        yield Chunk(columns, X, targets, np.ones(len(X)) if weights is None else weights[part])
