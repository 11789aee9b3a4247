"""The random numbers of one fit: first weights, held-out rows and the order of each epoch."""

import copy
import os
import threading
from typing import Any

import numpy as np

from linclass._model.model import Trail
from linclass._settings import Settings
from linclass._types import Codes, Indices

_per_thread = threading.local()


def new_generator(settings: Settings) -> Any:
    seed = settings.random_state
    if seed is None:
        seed = int.from_bytes(os.urandom(4))
    if not isinstance(seed, int):
        return copy.deepcopy(seed)  # Fitting twice then gives the same model.
    if settings.automatic:
        return np.random.RandomState(np.random.SFC64(seed))
    # Making a RandomState takes longer than a small fit. Seeding one again does not.
    if not hasattr(_per_thread, "generator"):
        _per_thread.generator = np.random.RandomState()
    _per_thread.generator.seed(seed)
    return _per_thread.generator


def state_of(generator: Any) -> dict[str, Any]:
    legacy = isinstance(generator, np.random.RandomState)
    return dict(generator.get_state(legacy=False) if legacy else generator.bit_generator.state)


def generator_from(state: dict[str, Any]) -> Any:
    kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    bits = kinds[state["bit_generator"]]()
    if "gauss" in state:
        legacy = np.random.RandomState(bits)
        legacy.set_state(state)
        return legacy
    bits.state = state
    return np.random.Generator(bits)


class Randomness:
    """Starts from `random_state`, or goes on from where an earlier fit left its trail."""

    def __init__(self, settings: Settings, trail: Trail | None) -> None:
        self.settings = settings
        self.generator = generator_from(trail.generator) if trail else new_generator(settings)
        self.trail = copy.copy(trail) if trail else Trail({})
        self.order: Indices | None = None  # None for all rows, as given.

    def split_seed(self) -> int:
        """Drawn on first use, and kept in the trail."""
        if self.trail.split_seed is None:
            self.trail.split_seed = int.from_bytes(self.generator.bytes(4))
        return self.trail.split_seed

    def hold_out(self, labels: Codes, fraction: float) -> Indices:
        """Pick this share of each class, the same in every warm fit, and train on the rest."""
        n, n_held = len(labels), max(round(fraction * len(labels)), 1)
        mixed = np.arange(n, dtype=np.int32)
        np.random.default_rng(self.split_seed()).shuffle(mixed)
        mixed = mixed[np.argsort(labels[mixed], kind="stable")]
        held = mixed[(2 * np.arange(n_held) + 1) * n // (2 * n_held)]
        self.order = np.delete(np.arange(n, dtype=np.int32), held)
        return held

    def resume_order(self, n_rows: int) -> None:
        """Take up the last fit's order, if it was over as many rows."""
        if not self.settings.shuffle:
            return
        trail = self.trail
        if self.order is None:
            self.order = np.arange(n_rows, dtype=np.int32)
        same_rows = trail.n_ordered == len(self.order)
        if trail.origin is None or not same_rows:
            trail.origin, trail.n_shuffles = state_of(self.generator), 0
            trail.n_ordered = len(self.order)
        elif trail.order is not None and len(self.order) == n_rows > trail.order.max():
            self.order[:] = trail.order
        else:
            replay = generator_from(trail.origin)
            for _ in range(trail.n_shuffles):
                self.settings.kernels.shuffle(self.order, replay)

    def next_order(self) -> Indices | None:
        if self.settings.shuffle:
            self.settings.kernels.shuffle(self.order, self.generator)
            self.trail.n_shuffles += 1
        return self.order

    def leave_trail(self) -> Trail:
        self.trail.generator = state_of(self.generator)
        if self.settings.shuffle:
            self.trail.order = self.order if self.settings.warm_start else None
        return self.trail
