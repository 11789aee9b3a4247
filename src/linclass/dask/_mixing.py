"""The epochs of the online learners: iterative parameter mixing (McDonald, Hall and Mann, 2010).

In a round, copies of the weights go through different rows, and are then averaged.
"""

import copy
import operator
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
from dask.task_spec import List

from linclass._inputs.rows import Examples
from linclass._model.iterate import Iterate
from linclass._results import Tally
from linclass._solvers.blockwise import BlockLearner
from linclass._solvers.randomness import Randomness
from linclass._solvers.rowwise import RowLearner
from linclass._types import Array
from linclass.dask._rounds import Rounds

_MOST_MOMENTUM = 0.75
_COUNTERS = [field.name for field in fields(Iterate) if field.type is float]

Learner = RowLearner | BlockLearner


@dataclass(slots=True)
class Progress:
    """All that a learner has changed, and what it met. The sum of two is their mixture."""

    parameters: list[Array]
    tally: Tally | None = None

    def __add__(self, other: "Progress") -> "Progress":
        assert self.tally
        assert other.tally
        tally = _both(self.tally, other.tally)
        share = other.tally.weight / tally.weight
        pairs = zip(self.parameters, other.parameters, strict=True)
        return Progress([ours + share * (theirs - ours) for ours, theirs in pairs], tally)


class Mixing:
    def __init__(self, rounds: Rounds) -> None:
        self.rounds = rounds
        self.previous: list[Array] | None = None  # The mixture of the round before.

    def epoch(self, learner: Learner, randomness: Randomness) -> Tally:
        settings, tally = learner.settings, None
        _check_batches(learner, np.diff(self.rounds.partitions.edges))
        seed = int.from_bytes(randomness.generator.bytes(8)) if settings.shuffle else None
        seeds = np.random.default_rng(seed or 0)
        for graph, chains, read in self.rounds.of_epoch(seed):
            step, ends = partial(_train, read, self._starting_point(learner)), []
            for chain in chains:
                items = [List(item, int(seeds.integers(2**32))) for item in chain]
                ends.append(graph.chain("train", step, None, items))
            mixture: Progress = graph.sum(ends)
            assert mixture.tally
            _assign(learner, mixture.parameters)
            tally = _both(tally, mixture.tally)
        learner.epoch += 1
        assert tally
        return tally

    def _starting_point(self, learner: Learner) -> Learner:
        """The last mixture, pushed on the way it was going if the library chooses the steps.

        An average moves only as far as one copy, which sees a fraction of the rows. Nesterov's
        momentum makes up for that. Rows in a fixed order could make it swing ever wider.
        """
        start = _copy(learner)
        if isinstance(start, BlockLearner) and start.settings.shuffle:
            momentum = min(1.0 - 1.0 / self.rounds.n_copies, _MOST_MOMENTUM)
            latest = [start.iterate.tables[0], start.iterate.biases[0]]
            previous, self.previous = self.previous, [table.copy() for table in latest]
            for table, before in zip(latest, previous or (), strict=False):
                table += momentum * (table - before)
        return start


def _train(
    read: Callable[[Any], Examples], start: Learner, past: Progress | None, item: list[Any]
) -> Progress:
    rows, seed = item
    learner = _copy(start)  # A task may run twice, so it spares its input.
    if past:
        _assign(learner, past.parameters)
    randomness = Randomness(learner.settings.with_(random_state=seed))
    (tally,) = learner.learn(read(rows), randomness, 1)
    return Progress(_parameters(learner), _both(past.tally if past else None, tally))


def _copy(learner: Learner) -> Learner:
    if isinstance(learner, RowLearner):
        return replace(learner, state=learner.state.copy())
    return replace(learner, iterate=copy.deepcopy(learner.iterate))


def _parameters(learner: Learner) -> list[Array]:
    """What training changes, in a form that can be averaged. The tables are not copied."""
    if isinstance(learner, RowLearner):
        learner.state.fold_scale()
        return [*learner.state.per_output(), np.frombuffer(memoryview(learner.state.counters))]
    iterate = learner.iterate
    return [iterate.tables, iterate.biases, np.array([getattr(iterate, n) for n in _COUNTERS])]


def _assign(learner: Learner, parameters: list[Array]) -> None:
    for table, values in zip(_parameters(learner), parameters, strict=True):
        table[:] = values
    if isinstance(learner, BlockLearner):
        for name, value in zip(_COUNTERS, parameters[-1].tolist(), strict=True):
            setattr(learner.iterate, name, value)


def _both(first: Tally | None, second: Tally) -> Tally:
    if first is None:
        return second
    costs = list(map(operator.add, first.costs, second.costs))
    diverged = first.diverged or second.diverged
    return Tally(costs, first.weight + second.weight, diverged, first.penalty)


def _check_batches(learner: Learner, lengths: Array) -> None:
    for epoch, size in enumerate(learner.settings.batch_size):
        if learner.settings.batch_size_at(epoch, lengths.sum()) > lengths.max():
            raise ValueError(
                f"Cannot use batch_size={size} on these partitions: a batch lies within one, and "
                f"the longest has {lengths.max():,} rows. For steps over all rows, use AdalineGD "
                "or LogisticGD."
            )
