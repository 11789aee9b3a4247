"""Passes of the online learners."""

import math
import operator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from linclass._inputs.rows import Examples
from linclass._model.model import Model
from linclass._model.state import State
from linclass._prediction import Scorer
from linclass._settings import Rule, Settings
from linclass._threads import PIECE_OF_WORK, Watch, run_all
from linclass._training.randomness import Randomness
from linclass._training.stopping import let_average_catch_up
from linclass._types import Indices

FEW_MISTAKES = 5  # After an epoch with no more, the latest weights may get every row right.


@dataclass(slots=True)
class Tally:
    """What one pass met."""

    loss: float
    weight: float
    mistakes: int
    diverged: bool

    def entry(self, settings: Settings, penalty: float) -> float:
        return self.loss / self.weight + penalty if settings.has_cost else self.mistakes


def run_pass(
    state: State,
    examples: Examples,
    settings: Settings,
    epoch: int,
    watch: Watch,
    order: Indices | None = None,
    reach: float = 0.0,
) -> Tally:
    """Train on each row once. Raises OverflowError at a score that is not finite."""
    length = len(examples if order is None else order)
    batch_size = settings.batch_size_at(epoch, length)
    settings.check_shrinkage(min(batch_size, length))

    def train(part: State, *flags: Any) -> Any:
        return settings.kernels.run_epoch(
            examples, order, settings, part, batch_size, reach, watch, *flags
        )

    state.published.clear()
    if _pays_to_split(state, examples, settings, batch_size):
        outcome = _train_classes_apart(state, train, length, settings, watch)
    else:
        outcome = train(state)
    losses, weight, mistakes, finite, diverged = outcome
    # Left to right like the shortcut, which `sum` is not in every Python.
    tally = Tally(reduce(operator.add, losses), weight, mistakes, diverged)
    if not finite or not math.isfinite(tally.loss + state.progress.energy_sum):
        raise OverflowError
    return tally


def _pays_to_split(state: State, examples: Examples, settings: Settings, batch_size: int) -> bool:
    """Classes must be independent, and have cache lines of their own."""
    if min(settings.threads, state.n_outputs // 2) < 2 or state.by_column:
        return False
    if settings.backend == "numpy":  # Its loops hold the GIL.
        return False
    coupled = settings.rule == Rule.JOINT_PERCEPTRON or (settings.automatic and batch_size > 1)
    return not coupled and examples.rows.size * state.n_outputs >= PIECE_OF_WORK // 4


def _train_classes_apart(
    state: State, train: Any, length: int, settings: Settings, watch: Watch
) -> Any:
    # Two outputs at least: a lone one is summed in another order, and would round differently.
    edges = np.linspace(
        0, state.n_outputs, min(settings.threads, state.n_outputs // 2) + 1, dtype=int
    )
    groups = [slice(*pair) for pair in pairwise(edges.tolist())]
    # A row counts as one mistake, however many threads get it wrong.
    mistaken = None if settings.has_cost else np.zeros(length, np.uint8)

    def train_group(group: slice) -> tuple[State, Any]:
        # Neighbouring memory would bounce between the cores, so each thread makes its own copy.
        part = State.zeros(group.stop - group.start, state.n_columns, False, state.lag is not None)
        part.first_class, part.scaling = group.start, state.scaling
        part.progress = state.progress.copy()
        for whole, own in zip(state.per_output(), part.per_output(), strict=True):
            own[:] = whole[group]
        return part, train(part, mistaken)

    parts, outcomes = zip(*run_all(train_group, groups, settings.threads, watch), strict=True)
    for group, part in zip(groups, parts, strict=True):
        for whole, trained in zip(state.per_output(), part.per_output(), strict=True):
            whole[group] = trained
    state.progress = parts[0].progress
    losses, weights, _, finite, diverged = zip(*outcomes, strict=True)
    mistakes = 0 if mistaken is None else int(np.count_nonzero(mistaken))
    in_order = [loss for part in losses for loss in part]
    return in_order, weights[0], mistakes, all(finite), any(diverged)


def penalty_of(state: State, settings: Settings) -> float:
    if not (settings.has_cost and (settings.l1 or settings.l2)):
        return 0.0
    return float(settings.kernels.penalty(state, settings.l1, settings.l2))


def check_overflow(state: State, settings: Settings, columns: Indices | None = None) -> None:
    """The last step of a pass has no later score to show that it overflowed."""
    if columns is None:
        size = settings.kernels.penalty(state, 0.0, 1.0)
    else:
        touched = state.stored[:, columns]
        size = np.einsum("kj,kj->", touched, touched)
    if not math.isfinite(size + sum(state.bias.tolist())):
        raise OverflowError


def stable_eta(state: State, examples: Examples, settings: Settings, epoch: int) -> float:
    """A rate at which no batch can overshoot: 1 over the most energy that one can hold."""
    most, scaling = 0.0, state.scaling
    for part in examples.rows.pieces(work=1 << 16):
        piece = examples[part]
        rows, everywhere = piece.rows, 0.0
        x = (rows.values[rows.stored] if rows.sparse else rows.values).astype(np.float64)
        if scaling:
            columns = rows.indices[rows.stored] if rows.sparse else slice(None)
            x = (x - scaling.center[columns]) * scaling.factor[columns]
        if rows.sparse:
            row_of = np.repeat(np.arange(len(rows)), np.diff(rows.indptr))
            energy = np.bincount(row_of, x * x, len(rows))
            if scaling:
                everywhere = np.square(np.prod(scaling.table[4:, scaling.centred], axis=0)).sum()
        else:
            energy = np.square(x).sum(axis=1)
        weights = 1.0 if piece.weights is None else piece.weights
        most = max(most, float((weights * (energy + everywhere + 1.0)).max()))
    epochs = range(epoch, epoch + len(settings.batch_sizes))
    return 1.0 / (most * max(settings.batch_size_at(e, len(examples)) for e in epochs))


class OnlineDescent:
    """The epochs of an online learner's `fit`."""

    def __init__(
        self, model: Model, examples: Examples, settings: Settings, randomness: Randomness
    ) -> None:
        self.model, self.examples, self.settings = model, examples, settings
        self.randomness, self.watch = randomness, Watch()
        self.diverged = self.nearly_separated = False
        randomness.resume_order(len(examples))

    def epoch(self) -> float:
        state, settings, order = self.model.state, self.settings, self.randomness.next_order()
        penalty = penalty_of(state, settings)
        tally = run_pass(state, self.examples, settings, self.model.epochs, self.watch, order)
        self.diverged |= tally.diverged
        self.nearly_separated = tally.mistakes <= FEW_MISTAKES and not settings.has_cost
        return tally.entry(settings, penalty)

    def store(self) -> None:
        """The kernels train the model's state in place."""

    def finish(self) -> bool:
        check_overflow(self.model.state, self.settings)
        if self.nearly_separated and self.settings.automatic and self.settings.average:
            let_average_catch_up(self.model.state, self._is_right)
        return self.diverged

    def _is_right(self, state: State) -> bool:
        examples, settings = self.examples, self.settings
        scorer = Scorer.of(state, examples.rows, settings.kernels, settings.threads)
        wrong = scorer.choose(np.arange(len(self.model.classes), dtype=np.int16)) != examples.labels
        return not (wrong if examples.weights is None else examples.weights[wrong]).any()

    def stable_eta(self) -> float:
        return stable_eta(self.model.state, self.examples, self.settings, 0)
