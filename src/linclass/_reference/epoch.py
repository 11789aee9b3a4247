"""One pass over the rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import repeat
from types import SimpleNamespace
from typing import Any

import numpy as np

from linclass._inputs.rows import Examples
from linclass._model.state import Gradient, Progress, State
from linclass._reference.rows import EVERY, read, rows_at_once
from linclass._reference.rules import adaline, rule_for
from linclass._reference.weights import fold_scale, soft
from linclass._settings import Rule, Settings
from linclass._threads import Watch, pieces
from linclass._types import Array, Indices

_WILD = 1000.0  # Targets are ±1, so no noise explains an error above this.


@dataclass
class _Batch:
    loss: Any = 0.0
    weight: float = 0.0
    energy: float = 0.0
    columns: list[Any] = field(default_factory=list)


class _Pass:
    """With two classes the weights are one vector and a score is a number, as in the textbook."""

    def __init__(
        self, examples: Examples, settings: Settings, state: State, reach: float, watch: Watch
    ) -> None:
        self.examples, self.settings, self.state = examples, settings, state
        self.reach, self.watch = reach, watch
        self.rule = rule_for(settings.rule, state.n_outputs)
        self.rows_at_once = rows_at_once(examples.rows, state.n_outputs)
        self.binary = state.n_outputs == 1
        self.out: Any = 0 if self.binary else slice(None)
        self.w = state.stored.T[:, self.out]
        self.lag = None if state.lag is None else state.lag.T[:, self.out]
        self.classes = (state.first_class + np.arange(state.n_outputs))[self.out]
        # Python's own numbers are several times quicker than numpy's or ctypes'.
        own = (lambda values: float(values[0])) if self.binary else np.copy
        self.bias: Any = own(state.bias)
        self.bias_sum: Any = own(state.bias_sum)
        self.loss: Any = own(np.zeros(state.n_outputs))
        self.progress = SimpleNamespace(**state.progress.as_dict())
        plain = not (settings.power or settings.l1 or settings.l2)
        self.fixed_eta = settings.eta * state.progress.slowdown if plain else 0.0
        self.weight, self.mistakes, self.diverged = 0.0, 0, False

    def net_input(self, columns: Any, X: Array) -> Any:
        progress, w = self.progress, self.w if columns is EVERY else self.w[columns]
        products = X.dot(soft(w, progress.threshold) if progress.threshold else w)
        return progress.scale * (products if products.ndim else float(products)) + self.bias

    def targets(self, which: Array) -> Any:
        labels = self.examples.labels
        return 0.0 if labels is None else 2.0 * np.equal.outer(labels[which], self.classes) - 1.0

    def weights(self, which: Array) -> Array:
        weights = self.examples.weights
        return np.ones(len(which)) if weights is None else weights[which]

    def read_all(self, which: Array) -> Iterator[tuple[Any, Array, Array, Any]]:
        """Columns, values, weights and targets, in runs short enough to hold and to interrupt."""
        for part in pieces(len(which), self.rows_at_once):
            self.watch.pulse()
            columns, X = read(self.examples.rows, which[part], self.state.scaling, self.reach)
            yield columns, X, self.weights(which[part]), self.targets(which[part])

    def each_row(self, which: Array) -> Iterator[tuple[Any, Array, float]]:
        """Columns, values and ‖x‖². Dense rows share their columns, so they are read together."""
        rows, scaling, bias_input = (
            self.examples.rows,
            self.state.scaling,
            self.settings.fit_intercept,
        )
        for run in which[:, None] if rows.sparse else [which]:
            columns, X = read(rows, run, scaling, self.reach)
            yield from zip(repeat(columns), X, ((X * X).sum(axis=1) + bias_input).tolist())

    def learn_rows(self, which: Array) -> None:
        settings, binary = self.settings, self.binary
        can_diverge = settings.rule == Rule.ADALINE
        targets = self.targets(which).tolist() if binary else self.targets(which)
        rows = zip(self.each_row(which), targets, self.weights(which).tolist(), strict=True)
        for (columns, x, energy), target, weight in rows:
            z = self.net_input(columns, x)
            if not math.isfinite(z if binary else z[0]):
                raise FloatingPointError
            errors, losses = self.rule(target, z, settings.margin)
            if settings.automatic:
                self.note_energy(energy, 1, weight)
            eta = weight * (self.fixed_eta or self.start_step(energy, 1))
            if errors if binary else errors.any():
                self.step(columns, x if binary else x[:, None], eta * errors, eta * errors)
                self.mistakes += 1
            self.finish_step(1, weight, weight * losses)
            if can_diverge and eta * energy > 2.0:
                self.diverged |= bool(np.any(abs(errors * (1.0 - eta * energy)) > _WILD))

    def gather_gradient(self, which: Array, gradient: Gradient, stepping: bool) -> _Batch:
        """Add Σ weight·error·x to the gradient."""
        batch = _Batch()
        for columns, X, weights, targets in self.read_all(which):
            z = self.net_input(columns, X)
            if not np.isfinite(z).all():
                raise FloatingPointError
            errors, losses = self.rule(targets, z, 0.0)
            errors = (weights * errors.T).T
            gradient.table.T[columns, self.out] += X.T @ errors
            gradient.bias += errors.sum(axis=0) * self.settings.fit_intercept
            batch.loss += weights @ losses
            if stepping:
                energies = (X * X).sum(axis=1) + self.settings.fit_intercept
                if self.settings.automatic:
                    self.note_energy(energies.sum(), len(X), weights.max())
                batch.weight += weights.sum()
                batch.energy += weights @ energies
                batch.columns.append(columns)
        return batch

    def learn_batch(self, which: Array) -> None:
        settings, gradient = self.settings, self.state.gradient()
        batch = self.gather_gradient(which, gradient, stepping=True)
        used = np.unique(np.concatenate(batch.columns)) if self.state.by_column else EVERY
        slope, bias_slope = gradient.table.T[:, self.out], gradient.bias[self.out]
        energy, length = 0.0, np.sum(slope[used] ** 2) + np.sum(bias_slope**2)
        if settings.automatic and length:
            # The energy along the gradient, ‖X g‖² / ‖g‖², which for one row is ‖x‖².
            for columns, X, weights, _ in self.read_all(which):
                energy += np.sum(weights @ (X @ slope[columns] + bias_slope) ** 2) / length
            energy /= self.progress.heaviest
        eta = self.start_step(energy, len(which))
        self.step(used, slope[used], eta, eta * bias_slope)
        slope[used] = gradient.bias[:] = 0.0
        self.finish_step(len(which), batch.weight, batch.loss)
        if settings.rule == Rule.ADALINE and settings.eta * batch.energy > 2.0:
            after = sum(
                weights @ adaline(targets, self.net_input(columns, X), 0.0)[1]
                for columns, X, weights, targets in self.read_all(which)
            )
            wild = 2.0 * after / batch.weight > _WILD**2
            self.diverged |= bool(np.any((after > batch.loss) & wild))

    def note_energy(self, energy: float, n_rows: int, heaviest: float) -> None:
        progress = self.progress
        progress.heaviest = max(progress.heaviest, heaviest)
        if self.settings.has_cost:
            progress.energy_sum += energy
            progress.energy_rows += n_rows

    def start_step(self, energy: float, n_rows: int) -> float:
        """Choose the step's eta, and pay the penalties."""
        settings, progress = self.settings, self.progress
        eta: float = settings.eta
        if settings.automatic:
            # The perceptron's path does not depend on the size of its steps.
            energy = (
                max(energy, progress.energy_sum / progress.energy_rows)
                if settings.has_cost
                else 1.0
            )
            energy *= progress.heaviest * (0.25 if settings.rule == Rule.LOGISTIC else 1.0)
            eta = 0.5 / max(energy + settings.l2 * n_rows, 1e-300)
            if settings.rule == Rule.LOGISTIC and self.lag is not None and not settings.power:
                # Averaging removes the noise of a constant step, but not its bias.
                eta /= math.sqrt(1.0 + (progress.steps + 1.0) / (50 * (len(self.w) + 1.0)))
        if settings.power:
            eta /= (progress.steps + 1.0) ** settings.power
        eta *= progress.slowdown
        if settings.l2:
            progress.scale *= 1.0 - eta * settings.l2 * n_rows
            if progress.scale < (1e-30 if self.lag is None else 1e-6):
                self.watch.before_fold()
                fold_scale(self.state, progress)
        if settings.l1:
            progress.threshold += eta * settings.l1 * n_rows / progress.scale
        return float(eta)

    def step(self, columns: Any, direction: Array, size: Any, bias_change: Any) -> None:
        change = (size / self.progress.scale) * direction
        if columns is EVERY:
            self.w += change
        else:
            self.w[columns] += change
        if self.lag is not None:
            self.lag[columns] += self.progress.lead * change
        if self.settings.fit_intercept:
            self.bias += bias_change

    def finish_step(self, n_rows: int, weight: float, loss: Any) -> None:
        progress = self.progress
        progress.steps += 1.0
        progress.rows += n_rows
        self.weight += weight
        self.loss += loss
        if self.lag is not None:  # The weights after step t count t times.
            progress.averaged_steps += 1.0
            progress.lead += progress.averaged_steps * progress.scale
            self.bias_sum += progress.averaged_steps * self.bias

    def store(self) -> None:
        self.state.bias[:], self.state.bias_sum[:] = self.bias, self.bias_sum
        self.state.progress = Progress(**vars(self.progress))

    def weighted(self, which: Array) -> Array:
        """Rows of weight 0 are skipped altogether."""
        weights = self.examples.weights
        return which if weights is None else which[weights[which] != 0.0]

    def losses(self) -> list[float]:
        return [float(loss) for loss in np.atleast_1d(self.loss)]


@np.errstate(all="ignore")
def run_epoch(
    examples: Examples,
    order: Indices | None,
    settings: Settings,
    state: State,
    batch_size: int,
    reach: float,
    watch: Watch,
) -> tuple[list[float], float, int, bool, bool]:
    run, finite = _Pass(examples, settings, state, reach, watch), True
    order = np.arange(len(examples), dtype=np.int32) if order is None else order
    try:
        for part in pieces(len(order), run.rows_at_once if batch_size == 1 else batch_size):
            which = run.weighted(order[part])
            if batch_size == 1:
                run.learn_rows(which)
            elif len(which):
                run.learn_batch(which)
    except FloatingPointError:
        finite = False
    run.store()
    return run.losses(), float(run.weight), run.mistakes, finite, run.diverged


@np.errstate(all="ignore")
def add_gradient(
    examples: Examples, settings: Settings, state: State, gradient: Gradient, watch: Watch
) -> list[float]:
    run = _Pass(examples, settings, state, 0.0, watch)
    try:
        for part in pieces(len(examples), run.rows_at_once):
            which = run.weighted(np.arange(part.start, part.stop))
            run.loss += run.gather_gradient(which, gradient, stepping=False).loss
    except FloatingPointError:
        return [math.nan] * state.n_outputs
    return run.losses()


def shuffle(order: Indices, generator: Any) -> None:
    generator.shuffle(order)
