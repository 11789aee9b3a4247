"""The kernel contract. `_reference` keeps its first half too, in plain numpy."""

from threading import Lock
from typing import Any

from linclass._inputs.rows import Examples, Rows
from linclass._model.model import Model
from linclass._model.state import Gradient, Keep, State
from linclass._settings import Settings
from linclass._threads import Watch
from linclass._types import Array, Codes, Data, Floats, Indices

def run_epoch(
    examples: Examples,
    order: Indices | None,
    settings: Settings,
    state: State,
    batch_size: int,
    reach: float,
    watch: Watch,
    mistaken: Array | None = None,
) -> tuple[list[float], float, int, bool, bool]:
    """Train on the rows in `order`, cutting standardized values off at ±reach unless it is 0.

    Returns each output's loss, the rows' weight, the mistakes, whether all scores were finite,
    and whether a step diverged. Compiled only, for threads: `mistaken` gets a 1 at each
    position that caused an update.
    """

def add_gradient(
    examples: Examples, settings: Settings, state: State, gradient: Gradient, watch: Watch
) -> list[float]:
    """Add Σ weight·error·x to `gradient`. Returns the losses: NaN if a score was not finite."""

def observe(rows: Rows, row_weights: Floats | None, state: State, reach: float) -> None:
    """Add the rows to the column statistics."""

def rescale(state: State, columns: Indices | None, may_center: bool, keep: Keep) -> bool:
    """Set centres and factors from the statistics. False if those are not finite."""

def penalty(state: State, l1: float, l2: float) -> float:
    """Σ l1·|w| + ½·l2·w²"""

def publish(state: State, columns: Indices | None, coef: Floats, intercept: Floats) -> None:
    """Write the weights that predict, in the caller's units."""

def score(
    rows: Rows, coef: Floats, intercept: Floats, z: Floats | None, labels: Codes | None
) -> bool:
    """Fill `z` with scores, or else `labels` with classes. False if a score is not finite."""

def shuffle(order: Indices, generator: Any) -> None:
    """`generator.shuffle(order)`, draw for draw."""

# The rest is compiled only.

def stage_moments(examples: Examples, pivot: Floats, first_class: int, out: Floats) -> None:
    """Write √weight · [x - pivot, targets, 1] for each dense row."""

def inspect_compressed(indptr: Array, indices: Array, n_minor: int) -> tuple[int, int, bool]:
    """The first bad line of a CSR or CSC matrix, the longest, and whether all are in order.

    The bad line is -1 if there is none, and the number of lines for an index out of range.
    """

def cpu_variants() -> list[str]:
    """The variants that this CPU can run, the fastest last."""

SHORTCUT_ROWS: int

class Shortcut:
    """Small dense calls, compiled from end to end. See `kernels/shortcut.pxi`."""

    def __init__(
        self, model: Model, settings: Settings | None, lock: Lock, most_rows: int
    ) -> None: ...
    def learn(self, X: Data, y: Data, classes: Data) -> bool: ...
    def predict(self, X: Data) -> Any: ...
    def net_input(self, X: Data) -> Any: ...
    def close(self) -> None: ...
