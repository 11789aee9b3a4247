"""The compiled kernels. `_backend.Kernels` describes those that have a twin in numpy."""

from typing import Any

from linclass._inputs.rows import Examples, Rows
from linclass._losses import Loss
from linclass._model.iterate import Iterate, Plan
from linclass._model.model import Model
from linclass._model.state import Scaling, State
from linclass._params import Settings
from linclass._results import Slope, Tally
from linclass._types import Array, Codes, Data, Floats, Indices

BLOCK_ROWS: int
COUNTERS: tuple[str, ...]
LARGEST_SURVEY: tuple[int, int]  # In rows, and in centred columns.
SCALING_LINES: tuple[str, ...]
WINDOW_LINES: tuple[str, ...]

def learn_rows(
    state: State,
    examples: Examples,
    settings: Settings,
    order: Indices | None,
    batch_size: int,
    mistaken: Array | None = None,
) -> Tally: ...
def learn_blocks(
    iterate: Iterate,
    plan: Plan,
    examples: Examples,
    settings: Settings,
    generator: Any,
    batch_size: int,
    n_epochs: int,
    shared: Shared | None = None,
    rank: int = 0,
) -> list[Tally]: ...
def learn_stream(
    state: State,
    examples: Examples,
    settings: Settings,
    class_weights: Floats | None,
    batch_size: int,
) -> Tally: ...
def slope(state: State, examples: Examples, settings: Settings, weights: Floats) -> Slope: ...
def hessian_blocks(
    state: State,
    examples: Examples,
    settings: Settings,
    weights: Floats,
    count: int,
    paired: bool,
    depth: float,
) -> Floats: ...
def hessian_diagonal(
    state: State, examples: Examples, settings: Settings, weights: Floats
) -> Floats: ...
def observe(sums: Floats, examples: Examples, observed: float) -> float: ...
def rescale(state: State, keep_function: bool) -> None: ...
def publish(state: State, coef: Floats, intercept: Floats) -> None: ...
def score(
    rows: Rows, coef: Floats, intercept: Floats, z: Floats | None, labels: Codes | None
) -> bool: ...
def probabilities(loss: Loss, z: Floats) -> Floats: ...
def shuffle(order: Indices, generator: Any) -> None: ...
def stage_moments(examples: Examples, pivot: Floats, first_class: int, out: Floats) -> None:
    """Write each row less the pivot, its targets and a 1, all times the root of its weight."""

def inspect_compressed(indptr: Array, indices: Array, n_minor: int) -> tuple[int, int, bool]:
    """The first bad line (-1 if none, n for an index), the longest, and whether all are sorted."""

def mark_columns(indices: Array, used: Array) -> None: ...
def code_integers(labels: Array, most: int) -> tuple[Array, Codes] | None:
    """The distinct values and each label's position among them, if they span at most `most`."""

def count_labels(labels: Codes, n_classes: int) -> Floats: ...
def clustered_columns(scaling: Scaling, rows: Rows, fewest: int) -> list[int]:
    """Those with `fewest` non-zeros, and half of their values within under half a deviation."""

def find_residuals(
    scaling: Scaling, rows: Rows, near_duplicate: float
) -> tuple[Floats, dict[int, Floats]]:
    """The standardized centred columns, and the mix of them that is each near-duplicate's residual.

    The earlier columns leave less than this share of its variance. The residual's own is 1.
    """

def aligned_zeros(n_lines: int, length: int, dtype: str = "f8") -> Array:
    """A matrix that starts on a cache line."""

def twister_state(generator: Any) -> dict[str, Any] | None:
    """The key and position of a Mersenne Twister. None for other bit generators."""

def penalty(state: State, settings: Settings) -> float: ...
def describe_loss(name: str) -> dict[str, Any]: ...
def widest_variant() -> int: ...

class Shared:
    def __init__(self, n_threads: int, n_outputs: int, n_rows: int) -> None: ...

class Session:
    """Small calls on one model. Each method declines with None or False."""

    model: Model | None
    def __init__(
        self,
        model: Model | None = None,
        idle: list[Model | None] | None = None,
        settings: Settings | None = None,
        class_weights: Floats | None = None,
    ) -> None: ...
    def learn(self, X: Data, y: Data, classes: Data, sample_weight: Data) -> bool: ...
    def learn_examples(self, examples: Examples, kind: type) -> bool: ...
    def net_input(self, X: Data) -> Any: ...
    def predict(self, X: Data) -> Any: ...
    def predict_proba(self, X: Data) -> Floats | None: ...
    def scores(self, rows: Rows, kind: type) -> Floats | None: ...
