"""The automatic steps of a stream. `kernels/tracking.pxd` gives the reasons."""

import numpy as np

from linclass._model.state import soft
from linclass._reference.epoch import Epoch
from linclass._reference.rows import Chunk, chunks
from linclass._reference.windows import AFTER_DRIFT, follow_row
from linclass._results import Tally
from linclass._threads import pieces
from linclass._types import Floats, Indices

NORM_MEMORY, STEPS_PER_WEIGHT, WEIGHT_MEMORY, FORGETTING, OLDEST, FAR = 256, 15, 32, 8, 1024, 16


class Tracker(Epoch):
    def track(self, batch_size: int) -> Tally:
        order = np.arange(len(self.examples), dtype=np.int32)
        for batch in pieces(len(order), batch_size):
            self.follow(order[batch], batch_size > 1)
        return self.tally()

    def follow(self, which: Indices, batched: bool) -> None:
        """One step over these rows, once the scaling has met each of them."""
        state, settings, counters = self.state, self.settings, self.state.counters
        met = [
            self.meet(Chunk(columns, X[i : i + 1], t[i : i + 1], weights[i : i + 1]))
            for columns, X, t, weights in chunks(self.examples, which, None, state.n_outputs)
            for i in range(len(X))
        ]
        if not met:
            return
        full = counters.full_weight or met[-1][2]
        if not batched:
            x, errors, weight = met[0]
            weight = min(weight, full)
            downhill, norm = weight * np.outer(errors, x), full * float(x @ x)
        else:
            downhill, norm = self.batch_gradient(which)
            weight = sum(weight for _, _, weight in met)

        eta = self.eta(norm, full, len(met))
        shrink = 1.0 - eta * (settings.l2 or 0.0) * len(met)
        state.stored[:] = shrink * state.stored + eta * downhill[:, :-1]
        state.bias += eta * downhill[:, -1]
        counters.threshold = shrink * counters.threshold + eta * settings.l1 * len(met)
        counters.steps += 1
        counters.rows += len(met)
        counters.step_age += min(weight / full, 1.0)
        if state.sum_offset is not None:
            # The sums are kept at a total of 1, so they are the average.
            total = counters.average_total
            share = 3.0 / (3.0 + counters.averaged_steps) if total else 1.0
            kept = (1.0 - share) / (total or 1.0)
            state.sum_offset[:] = kept * state.sum_offset - share * state.stored
            state.bias_sum[:] = kept * state.bias_sum + share * state.bias
            counters.threshold_sum = kept * counters.threshold_sum + share * counters.threshold
            counters.averaged_steps, counters.average_total = counters.averaged_steps + 1, 1.0

    def meet(self, row: Chunk) -> tuple[Floats, Floats, float]:
        """The standardized row with its bias input, its errors and its weight."""
        state, counters, weight = self.state, self.state.counters, float(row.weights[0])
        full = self.admit(weight)
        x = np.zeros(state.n_columns)
        x[row.columns] = row.X[0]
        if state.scaling:
            follow_row(state, x)
            x = (x - state.scaling["center"]) * state.scaling["factor"]
        z = soft(state.stored, counters.threshold) @ x + state.bias
        errors, t = self.bounded_errors(row.targets[0], z), row.targets[0]
        counters.mistaken = (z[0] >= 0.0) != (t[0] > 0.0) if len(z) == 1 else t[z.argmax()] < 0.0

        norm, mean = x @ x + self.settings.fit_intercept, counters.mean_norm
        counters.n_norms = min(counters.n_norms + 1, NORM_MEMORY)
        if mean:
            counters.mean_norm += (min(norm, 2 * mean) - mean) / counters.n_norms
        else:
            counters.mean_norm = min(norm, counters.n_varied + 1) if state.scaling else norm
        row = row._replace(weights=row.weights * min(1.0, FAR * counters.mean_norm / norm) ** 2)
        self.cost, self.weight = self.cost + self.judge(row, z[None])[1].sum(), self.weight + weight
        if state.sum_offset is not None and counters.average_total:
            sums = state.bias_sum - soft(state.sum_offset, counters.threshold_sum) @ x
            average = sums / counters.average_total
            gap = 0.5 * (errors + self.bounded_errors(t, average)) @ (z - average)
            share = min(weight / full, 1.0) * min(1.0, 4 * counters.mean_norm / norm)
            self.watch_for_drift(share * np.clip(gap, -2.0, 2.0))
        return np.append(x, self.settings.fit_intercept), errors, weight

    def bounded_errors(self, t: Floats, z: Floats) -> Floats:
        return self.errors(t, z).clip(-3.0, 3.0)

    def errors(self, t: Floats, z: Floats) -> Floats:
        errors: Floats = self.settings.loss.tapered_error(t, z, self.settings.margin or 0.0)
        return errors

    def admit(self, weight: float) -> float:
        """The weight that takes a full step."""
        counters = self.state.counters
        old = counters.full_weight
        fading = min(weight, old) / WEIGHT_MEMORY
        counters.full_weight = max(
            old - fading, min(weight, counters.heaviest, counters.weight_seen)
        )
        counters.heaviest = max(counters.heaviest - fading, weight)
        full: float = counters.full_weight or weight
        counters.weight_seen += min(weight, full)
        share = counters.weight_seen / (FORGETTING * full)
        if 0.0 < 2 * old < full and share < 1.0 and not counters.settles_at:
            share = max(share, old / full)
            self.state.stored *= share
            self.state.bias *= share
            counters.threshold *= share
            counters.average_total /= share
            counters.averaged_steps = max(counters.averaged_steps * share, 1.0)
            counters.step_age *= old / full
        return full

    def watch_for_drift(self, gap: float) -> None:
        counters, loss = self.state.counters, self.settings.loss
        counters.cusum = max(counters.cusum + gap, 0.0)
        limit = loss.drift_limit * (2 if self.state.n_outputs > 1 and not loss.joint else 1)
        if counters.cusum > limit * min(counters.averaged_steps, 16 * OLDEST) ** 0.25:
            counters.cusum = 0.0
            if counters.averaged_steps >= OLDEST and (c := self.state.scaling):
                c["size"][c.centred] = c["size"][c.centred].clip(max=AFTER_DRIFT)
            share = min(1 / FORGETTING, OLDEST / counters.averaged_steps)
            counters.averaged_steps = max(counters.averaged_steps * share, 1.0)
            counters.step_age *= share

    def batch_gradient(self, which: Indices) -> tuple[Floats, float]:
        """The way downhill, with the bias last, and the rows' squared norm along it."""
        downhill, stretch = np.zeros((self.state.n_outputs, self.state.n_columns + 1)), 0.0
        for chunk in self.read(which):
            errors = self.errors(chunk.targets, self.scores(chunk)).T * chunk.weights
            downhill[:, :-1][:, chunk.columns] += errors @ chunk.X
            downhill[:, -1] += errors.sum(axis=1) * self.settings.fit_intercept
        for columns, X, _, weights in self.read(which):
            moved = X @ downhill[:, :-1][:, columns].T + downhill[:, -1]
            stretch += weights @ (moved**2).sum(axis=1)
        return downhill, stretch / ((downhill**2).sum() or 1.0)

    def eta(self, norm: float, full: float, n_rows: int) -> float:
        settings, counters, loss = self.settings, self.state.counters, self.settings.loss
        rate = min(loss.stream_rate, 1.0 / loss.curvature) if n_rows > 1 else loss.stream_rate
        if self.state.sum_offset is None:
            rate = min(rate, 0.5 / loss.curvature)
        elif not settings.power:
            width = counters.n_varied if self.state.scaling else self.state.n_columns
            rate /= (1 + counters.step_age / (STEPS_PER_WEIGHT * (width + 1))) ** 0.5
        rate *= counters.slowdown / (counters.steps + 1) ** settings.power
        norm = max(norm, full * counters.mean_norm) + 2 * rate * (settings.l2 or 0.0) * n_rows
        return float(rate / max(norm, 1e-300))
