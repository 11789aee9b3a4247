"""Undo for a call that trains in place."""

from dataclasses import replace

import numpy as np

from linclass._model.state import State
from linclass._types import Floats, Indices


class Backup:
    """The part of a state that a call may change: the given columns, or else all."""

    def __init__(self, state: State, columns: Indices | None) -> None:
        self.state = state
        self.counters = state.progress.copy(), state.bias.copy(), state.bias_sum.copy()
        self.scaling = state.scaling and replace(state.scaling)
        self.layers: list[tuple[Indices | slice, list[Floats]]] = []
        self._save(slice(None) if columns is None else columns)

    def _tables(self) -> list[Floats]:
        tables = (self.state.stored, self.state.lag, self.scaling.table if self.scaling else None)
        return [table for table in tables if table is not None]

    def _save(self, columns: Indices | slice) -> None:
        self.layers.append((columns, [np.array(table[:, columns]) for table in self._tables()]))

    def widen(self) -> None:
        """Cover every column from here on."""
        if not isinstance(self.layers[-1][0], slice):
            self._save(slice(None))

    def restore(self) -> None:
        state = self.state
        for columns, saved in reversed(self.layers):
            for table, values in zip(self._tables(), saved, strict=True):
                table[:, columns] = values
        state.progress, state.bias, state.bias_sum = self.counters
        state.scaling, state.spare_gradient = self.scaling, None
        state.published.clear()
