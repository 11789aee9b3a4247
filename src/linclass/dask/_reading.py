"""What a task does first: from one partition of the caller's data to what the kernels take."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from linclass._inputs.arrays import for_kernel
from linclass._inputs.columns import Columns
from linclass._inputs.encoding import encode
from linclass._inputs.features import read_rows
from linclass._inputs.labels import read_labels
from linclass._inputs.rows import Examples, Rows, slots_of
from linclass._inputs.weights import read_weights
from linclass._solvers.source import Preparation
from linclass._types import Array, Codes, Data, Floats, Indices

CURE = (
    "After set_index, merge, sort_values or shuffle, pass columns of that one Dask frame, or "
    "persist the frame before you take X and y from it."
)


class MetadataError(Exception):
    """A partition does not have the length or the storage that was expected of it."""


@contextmanager
def located(number: int, start: int | None) -> Iterator[None]:
    """Make a refusal say which partition it is about."""

    def place(found: re.Match[str]) -> str:
        here = f"row {found[1]} of block {number}"
        return f" at {here}" if start is None else f" at row {start + int(found[1])} ({here})"

    try:
        yield
    except (TypeError, ValueError) as error:
        message, has_row = re.subn(r" at row (\d+)", place, str(error), count=1)
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(message if has_row else f"In block {number}: {message}") from None


@dataclass(slots=True)
class Partition:
    number: int
    start: int | None  # Its first row in X, and its length, once a pass has found them.
    length: int | None
    X: Data  # None in a pass over the labels alone.
    y: Data
    weights: Data

    def targets(self) -> tuple[Array, Codes, Floats | None]:
        """The distinct labels, each row's position among them, and the sample weights."""
        n_rows = self.y.shape[0]
        lengths = {part.shape[0] for part in (self.X, self.weights) if np.ndim(part)}
        if (lengths | {self.length}) - {None, n_rows}:
            raise MetadataError
        index, other = (getattr(part, "index", None) for part in (self.X, self.y))
        if index is not None and other is not None and _is_permuted(index, other):
            raise ValueError(f"X and y have the same index in different orders. {CURE}")
        return *read_labels(self.y, n_rows), read_weights(self.weights, n_rows)


def _is_permuted(index: Data, other: Data) -> bool:
    return not index.equals(other) and bool(index.isin(other).all() and other.isin(index).all())


@dataclass(frozen=True, slots=True)
class Reader:
    """What every task must know to read its partition as the others do."""

    columns: Columns
    learn_gaps: bool
    sparse: bool
    preparation: Preparation
    in_use: Indices | None = None  # The columns of a narrow state.

    def examples(self, partition: Partition) -> Examples:
        with located(partition.number, partition.start):
            found, labels, weights = partition.targets()
            X = partition.X
            rows = Rows.dense(np.empty((len(labels), 0))) if X is None else self._rows(X)
            return self.narrowed(
                self.preparation.apply(rows, found, labels, weights, partition.number)
            )

    def narrowed(self, examples: Examples) -> Examples:
        slots = slots_of(self.in_use, len(self.columns))
        return replace(examples, rows=replace(examples.rows, slots=slots))

    def _rows(self, X: Data) -> Rows:
        # Tasks share the columns, so none may add to them. Plain ones cannot grow.
        plain = self.columns.plain and not self.learn_gaps
        rows, _ = encode(X, self.columns, learn_gaps=self.learn_gaps, training=plain)
        if rows.sparse == self.sparse:
            return rows if rows.sparse else replace(rows, values=for_kernel(rows.values))
        if rows.sparse:
            raise MetadataError
        from scipy.sparse import csr_array

        return read_rows(csr_array(rows.values))


def picked(examples: Examples, positions: Array) -> Examples:
    """A copy of some rows, without the slots, which can be far larger than they are."""
    taken = examples.take(positions)
    taken.rows.slots = None
    return taken


def joined(parts: list[Examples]) -> Examples:
    """Picked rows, end to end."""
    rows = [part.rows for part in parts]
    values = np.concatenate([piece.values for piece in rows])
    if rows[0].sparse:
        indices = np.concatenate([piece.indices for piece in rows])
        lengths = np.concatenate([np.diff(piece.indptr) for piece in rows])
        indptr = np.insert(lengths, 0, 0).cumsum(dtype=indices.dtype)
        shape = (len(lengths), rows[0].shape[1])
        whole = Rows(values, shape, True, indices, indptr, int(lengths.max()))
    else:
        whole = Rows.dense(values)
    labels = [part.labels for part in parts if part.labels is not None]
    weights = [part.weights for part in parts if part.weights is not None]
    return Examples(whole, np.concatenate(labels), np.concatenate(weights) if weights else None)
