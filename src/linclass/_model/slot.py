"""Where an estimator keeps its model: behind a lock, with changes that finish or are undone."""

import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakSet

from linclass._backend import compiled
from linclass._model.backup import Backup
from linclass._model.model import Model
from linclass._settings import Settings
from linclass._types import Data

Result = TypeVar("Result")

# A shortcut holds the GIL, so it only takes calls of up to this many multiplications.
_SHORTCUT_WORK = 1 << 18


class _NoShortcut:
    """Declines every call."""

    def learn(self, X: Data, y: Data, classes: Data) -> bool:
        return False

    def predict(self, X: Data) -> None:
        return None

    net_input = predict

    def close(self) -> None:
        pass


_NO_SHORTCUT = _NoShortcut()


class Slot:
    def __init__(self) -> None:
        self.model: Model | None = None
        self.settings: Settings | None = None  # Cached between calls of partial_fit.
        self.shortcut: Any = _NO_SHORTCUT
        self._lock = threading.Lock()
        self._holder: int | None = None
        self._before: tuple[Model | None, int] | None = None
        self._backups: list[Backup] = []
        _SLOTS.add(self)

    def locked(self, action: Callable[[], Result]) -> Result:
        """Run an action that needs whole weights."""
        if self._holder == threading.get_ident():
            raise RuntimeError(
                "The model is in the middle of a call on this thread. A signal handler should "
                "set a flag, or raise, and leave the model to the main program."
            )
        with self._lock:
            try:
                self._holder = threading.get_ident()
                return action()
            finally:
                self._holder = None

    def change(self, update: Callable[[Model | None, list[Backup]], Model | None]) -> None:
        """Replace the model by `update(model, backups)`.

        The update may append to the history, and alter what it has first put in a backup.
        """

        def transaction() -> None:
            self.close_shortcut()
            try:
                self._before = self.model, len(self.model.history.values) if self.model else 0
                self.model = update(self.model, self._backups)
                self._before, self._backups = None, []
            except BaseException:
                self._undo()
                raise

        self.locked(transaction)

    def _undo(self) -> None:
        self.close_shortcut()
        if self._before:
            self.model, n_entries = self._before
            for backup in self._backups:
                backup.restore()
            if self.model:
                del self.model.history.values[n_entries:]
                del self.model.history.samples_seen[n_entries:]
        self._before, self._backups = None, []

    def open_shortcut(self, model: Model, n_rows: int, settings: Settings | None = None) -> None:
        """Under the lock, prepare for more small dense calls. `settings` lets them learn."""
        if model.state.by_column or model.classes.values.dtype.kind in "mM":
            return
        most_rows = min(_SHORTCUT_WORK // model.state.stored.size, compiled.SHORTCUT_ROWS)
        wanted = self.shortcut is _NO_SHORTCUT and 0 < n_rows <= most_rows
        if wanted and (settings is None or _needs_only_kernels(model, settings)):
            self.shortcut = compiled.Shortcut(model, settings, self._lock, most_rows)

    def close_shortcut(self) -> None:
        self.shortcut.close()
        self.shortcut = _NO_SHORTCUT

    def forget_settings(self) -> None:
        self.settings = None
        self.close_shortcut()

    def recover_from_fork(self) -> None:
        """The thread that held the lock does not exist in the child, and will never finish."""
        if self._lock.locked() and self._holder != threading.get_ident():
            self._undo()
            self._lock, self._holder = threading.Lock(), None


def _needs_only_kernels(model: Model, settings: Settings) -> bool:
    """Having just learned a batch, is the stream past everything that takes Python to decide?"""
    scaling = model.state.scaling
    largest_batch = settings.batch_size_at(model.epochs, compiled.SHORTCUT_ROWS)
    return (
        settings.backend == "cython"
        and settings.class_weight is None
        and settings.eta * settings.l2 * largest_batch < 1.0
        and model.epochs >= len(settings.batch_sizes) - 1
        and not (scaling and scaling.settles_at)
    )


_SLOTS: WeakSet[Slot] = WeakSet()


def _recover_all() -> None:
    for slot in list(_SLOTS):
        slot.recover_from_fork()


os.register_at_fork(after_in_child=_recover_all)
