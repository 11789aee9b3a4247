"""What an automatic online fit works on, until it hands its result to the model's state."""

from dataclasses import dataclass, field

import numpy as np

from linclass._compiled import compiled
from linclass._model.state import Scaling
from linclass._types import Array, Floats, Indices

BLOCK = compiled.BLOCK_ROWS


@dataclass(slots=True)
class Plan:
    """What the steps need to know about the data. `docs/rules.md` gives the formulas."""

    scaling: Scaling
    boost: Floats  # The steps' rows are the standardized ones times this.
    l2: Floats  # For each standardized column.
    l1: Floats | None
    reported_l2: float
    weight_unit: float  # Row weights times this are 1 on a typical row,
    mean_weight: float  # and this on average.
    typical_norm: float  # A row's, squared.
    top_rate: float
    far_norm: float  # A row with a larger squared norm counts for less.
    largest_gain: float  # The most that a row may move its own score, per unit of error.
    blocks_per_sweep: int
    # The standardized values in these columns are multiplied by this upper triangular matrix.
    whitened: Indices = field(default_factory=lambda: np.empty(0, np.int32))
    whitening: Floats = field(default_factory=lambda: np.empty((0, 0)))

    def precondition(self, coef: Floats) -> Floats:
        """The weights that score the steps' rows as `coef` scores standardized ones."""
        coef = coef / self.boost
        for j, line in reversed(list(enumerate(self.whitening))):
            later = (coef[:, self.whitened[j + 1 :]] * line[j + 1 :]).sum(axis=1)
            coef[:, self.whitened[j]] = (coef[:, self.whitened[j]] - later) / line[j]
        return coef

    def restore(self, coef: Floats) -> None:
        """The inverse, in place."""
        if len(self.whitened):
            coef[:, self.whitened] = (coef[:, None, self.whitened] * self.whitening).sum(axis=2)
        coef *= self.boost


@dataclass(slots=True)
class Iterate:
    """Weights in single precision, with their average and the history that sets the rate."""

    # The latest weights, their average, and with l1 what the penalty has taken off them. A line is
    # an output, or a column if `by_column`, and is padded to whole blocks.
    tables: Array
    biases: Array  # The latest, and their average.
    by_column: bool
    n_columns: int
    squared_gradients: float
    steps: float = 0.0
    blocks: float = 0.0
    threshold: float = 0.0
    average_threshold: float = 0.0
    slowdown: float = 1.0

    @staticmethod
    def zeros(n_outputs: int, n_columns: int, sparse: bool, lasso: bool, start: float) -> "Iterate":
        by_column = sparse and n_outputs > 1
        n_lines, length = (n_columns, n_outputs) if by_column else (n_outputs, n_columns)
        tables = compiled.aligned_zeros((2 + lasso) * n_lines, length + -length % BLOCK, "f4")
        biases = np.zeros((2, n_outputs), np.float32)
        return Iterate(tables.reshape(2 + lasso, n_lines, -1), biases, by_column, n_columns, start)

    @property
    def weights(self) -> Array:
        """A view of the tables, each of shape (outputs, columns)."""
        tables = self.tables.transpose(0, 2, 1) if self.by_column else self.tables
        return tables[:, : self.biases.shape[1], : self.n_columns]
