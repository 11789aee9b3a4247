"""The epochs of an online learner's `fit`."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from linclass._backend import kernels_of
from linclass._compiled import compiled
from linclass._inputs.rows import Examples
from linclass._model.iterate import BLOCK, Iterate, Plan
from linclass._model.model import Model
from linclass._model.state import State, new_table
from linclass._params import Settings
from linclass._results import Tally
from linclass._solvers.divergence import stable_eta
from linclass._solvers.preconditioning import make_plan
from linclass._solvers.randomness import Randomness
from linclass._solvers.scaling import standardize
from linclass._solvers.source import Source
from linclass._system import usable_cores
from linclass._threads import PIECE_OF_WORK, run_all
from linclass._types import Floats, Indices

_FEW_MISTAKES = 10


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


@dataclass(slots=True)
class BlockLearner:
    """Automatic steps over blocks of rows, on weights of its own."""

    iterate: Iterate
    plan: Plan
    settings: Settings
    epoch: int

    @staticmethod
    def start(state: State, plan: Plan, settings: Settings, epoch: int) -> "BlockLearner":
        # Rows already learned would have lowered the rate, by about this much.
        past = plan.typical_norm * (4.0 + 0.05 * state.counters.rows)
        lasso = plan.l1 is not None
        iterate = Iterate.zeros(state.n_outputs, state.n_columns, state.by_column, lasso, past)
        iterate.biases[:], iterate.steps = state.bias, state.counters.steps
        return BlockLearner(iterate, plan, settings, epoch)

    def assign(self, coef: Floats) -> None:
        self.iterate.weights[:2] = self.plan.precondition(coef)

    def plain_perceptron(self) -> "BlockLearner":
        """It starts from the average, and with no margin or penalty only mistakes move it."""
        plan, by_column = replace(self.plan, l2=np.zeros_like(self.plan.l2)), self.iterate.by_column
        weights, biases = self.iterate.weights[1], self.iterate.biases[1]
        iterate = Iterate.zeros(len(biases), len(plan.l2), by_column, False, 1.0)
        iterate.weights[:], iterate.biases[:], iterate.slowdown = weights, biases, 0.25
        settings = self.settings.with_(margin=0.0, average=False, shuffle=False, power=0.0)
        return BlockLearner(iterate, plan, settings, self.epoch)

    def learn(self, examples: Examples, randomness: Randomness, n_epochs: int) -> list[Tally]:
        settings, tallies = self.settings, list[Tally]()
        while len(tallies) < n_epochs:
            settled = self.epoch >= len(settings.batch_size) - 1
            count = n_epochs - len(tallies) if settled else 1
            tallies += self._epochs(examples, randomness.generator, count)
            self.epoch += count
        return tallies

    def _epochs(self, examples: Examples, generator: Any, count: int) -> list[Tally]:
        settings, n_outputs = self.settings, self.iterate.biases.shape[1]
        batch_size = settings.batch_size_at(self.epoch, len(examples))
        generator = generator if settings.shuffle else None
        job = (self.iterate, self.plan, examples, settings, generator, batch_size, count)
        # Threads wait for each other in every block, so each needs a core and many weights.
        n_threads = min(settings.threads, n_outputs // 4, self.iterate.tables[0].size // 2048)
        if (
            n_threads < 2
            or examples.rows.sparse
            or batch_size > BLOCK
            or settings.backend == "numpy"
        ):
            return kernels_of(settings.backend).learn_blocks(*job)
        ranks = range(min(n_threads, usable_cores()))
        shared = compiled.Shared(len(ranks), n_outputs, len(examples))
        return run_all(lambda r: compiled.learn_blocks(*job, shared, r), ranks, len(ranks))[0]

    def store(self, state: State) -> None:
        iterate, plan, which = self.iterate, self.plan, int(bool(self.settings.average))
        coef: Floats = iterate.weights[which]
        if plan.l1 is not None and which:
            threshold = iterate.average_threshold * plan.l1
            coef = coef - np.clip(coef, -threshold, threshold)
        state.hold(coef, iterate.biases[which])
        plan.restore(state.stored)
        state.counters.steps = state.counters.averaged_steps = iterate.steps


class OnlineSolver:
    """Has the source take a learner through its rows."""

    converged, last_entry = False, math.inf

    def __init__(
        self, model: Model, source: Source, settings: Settings, randomness: Randomness, warm: bool
    ) -> None:
        self.state, self.source, self.settings = model.state, source, settings
        self.randomness, self.diverged = randomness, False
        self.learner: RowLearner | BlockLearner
        n_iter = settings.n_iter
        self.n_iter = math.ceil(2000 / math.sqrt(source.n_rows)) if n_iter is None else n_iter
        if settings.automatic:
            self.learner, self.l2 = _block_learner(model, source, settings, warm)
        else:
            if settings.standardize:
                standardize(self.state, source, settings, warm)
            self.learner, self.l2 = (
                RowLearner(self.state, settings, model.epochs),
                settings.l2 or 0.0,
            )

    def run(self, n_epochs: int) -> list[Any]:
        if isinstance(self.learner, BlockLearner):
            self.learner.iterate.slowdown = self.state.counters.slowdown
        tallies = self.source.train(self.learner, self.randomness, n_epochs)
        self.diverged |= any(tally.diverged for tally in tallies)
        entries = [tally.entry(self.settings.loss.smooth) for tally in tallies]
        self.last_entry = entries[-1]
        return entries

    def store(self) -> None:
        self.learner.store(self.state)

    def finish(self) -> bool:
        settings = self.settings
        perceptron = settings.average and not (settings.loss.smooth or settings.l1 or settings.l2)
        few = _FEW_MISTAKES if settings.n_iter is None else 0
        if isinstance(self.learner, BlockLearner) and perceptron and self.last_entry <= few:
            self._separate(self.learner.plain_perceptron())
        return self.diverged

    def _separate(self, learner: BlockLearner) -> None:
        """A soft margin may give up rows that a boundary nearby gets right. Look for that one."""
        spent = 0
        while spent <= self.n_iter:
            tallies = self.source.train(learner, self.randomness, spent + 1)
            if tallies[-1].entry(False) == 0:
                if spent:  # Else the average was right already.
                    learner.iterate.steps = self.state.counters.steps
                    learner.store(self.state)
                return
            spent += len(tallies)

    def stable_eta(self) -> float:
        return float(min(self.source.total(stable_eta, self.state, self.settings, 0)))


def _block_learner(
    model: Model, source: Source, settings: Settings, warm: bool
) -> tuple[BlockLearner, float]:
    """It starts from the weights that predict. Also returns the l2 in use."""
    state = model.state
    if warm:
        coef, intercept = new_table(state.stored.shape, state.by_column), np.empty(state.n_outputs)
        kernels_of(settings.backend).publish(state, coef, intercept)
    plan, l2 = make_plan(state, source, settings)
    if warm:
        assert state.scaling
        bias = intercept + (coef * state.scaling["center"]).sum(axis=1)
        state.hold(coef / state.scaling["factor"], bias)
    learner = BlockLearner.start(state, plan, settings, model.epochs)
    if warm or settings.init != "zeros":
        learner.assign(state.stored)
    return learner, l2
