"""Picks the kernels: the fastest compiled variant that this CPU runs, or the numpy reference."""

import os
import platform
from importlib import import_module
from types import ModuleType

import numpy as np

from linclass import _core

_MODULES = {"baseline": "linclass._core", "avx2": "linclass._core_avx2"}
_SUPPORTED = _core.cpu_variants()

VARIANT = os.environ.get("LINCLASS_KERNEL") or _SUPPORTED[-1]
if VARIANT not in _SUPPORTED:
    raise ImportError(
        f"LINCLASS_KERNEL is {VARIANT!r}, but this CPU runs only {' or '.join(_SUPPORTED)}."
    )
compiled = import_module(_MODULES[VARIANT])


def kernels_of(backend: str) -> ModuleType:
    """A module that keeps the contract in `_core.pyi`."""
    if backend not in ("cython", "numpy"):
        raise ValueError(f"backend must be one of 'cython', 'numpy', not {backend!r}.")
    return compiled if backend == "cython" else import_module("linclass._reference")


def installed_version() -> str:
    from importlib.metadata import version

    return version("linclass")


def show_config() -> None:
    """Print the versions in use, and which variant of the compiled kernels runs."""
    print(f"linclass {installed_version()}")
    print(f"kernel:  {VARIANT}")
    print(f"numpy:   {np.__version__}")
    print(f"Python:  {platform.python_version()} on {platform.system()} {platform.machine()}")
