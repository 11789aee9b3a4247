"""The kinds of value that an option can take."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np


class Kind(NamedTuple):
    description: str
    accepts: Callable[[Any], bool]
    convert: Callable[[Any], Any] = lambda value: value

    def check(self, name: str, value: Any) -> Any:
        if not self.accepts(value):
            raise ValueError(f"{name} must be {self.description}, not {value!r}.")
        return value if value is None or isinstance(value, str) else self.convert(value)


def one_of(*choices: str | None) -> Kind:
    description = "one of " + ", ".join(map(repr, choices))
    return Kind(description, lambda value: isinstance(value, str | None) and value in choices)


def optional(kind: Kind) -> Kind:
    description = f"None or {kind.description}"
    return Kind(description, lambda value: value is None or kind.accepts(value), kind.convert)


def count(least: int) -> Kind:
    return Kind(f"a whole number, {least} or more", lambda value: _is_whole(value, least), int)


def _is_whole(value: Any, least: float = -math.inf) -> bool:
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    return whole and bool(value >= least)


def _is_size(value: Any) -> bool:
    real = isinstance(value, float | int | np.floating | np.integer) and not isinstance(value, bool)
    return real and bool(0 <= value < (sys.float_info.max if isinstance(value, int) else math.inf))


def _is_word(value: Any, word: str) -> bool:
    return isinstance(value, str) and value == word


def _as_sizes(value: Any) -> tuple[Any, ...]:
    sizes = np.asarray(value).tolist() if isinstance(value, np.ndarray) else value
    return tuple(sizes) if isinstance(sizes, Sequence) else (sizes,)


SIZE = Kind("a finite number, 0 or more", _is_size, float)
RATE = Kind(
    '"auto" or a finite number above 0',
    lambda value: _is_word(value, "auto") or (_is_size(value) and value > 0),
    float,
)
FRACTION = Kind("a number between 0 and 1", lambda value: _is_size(value) and 0 < value < 1, float)
FLAG = Kind(
    "True or False",
    lambda value: isinstance(value, int | np.bool_ | np.integer) and value in (0, 1),
    bool,
)
THREADS = Kind(
    "a number of threads, or -1 for all cores", lambda value: _is_whole(value) and value != 0, int
)
SEED = Kind(
    "a seed from 0 to 2**32 - 1, a RandomState or a Generator",
    lambda value: (
        (_is_whole(value, 0) and value < 2**32)
        or isinstance(value, np.random.RandomState | np.random.Generator)
    ),
    lambda value: int(value) if _is_whole(value) else value,
)
BATCH_SIZES = Kind(
    "a whole number above 0, None, or a sequence of those",
    lambda value: {size is None or _is_whole(size, 1) for size in _as_sizes(value)} == {True},
    _as_sizes,
)
CLASS_WEIGHT = Kind(
    '"balanced", or a dict from label to a weight of 0 or more',
    lambda value: (
        all(map(_is_size, value.values()))
        if isinstance(value, Mapping)
        else _is_word(value, "balanced")
    ),
)
