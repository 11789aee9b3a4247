"""Dict rows. Numbers are values, strings are levels, None is a gap, and an absent key is 0."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain
from typing import Any, TypeAlias

import numpy as np

from linclass._inputs.arrays import is_missing, is_number
from linclass._inputs.columns import GAP, VALUE, Columns, Key
from linclass._inputs.rows import LARGEST, Rows, refusal
from linclass._inputs.sparse import compressed
from linclass._inputs.tables import level_of
from linclass._types import Data

Record: TypeAlias = Mapping[Hashable, Any]


def as_records(X: Data) -> Sequence[Record] | None:
    if isinstance(X, (list, tuple)):
        return X if X and isinstance(X[0], Mapping) else None
    return [X] if isinstance(X, Mapping) and not hasattr(X, "tocsr") else None  # DOK is a dict.


def read_records(records: Sequence[Record], columns: Columns, learn_gaps: bool, grow: bool) -> Rows:
    """A gap in a feature that has a value is left as NaN."""
    if not columns.takes_records:
        raise ValueError(
            "X has dict rows, but the model was fitted without a distinct name for each feature. "
            "Fit it on dicts or a table, or pass an array."
        )
    entries: list[dict[int, float]] = [{} for _ in records]
    gaps = []
    for row, record in enumerate(records):
        if not isinstance(record, Mapping):
            raise TypeError(f"X mixes dicts with a {type(record).__name__}, at row {row}.")
        for name, value in record.items():
            if (feature := columns.feature(name, grow)) < 0:
                continue
            key, number = _entry(columns, feature, value, row)
            if key[1] != GAP:
                entries[row][columns.column(key, grow)] = number
            elif learn_gaps:
                gaps.append((row, feature))
            else:
                raise refusal(np.nan, row, name)
    for row, feature in gaps:  # Only now is it known which features have values.
        if (column := columns.column((feature, VALUE), grow=False)) >= 0:
            entries[row][column] = np.nan
        else:
            entries[row][columns.column((feature, GAP), grow)] = 1.0

    kept = [sorted(e for e in entry.items() if e[0] >= 0 and e[1]) for entry in entries]
    indices, values = np.array([*chain.from_iterable(kept)], np.float64).reshape(-1, 2).T
    return compressed(values.copy(), indices, np.cumsum([0, *map(len, kept)]), len(columns))


def _entry(columns: Columns, feature: int, value: Any, row: int) -> tuple[Key, float]:
    declared_numeric = feature < columns.n_declared and (feature, VALUE) in columns.index
    if isinstance(value, str) and not declared_numeric:
        return (feature, level_of(value)), 1.0
    if not isinstance(value, np.ndarray) and is_missing(value):
        return (feature, GAP), 1.0
    name = columns.label(feature)
    if feature < columns.n_declared and not declared_numeric and isinstance(value, Hashable):
        return (feature, level_of(value)), 1.0  # The levels of a table may be numbers.
    if isinstance(value, str):
        raise ValueError(
            f"X has the text {value!r} at row {row}, column {name!r}, which held numbers in "
            "training. Convert it to a number."
        )
    if not is_number(type(value)):
        raise TypeError(
            f"X has a {type(value).__name__} at row {row}, column {name!r}. A dict is one row, "
            "whose values are numbers and strings."
        )
    try:
        number = float(value)
    except OverflowError:
        number = np.inf
    if abs(number) >= LARGEST:
        raise refusal(number, row, name)
    return (feature, VALUE), number
