"""Judging each epoch: when to slow down, when to stop, and which weights to keep."""

import math
from functools import cached_property

import numpy as np

from linclass._losses import LOSSES
from linclass._model.model import Model
from linclass._model.state import State
from linclass._params import Settings
from linclass._prediction import Predictor, accuracy, wrong_and_right
from linclass._solvers.exact import ExactSolver
from linclass._solvers.source import Source

_STEPS_TO_SEPARATE = 40
_SLOWDOWN = 5.0
_SLOWEST = 1e-4  # An adaptive fit that stalls below this share of its first rate has converged.


class EarlyStopping:
    """`tol`, `validation_fraction`, `pocket` and the adaptive schedule."""

    def __init__(
        self, model: Model, source: Source, settings: Settings, pocketed: State | None
    ) -> None:
        self.model, self.source, self.settings = model, source, settings
        validates = settings.validation_fraction is not None
        self.may_stop = validates or settings.tol is not None
        self.keeps_best = self.may_stop or settings.pocket
        self.watches = self.keeps_best or settings.schedule == "adaptive"
        self.best, self.stopped = pocketed, False
        self.best_badness = -self._accuracy(pocketed) if pocketed else math.inf
        if self.may_stop:
            model.best_cost, model.n_stalls = math.inf, 0
        model.validation_scores = list(model.validation_scores or []) if validates else None

    def _accuracy(self, state: State) -> float:
        """On the held-out rows if there are any, and otherwise on the training rows."""
        predictor = Predictor.of(state, self.source.outline.sparse, self.settings.backend)
        totals = self.source.total(wrong_and_right, predictor, self.settings.threads)
        return accuracy(np.array([False, True]), totals)

    def has_stalled(self, cost: float) -> bool:
        """Judge the epoch that has just been stored in the model."""
        model, settings, counters = self.model, self.settings, self.model.state.counters
        if model.validation_scores is not None:
            model.validation_scores.append(self._accuracy(model.state))
            cost = -model.validation_scores[-1]
        badness = -self._accuracy(model.state) if settings.pocket else cost
        if self.keeps_best and badness < self.best_badness:
            self.best, self.best_badness = model.state.copy(), badness

        model.n_stalls = 0 if cost < model.best_cost - (settings.tol or 0.0) else model.n_stalls + 1
        model.best_cost = min(model.best_cost, cost)
        if model.n_stalls < settings.n_iter_no_change:
            return False
        if settings.schedule == "adaptive" and counters.slowdown > _SLOWEST:
            counters.slowdown /= _SLOWDOWN
            model.n_stalls = 0
            return False
        self.stopped = self.may_stop and not self._perceptron_will_converge()
        return self.stopped

    def _perceptron_will_converge(self) -> bool:
        """Its count of mistakes stalls by chance, long before it has separated what it can."""
        if self.settings.loss.smooth or self.settings.validation_fraction:
            return False
        assert self.best
        if self._accuracy(self.best) == 1.0:
            return False
        if self._accuracy(self.model.state) == 1.0:
            self.best = self.model.state.copy()
            return False
        return self._is_separable

    @cached_property
    def _is_separable(self) -> bool:
        """If so, logistic regression with no penalty gets every row right."""
        like, loss = self.model.state, "softmax" if self.settings.loss.joint else "sigmoid"
        state = State.zeros(like.n_outputs, like.n_features, like.by_column, False, like.columns)
        settings = self.settings.with_(
            online=False, automatic=True, loss=LOSSES[loss], l1=0.0, l2=0.0, init="zeros",
            standardize=False, n_iter=None,
        )  # fmt: skip
        solver = ExactSolver(state, self.source, settings, False)
        solver.run(_STEPS_TO_SEPARATE)
        solver.store()
        return self._accuracy(state) == 1.0

    def finish(self) -> None:
        model, settings = self.model, self.settings
        if self.best:
            model.latest, latest = model.state if settings.pocket else None, model.state
            model.state = self.best.copy()
            model.state.counters.carry_schedule(latest.counters)
