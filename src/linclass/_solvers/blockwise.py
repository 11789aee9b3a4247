"""The epochs of an online `fit` with eta="auto"."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linclass._backend import kernels_of
from linclass._compiled import compiled
from linclass._inputs.rows import Examples
from linclass._model.iterate import BLOCK, Iterate, Plan
from linclass._model.model import Model
from linclass._model.state import State, soft
from linclass._model.weights import published
from linclass._params import Settings
from linclass._results import Tally
from linclass._solvers.preconditioning import make_plan
from linclass._solvers.randomness import Randomness
from linclass._solvers.source import Source
from linclass._system import usable_cores
from linclass._threads import run_all


@dataclass(slots=True)
class BlockLearner:
    """Automatic steps over blocks of rows, on weights of its own."""

    iterate: Iterate
    plan: Plan
    settings: Settings
    epoch: int

    @staticmethod
    def start(model: Model, source: Source, settings: Settings, warm: bool) -> "BlockLearner":
        """From the weights that predict."""
        state = model.state
        if warm:
            coef, intercept = published(state, settings.backend)
        plan = make_plan(state, source, settings)
        if warm:
            bias = intercept + (coef * plan.scaling["center"]).sum(axis=1)
            state.hold(coef / plan.scaling["factor"], bias)
        # Rows already learned would have lowered the rate, by about this much.
        past = plan.typical_norm * (4.0 + 0.05 * state.counters.rows)
        lasso = plan.l1 is not None
        iterate = Iterate.zeros(state.n_outputs, state.n_columns, state.by_column, lasso, past)
        iterate.steps = state.counters.steps
        if warm or settings.init != "zeros":
            iterate.weights[:2], iterate.biases[:] = plan.precondition(state.stored), state.bias
        return BlockLearner(iterate, plan, settings, model.epochs)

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
        coef = iterate.weights[which]
        if plan.l1 is not None and which:
            coef = soft(coef, iterate.average_threshold * plan.l1)
        state.hold(coef, iterate.biases[which])
        plan.restore(state.stored)
        state.counters.steps = state.counters.averaged_steps = iterate.steps
