"""pandas, polars and Arrow tables."""

from collections.abc import Iterable
from itertools import islice

import numpy as np

from linclass._inputs.arrays import as_real
from linclass._threads import pieces
from linclass._types import Array, Data

_COLUMNS_AT_ONCE = 16


def names_of(labels: Iterable[object]) -> tuple[str, ...] | None:
    """Column labels count as names if they are all strings."""
    names = tuple(labels)
    return tuple(map(str, names)) if all(isinstance(name, str) for name in names) else None


def read_table(table: Data) -> tuple[Array, tuple[str, ...] | None]:
    import narwhals as nw

    frame = nw.from_native(table, eager_only=True)
    names = names_of(frame.columns)
    if frame.implementation.is_pandas():
        dtype, *others = set(table.dtypes) or {None}
        if not others and isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            return table.to_numpy(), names  # Usually a view.
    narrow = all(dtype == nw.Float32 for dtype in frame.schema.values())
    matrix = np.empty(frame.shape, np.float32 if narrow else np.float64)
    columns = (as_real(c.to_numpy(), f"Column {c.name!r} of X") for c in frame.iter_columns())
    # Column by column, each cache line of the matrix would be fetched eight times.
    for group in pieces(frame.shape[1], _COLUMNS_AT_ONCE):
        sources = list(islice(columns, _COLUMNS_AT_ONCE))
        for part in pieces(len(matrix), 2048):
            matrix[part, group] = np.array([source[part] for source in sources]).T
    return matrix, names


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
