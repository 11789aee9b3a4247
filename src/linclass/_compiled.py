"""Picks the fastest variant of the compiled kernels that this CPU runs."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from linclass import _core

_SUPPORTED = ("baseline", "avx2", "avx512")[: 1 + _core.widest_variant()]

VARIANT = os.environ.get("LINCLASS_KERNEL") or _SUPPORTED[-1]
if VARIANT not in _SUPPORTED:
    raise ImportError(
        f"LINCLASS_KERNEL is {VARIANT!r}, but this CPU runs only {' or '.join(_SUPPORTED)}."
    )

if TYPE_CHECKING or VARIANT == "baseline":
    compiled = _core
else:
    compiled = import_module(f"linclass._core_{VARIANT}")
