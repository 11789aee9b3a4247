"""scipy's sparse arrays. Indices are checked before anything follows them, scipy included."""

import numpy as np

from linclass._compiled import compiled
from linclass._inputs.arrays import as_real, for_kernel
from linclass._inputs.rows import Rows
from linclass._types import Array, Data

_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)


def read_sparse(X: Data) -> Rows:
    if X.ndim > 2:
        raise ValueError(f"X must have 2 dimensions, not {X.ndim}.")
    shape = (X.shape[0] if X.ndim == 2 else 1, X.shape[-1])
    matrix = X
    if X.format != "csr":
        _check_before_conversion(X)
        matrix = X.tocsr()
    indptr, indices, longest, canonical = _inspect(matrix, *shape)
    if not canonical:
        matrix = X.copy() if matrix is X else matrix
        matrix.has_sorted_indices = matrix.has_canonical_format = False
        matrix.sum_duplicates()
        indptr, indices, longest, _ = _inspect(matrix, *shape)
    values = for_kernel(as_real(matrix.data, "X"))
    return Rows(values, shape, True, indices, indptr, longest, single=X.ndim == 1)


def _check_before_conversion(X: Data) -> None:
    if X.format == "csc":
        _inspect(X, X.shape[1], X.shape[0], line="column", across="row")
    elif X.format == "bsr":
        n_lines, width = np.floor_divide(X.shape, X.blocksize)
        _inspect(X, n_lines, width, line="block row", across="block column")
    elif X.format == "lil":
        if len(X.rows) != X.shape[0] or list(map(len, X.rows)) != list(map(len, X.data)):
            raise ValueError("Sparse X is malformed: its lists of indices and of data differ.")
    elif X.format == "coo":
        for axis, size in zip((X.row, X.col), (1, *X.shape)[-2:], strict=True):
            if len(axis) != len(X.data) or (len(axis) and not 0 <= axis.min() <= axis.max() < size):
                raise ValueError(f"Sparse X has indices out of range for its shape {X.shape}.")


def _inspect(
    X: Data, n_lines: int, width: int, line: str = "row", across: str = "column"
) -> tuple[Array, Array, int, bool]:
    """indptr and indices in one dtype, the longest line, and whether every line is in order."""
    if X.indptr.shape != (n_lines + 1,) or X.indices.shape != X.data.shape[:1]:
        raise ValueError("Sparse X is malformed: indptr, indices and data do not fit its shape.")
    if X.indptr.dtype.kind not in "iu" or X.indices.dtype.kind not in "iu":
        raise TypeError("Sparse X is malformed: indptr and indices must be integers.")
    dtype = _INT32 if X.indptr.dtype == X.indices.dtype == _INT32 else _INT64
    indptr, indices = for_kernel(X.indptr, dtype), for_kernel(X.indices, dtype)
    bad_line, longest, canonical = compiled.inspect_compressed(indptr, indices, width)
    if bad_line == n_lines > 0:
        position = np.flatnonzero((indices < 0) | (indices >= width))[0]
        raise ValueError(
            f"Sparse X has indices out of range: {across} index {indices[position]} at {line} "
            f"{np.searchsorted(indptr, position, side='right') - 1}, but only {width} {across}s."
        )
    if bad_line >= 0:
        raise ValueError(
            f"Sparse X has an indptr out of range at {line} {bad_line}. "
            "It must start at 0, never fall, and stay within the stored values."
        )
    return indptr, indices, longest, canonical


def compressed(values: Array, indices: Array, indptr: Array, width: int) -> Rows:
    """Rows from CSR arrays that are known to be sorted and valid."""
    dtype = _INT32 if len(values) <= np.iinfo(np.int32).max else _INT64
    longest = int(np.diff(indptr).max(initial=0))
    indices, indptr = for_kernel(indices, dtype), for_kernel(indptr, dtype)
    return Rows(values, (len(indptr) - 1, width), True, indices, indptr, longest)
