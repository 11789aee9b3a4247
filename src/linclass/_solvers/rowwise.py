"""The epochs of an online `fit` with a numeric eta."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from linclass._backend import kernels_of
from linclass._compiled import compiled
from linclass._inputs.rows import Examples
from linclass._model.state import State
from linclass._params import Settings
from linclass._results import Tally
from linclass._solvers.randomness import Randomness
from linclass._threads import PIECE_OF_WORK, run_all
from linclass._types import Indices


@dataclass(slots=True)
class RowLearner:
    """The textbook's steps, on the model's own state."""

    state: State
    settings: Settings
    epoch: int

    def learn(self, examples: Examples, randomness: Randomness, n_epochs: int) -> list[Tally]:
        return [self._epoch(examples, randomness.next_order(examples)) for _ in range(n_epochs)]

    def store(self, state: State) -> None:
        """It is up to date, but its last step has had no later score to show an overflow."""
        if not math.isfinite(np.einsum("kj,kj->", state.stored, state.stored) + state.bias.sum()):
            raise OverflowError

    def _epoch(self, examples: Examples, order: Indices | None) -> Tally:
        state, settings = self.state, self.settings
        batch_size = settings.batch_size_at(self.epoch, len(examples if order is None else order))
        settings.check_shrinkage(batch_size)
        self.epoch += 1
        # Classes must be independent, and have cache lines of their own. Two outputs at least: a
        # lone one is summed in another order, and would round differently.
        n_groups = min(settings.threads, state.n_outputs // 2)
        apart = settings.backend == "cython" and not (settings.loss.joint or state.by_column)
        if apart and n_groups > 1 and examples.rows.size * state.n_outputs >= PIECE_OF_WORK // 4:
            return self._classes_apart(examples, order, batch_size, n_groups)
        kernels = kernels_of(settings.backend)
        return kernels.learn_rows(state, examples, settings, order, batch_size)

    def _classes_apart(
        self, examples: Examples, order: Indices | None, batch_size: int, n_groups: int
    ) -> Tally:
        state, settings = self.state, self.settings
        edges = np.linspace(0, state.n_outputs, n_groups + 1, dtype=int).tolist()
        groups = [slice(*pair) for pair in pairwise(edges)]
        penalty = compiled.penalty(state, settings)
        # A row counts as one mistake, however many threads get it wrong.
        mistaken = None if settings.loss.smooth else np.zeros(len(examples), np.uint8)

        def learn(group: slice) -> tuple[State, Tally]:
            # Neighbouring memory would bounce between the cores, so each thread makes a copy.
            averages = state.sum_offset is not None
            part = State.zeros(group.stop - group.start, state.n_columns, False, averages)
            part.first_class, part.scaling = group.start, state.scaling
            part.counters = state.counters.copy()
            for whole, own in zip(state.per_output(), part.per_output(), strict=True):
                own[:] = whole[group]
            arguments = (examples, settings, order, batch_size, mistaken)
            return part, compiled.learn_rows(part, *arguments)

        parts, tallies = zip(*run_all(learn, groups, n_groups), strict=True)
        for group, part in zip(groups, parts, strict=True):
            for whole, own in zip(state.per_output(), part.per_output(), strict=True):
                whole[group] = own
        memoryview(state.counters).cast("B")[:] = bytes(parts[0].counters)
        costs = [cost for tally in tallies for cost in tally.costs]
        costs = costs if mistaken is None else [np.count_nonzero(mistaken)]
        return Tally(costs, tallies[0].weight, any(tally.diverged for tally in tallies), penalty)
