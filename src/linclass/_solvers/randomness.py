"""The random numbers of one fit: first weights, held-out rows and the order of each epoch."""

import copy
import threading
from typing import Any

import numpy as np

from linclass._backend import kernels_of
from linclass._inputs.rows import Examples
from linclass._model.generators import generator_from, shuffling_state_of
from linclass._model.model import GeneratorState
from linclass._params import Settings
from linclass._types import Codes, Floats, Indices

_per_thread = threading.local()


def _new_generator(seed: Any) -> Any:
    if seed is None:
        seed = int(np.random.randint(2**32, dtype=np.uint32))  # noqa: NPY002
    if not isinstance(seed, int):
        return copy.deepcopy(seed)  # Fitting twice then gives the same model.
    # Making a RandomState takes longer than a small fit. Seeding one again does not.
    generator = vars(_per_thread).pop("spare", None) or np.random.RandomState()
    generator.seed(seed)
    return generator


class Randomness:
    """Starts from `random_state`, or goes on from where an earlier fit stopped."""

    def __init__(self, settings: Settings, past: GeneratorState | None = None) -> None:
        self.settings = settings
        self.generator = (
            generator_from(past.latest) if past else _new_generator(settings.random_state)
        )
        self._is_own = not past and isinstance(settings.random_state, int | None)
        self._state = copy.copy(past) if past else GeneratorState({})
        self._order: Indices | None = None

    def split_seed(self) -> int:
        """The same in every warm fit."""
        if self._state.split_seed is None:
            self._state.split_seed = int.from_bytes(self.generator.bytes(4))
        return self._state.split_seed

    def next_order(self, examples: Examples) -> Indices | None:
        """The last order, shuffled again. None for all rows, as given."""
        if self._order is None and (self.settings.shuffle or examples.held_out):
            self._order = np.arange(len(examples), dtype=np.int32)
            if examples.held_out:
                self._order = np.delete(self._order, examples.held_out[0])
            if self.settings.shuffle:
                self._resume(self._order, len(examples))
        if self._order is not None and self.settings.shuffle:
            kernels_of(self.settings.backend).shuffle(self._order, self.generator)
            self._state.n_shuffles += 1
            self._state.order = self._order if self.settings.warm_start else None
        return self._order

    def _resume(self, order: Indices, n_rows: int) -> None:
        """Take up the last fit's order, if it was over as many rows."""
        past = self._state
        if past.origin is None or past.n_ordered != len(order):
            past.origin = shuffling_state_of(self.generator)
            past.n_shuffles, past.n_ordered = 0, len(order)
        elif past.order is not None and len(order) == n_rows > past.order.max():
            order[:] = past.order
        else:
            replay = generator_from(past.origin)
            for _ in range(past.n_shuffles):
                kernels_of(self.settings.backend).shuffle(order, replay)

    def state(self) -> GeneratorState:
        """The last call."""
        self._state.latest = shuffling_state_of(self.generator)
        if self._is_own:
            _per_thread.spare = self.generator
        return self._state


def hold_out(labels: Codes, weights: Floats | None, fraction: float, seed: int) -> Indices:
    """This share of each class, among the rows that have weight."""
    mixed = np.arange(len(labels), dtype=np.int32)
    if weights is not None:
        mixed = mixed[weights > 0.0]
    n = len(mixed)
    n_held = min(max(round(fraction * n), 1), n)
    np.random.default_rng(seed).shuffle(mixed)
    mixed = mixed[np.argsort(labels[mixed], kind="stable")]
    return mixed[(2 * np.arange(n_held) + 1) * n // max(2 * n_held, 1)]
