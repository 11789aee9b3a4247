"""X and y as the kernels read them."""

from dataclasses import dataclass

import numpy as np

from linclass._threads import PIECE_OF_WORK, pieces
from linclass._types import Array, Codes, Floats, Indices

_NO_INDICES = np.empty(0, np.int32)
_LARGEST = 1e150  # Its square is still finite.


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
        return Rows(self.values, shape, True, self.indices, indptr, self.longest)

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

    def columns_in_use(self) -> Indices:
        used = np.zeros(self.shape[1], bool)
        for part in self.pieces(work=1 << 16):
            used[self.indices[self[part].stored]] = True
        return np.flatnonzero(used).astype(np.int32)

    def refuse_non_finite(self, huge_too: bool = False) -> None:
        """Name the first NaN or infinity. The kernels notice them for free, but not where."""
        if self.values.dtype.kind != "f":
            return
        limit = _LARGEST if huge_too and self.values.itemsize == 8 else np.inf
        for part in self.pieces(work=1 << 16):
            piece = self[part]
            values = piece.values[piece.stored] if self.sparse else piece.values
            fine = np.abs(values) < limit
            if fine.all():
                continue
            first = int(fine.argmin())
            if self.sparse:
                position = piece.stored.start + first
                row = int(np.searchsorted(piece.indptr, position, side="right")) - 1
                column = int(self.indices[position])
            else:
                row, column = divmod(first, self.shape[1])
            raise self._refusal(values.flat[first], part.start + row, column)

    def _refusal(self, value: float, row: int, column: int) -> ValueError:
        where = f"at row {row}, column {self.names[column] if self.names else column!r}"
        if np.isnan(value):
            return ValueError(f"X has NaN (a missing value) {where}. Impute or drop it.")
        if np.isinf(value):
            return ValueError(f"X has infinity {where}. Replace or drop it.")
        return ValueError(f"X has {value:g} {where}, too large to square. Rescale that column.")


@dataclass(slots=True)
class Examples:
    rows: Rows
    labels: Codes | None  # None makes every target 0.
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> "Examples":
        return Examples(
            self.rows[part],
            None if self.labels is None else self.labels[part],
            None if self.weights is None else self.weights[part],
        )

    @property
    def total_weight(self) -> float:
        return float(len(self) if self.weights is None else self.weights.sum())

    @property
    def n_weighted(self) -> int:
        """The rows that count: training skips those of weight 0."""
        return len(self) if self.weights is None else int(np.count_nonzero(self.weights))
