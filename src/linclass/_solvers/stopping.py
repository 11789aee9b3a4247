"""Judging each epoch: when to slow down, when to stop, and which weights to keep."""

import math

import numpy as np

from linclass._model.model import Model
from linclass._model.state import State
from linclass._params import Settings
from linclass._prediction import Predictor, accuracy, wrong_and_right
from linclass._solvers.source import Source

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
        self.best = pocketed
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
        return self.may_stop

    def finish(self) -> None:
        model, settings = self.model, self.settings
        if self.best:
            model.latest, latest = model.state if settings.pocket else None, model.state
            model.state = self.best.copy()
            model.state.counters.carry_schedule(latest.counters)
        # A count of mistakes can stall by chance, long before a perceptron has converged.
        by_mistakes = not (settings.loss.smooth or settings.validation_fraction)
        if model.stop_reason == "converged" and by_mistakes and self._accuracy(model.state) < 1.0:
            model.stop_reason = "stalled"
