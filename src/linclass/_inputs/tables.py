"""pandas, polars and Arrow tables."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Literal

import numpy as np

from linclass._inputs.arrays import as_real
from linclass._threads import pieces
from linclass._types import Array, Data

_COLUMNS_AT_ONCE = 16

Names = tuple[str, ...] | None


def names_of(labels: Iterable[object]) -> Names:
    """Column labels count as names if any is a string. Numbers alone are only positions."""
    names = list(labels)
    return tuple(map(str, names)) if any(isinstance(name, str) for name in names) else None


def read_table(table: Data, order: Literal["C", "F"]) -> tuple[Array, Names]:
    """The values: a view if the table is one array already, and otherwise a copy in `order`."""
    if hasattr(type(table), "collect") or hasattr(type(table), "compute"):
        raise TypeError(
            f"X is a lazy {type(table).__name__}. Call collect() or compute() first, "
            "or pass a Dask frame to linclass.dask."
        )
    if hasattr(type(table), "iloc"):  # pandas
        labels, dtypes = table.columns.tolist(), set(table.dtypes.tolist())
        if len(dtypes) == 1 and all(isinstance(d, np.dtype) and d.kind in "biuf" for d in dtypes):
            return table.to_numpy(), names_of(labels)
        columns = [column for _, column in table.items()]
    elif hasattr(type(table), "get_columns"):  # polars, whose widest integers numpy lacks
        labels = table.columns
        columns = [c.cast(float) if "128" in str(c.dtype) else c for c in table.get_columns()]
    else:  # Arrow
        labels, columns = table.column_names, table.columns
    narrow = all(_is_narrow(column) for column in columns)
    matrix = np.empty(table.shape, np.float32 if narrow else np.float64, order)
    _fill(matrix, map(_read_column, labels, columns))
    return matrix, names_of(labels)


def _is_narrow(column: Data) -> bool:
    """Does float32 hold this column exactly? Each library has its own names for the dtypes."""
    dtype = str(column.dtype if hasattr(column, "dtype") else column.type).lower()
    return dtype in ("float32", "float", "uint8", "int8", "int16", "bool", "boolean")


def _read_column(label: object, column: Data) -> Array:
    values = column.__array__()  # np.asarray first probes for other protocols, which is slow.
    if values.ndim != 1 or (values.dtype == object and len(values) and np.ndim(values[0])):
        raise TypeError(f"Column {label!r} of X holds lists or records. Give each its own column.")
    return as_real(values, f"Column {label!r} of X")


def _fill(matrix: Array, columns: Iterator[Array]) -> None:
    if matrix.flags.f_contiguous:
        for target, column in zip(matrix.T, columns, strict=True):
            target[:] = column
        return
    # Column by column, each cache line of the matrix would be fetched eight times.
    for group in pieces(matrix.shape[1], _COLUMNS_AT_ONCE):
        sources = list(islice(columns, _COLUMNS_AT_ONCE))
        for part in pieces(len(matrix), 2048):
            matrix[part, group] = np.array([source[part] for source in sources]).T


def check_names(given: tuple[str, ...], fitted: tuple[str, ...]) -> None:
    """The wording is the one that scikit-learn's checks look for."""
    if given == fitted:
        return
    changes = {
        "unseen at fit time": sorted(set(given) - set(fitted)),
        "seen at fit time, yet now missing": sorted(set(fitted) - set(given)),
    }
    details = "".join(
        f"Feature names {change}:\n" + "".join(f"- {name}\n" for name in names[:5])
        for change, names in changes.items()
        if names
    )
    raise ValueError(
        "The feature names should match those that were passed during fit.\n"
        + (details or "Feature names must be in the same order as they were in fit.\n")
        + "Select the columns with X[list(model.feature_names_in_)]."
    )
