"""The epochs of the online learners: iterative parameter mixing (McDonald, Hall and Mann, 2010).

In a round, each lane takes a copy of the weights through its blocks. The copies are then averaged.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from linclass._inputs.rows import Examples
from linclass._model.model import Model
from linclass._model.state import State
from linclass._reference.weights import fold_scale
from linclass._settings import Settings
from linclass._threads import Watch
from linclass._training.online import (
    FEW_MISTAKES,
    Tally,
    check_overflow,
    penalty_of,
    run_pass,
    stable_eta,
)
from linclass._training.randomness import Randomness
from linclass._training.stopping import let_average_catch_up
from linclass.dask._dealing import Dealer, Round
from linclass.dask._narrow import Columns, narrow_state, widen_into
from linclass.dask._predict import accuracy_on
from linclass.dask._reading import Block, Reader

_USUAL_LANES, _MOST_LANES = 4, 16
_MOST_MOMENTUM = 0.75


def lanes_for(n_rows: int, n_columns: int) -> int:
    """Each lane needs enough rows to learn from: 1,000 at least, and if possible 10 a column."""
    wanted = min(max(n_rows // (10 * n_columns), _USUAL_LANES), _MOST_LANES)
    return max(min(wanted, n_rows // 1000), 1)


@dataclass(slots=True)
class Lane:
    """A lane's weights and what it met in this round. The sum of two is their mixture."""

    state: State
    tally: Tally
    n_passes: int = 0

    def __add__(self, other: "Lane") -> "Lane":
        if not (self.tally.weight and other.tally.weight):
            return self if self.tally.weight else other
        tally = _both(self.tally, other.tally)
        return Lane(_mixed(self.state, other.state, other.tally.weight / tally.weight), tally)


def _both(a: Tally, b: Tally) -> Tally:
    diverged = a.diverged or b.diverged
    return Tally(a.loss + b.loss, a.weight + b.weight, a.mistakes + b.mistakes, diverged)


def _between(a: Any, b: Any, share: float) -> Any:
    return a + share * (b - a)


def _folded(state: State) -> State:
    """A copy in which the weights, and the sums for their average, are separate tables."""
    state = state.copy()
    fold_scale(state, state.progress)
    return state


def _move(state: State, target: State, share: float) -> None:
    """Move the latest weights of a folded state this share of the way to another's."""
    state.stored[:] = _between(state.stored, target.stored, share)
    state.bias[:] = _between(state.bias, target.bias, share)
    # Moving the stored weights and the threshold apart keeps the exact zeros of l1.
    threshold = _between(state.progress.threshold, target.progress.threshold, share)
    state.progress.threshold = max(threshold, 0.0)


def _mixed(first: State, second: State, share: float) -> State:
    """The average of two states, with this share of the second."""
    state, other = _folded(first), _folded(second)
    ours, theirs = state.progress, other.progress
    _move(state, other, share)
    if state.lag is not None:
        state.lag[:] = _between(state.lag, other.lag, share)
        state.bias_sum[:] = _between(state.bias_sum, other.bias_sum, share)
        # The sums of t steps hold t·(t + 1) / 2 weights, and that count is averaged with them.
        counts = [p.averaged_steps * (p.averaged_steps + 1.0) for p in (ours, theirs)]
        ours.averaged_steps = math.sqrt(_between(counts[0], counts[1], share) + 0.25) - 0.5
    for counter in ("steps", "energy_sum", "energy_rows"):
        setattr(ours, counter, _between(getattr(ours, counter), getattr(theirs, counter), share))
    ours.rows, ours.heaviest = ours.rows + theirs.rows, max(ours.heaviest, theirs.heaviest)
    return state


def _train(
    read: Callable[[Any], Examples],
    settings: Settings,
    epoch: int,
    seed: list[int] | None,
    lane: Lane,
    block: Any,
) -> Lane:
    examples, order = read(block), None
    if seed:
        order = np.arange(len(examples), dtype=np.int32)
        generator = np.random.RandomState(np.random.SFC64([*seed, lane.n_passes]))
        settings.kernels.shuffle(order, generator)
    state = lane.state.copy()  # A task may run twice, so it must leave its input alone.
    tally = run_pass(state, examples, settings, epoch, Watch(), order)
    return Lane(state, _both(lane.tally, tally), lane.n_passes + 1)


class MixedDescent:
    def __init__(
        self, model: Model, columns: Columns, dealer: Dealer, randomness: Randomness
    ) -> None:
        self.model, self.columns, self.dealer = model, columns, dealer
        self.settings, self.generator = randomness.settings, randomness.generator
        self.state = narrow_state(model.state, columns)
        self.previous: State | None = None  # The mixture of the round before.
        self.diverged = self.nearly_separated = False

    def epoch(self) -> float:
        # The history and the referee work on the counters of the model's own, wide state.
        self.state.progress = self.model.state.progress
        seed = int.from_bytes(self.generator.bytes(8)) if self.settings.shuffle else None
        penalty, tally = penalty_of(self.state, self.settings), Tally(0.0, 0.0, 0, False)
        for number, deal in enumerate(self.dealer.epoch(seed)):
            tally = _both(tally, self._play(deal, None if seed is None else [seed, number]))
        self.model.state.progress = self.state.progress
        self.diverged |= tally.diverged
        self.nearly_separated = tally.mistakes <= FEW_MISTAKES and not self.settings.has_cost
        return tally.entry(self.settings, penalty)

    def _play(self, deal: Round, seed: list[int] | None) -> Tally:
        start = Lane(self._starting_point(), Tally(0.0, 0.0, 0, False))
        rows_before, start.state.progress.rows = self.state.progress.rows, 0.0
        train = partial(_train, deal.read, self.settings, self.model.epochs)
        lanes = [
            deal.graph.chain("train", partial(train, seed and [*seed, number]), start, blocks)
            for number, blocks in enumerate(deal.lanes)
        ]
        mixture: Lane = deal.graph.sum(lanes)
        self.state = mixture.state.copy()
        self.state.progress.rows += rows_before
        return mixture.tally

    def _starting_point(self) -> State:
        """The last mixture, pushed on the way it was going if the library chooses the steps.

        An average moves only as far as one lane, which sees a fraction of the rows. Nesterov's
        momentum makes up for that. Rows in a fixed order could make it swing ever wider.
        """
        momentum = min(1.0 - 1.0 / self.dealer.n_lanes, _MOST_MOMENTUM)
        if not (momentum and self.settings.automatic and self.settings.shuffle):
            return self.state.copy()
        previous, self.previous = self.previous, _folded(self.state)
        start = self.previous.copy()
        if previous:
            _move(start, previous, -momentum)
        return start

    def store(self) -> None:
        widen_into(self.model.state, self.state, self.columns)

    def finish(self) -> bool:
        check_overflow(self.state, self.settings)
        if self.nearly_separated and self.settings.automatic and self.settings.average:
            score = partial(accuracy_on, self.dealer.blocks, self.dealer.reader, held_out=False)
            let_average_catch_up(self.model.state, lambda state: score(state) == 1.0)
        return self.diverged

    def stable_eta(self) -> float:
        ask = partial(_stable_eta, self.dealer.reader, self.state)
        return float(min(self.dealer.blocks.total("rate", ask, self.state.stored.nbytes)))


def _stable_eta(reader: Reader, state: State, block: Block) -> list[float]:
    examples = reader.narrow_examples(block)
    return [stable_eta(state, examples, reader.settings, 0)] if examples.n_weighted else []
