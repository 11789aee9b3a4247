"""Scores and classes for rows of any number."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from linclass._backend import kernels_of
from linclass._inputs.rows import Examples, Rows
from linclass._inputs.weights import class_totals
from linclass._model.state import State
from linclass._model.weights import published
from linclass._threads import pieces, run_all
from linclass._types import Array, Codes, Floats, Indices


@dataclass(frozen=True, slots=True)
class Predictor:
    """The weights in the units of X: a snapshot, which later training cannot disturb."""

    coef: Floats
    intercept: Floats
    slots: Indices | None  # For sparse rows and a narrow state, each column's place in `coef`.
    backend: str

    @staticmethod
    def of(state: State, sparse: bool, backend: str) -> "Predictor":
        """For sparse rows, or else for dense ones."""
        if state.by_column != sparse:
            state = state.arranged(sparse)
        # The columns that a narrow state lacks share a last weight of zero.
        coef, intercept = published(state, backend, n_spare=int(state.columns is not None))
        slots = state.slots(state.n_columns)
        if slots is not None and state.n_outputs == 1:  # A weight is hardly larger than its slot.
            coef, slots = coef.take(slots, axis=1), None
        return Predictor(coef, intercept, slots, backend)

    def scores(self, rows: Rows, threads: int = 1) -> Floats:
        z = np.empty((len(rows), len(self.intercept)))
        run_all(lambda part: self._score(rows, part, z[part], None), self._pieces(rows), threads)
        return z

    def choose(self, rows: Rows, classes: Array, threads: int = 1) -> Array:
        """For each row, the entry of `classes` that it is predicted to have."""
        chosen = np.empty(len(rows), classes.dtype)

        def fill(part: slice) -> None:
            codes = np.empty(part.stop - part.start, np.int16)
            self._score(rows, part, None, codes)
            for run in pieces(len(codes), 1 << 13):  # `take` widens its indices to 8 bytes.
                classes.take(codes[run], out=chosen[part][run], mode="clip")

        run_all(fill, self._pieces(rows), threads)
        return chosen

    def _pieces(self, rows: Rows) -> list[slice]:
        return rows.pieces(1 + len(self.intercept) // (4 if rows.sparse else 32))

    def _score(self, rows: Rows, part: slice, z: Floats | None, codes: Codes | None) -> None:
        piece = replace(rows[part], slots=self.slots) if rows.sparse else rows[part]
        if not kernels_of(self.backend).score(piece, self.coef, self.intercept, z, codes):
            rows.refuse_non_finite()
            raise ValueError("X has values so large that their scores overflow. Rescale it.")


class Scored(NamedTuple):
    """Stands in for a predictor, for the rows that a session has just scored."""

    z: Floats

    def scores(self, rows: Rows, threads: int) -> Floats:
        return self.z

    def choose(self, rows: Rows, classes: Array, threads: int) -> Array:
        return classes.take(self.z.argmax(1) if self.z.shape[1] > 1 else self.z[:, 0] >= 0.0)


def wrong_and_right(examples: Examples, predictor: Predictor, threads: int) -> Floats:
    """Their weight among the held-out rows if there are any, and otherwise among all."""
    assert examples.labels is not None
    codes = np.arange(len(predictor.intercept) + 1, dtype=np.int16)
    right = predictor.choose(examples.rows, codes, threads) == examples.labels
    judged, weights = examples.held_out or (slice(None), examples.weights)
    return class_totals(right[judged].astype(np.int16), weights, 2)


def accuracy(right: Array, weights: Floats | None) -> float:
    if weights is None:
        return int(np.count_nonzero(right)) / len(right)
    if not weights.any():
        raise ValueError("Every sample_weight is zero, so there is nothing to score.")
    return float(weights.sum(where=right) / weights.sum())
