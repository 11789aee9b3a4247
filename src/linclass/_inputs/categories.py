"""Tables with categorical columns, one-hot encoded in memory proportional to their own."""

import numpy as np

from linclass._inputs.columns import GAP, VALUE, Columns
from linclass._inputs.rows import Rows, refusal
from linclass._inputs.sparse import compressed
from linclass._inputs.tables import Table
from linclass._types import Array

# Up to here, dense rows take little more memory than building CSR does, and train far faster.
_MOST_DENSE_COLUMNS_PER_FEATURE = 6


def read_categories(table: Table, columns: Columns, learn_gaps: bool, grow: bool) -> Rows:
    """A gap in a numeric feature is left as NaN."""
    numeric, categorical = _split(table, columns)
    numbers = Rows.dense(table.numbers(numeric))
    numbers.names = tuple(str(columns.label(feature)) for feature in numeric)
    numbers.refuse_non_finite(huge_too=True, gaps_too=not learn_gaps)

    places = [columns.column((feature, VALUE), grow) for feature in numeric]
    hot = [_columns_of_levels(table, j, columns, learn_gaps, grow) for j in categorical]
    build = _sparse if has_many_levels(columns) else _dense
    return build(numbers.values, places, hot, len(columns))


def has_many_levels(columns: Columns) -> bool:
    """If so, tables are encoded as sparse rows."""
    return len(columns) > _MOST_DENSE_COLUMNS_PER_FEATURE * columns.n_features


def _dense(numbers: Array, places: list[int], hot: list[Array], width: int) -> Rows:
    matrix = np.zeros((len(numbers), width), numbers.dtype if places else np.uint8)
    matrix[:, slice(len(places)) if places == list(range(len(places))) else places] = numbers
    cells, starts = matrix.reshape(-1), np.arange(len(matrix)) * width
    for column in hot:
        cells[(starts + column)[column >= 0]] = 1
    return Rows.dense(matrix)


def _sparse(numbers: Array, places: list[int], hot: list[Array], width: int) -> Rows:
    # Each feature gives a row one entry at most.
    values = np.ones((len(numbers), len(places) + len(hot)), numbers.dtype)
    indices = np.empty(values.shape, np.int32)
    values[:, : len(places)], indices[:, : len(places)] = numbers, places
    for place, column in enumerate(hot, len(places)):
        indices[:, place] = column
    known = np.maximum.accumulate(indices, axis=1)
    if ((indices < known) & (indices >= 0)).any():  # A stream adds its levels at the end.
        order = np.argsort(indices, axis=1)
        indices, values = (np.take_along_axis(a, order, axis=1) for a in (indices, values))
    kept = (indices >= 0) & (values != 0)
    indptr = np.concatenate([[0], np.cumsum(np.count_nonzero(kept, axis=1))])
    return compressed(values[kept], indices[kept], indptr, width)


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
