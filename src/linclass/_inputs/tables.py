"""pandas, polars, Arrow and narwhals tables. narwhals tells what each column holds."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress, islice
from typing import Any, Literal

import numpy as np

from linclass._inputs.arrays import as_real, column_as_array, decoded, is_missing
from linclass._threads import pieces
from linclass._types import Array, Data

_COLUMNS_AT_ONCE = 16
_FEW_ROWS = 2048  # So few that a second copy does not matter.

Names = tuple[str, ...] | None


def is_table(X: Data) -> bool:
    return hasattr(type(X), "columns")


def names_of(labels: Iterable[object]) -> Names:
    """Column labels count as names if any is a string. Numbers alone are only positions."""
    names = tuple(labels)
    kinds = set(map(type, names))
    if kinds == {str}:
        return names  # type: ignore[return-value]
    return tuple(map(str, names)) if any(issubclass(kind, str) for kind in kinds) else None


def level_of(value: object) -> str:
    """A level's name. 4, 4.0 and "4" are one level, as libraries convert between them."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


class Table:
    """A table's columns, each read on demand as numbers or as levels."""

    def __init__(self, X: Data) -> None:
        X = X.to_native() if hasattr(type(X), "to_native") else X
        if hasattr(type(X), "collect") or hasattr(type(X), "compute"):
            raise TypeError(
                f"X is a lazy {type(X).__name__}. Call collect() or compute() first, "
                "or pass a Dask frame to linclass.dask."
            )
        self._native, self._is_pandas = X, hasattr(type(X), "iloc")
        self._labels = X.columns.to_numpy(object).tolist() if self._is_pandas else _labels_of(X)
        self.names = names_of(self._labels)
        self.shape = (len(X), len(self._labels))

    def categorical(self) -> list[int]:
        """The positions of the categorical and enum columns."""
        if self._numpy_dtypes:
            return []
        import narwhals as nw

        kinds = {nw.Categorical, nw.Enum}
        return [j for j, dtype in enumerate(self._dtypes) if type(dtype) in kinds]

    def numbers(
        self, positions: Sequence[int] | None = None, order: Literal["C", "F"] = "C"
    ) -> Array:
        """These columns, or all, with NaN for gaps. A view if the table is one array already."""
        if positions is None:
            if (matrix := self._whole()) is not None:
                return matrix
            positions = range(self.shape[1])
        import narwhals as nw

        narrow = {nw.Float32, nw.Boolean, nw.UInt8, nw.Int8, nw.Int16}
        exact = all(type(self._dtypes[j]) in narrow for j in positions)
        matrix = np.empty((self.shape[0], len(positions)), "f4" if exact else "f8", order)
        _fill(matrix, map(self._numbers, positions))
        return matrix

    def levels(self, position: int) -> tuple[list[str | None], Array]:
        """The levels that occur in a column, None for a gap, and each row's position among them."""
        factorize = _factorize_pandas if self._is_pandas else _factorize
        values, codes = factorize(self._column(position))
        return [None if is_missing(value) else level_of(value) for value in values], codes

    def cast_to_categories(self, position: int) -> str:
        """The code that makes a column categorical, for messages."""
        label = self._labels[position]
        if self._is_pandas:
            return f"X.astype({{{label!r}: 'category'}})"
        if self.frame.implementation.is_polars():
            return f"X.cast({{{label!r}: pl.String}}).cast({{{label!r}: pl.Categorical}})"
        return f"X.set_column({position}, {label!r}, X[{label!r}].dictionary_encode())"

    def _whole(self) -> Array | None:
        """Plain numbers, straight from the library: narwhals takes 10 to 30 µs a column."""
        n_rows, table = self.shape[0], self._native
        if not self._is_pandas:
            if n_rows > _FEW_ROWS or not self._labels:
                return None
            columns = table.columns if hasattr(table, "column_names") else table.get_columns()
            arrays = [column_as_array(column) for column in columns]
            plain = all(array.ndim == 1 and array.dtype.kind in "biuf" for array in arrays)
            return np.array(arrays).T if plain else None
        if n_rows == 1:  # Converting it is quicker than asking for its dtypes.
            row: Array = table.to_numpy()
            if row.dtype.kind in "biuf":
                return row
        if len(self._numpy_dtypes) == 1 or (self._numpy_dtypes and n_rows <= _FEW_ROWS):
            return np.asarray(table.to_numpy(np.result_type(*self._numpy_dtypes)))
        return None

    def _numbers(self, position: int) -> Array:
        column, dtype = self._column(position), self._dtypes[position]
        name = f"Column {self._labels[position]!r} of X"
        if dtype.is_nested():
            raise TypeError(f"{name} holds lists or records. Give each its own column.")
        if dtype.is_temporal():
            raise TypeError(f"{name} holds dates or times. Convert them to plain numbers.")
        values = column_as_array(column)
        if values.dtype.kind in "biuf":
            return values
        if dtype.is_numeric() or dtype.is_boolean():  # numpy has no type for it, or for its nulls.
            import narwhals as nw

            values = nw.from_native(column, series_only=True).cast(nw.Float64).to_numpy()
        cast = self.cast_to_categories(position)
        advice = f"Convert it to numbers or, if it holds categories, fit and predict with {cast}."
        return as_real(values, name, advice)

    def _column(self, position: int) -> Any:
        return self._series[position] if self._is_pandas else self._native[self._labels[position]]

    @cached_property
    def _series(self) -> list[Any]:
        return [column for _, column in self._native.items()]

    @cached_property
    def _numpy_dtypes(self) -> set[np.dtype[Any]]:
        """The dtypes of a pandas table that holds only numpy's real numbers. Otherwise none."""
        dtypes = self._native.dtypes.tolist() if self._is_pandas else []
        plain = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)
        return set(dtypes) if plain else set()

    @cached_property
    def _dtypes(self) -> list[Any]:
        return list(self.frame.schema.values())

    @cached_property
    def frame(self) -> Any:
        """The table in narwhals. The columns of a pandas table go by position."""
        import narwhals as nw

        if self._is_pandas:  # Its labels may repeat, or have several levels.
            return nw.from_native(self._native.set_axis(range(self.shape[1]), axis=1))
        if hasattr(type(self._native), "column_names"):  # Record batches too.
            return nw.from_arrow(self._native, backend="pyarrow")
        return nw.from_native(self._native, eager_only=True)


def _factorize_pandas(column: Data) -> tuple[list[Any], Array]:
    """A categorical has its codes already, where narwhals would join tables for them."""
    if column.dtype.name != "category":
        codes, distinct = column.factorize(use_na_sentinel=False)
        return distinct.tolist(), codes
    values, codes = [None, *column.dtype.categories.tolist()], column.array.codes + np.intp(1)
    occurs = np.bincount(codes, minlength=len(values)) > 0
    return list(compress(values, occurs)), (occurs.cumsum() - 1).take(codes)


def _factorize(column: Data) -> tuple[list[Any], Array]:
    import narwhals as nw

    series = nw.from_native(
        decoded(column) if hasattr(column, "type") else column, series_only=True
    )
    if series.null_count() == len(series):  # It may have no dtype to compare by.
        return [None][: len(series)], np.zeros(len(series), np.int32)
    values = series.unique().to_list()
    return values, series.replace_strict(
        values, range(len(values)), return_dtype=nw.Int32
    ).to_numpy()


def _labels_of(table: Data) -> list[str]:
    return list(table.column_names if hasattr(table, "column_names") else table.columns)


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
