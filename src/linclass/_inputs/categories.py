"""Tables with categorical columns, one-hot encoded straight into CSR."""

import numpy as np

from linclass._inputs.columns import GAP, VALUE, Columns
from linclass._inputs.rows import Rows, refusal
from linclass._inputs.sparse import compressed
from linclass._inputs.tables import Table
from linclass._types import Array


def read_categories(table: Table, columns: Columns, learn_gaps: bool, grow: bool) -> Rows:
    """A gap in a numeric feature is left as NaN."""
    numeric, categorical = _split(table, columns)
    numbers = Rows.dense(table.numbers(numeric))
    numbers.names = tuple(str(columns.label(feature)) for feature in numeric)
    numbers.refuse_non_finite(huge_too=True, gaps_too=not learn_gaps)

    # Each feature gives a row one entry at most.
    values = np.ones(table.shape, numbers.values.dtype)
    indices = np.empty(table.shape, np.int32)
    values[:, : len(numeric)] = numbers.values
    indices[:, : len(numeric)] = [columns.column((feature, VALUE), grow) for feature in numeric]
    for place, feature in enumerate(categorical, len(numeric)):
        indices[:, place] = _columns_of_levels(table, feature, columns, learn_gaps, grow)

    known = np.maximum.accumulate(indices, axis=1)
    if ((indices < known) & (indices >= 0)).any():  # A stream adds its levels at the end.
        order = np.argsort(indices, axis=1)
        indices, values = (np.take_along_axis(a, order, axis=1) for a in (indices, values))
    kept = (indices >= 0) & (values != 0)
    indptr = np.concatenate([[0], np.cumsum(np.count_nonzero(kept, axis=1))])
    return compressed(values[kept], indices[kept], indptr, len(columns))


def _split(table: Table, columns: Columns) -> tuple[list[int], list[int]]:
    """The numeric and the categorical features. Each stays what it was in training."""
    given, numeric, categorical = set(table.categorical()), [], []
    for feature in range(table.shape[1]):
        has_value = (feature, VALUE) in columns.index
        if has_value and (feature < columns.n_declared or feature not in given):
            numeric.append(feature)
        elif feature in given or set(table.levels(feature)[0]) <= {None}:
            categorical.append(feature)  # A column of gaps alone may have any dtype.
        else:
            raise ValueError(
                f"Column {columns.label(feature)!r} of X held categories in training. "
                f"Pass {table.cast_to_categories(feature)}."
            )
    return numeric, categorical


def _columns_of_levels(
    table: Table, feature: int, columns: Columns, learn_gaps: bool, grow: bool
) -> Array:
    levels, codes = table.levels(feature)
    # Sorted, so that neither the order of the rows nor that of the categories matters.
    column_of: dict[str | None, int] = {
        level: columns.column((feature, level), grow)
        for level in sorted(level for level in levels if level is not None)
    }
    if None in levels:
        if not learn_gaps:
            row = int((codes == levels.index(None)).argmax())
            raise refusal(np.nan, row, columns.label(feature))
        column_of[None] = columns.column((feature, GAP), grow)
    return np.array([column_of[level] for level in levels], np.int32).take(codes)
