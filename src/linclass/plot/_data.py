"""The caller's X and y, as arrays that can be indexed."""

from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def is_sparse(X: Any) -> bool:
    # On the type, because a pandas table answers to the names of its columns.
    return hasattr(type(X), "tocsr")


def as_table(X: Any) -> nw.DataFrame[Any] | None:
    table = nw.from_native(X, eager_only=True, pass_through=True)
    return table if isinstance(table, nw.DataFrame) else None


def as_matrix(X: Any) -> Any:
    """Return X as a 2-D array of numbers, or as CSR if it is sparse."""
    if (table := as_table(X)) is not None:
        for name, dtype in table.schema.items():
            if not (dtype.is_numeric() or dtype == nw.Boolean):
                raise TypeError(f"Column {name!r} of X holds {dtype}. Only numbers can be plotted.")
        X = table.to_numpy()
    if np.ma.is_masked(X):
        raise ValueError("X has masked values. Impute or drop them.")
    matrix = X.tocsr() if is_sparse(X) else np.asarray(X)
    if matrix.dtype == object:
        matrix = matrix.astype(np.float64)
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"X holds {matrix.dtype}. Only real numbers can be plotted.")
    if matrix.ndim != 2 or matrix.shape[0] == 0:
        raise ValueError(f"X must be 2-D with at least one row, but has shape {matrix.shape}.")
    return matrix


def as_labels(y: Any, n_rows: int) -> NDArray[Any]:
    labels = np.asarray(y)
    if labels.shape not in {(n_rows,), (n_rows, 1)}:
        raise ValueError(f"Expected a label for each of {n_rows} rows, got shape {labels.shape}.")
    return labels.ravel()
