"""The arrays and counters that the kernels update. `kernels/weights.pxd` explains the storage."""

import ctypes
import os
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, ClassVar

import numpy as np

from linclass._types import Array, Floats, Indices

_PER_CACHE_LINE = 8
_MEMORY = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


class Progress(ctypes.Structure):
    """Counters that carry on from call to call."""

    steps: float
    rows: float
    scale: float  # What L2 has multiplied the weights by.
    threshold: float  # What L1 has taken off them.
    averaged_steps: float
    lead: float
    energy_sum: float  # Of ‖x‖², for the automatic step.
    energy_rows: float
    heaviest: float  # The largest row weight so far.
    slowdown: float  # What the adaptive schedule has multiplied eta by.
    observed: float  # The total weight behind the column statistics.
    penalty: float  # As last measured, and the work done since.
    penalty_age: float

    _fields_ = [(name, ctypes.c_double) for name in __annotations__]

    def as_dict(self) -> dict[str, float]:
        return {field[0]: getattr(self, field[0]) for field in self._fields_}

    def copy(self) -> "Progress":
        return Progress.from_buffer_copy(self)


class Keep(IntEnum):
    """What stays the same when a column's centre and factor change."""

    STANDARDIZED = 0  # The standardized weights.
    ON_SWITCH = 1  # Those too, but the function when centring starts or stops.
    FUNCTION = 2  # The weights in the caller's units.


@dataclass(slots=True)
class Scaling:
    """Running statistics per column. Training reads x as (x - center) * factor."""

    # A stream cuts values off at this many deviations, once it has seen this many rows.
    REACH: ClassVar[float] = 20.0
    TAMED_AFTER: ClassVar[int] = 16

    table: Floats  # Lines: count, pivot, total, squares, center, factor.
    may_center: bool
    centred: Indices  # The columns with a centre. Kept up only for sparse rows.
    # For weights that were not learned under this scaling: the row count at which it has settled.
    settles_at: float = 0.0

    @staticmethod
    def identity(n_columns: int, may_center: bool) -> "Scaling":
        table = np.zeros((6, n_columns))
        table[5] = 1.0
        return Scaling(table, may_center, np.empty(0, np.int32))

    @property
    def count(self) -> Array:
        return self.table[0, :]

    @property
    def center(self) -> Array:
        return self.table[4, :]

    @property
    def factor(self) -> Array:
        return self.table[5, :]

    def copy(self) -> "Scaling":
        return replace(self, table=self.table.copy())

    def find_centred(self, among: Indices | None = None) -> None:
        if among is None:
            self.centred = np.flatnonzero(self.center != 0.0).astype(np.int32)
        else:
            self.centred = among[self.center[among] != 0.0]


@dataclass(slots=True)
class Gradient:
    """Room for one batch's gradient. All zero between batches."""

    table: Floats
    bias: Floats
    touched: Indices
    marks: Array


@dataclass(slots=True)
class State:
    stored: Floats  # (outputs, columns)
    bias: Floats
    lag: Floats | None  # None without averaging.
    bias_sum: Floats
    by_column: bool  # The layout: sparse rows want a column's weights side by side.
    first_class: int  # The class of output 0. Two classes have one output, for class 1.
    progress: Progress
    scaling: Scaling | None = None
    # Derived, and made on demand.
    published: dict[Any, Any] = field(default_factory=dict)
    spare_gradient: Gradient | None = None

    @staticmethod
    def zeros(n_outputs: int, n_columns: int, by_column: bool, average: bool = False) -> "State":
        # The weights, their published copy and their average, and the column statistics.
        size = 8 * n_columns * ((2 + average) * n_outputs + 6)
        if size > _MEMORY:
            raise ValueError(
                f"Weights for {n_columns:,} features and {max(n_outputs, 2):,} classes need "
                f"{size / 1e9:,.0f} GB of memory, and there are {_MEMORY / 1e9:.0f} GB. "
                "Use fewer features or classes."
            )
        return State(
            stored=new_table(n_outputs, n_columns, by_column),
            bias=np.zeros(n_outputs),
            lag=new_table(n_outputs, n_columns, by_column) if average else None,
            bias_sum=np.zeros(n_outputs),
            by_column=by_column,
            first_class=int(n_outputs == 1),
            progress=Progress(scale=1.0, slowdown=1.0),
        )

    @property
    def n_outputs(self) -> int:
        return len(self.stored)

    @property
    def n_columns(self) -> int:
        return int(self.stored.shape[1])

    def per_output(self) -> list[Floats]:
        """The arrays whose first axis is the outputs."""
        return [self.stored, self.bias, self.bias_sum] + ([] if self.lag is None else [self.lag])

    def gradient(self) -> Gradient:
        if self.spare_gradient is None:
            n_marks = self.n_columns if self.by_column else 0
            self.spare_gradient = Gradient(
                new_table(self.n_outputs, self.n_columns, self.by_column),
                np.zeros(self.n_outputs),
                np.zeros(n_marks + 1, np.int32),
                np.zeros(n_marks, np.uint8),
            )
        return self.spare_gradient

    def copy(self, by_column: bool | None = None) -> "State":
        by_column = self.by_column if by_column is None else by_column
        scaling = self.scaling and self.scaling.copy()
        if scaling and by_column and not self.by_column:
            scaling.find_centred()
        return State(
            stored=copy_table(self.stored, by_column),
            bias=self.bias.copy(),
            lag=None if self.lag is None else copy_table(self.lag, by_column),
            bias_sum=self.bias_sum.copy(),
            by_column=by_column,
            first_class=self.first_class,
            progress=self.progress.copy(),
            scaling=scaling,
        )


def new_table(n_outputs: int, n_columns: int, by_column: bool) -> Floats:
    """Zeros of shape (outputs, columns), starting on a cache line, as each dense line does."""
    stride = n_columns if by_column else n_columns + -n_columns % _PER_CACHE_LINE
    memory = np.zeros(n_outputs * stride + _PER_CACHE_LINE)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) // 8 % _PER_CACHE_LINE
    memory = memory[start : start + n_outputs * stride]
    if by_column:
        return memory.reshape(n_columns, n_outputs).T
    return memory.reshape(n_outputs, stride)[:, :n_columns]


def copy_table(table: Floats, by_column: bool) -> Floats:
    copy = new_table(table.shape[0], table.shape[1], by_column)
    copy[...] = table
    return copy
