"""X and y as the kernels read them."""

from dataclasses import dataclass

import numpy as np

from linclass._compiled import compiled
from linclass._inputs.weights import class_totals
from linclass._threads import PIECE_OF_WORK, pieces
from linclass._types import Array, Codes, Floats, Indices

_NO_INDICES = np.empty(0, np.int32)
LARGEST = 1e150  # Its square is still finite.


@dataclass(slots=True)
class Rows:
    """A dense matrix, or a CSR matrix with sorted, distinct, valid indices."""

    values: Array
    shape: tuple[int, int]
    sparse: bool
    indices: Array
    indptr: Array
    longest: int  # The most values in one row.
    names: tuple[str, ...] | None = None
    single: bool = False  # The caller gave one row, as a vector.
    slots: Indices | None = None  # For a narrow state, each column's place among its weights.

    @staticmethod
    def dense(values: Array) -> "Rows":
        n, d = values.shape
        return Rows(values, (n, d), False, _NO_INDICES, _NO_INDICES, d)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, part: slice) -> "Rows":
        """A view of consecutive rows."""
        if not self.sparse:
            return Rows.dense(self.values[part])
        indptr = self.indptr[part.start : part.stop + 1]
        shape = (len(indptr) - 1, self.shape[1])
        return Rows(self.values, shape, True, self.indices, indptr, self.longest, slots=self.slots)

    def take(self, positions: Array) -> "Rows":
        """A copy of some rows."""
        if not self.sparse:
            return Rows.dense(self.values.take(positions, axis=0))
        starts = self.indptr[positions]
        # They were checked, but another thread may since have changed them.
        sizes = np.minimum(self.indptr[positions + 1] - starts, self.longest)
        indptr = np.append(0, sizes.cumsum()).astype(self.indptr.dtype)
        stored = np.arange(indptr[-1]) + np.repeat(starts - indptr[:-1], sizes)
        shape = (len(positions), self.shape[1])
        values, indices = self.values[stored], self.indices[stored]
        return Rows(values, shape, True, indices, indptr, self.longest, slots=self.slots)

    @property
    def columns(self) -> Array:
        """Where among the weights each stored value of a sparse matrix belongs."""
        indices = self.indices[self.stored]
        return indices if self.slots is None else self.slots[indices]

    @property
    def stored(self) -> slice:
        """Where these rows lie in the flattened `values`."""
        if self.sparse:
            return slice(int(self.indptr[0]), int(self.indptr[-1]))
        return slice(0, self.values.size)

    @property
    def size(self) -> int:
        stored = self.stored
        return int(stored.stop - stored.start)

    def pieces(self, n_outputs: int = 1, work: int = PIECE_OF_WORK) -> list[slice]:
        """Runs of rows that each take about `work` multiplications."""
        return pieces(len(self), work // ((self.size // max(len(self), 1) + 8) * n_outputs))

    def columns_in_use(self) -> Array:
        """A flag for each column of a sparse matrix."""
        used = np.zeros(self.shape[1], bool)
        compiled.mark_columns(self.indices[self.stored], used.view(np.uint8))
        return used

    def refuse_non_finite(self, huge_too: bool = False, gaps_too: bool = True) -> None:
        """Name the first NaN or infinity. The kernels notice them for free, but not where."""
        if self.values.dtype.kind != "f":
            return
        limit = LARGEST if huge_too and self.values.itemsize == 8 else np.inf
        for part in self.pieces(work=1 << 16):
            piece = self[part]
            values = piece.values[piece.stored] if self.sparse else piece.values
            fine = np.abs(values) < limit if gaps_too else ~(np.abs(values) >= limit)
            if fine.all():
                continue
            first = int(fine.argmin())
            if self.sparse:
                position = piece.stored.start + first
                row = int(np.searchsorted(piece.indptr, position, side="right")) - 1
                column = int(self.indices[position])
            else:
                row, column = divmod(first, self.shape[1])
            label = self.names[column] if self.names else column
            raise refusal(values.flat[first], part.start + row, label)


def slots_of(columns: Indices | None, n_features: int, others: int = 0) -> Indices | None:
    """Each column's position among `columns`, and `others` for the rest."""
    if columns is None:
        return None
    slots = np.full(n_features, others, np.int32)
    slots[columns] = np.arange(len(columns), dtype=np.int32)
    return slots


def refusal(value: float, row: int, column: object) -> ValueError:
    where = f"at row {row}, column {column!r}"
    if np.isnan(value):
        return ValueError(
            f'X has NaN (a missing value) {where}. Impute or drop it, or set missing="learn".'
        )
    if np.isinf(value):
        return ValueError(f"X has infinity {where}. Replace or drop it.")
    return ValueError(f"X has {value:g} {where}, too large to square. Rescale that column.")


@dataclass(slots=True)
class Examples:
    """Rows with their labels and weights."""

    rows: Rows
    labels: Codes | None  # None makes every target 0.
    weights: Floats | None = None
    # Rows that only judge the epochs, and the weights that they have then. Here theirs are 0.
    held_out: tuple[Indices, Floats | None] | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> "Examples":
        return self._with(self.rows[part], part)

    def take(self, positions: Array) -> "Examples":
        return self._with(self.rows.take(positions), positions)

    def _with(self, rows: Rows, part: slice | Array) -> "Examples":
        return Examples(
            rows,
            None if self.labels is None else self.labels[part],
            None if self.weights is None else self.weights[part],
        )

    def class_totals(self, n_classes: int) -> Floats:
        assert self.labels is not None
        return class_totals(self.labels, self.weights, n_classes)

    def weighted_rows(self) -> Indices:
        every = np.arange(len(self), dtype=np.int32)
        return every if self.weights is None else every[self.weights > 0.0]

    @property
    def n_weighted(self) -> int:
        """The rows that count: training skips those of weight 0."""
        return len(self) if self.weights is None else int(np.count_nonzero(self.weights))
