"""The online learners' `fit`."""

import math
from typing import Any

from linclass._model.model import Model
from linclass._params import Settings
from linclass._solvers.blockwise import BlockLearner
from linclass._solvers.divergence import stable_eta
from linclass._solvers.randomness import Randomness
from linclass._solvers.rowwise import RowLearner
from linclass._solvers.scaling import standardize
from linclass._solvers.source import Source

_FEW_MISTAKES = 10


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
            self.learner = BlockLearner.start(model, source, settings, warm)
            self.l2 = self.learner.plan.reported_l2
        else:
            if settings.standardize:
                standardize(self.state, source, settings, warm)
            self.learner = RowLearner(self.state, settings, model.epochs)
            self.l2 = settings.l2 or 0.0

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
