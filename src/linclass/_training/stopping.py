"""Judging each epoch: when to slow down, when to stop, and which weights to keep."""

import math
from collections.abc import Callable
from dataclasses import replace

from linclass._model.model import Model
from linclass._model.state import State
from linclass._model.weights import blend_average, carry_schedule
from linclass._settings import Settings

_SLOWDOWN = 5.0
_SLOWEST = 1e-4  # An adaptive fit that stalls below this share of its first rate has converged.


class Referee:
    def __init__(
        self, model: Model, settings: Settings, accuracy: Callable[[State], float]
    ) -> None:
        """`accuracy` scores held-out rows if there are any, and otherwise the training rows."""
        self.model, self.settings, self.accuracy = model, settings, accuracy
        self.validates = settings.validation_fraction is not None
        self.may_stop = self.validates or settings.tol is not None
        self.keeps_best = self.may_stop or settings.pocket
        self.best: State | None = None
        self.best_badness = math.inf
        if self.may_stop:
            model.best_cost, model.n_stalls = math.inf, 0
        earlier_scores = model.validation_scores or []
        model.validation_scores = earlier_scores.copy() if self.validates else None

    def start_with(self, pocketed: State) -> None:
        self.best, self.best_badness = pocketed, -self.accuracy(pocketed)

    def is_converged(self, cost: float) -> bool:
        """Judge the epoch that has just been stored in the model."""
        model, settings = self.model, self.settings
        if model.validation_scores is not None:
            model.validation_scores.append(self.accuracy(model.state))
            cost = -model.validation_scores[-1]
        badness = -self.accuracy(model.state) if settings.pocket else cost
        if self.keeps_best and badness < self.best_badness:
            self.best, self.best_badness = model.state.copy(), badness

        model.n_stalls = 0 if cost < model.best_cost - (settings.tol or 0.0) else model.n_stalls + 1
        model.best_cost = min(model.best_cost, cost)
        if model.n_stalls < settings.patience:
            return False
        if settings.adaptive and model.state.progress.slowdown > _SLOWEST:
            model.state.progress.slowdown /= _SLOWDOWN
            model.n_stalls = 0
            return False
        return self.may_stop

    def keep_best(self) -> None:
        if self.best:
            carry_schedule(self.model.state.progress, self.best.progress)
            self.model.unpocketed = self.model.state if self.settings.pocket else None
            self.model.state = self.best


def let_average_catch_up(state: State, is_right: Callable[[State], bool]) -> None:
    """If the latest weights get every row right, move the average their way until it does too."""
    if not is_right(replace(state, lag=None, published={})):
        return
    for share in [0.5] * 6 + [1.0]:
        if is_right(state):
            return
        blend_average(state, share)
