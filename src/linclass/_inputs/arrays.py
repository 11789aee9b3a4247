"""Anything array-like, as real numbers."""

import numpy as np

from linclass._threads import pieces
from linclass._types import Array, Data

_READ_IN_PLACE = frozenset(map(np.dtype, (np.float64, np.float32, np.uint8, np.int64)))


def as_array(data: Data, name: str) -> Array:
    if type(data) is np.ndarray:
        return data
    data = data.to_native() if hasattr(type(data), "to_native") else data  # narwhals
    if hasattr(type(data), "column_names"):  # An Arrow table
        return np.transpose([column_as_array(column) for column in data.columns])
    if hasattr(type(data), "is_null"):
        return column_as_array(data)
    parts = data if isinstance(data, list | tuple) else [data]
    subclasses = set(map(type, parts)) - {np.ndarray}
    if any(issubclass(kind, np.ndarray) for kind in subclasses):
        for i, part in enumerate(parts):
            if np.ma.is_masked(part):
                position = [i] * (parts is data) + np.argwhere(np.ma.getmaskarray(part))[0].tolist()
                raise ValueError(
                    f"{name} has a masked (missing) value{describe(position)}. Impute or drop it."
                )
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not rectangular: its rows differ in length.") from error


def column_as_array(column: Data) -> Array:
    """A pandas, polars or Arrow column. np.asarray would first probe other protocols, slowly."""
    if not hasattr(column, "dtype"):
        column = decoded(column)
    elif type(column.dtype).__name__.endswith("Int128"):  # numpy lacks polars' widest integers.
        return np.array(column.to_list(), object)
    values: Array = column.__array__()
    return values


def decoded(column: Data) -> Data:
    """An Arrow column without its dictionary, whose nulls numpy would read as values."""
    return column.cast(column.type.value_type) if hasattr(column.type, "index_type") else column


def describe(position: Data) -> str:
    axes = ", ".join(f"{axis} {i}" for axis, i in zip(("row", "column"), position, strict=False))
    return f" at {axes}" if axes else ""


def as_real(data: Data, name: str, advice: str = "Encode strings as numbers.") -> Array:
    """An array of bools, integers or floats. A gap becomes NaN, and text earns the `advice`."""
    array = as_array(data, name)
    if array.dtype.kind in "biuf":
        return array
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers.")
    if array.dtype.kind in "SUT":
        # One string turns a whole list into strings. As objects, the culprit stands out.
        array = np.asarray(data, dtype=object)
    if array.dtype.kind != "O":
        raise TypeError(f"{name} has dtype {array.dtype}. Convert it to plain numbers.")
    return _from_objects(array, name, advice)


def _from_objects(array: Array, name: str, advice: str) -> Array:
    strangers = {kind for kind in set(map(type, array.flat)) if not is_number(kind)}
    if strangers:
        array = array.copy()
        for position, value in np.ndenumerate(array):
            if type(value) not in strangers:
                continue
            if isinstance(value, np.ndarray) or not is_missing(value):
                raise _not_a_number(value, name, describe(position), advice)
            array[position] = np.nan
    try:
        return array.astype(np.float64)
    except OverflowError:
        where = describe(np.unravel_index(np.nanargmax(np.abs(array)), array.shape))
        raise ValueError(f"{name} has a number too large for a float{where}.") from None


def _not_a_number(value: object, name: str, where: str, advice: str) -> Exception:
    if isinstance(value, str | bytes):
        return ValueError(f"{name} has the text {value!r}{where}. {advice}")
    return TypeError(
        f"{name} has the {type(value).__name__} {value!r}{where}. "
        "This argument must be free of strings and objects, and hold only real numbers."
    )


def is_number(kind: type) -> bool:
    impostors = (str, bytes, complex, np.ndarray, np.complexfloating, np.datetime64, np.timedelta64)
    return hasattr(kind, "__float__") and not issubclass(kind, impostors)


def is_missing(value: object) -> bool:
    """None, NaN, NaT or pandas' NA: all but the first are unequal to themselves."""
    same = value == value
    return value is None or not (isinstance(same, bool | np.bool_) and same)


def kernel_dtype(dtype: np.dtype[np.generic]) -> np.dtype[np.generic]:
    """The smallest dtype that the kernels read and that loses nothing."""
    if dtype in _READ_IN_PLACE:
        return dtype
    if dtype.kind == "b":
        return np.dtype(np.uint8)
    return np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)


def for_kernel(array: Array, dtype: np.dtype[np.generic] | None = None) -> Array:
    """The array itself if the kernels can read it, and otherwise one copy."""
    dtype = kernel_dtype(array.dtype) if dtype is None else dtype
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    with np.errstate(over="ignore"):  # A long double may become infinity, which is refused later.
        if array.ndim != 2 or array.size < 1 << 16:
            return array.astype(dtype, order="C")
        # In tiles, a transposition stays in the cache, and a long copy can be interrupted.
        copy, width = np.empty(array.shape, dtype), min(array.shape[1], 128)
        for rows in pieces(len(array), (1 << 15) // width):
            for columns in pieces(array.shape[1], width if array.flags.f_contiguous else 1 << 14):
                copy[rows, columns] = array[rows, columns]
        return copy


def is_readable_by_column(array: Array) -> bool:
    """Can prediction read this matrix in place, a column at a time?"""
    return array.dtype in _READ_IN_PLACE and array.flags.aligned and array.flags.f_contiguous
