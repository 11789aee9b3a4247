"""What a task does first: from one block of the caller's data to what the kernels take."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from linclass._inputs.features import read_rows
from linclass._inputs.labels import read_labels
from linclass._inputs.rows import Examples, Rows
from linclass._inputs.tables import check_names
from linclass._inputs.weights import combine, read_weights
from linclass._model.classes import Classes
from linclass._model.model import Trail
from linclass._settings import Settings
from linclass._training.randomness import Randomness
from linclass._types import Array, Codes, Data, Floats, Indices
from linclass.dask._narrow import Columns, narrow_rows

CURE = (
    "After set_index, merge, sort_values or shuffle, pass columns of that one Dask frame, or "
    "persist the frame before you take X and y from it."
)


class LengthError(Exception):
    """A partition does not have the length that was expected of it."""


@dataclass(slots=True)
class Block:
    number: int
    start: int | None  # Its first row in X, if known.
    X: Data
    y: Data = None
    weights: Data = None
    length: int | None = None  # As an earlier pass found it.

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Make a refusal say which block it is about."""

        def place(found: re.Match[str]) -> str:
            here = f"row {found[1]} of block {self.number}"
            if self.start is None:
                return f" at {here}"
            return f" at row {self.start + int(found[1])} ({here})"

        try:
            yield
        except (TypeError, ValueError) as error:
            message, has_row = re.subn(r" at row (\d+)", place, str(error), count=1)
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(message if has_row else f"In block {self.number}: {message}") from None

    def rows(self, like: Rows, any_order: bool = False) -> Rows:
        """The rows of X, which must have the columns of `like`."""
        rows = read_rows(self.X, any_order)
        if rows.names and like.names:
            check_names(rows.names, like.names)
        if len(rows) and rows.shape[1] != like.shape[1]:
            raise ValueError(f"X has {rows.shape[1]} features, but should have {like.shape[1]}.")
        return rows

    def targets(self) -> tuple[Array, Codes, Floats | None]:
        """The distinct labels, each row's position among them, and the sample weights."""
        n_rows = self.y.shape[0]
        shapes = [getattr(part, "shape", ()) for part in (self.X, self.weights)]
        if {self.length, *(shape[0] for shape in shapes if shape)} - {None, n_rows}:
            raise LengthError(self.number)
        ours, theirs = (getattr(part, "index", None) for part in (self.X, self.y))
        if ours is not None and theirs is not None and _is_permuted(ours, theirs):
            raise ValueError(f"X and y have the same index in different orders. {CURE}")
        return *read_labels(self.y, n_rows), read_weights(self.weights, n_rows)


def _is_permuted(index: Data, other: Data) -> bool:
    return not index.equals(other) and bool(index.isin(other).all() and other.isin(index).all())


@dataclass(frozen=True, slots=True)
class Reader:
    """What every task must know to read its block as the others do."""

    settings: Settings
    outline: Rows
    classes: Classes
    class_weights: Floats | None
    split: Trail | None  # Holds the seed that picks the rows to hold out.
    as_sparse: bool = False  # Some block is sparse, and the weights are laid out for that.
    columns: Columns | None = None  # The columns that training keeps.

    @property
    def n_dense_bytes(self) -> int:
        n_rows, n_columns = self.outline.shape
        return n_rows * n_columns * self.outline.values.itemsize

    def examples(self, block: Block, held_out: bool = False) -> Examples:
        """The block, with a weight on its training rows only, or on its held-out rows only."""
        with block.blamed():
            rows = block.rows(self.outline)
            found, labels, weights = block.targets()
            labels = self.classes.recode(found, labels)
        if self.class_weights is not None:
            weights = combine(weights, self.class_weights, labels)
        if self.split and len(rows):
            wanted = np.full(len(rows), float(not held_out))
            wanted[self._held_out(block.number, labels)] = held_out
            weights = wanted if weights is None else wanted * weights
        if self.as_sparse and not rows.sparse:
            from scipy.sparse import csr_array

            rows = read_rows(csr_array(rows.values))
        return Examples(rows, labels, weights)

    def narrow_examples(self, block: Block) -> Examples:
        """The training rows, with only the columns that training keeps."""
        examples = self.examples(block)
        assert self.columns is not None
        return replace(examples, rows=narrow_rows(examples.rows, self.columns))

    def refuse_non_finite(self, huge_too: bool, block: Block) -> int:
        with block.blamed():
            block.rows(self.outline).refuse_non_finite(huge_too)
        return 0

    def _held_out(self, number: int, labels: Codes) -> Indices:
        split, fraction = self.split, self.settings.validation_fraction
        assert split
        assert split.split_seed is not None
        assert fraction
        own = replace(split, split_seed=split.split_seed + number)
        return Randomness(self.settings, own).hold_out(labels, fraction)
