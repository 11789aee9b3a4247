"""y, as its distinct values and a small code per row, found without sorting the rows."""

from collections.abc import Iterable, Set
from typing import Any

import numpy as np

from linclass._compiled import compiled
from linclass._errors import DataConversionWarning, as_sklearn_knows_it, warn
from linclass._inputs.arrays import as_array, for_kernel, is_missing, is_number
from linclass._threads import pieces
from linclass._types import Array, Codes, Data

MOST_CLASSES = 10_000

_MULTILABEL = (
    "For several labels per row, wrap the estimator in scikit-learn's OneVsRestClassifier, "
    "and pass a column of 0s and 1s for each label."
)


def read_labels(y: Data, n_rows: int) -> tuple[Array, Codes]:
    """The sorted distinct labels, and each row's position among them."""
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    labels = _as_labels(y, "y")
    if labels.ndim == 2 and labels.shape[1] == 1:
        warn(
            "A column-vector y was passed when a 1d array was expected. Use y.ravel().",
            as_sklearn_knows_it(DataConversionWarning),
        )
    elif labels.ndim > 1:
        raise ValueError(
            f"y should be a 1d array, one label per row, not of shape {labels.shape}. {_MULTILABEL}"
        )
    if labels.size != n_rows:
        hint = " A vector X is one row: use X.reshape(-1, 1) for one feature." * (n_rows == 1)
        raise ValueError(
            f"X and y differ in length: {n_rows} rows, but {labels.size} labels.{hint}"
        )
    return _encode(labels.reshape(-1), "y")


def warn_if_mostly_distinct(n_classes: int, n_rows: int) -> None:
    """For a whole data set. In one batch of a stream, it is normal."""
    if n_rows > 20 and n_classes > round(n_rows / 2):
        warn(
            f"y has {n_classes:,} unique classes in {n_rows:,} rows. "
            "Is it an identifier, or a measurement that calls for regression?",
            UserWarning,
        )


def read_classes(classes: Data) -> Array:
    labels = _as_labels(list(classes) if isinstance(classes, Set) else classes, "classes")
    values = _encode(labels, "classes")[0] if labels.ndim == 1 else np.empty(0)
    if len(values) < 2:
        raise ValueError(f"classes must list at least two labels, not {classes!r}.")
    return values


def _as_labels(y: Data, name: str) -> Array:
    if hasattr(type(y), "tocsr"):
        raise TypeError(
            f"{name} is a sparse matrix. Pass one label per row, in a dense array. {_MULTILABEL}"
        )
    try:
        labels = as_array(y, name)
    except ValueError:
        _refuse_collections(y if isinstance(y, list | tuple) else (), name)
        raise
    # numpy turns ["a", nan] into strings, and [1, 2**63] into floats, which loses labels.
    kinds = set(map(type, y)) if labels.dtype.kind in "SUf" and isinstance(y, list | tuple) else ()
    if labels.dtype.kind == "T" or len(kinds) > 1 or int in kinds:
        return np.asarray(y, dtype=object)
    if labels.dtype.kind in "cV":
        raise ValueError(f"Unknown label type: {name} has dtype {labels.dtype}.")
    return labels


def _refuse_collections(labels: Iterable[object], name: str) -> None:
    if any(isinstance(label, list | tuple | set | np.ndarray) for label in labels):
        raise ValueError(f"{name} has rows that are collections of labels. {_MULTILABEL}") from None


def _encode(labels: Array, name: str) -> tuple[Array, Codes]:
    if labels.dtype.kind == "O":
        return _encode_objects(labels, name)
    if len(labels) and labels.dtype.kind in "iu" and np.can_cast(labels.dtype, np.int64):
        coded = compiled.code_integers(for_kernel(labels, np.dtype(np.int64)), MOST_CLASSES)
        if coded:
            return coded[0].astype(labels.dtype), coded[1]
    codes = np.empty(len(labels), np.int16)
    values = _distinct(labels[:: len(labels) // 256 + 1])
    while True:  # Twice at most: once more if the sample missed a label.
        _check(values, labels, name)
        known = values
        for part in pieces(len(labels), 1 << 16):
            missed = _locate(labels[part], known, codes[part])
            if len(missed):
                values = _distinct(np.concatenate([values, missed]))
                _check(values, labels, name)
        if values is known:
            return values, codes


def _distinct(labels: Array) -> Array:
    ordered = np.sort(labels)
    first = np.ones(len(ordered), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return ordered[first]


def _locate(labels: Array, values: Array, codes: Codes) -> Array:
    """Write the codes, and return the labels that are not among `values`."""
    if len(values) == 2:
        codes[:] = second = labels == values[1]
        found = second | (labels == values[0])
    else:
        codes[:] = positions = np.searchsorted(values[:-1], labels)
        found = values[positions] == labels
    return labels[:0] if found.all() else labels[~found]


def _encode_objects(labels: Array, name: str) -> tuple[Array, Codes]:
    try:
        distinct = set(labels)
        if any(map(is_missing, distinct)):
            raise _missing(name, next(i for i, label in enumerate(labels) if is_missing(label)))
        ordered = sorted(distinct)
    except TypeError as error:
        _refuse_collections(labels, name)
        kinds = " and ".join(sorted({type(label).__name__ for label in labels}))
        raise TypeError(
            f"Unknown label type: {name} holds {kinds}. Use labels of one kind that can be sorted."
        ) from error
    numbers = all(isinstance(value, int | float | np.number | np.bool_) for value in ordered)
    values = np.array(ordered if numbers else [])
    if values.tolist() != ordered:
        values = np.fromiter(ordered, object)
    _check(values, labels, name)
    code_of: dict[Any, int] = {value: code for code, value in enumerate(ordered)}
    return values, np.fromiter(map(code_of.__getitem__, labels), np.int16, len(labels))


def _check(values: Array, labels: Array, name: str) -> None:
    if values.dtype.kind in "fmM" and np.isnan(values).any():
        raise _missing(name, int((labels != labels).argmax()))
    odd = values[:0]
    if values.dtype.kind == "f":
        odd = values[np.isinf(values) | (values != np.floor(values))]
    elif values.dtype.kind == "O":
        odd = values[list(map(_is_continuous, values))]
    if len(odd):
        raise ValueError(
            f"{name} has {odd[0]} at row {(labels == odd[0]).argmax()}, so it looks continuous "
            "or infinite. Labels that are numbers must be whole."
        )
    check_class_count(len(values))


def _is_continuous(label: Any) -> bool:
    """Decimals and fractions come as objects."""
    return is_number(type(label)) and bool(label in (np.inf, -np.inf) or label != int(label))


def check_class_count(count: int) -> None:
    if count > MOST_CLASSES:
        raise ValueError(
            f"There are more than {MOST_CLASSES:,} classes. Is y an identifier or a measurement?"
        )


def _missing(name: str, row: int) -> ValueError:
    return ValueError(f"{name} has NaN or another missing label at row {row}. Drop that row.")
