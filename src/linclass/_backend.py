"""The contract that both backends keep, and the choice between them."""

import platform
from typing import Any, Protocol

import numpy as np

from linclass._compiled import VARIANT, compiled
from linclass._inputs.rows import Examples, Rows
from linclass._losses import Loss
from linclass._model.iterate import Iterate, Plan
from linclass._model.state import State
from linclass._params import Settings
from linclass._results import Slope, Tally
from linclass._types import Codes, Floats, Indices


class Kernels(Protocol):
    """Every loop over rows. One that trains raises OverflowError at a number that is not finite."""

    def learn_rows(
        self,
        state: State,
        examples: Examples,
        settings: Settings,
        order: Indices | None,
        batch_size: int,
    ) -> Tally:
        """One epoch of the textbook's steps, in place."""

    def learn_blocks(
        self,
        iterate: Iterate,
        plan: Plan,
        examples: Examples,
        settings: Settings,
        generator: Any,
        batch_size: int,
        n_epochs: int,
    ) -> list[Tally]:
        """Epochs of automatic steps over blocks of rows, in place. No generator, no shuffle."""

    def learn_stream(
        self,
        state: State,
        examples: Examples,
        settings: Settings,
        class_weights: Floats | None,
        batch_size: int,
    ) -> Tally:
        """All that one `partial_fit` does to a state: weigh, standardize, and learn in order."""

    def slope(self, state: State, examples: Examples, settings: Settings, weights: Floats) -> Slope:
        """At these weights, of which the last is the bias. Without labels, each target is 0."""

    def hessian_blocks(
        self,
        state: State,
        examples: Examples,
        settings: Settings,
        weights: Floats,
        count: int,
        paired: bool,
        depth: float,
    ) -> Floats:
        """Lower triangles of Σ c·xxᵀ: one per pair of outputs, one per output, or one for all.

        They may be estimates, from about `depth` terms per weight.
        """

    def hessian_diagonal(
        self, state: State, examples: Examples, settings: Settings, weights: Floats
    ) -> Floats:
        """Σ c·x², shaped like the weights."""

    def observe(self, sums: Floats, examples: Examples, observed: float) -> float:
        """Add the rows to the four lines of column sums, and their weight to `observed`."""

    def rescale(self, state: State, keep_function: bool) -> None:
        """Set the centres and factors from the statistics."""

    def publish(self, state: State, coef: Floats, intercept: Floats) -> None:
        """Write the weights that predict, in the units of X."""

    def score(
        self, rows: Rows, coef: Floats, intercept: Floats, z: Floats | None, labels: Codes | None
    ) -> bool:
        """Fill either the scores or the predicted classes. False if a score is not finite."""

    def probabilities(self, loss: Loss, z: Floats) -> Floats:
        """A column per class, from a column per output. The predicted class has the highest."""

    def shuffle(self, order: Indices, generator: Any) -> None:
        """As `generator.shuffle(order)` does."""


def kernels_of(backend: str) -> Kernels:
    if backend == "cython":
        return compiled
    if backend != "numpy":
        raise ValueError(f"backend must be one of 'cython', 'numpy', not {backend!r}.")
    from linclass import _reference

    return _reference


def installed_version() -> str:
    from importlib.metadata import version

    return version("linclass")


def show_config() -> None:
    """Print the versions in use, and which variant of the compiled kernels runs."""
    print(f"linclass {installed_version()}")
    print(f"kernel:  {VARIANT}")
    print(f"numpy:   {np.__version__}")
    print(f"Python:  {platform.python_version()} on {platform.system()} {platform.machine()}")
