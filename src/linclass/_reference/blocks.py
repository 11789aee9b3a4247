"""The automatic steps of `fit`: a step per block of rows, and a sweep now and then."""

import math
from typing import Any

import numpy as np

from linclass._inputs.rows import Examples
from linclass._model.iterate import BLOCK, Iterate, Plan
from linclass._model.state import soft
from linclass._params import Settings
from linclass._reference.rows import read
from linclass._results import Tally
from linclass._threads import pieces, pulse
from linclass._types import Array, Floats


def stratified_order(n_rows: int, generator: Any) -> Array:
    """Each block takes a row from every sixteenth of the table, in shuffled runs."""
    length = max(1, min(n_rows // (BLOCK * 512), 32))
    n_runs, lanes = math.ceil(n_rows / (BLOCK * length)), np.arange(BLOCK)
    turns = (np.arange(n_runs)[:, None] + lanes * n_runs // BLOCK) % n_runs
    starts = (lanes * n_runs + generator.permutation(n_runs)[turns]) * length
    order: Array = np.add(starts[:, None], np.arange(length)[:, None], dtype=np.int32).ravel()
    return order[order < n_rows]


class Descent:
    """One epoch on an iterate, in double precision."""

    def __init__(self, iterate: Iterate, plan: Plan, settings: Settings, batch_size: int) -> None:
        self.iterate, self.plan, self.settings = iterate, plan, settings
        self.batch_size, self.rate = max(batch_size, BLOCK), 0.0
        self.tables, self.biases = iterate.weights.astype(float), iterate.biases.astype(float)

    def epoch(self, examples: Examples, order: Array) -> Tally:
        iterate, plan, w = self.iterate, self.plan, self.tables[0]
        penalty = (0.5 * plan.l2 * w * w + (0.0 if plan.l1 is None else plan.l1) * abs(w)).sum()
        weights = np.broadcast_to(1.0, len(order)) if examples.weights is None else examples.weights
        order = order[(weights > 0.0)[order]]
        self.cost, self.weight, n_rows, n_blocks = 0.0, 0.0, 0, 0
        self.set_rate()
        for batch in pieces(len(order), self.batch_size):
            pulse()
            rows = order[batch]
            blocks = [rows[block] for block in pieces(len(rows), BLOCK)]
            steps = [
                self.step(examples, block, weights[block] * plan.weight_unit) for block in blocks
            ]
            for columns, step, bias_step in steps:
                w[:, columns] += step
                self.biases[0] += bias_step * self.settings.fit_intercept
            iterate.steps += 1
            n_rows, n_blocks = n_rows + len(rows), n_blocks + len(blocks)
            due = n_blocks >= min(plan.blocks_per_sweep, 1.0 + 0.25 * iterate.blocks)
            if due or batch.stop >= len(order):
                self.sweep(n_rows, n_blocks)
                n_rows = n_blocks = 0
        iterate.weights[:], iterate.biases[:] = self.tables, self.biases
        return Tally([float(self.cost)], float(self.weight), False, float(penalty))

    def step(self, examples: Examples, rows: Array, weights: Floats) -> tuple[Any, Floats, Floats]:
        """Some columns, and the steps of their weights and of the biases."""
        assert examples.labels is not None
        iterate, plan, loss = self.iterate, self.plan, self.settings.loss
        n_outputs = self.biases.shape[1]
        columns, X = read(examples.rows, rows, plan.scaling)
        X *= plan.boost[columns]
        if len(plan.whitened):
            places = np.arange(iterate.n_columns)[columns].searchsorted(plan.whitened)
            X[:, places] = X[:, places] @ plan.whitening
        X = np.clip(X, -1e12, 1e12) + (X - X)  # Infinity becomes NaN.
        norms = (X * X).sum(axis=1) + self.settings.fit_intercept
        weights = weights * np.minimum(1.0, plan.far_norm / norms) ** 2
        t = 2.0 * (examples.labels[rows, None] == np.arange(n_outputs) + (n_outputs == 1)) - 1.0
        z = X @ self.tables[0][:, columns].T + self.biases[0]
        if not np.isfinite(z).all():
            raise OverflowError
        errors = loss.tapered_error(t, z, self.settings.margin or 0.0).clip(-3.0, 3.0)
        if loss.cost is None:
            self.cost += loss.error(t, z, 0.0).any(axis=1).sum()
        else:
            self.cost += (weights @ loss.cost(t, z)).sum()
        self.weight += weights.sum()

        squares = (weights**2 * norms) @ (errors**2).mean(axis=1)
        iterate.squared_gradients += min(squares, 0.5 * iterate.squared_gradients)
        errors = errors.T * np.minimum(self.rate * weights, plan.largest_gain / norms)
        return columns, errors @ X, errors.sum(axis=1)

    def sweep(self, n_rows: int, n_blocks: int) -> None:
        """Pay the penalties for these rows, update the average, and set the rate."""
        iterate, plan, (w, average, *paid) = self.iterate, self.plan, self.tables
        length = self.rate * n_rows * plan.mean_weight
        newest = 1.0 - (iterate.blocks / (iterate.blocks + n_blocks)) ** 3
        iterate.blocks += n_blocks
        iterate.threshold += length
        iterate.average_threshold += newest * (iterate.threshold - iterate.average_threshold)
        w[:] = total = w / (1.0 + length * plan.l2)
        if plan.l1 is not None:
            total += paid[0]
            w[:] = soft(total, iterate.threshold * plan.l1)
            paid[0][:] = total - w
        average += newest * (total - average)
        self.biases[1] += newest * (self.biases[0] - self.biases[1])
        self.set_rate()

    def set_rate(self) -> None:
        iterate, top, w = self.iterate, self.plan.top_rate, self.tables[0]
        if self.settings.power:
            rate = top / (iterate.steps + 1.0) ** self.settings.power
        else:
            distance = 1.0 + math.sqrt((w * w).sum() / len(w))
            rate = min(top, 1.5 * distance / math.sqrt(iterate.squared_gradients))
        self.rate = min(rate, top * BLOCK / self.batch_size) * iterate.slowdown


@np.errstate(all="ignore")
def learn_blocks(
    iterate: Iterate,
    plan: Plan,
    examples: Examples,
    settings: Settings,
    generator: Any,
    batch_size: int,
    n_epochs: int,
) -> list[Tally]:
    n_rows = len(examples)
    orders = (
        np.arange(n_rows) if generator is None else stratified_order(n_rows, generator)
        for _ in range(n_epochs)
    )
    return [Descent(iterate, plan, settings, batch_size).epoch(examples, o) for o in orders]
