"""The textbook's steps: w += eta·error·x."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from linclass._inputs.rows import Examples
from linclass._model.state import State, soft
from linclass._params import Settings
from linclass._reference.rows import Chunk, chunks
from linclass._results import Slope, Tally
from linclass._types import Floats, Indices

_WILD = 1000.0  # Targets are ±1, so no noise explains an error above this.


def textbook_loop(
    X: Any, targets: Any, w: Any, b: Any, eta: float, error: Callable[..., Any], margin: float
) -> tuple[Any, list[Any]]:
    """Train w in place. Returns the bias, and each row's score before its step."""
    scores, many = [], w.ndim > 1
    plain: Any = np.asarray if many else float  # Python's own numbers are quicker than numpy's.
    b = plain(b)
    for x, t in zip(X, targets, strict=True):
        z = plain(w.dot(x)) + b
        update = plain(eta * error(t, z, margin))
        if many or update:
            w += update[:, None] * x if many else update * x
            b = b + update
        scores.append(z)
    return b, scores


class Epoch:
    """One pass, and what it meets."""

    def __init__(self, state: State, examples: Examples, settings: Settings) -> None:
        self.state, self.examples, self.settings = state, examples, settings
        self.cost = self.weight = 0.0
        self.diverged = False
        state.fold_scale()
        w = soft(state.stored, state.counters.threshold)
        self.penalty = float((settings.l1 * abs(w) + 0.5 * (settings.l2 or 0.0) * w * w).sum())

    def read(self, which: Indices) -> Iterable[Chunk]:
        return chunks(self.examples, which, self.state.scaling, self.state.n_outputs)

    def plain_rows(self, chunk: Chunk) -> None:
        """With two classes the weights are one vector and a score is a number, as in the book."""
        state, settings, (columns, X, targets, weights) = self.state, self.settings, chunk
        out: Any = 0 if state.n_outputs == 1 else slice(None)
        w, t = state.stored[out, columns], targets[:, 0].tolist() if out == 0 else targets
        rule = settings.eta, settings.loss.error, settings.margin or 0.0
        state.bias[out], scores = textbook_loop(X, t, w, state.bias[out], *rule)
        state.stored[out, columns] = w
        state.counters.steps += len(X)
        state.counters.rows += len(X)
        errors, cost = self.judge(chunk, np.reshape(scores, targets.shape))
        self.cost, self.weight = self.cost + cost.sum(), self.weight + weights.sum()
        if not settings.loss.bounded:
            gain = settings.eta * (np.einsum("ij,ij->i", X, X)[:, None] + 1.0)
            self.diverged |= bool(((gain > 2.0) & (abs(errors * (1.0 - gain)) > _WILD)).any())

    def judge(self, chunk: Chunk, z: Floats) -> tuple[Floats, Floats]:
        """Each row's errors, and each output's cost or else the count of mistakes."""
        if not np.isfinite(z).all():
            raise OverflowError
        loss = self.settings.loss
        # An automatic perceptron counts only its real mistakes.
        margin = 0.0 if self.settings.automatic else self.settings.margin or 0.0
        errors = loss.error(chunk.targets, z, margin)
        if loss.cost is None:
            return errors, errors.any(axis=1).sum(keepdims=True)
        return errors, chunk.weights @ loss.cost(chunk.targets, z)

    def scores(self, chunk: Chunk) -> Floats:
        w = soft(self.state.stored[:, chunk.columns], self.state.counters.threshold)
        return chunk.X @ w.T + self.state.bias

    def step(self, which: Indices) -> None:
        """One step over these rows, with every option."""
        state, settings, counters = self.state, self.settings, self.state.counters
        downhill, bias_downhill = np.zeros_like(state.stored), np.zeros_like(state.bias)
        costs: Any = 0.0
        n_rows = weight = 0.0
        for chunk in self.read(which):
            errors, cost = self.judge(chunk, self.scores(chunk))
            downhill[:, chunk.columns] += (errors.T * chunk.weights) @ chunk.X
            bias_downhill += chunk.weights @ errors
            costs, n_rows, weight = costs + cost, n_rows + len(errors), weight + chunk.weights.sum()
        if not n_rows:
            return
        counters.steps += 1
        counters.rows += n_rows
        self.cost, self.weight = self.cost + costs.sum(), self.weight + weight

        eta = settings.eta / counters.steps**settings.power * counters.slowdown
        shrink = 1.0 - eta * (settings.l2 or 0.0) * n_rows
        state.stored[:] = shrink * state.stored + eta * downhill
        state.bias += eta * bias_downhill * settings.fit_intercept
        # The weights in use are soft(stored, threshold), so what a weight cannot pay stays owed.
        counters.threshold = shrink * counters.threshold + eta * settings.l1 * n_rows
        if state.sum_offset is not None:
            counters.averaged_steps += 1  # The weights after step t count t times.
            counters.average_total += counters.averaged_steps
            state.sum_offset -= counters.averaged_steps * state.stored
            state.bias_sum += counters.averaged_steps * state.bias
        if not settings.loss.bounded:
            after = sum(self.judge(chunk, self.scores(chunk))[1] for chunk in self.read(which))
            self.diverged |= bool(np.any((after > costs) & (2.0 * after / weight > _WILD**2)))

    def tally(self) -> Tally:
        if not np.isfinite(self.cost):
            raise OverflowError
        return Tally([float(self.cost)], float(self.weight), self.diverged, self.penalty)


@np.errstate(all="ignore")
def learn_rows(
    state: State,
    examples: Examples,
    settings: Settings,
    order: Indices | None,
    batch_size: int,
) -> Tally:
    epoch = Epoch(state, examples, settings)
    order = np.arange(len(examples), dtype=np.int32) if order is None else order
    options = (
        settings.l1, settings.l2, settings.power, settings.average,
        not settings.fit_intercept, state.counters.slowdown != 1.0, examples.weights is not None,
    )  # fmt: skip
    if batch_size == 1 and not any(options):
        for chunk in epoch.read(order):
            epoch.plain_rows(chunk)
    else:
        for start in range(0, len(order), batch_size):
            epoch.step(order[start : start + batch_size])
    return epoch.tally()


@np.errstate(all="ignore")
def slope(state: State, examples: Examples, settings: Settings, weights: Floats) -> Slope:
    loss, cost, downhill = settings.loss, 0.0, np.zeros_like(weights)
    assert loss.cost
    w, b = np.ascontiguousarray(weights[:, :-1]), weights[:, -1]
    for columns, X, t, counts in chunks(examples, None, state.scaling, len(w)):
        z = X @ w[:, columns].T + b
        errors = loss.error(t, z, 0.0).T * counts
        downhill[:, :-1][:, columns] += errors @ X
        downhill[:, -1] += errors.sum(axis=1) * settings.fit_intercept
        cost += float((counts @ loss.cost(t, z)).sum() + 0.0 * z.sum())
    if not np.isfinite(cost):
        raise OverflowError
    return Slope(cost, downhill)


def shuffle(order: Indices, generator: Any) -> None:
    generator.shuffle(order)
