"""The arrays and counters that the kernels update. `kernels/weights.pxd` explains the storage."""

import ctypes
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linclass._compiled import compiled
from linclass._inputs.rows import slots_of
from linclass._system import physical_memory
from linclass._types import Array, Floats, Indices

LINES = {name: line for line, name in enumerate(compiled.SCALING_LINES + compiled.WINDOW_LINES)}


class Counters(ctypes.Structure):
    """The numbers that carry on from call to call, as `kernels/counters.pxd` declares them."""

    _fields_ = [(name, ctypes.c_double) for name in compiled.COUNTERS]

    def copy(self) -> "Counters":
        return Counters.from_buffer_copy(self)

    def carry_schedule(self, past: "Counters") -> None:
        self.steps: float = past.steps
        self.rows: float = past.rows
        self.slowdown: float = past.slowdown


@dataclass(slots=True)
class Scaling:
    """Statistics per column. Training reads x as (x - center) * factor."""

    table: Floats  # Its lines are described in `kernels/scaling.pxd`.
    may_center: bool
    listed: Indices  # How many columns have a centre, then those columns in order, then room.

    @staticmethod
    def identity(n_columns: int, may_center: bool, windowed: bool = False) -> "Scaling":
        table = np.zeros((len(LINES if windowed else compiled.SCALING_LINES), n_columns))
        table[LINES["factor"]] = 1.0
        return Scaling(table, may_center, np.zeros(1 + n_columns, np.int32))

    def __getitem__(self, line: str) -> Floats:
        return self.table[LINES[line], :]

    @property
    def windowed(self) -> bool:
        """Does it follow an automatic stream, as `kernels/windows.pxd` describes?"""
        return len(self.table) == len(LINES)

    @property
    def centred(self) -> Indices:
        return self.listed[1 : 1 + self.listed[0]]

    def list_centred(self) -> None:
        (centred,) = self["center"].nonzero()
        self.listed[0], self.listed[1 : 1 + len(centred)] = len(centred), centred


@dataclass(slots=True)
class State:
    """All that training changes: the weights, their average, the scaling and the counters."""

    stored: Floats  # (outputs, columns)
    bias: Floats
    sum_offset: Floats | None  # None without averaging.
    bias_sum: Floats
    by_column: bool  # The layout: sparse rows want a column's weights side by side.
    counters: Counters
    class_totals: Floats  # The weight of each class so far, for balanced class weights.
    n_features: int  # A stream that grows keeps some to spare.
    # Hashed text leaves most columns empty, so a narrow state covers only these.
    columns: Indices | None = None
    scaling: Scaling | None = None
    first_class: int = 0  # The class of output 0. Two classes have one output, for class 1.

    @staticmethod
    def zeros(
        n_outputs: int,
        n_features: int,
        by_column: bool,
        average: bool = False,
        columns: Indices | None = None,
    ) -> "State":
        check_memory(n_outputs, n_features)
        shape = (n_outputs, n_features if columns is None else len(columns))
        return State(
            stored=new_table(shape, by_column),
            bias=np.zeros(n_outputs),
            sum_offset=new_table(shape, by_column) if average else None,
            bias_sum=np.zeros(n_outputs),
            by_column=by_column,
            counters=Counters(scale=1.0, slowdown=1.0),
            class_totals=np.zeros(max(n_outputs, 2)),
            n_features=n_features,
            columns=columns,
            first_class=int(n_outputs == 1),
        )

    @property
    def n_outputs(self) -> int:
        return len(self.stored)

    @property
    def n_columns(self) -> int:
        return int(self.stored.shape[1])

    def per_output(self) -> list[Floats]:
        """The arrays whose first axis is the outputs."""
        tables = (self.stored, self.bias, self.bias_sum, self.sum_offset)
        return [table for table in tables if table is not None]

    def per_column(self) -> list[Floats]:
        """The arrays whose second axis is the columns."""
        tables = (self.stored, self.sum_offset, self.scaling.table if self.scaling else None)
        return [table for table in tables if table is not None]

    def columns_in_use(self) -> Indices:
        """The columns of X about which anything has been learned."""
        used = np.zeros(self.n_columns, bool)
        blank = self._blank(self.by_column, np.zeros(1, np.int32))
        for table, unused in zip(self.per_column(), blank.per_column(), strict=True):
            used |= (table != unused).any(axis=0)
        return np.flatnonzero(used).astype(np.int32) if self.columns is None else self.columns[used]

    def slots(self, others: int = 0) -> Indices | None:
        """For a narrow state, each feature's position among its columns, or else `others`."""
        return slots_of(self.columns, self.n_features, others)

    def copy(self) -> "State":
        return self.arranged(self.by_column, self.columns)

    def arranged(self, by_column: bool, columns: Indices | None = None) -> "State":
        """A copy in this layout, over these columns of X or else all."""
        new = self._blank(by_column, columns)
        source: Any = slice(None)
        target: Any = slice(None)
        if columns is not self.columns:
            if columns is None:
                target = self.columns
            elif self.columns is None:
                source = columns
            else:
                _, target, source = np.intersect1d(columns, self.columns, True, True)
        for ours, theirs in zip(self.per_column(), new.per_column(), strict=True):
            theirs[:, target] = ours[:, source]
        new.bias[:], new.bias_sum[:] = self.bias, self.bias_sum
        if new.scaling:
            new.scaling.list_centred()
        return replace(new, counters=self.counters.copy(), class_totals=self.class_totals.copy())

    def resized(self, n_features: int) -> "State":
        """With blank columns added at the end, or taken off it."""
        if n_features == self.n_features:
            return self
        used = self.columns_in_use()
        kept = self.arranged(self.by_column, used[used < n_features])
        return replace(kept, n_features=n_features).arranged(self.by_column)

    def centers(self, columns: Array) -> Floats:
        """0 for a column that is not centred, or that the state does not have."""
        centers = np.zeros(len(columns))
        if self.scaling and self.n_columns:
            places = columns if self.columns is None else np.searchsorted(self.columns, columns)
            places = np.minimum(places, self.n_columns - 1)
            found = columns == (places if self.columns is None else self.columns[places])
            centers[found] = self.scaling["center"][places[found]]
        return centers

    def _blank(self, by_column: bool, columns: Indices | None) -> "State":
        averages = self.sum_offset is not None
        new = State.zeros(self.n_outputs, self.n_features, by_column, averages, columns)
        if self.scaling:
            new.scaling = Scaling.identity(
                new.n_columns, self.scaling.may_center, self.scaling.windowed
            )
        return new

    def fold_scale(self) -> None:
        """Undo the lazy storage, so that `stored` and `-sum_offset` are plain weights and sums."""
        counters = self.counters
        if self.sum_offset is not None:
            self.sum_offset -= counters.sum_scale * self.stored
        self.stored *= counters.scale
        counters.threshold *= counters.scale
        counters.scale, counters.sum_scale = 1.0, 0.0

    def hold(self, coef: Array, bias: Array) -> None:
        """Make these standardized weights both the latest ones and their average."""
        counters = self.counters
        self.stored[:], self.bias[:] = coef, bias
        counters.scale, counters.threshold, counters.threshold_sum = 1.0, 0.0, 0.0
        if self.sum_offset is not None:
            if counters.average_total:
                self.sum_offset[:] = 0.0
            self.bias_sum[:] = bias
            counters.sum_scale = counters.average_total = 1.0
        counters.weight_seen = 0.0  # A stream that follows starts afresh.


def soft(values: Floats, threshold: float | Floats) -> Floats:
    """Move the values towards zero by `threshold`, and stop at zero."""
    return values - np.clip(values, -threshold, threshold)


def check_memory(n_outputs: int, n_features: int) -> None:
    # The weights, their average and their published copy, and the column statistics.
    size = 8 * n_features * (3 * n_outputs + len(LINES))
    if size > physical_memory():
        raise ValueError(
            f"Weights for {n_features:,} features and {max(n_outputs, 2):,} classes need "
            f"{size / 1e9:,.0f} GB of memory, and there are {physical_memory() / 1e9:.0f} GB. "
            "Use fewer features or classes."
        )


def new_table(shape: tuple[int, int], by_column: bool) -> Floats:
    """Zeros of shape (outputs, columns). Each output's line starts on a cache line."""
    n_outputs, n_columns = shape
    if by_column:
        return compiled.aligned_zeros(n_columns, n_outputs).T
    return compiled.aligned_zeros(n_outputs, n_columns + -n_columns % 8)[:, :n_columns]
