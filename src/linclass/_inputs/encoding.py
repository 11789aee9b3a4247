"""X, of whatever kind, as rows of a model's columns."""

from collections.abc import Mapping

import numpy as np

from linclass._inputs.categories import read_categories
from linclass._inputs.columns import Columns
from linclass._inputs.features import read_rows, read_table
from linclass._inputs.gaps import Center, GapFiller, widened
from linclass._inputs.records import as_records, read_records
from linclass._inputs.rows import Rows
from linclass._inputs.tables import Table, is_table, names_of
from linclass._types import Data


def encode(
    X: Data,
    columns: Columns | None = None,
    *,
    learn_gaps: bool = False,
    training: bool = True,
    center: Center = lambda column: 0.0,
) -> tuple[Rows, Columns]:
    """The rows, and the `columns`: new ones if none are given, or if X is the first to name them.

    Training adds a column for each new key, level and gap. If its call then fails, it must undo
    them. Prediction ignores them, and changes nothing.
    """
    if learn_gaps and hasattr(type(X), "filled"):  # A masked array.
        X = X.astype(np.float64).filled(np.nan)
    if columns and not columns.by_position and hasattr(type(X), "iloc") and X.ndim == 1:
        columns.check((1, len(X)), names_of(X.index))  # One row of a pandas table.
        X = X.to_dict()

    if (records := as_records(X)) is not None:
        columns = Columns(names=[]) if columns is None else columns
        rows = read_records(records, columns, learn_gaps, training)
        rows.single = isinstance(X, Mapping)
    elif is_table(X):
        table = Table(X)
        if columns is None:
            columns = Columns.declared(table.shape[1], table.names, table.categorical())
        columns = _matched(columns, table, training)
        if columns.by_position:
            rows = read_table(table, any_order=not training)
        else:
            rows = read_categories(table, columns, learn_gaps, training)
    else:
        rows = read_rows(X, any_order=not training)
        if columns is None:
            columns = Columns.declared(rows.shape[1], rows.names)
        if not columns.by_position and rows.shape != (0, 0):
            raise ValueError(
                "The model learned levels, which an array cannot name. Pass a table or dict rows."
            )
        columns = _matched(columns, rows, training)

    encoded = GapFiller(columns, center, training).fill(rows) if learn_gaps else rows
    encoded.names, encoded.single = rows.names, rows.single
    return widened(encoded, len(columns)), columns


def _matched(columns: Columns, X: Rows | Table, training: bool) -> Columns:
    columns.check(X.shape, X.names, isinstance(X, Rows) and X.single)
    return columns.copy(X.names) if training and X.names and columns.names is None else columns
