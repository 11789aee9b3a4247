"""The caller's X and y, as arrays that can be indexed."""

import operator
from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from linclass._inputs.arrays import as_array, as_real
from linclass._inputs.tables import Table, is_table
from linclass._types import Floats


class Features:
    """X, read as `fit` reads it.

    Attributes
    ----------
    given : X itself.
    table : X as a table, if it is one.
    matrix : its numbers, as CSR if it is sparse. A categorical column holds a code for each row.
    levels : for each categorical column, the level that each code stands for.
    """

    def __init__(self, X: Any) -> None:
        self.given = X
        self.table = Table(X) if is_table(X) else None
        self.levels: dict[int, list[str | None]] = {}
        self.matrix: Any
        if self.table:
            self.matrix = np.empty(self.table.shape)
            for column in self.table.categorical():
                self.levels[column], self.matrix[:, column] = self.table.levels(column)
            self.matrix[:, self.numeric] = self.table.numbers(self.numeric)
        else:
            self.matrix = X.tocsr() if is_sparse(X) else as_real(X, "X")
        if self.matrix.ndim != 2 or self.matrix.shape[0] == 0:
            shape = self.matrix.shape
            raise ValueError(f"X must be 2-D with at least one row, but has shape {shape}.")

    def __len__(self) -> int:
        return int(self.matrix.shape[0])

    @property
    def numeric(self) -> list[int]:
        return [column for column in range(self.matrix.shape[1]) if column not in self.levels]

    def column(self, column: int) -> Floats:
        picked = self.matrix[:, [column]]
        return np.asarray(picked.toarray() if is_sparse(picked) else picked, np.float64).ravel()

    def take(self, rows: NDArray[np.intp]) -> Any:
        """These rows, in a form that `partial_fit` reads as it would read X."""
        if self.table and self.levels:
            return self.as_table(
                self.matrix[rows], self.table.names, self.table.frame.implementation
            )
        return self.matrix[rows]

    def as_table(self, matrix: Floats, names: Sequence[Any] | None, library: Any) -> Any:
        """Turn rows like those of `matrix` into a table, whose categories keep their dtype."""
        columns: list[Any] = list(matrix.T)
        for column in self.levels:
            assert self.table
            examples = np.unique(self.matrix[:, column], return_index=True)[1]
            values = self.table.frame[:, column][examples[columns[column].astype(np.intp)]]
            columns[column] = nw.maybe_reset_index(values).to_native()
        named = dict(zip(names or range(len(columns)), columns, strict=True))
        return nw.from_dict(named, backend=library).to_native()  # type: ignore[arg-type]


def is_sparse(X: Any) -> bool:
    # On the type, because a pandas table answers to the names of its columns.
    return hasattr(type(X), "tocsr")


def as_labels(y: Any, n_rows: int) -> NDArray[Any]:
    labels = as_array(y, "y")
    if labels.shape not in {(n_rows,), (n_rows, 1)}:
        raise ValueError(f"Expected a label for each of {n_rows} rows, got shape {labels.shape}.")
    return labels.ravel()


def find(key: int | str, names: Sequence[str], count: int, what: str) -> int:
    """The position of a feature or a weight, given by name or by number."""
    if isinstance(key, str) and key in names:
        return names.index(key)
    if not isinstance(key, str) and -count <= key < count:
        return operator.index(key) % count
    raise ValueError(f"There is no {what} {key!r}. The {what}s: {names or f'0 to {count - 1}'}.")


def find_pair(keys: Sequence[int | str], names: Sequence[str], count: int, what: str) -> list[int]:
    pair = [find(key, names, count, what) for key in keys]
    if len(pair) != 2 or pair[0] == pair[1]:
        raise ValueError(f"Pick two different {what}s, not {keys!r}.")
    return pair
