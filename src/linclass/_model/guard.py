"""Where an estimator keeps its model, so that threads and forks only ever see a whole one."""

import os
import sys
import threading
from collections.abc import Callable
from typing import TypeVar
from weakref import WeakSet

from linclass._model.model import Model

Result = TypeVar("Result")


class Guard:
    """A model and its lock.

    A call that releases the GIL works on a copy and then replaces `model`, so neither an exception
    nor a fork can leave it half changed. A short compiled call keeps the GIL instead of the lock.
    """

    def __init__(self) -> None:
        self.model: Model | None = None
        self._holder: int | None = None
        self.idle: list[Model | None] = [None]  # The model, while the lock is free.
        self._lock = threading.Lock()
        _GUARDS.add(self)

    def locked(self, action: Callable[[], Result]) -> Result:
        """Run an action that reads the model, or replaces it."""
        if self._holder == threading.get_ident():
            raise RuntimeError(
                "The model is in the middle of a call on this thread. A signal handler should "
                "set a flag, or raise, and leave the model to the main program."
            )
        with self._lock:
            try:
                self._holder, self.idle[0] = threading.get_ident(), None
                return action()
            finally:
                self._holder, self.idle[0] = None, self.model

    def change(self, update: Callable[[Model | None], Model | None]) -> None:
        def action() -> None:
            try:
                self.model = update(self.model)
            finally:
                self._drop_stray_columns()

        self.locked(action)

    def _drop_stray_columns(self) -> None:
        if self.model:
            self.model.columns.undo(self.model.mark)

    def recover_from_fork(self) -> None:
        """Other threads do not exist in the child, whether they held the lock or waited for it."""
        self._lock = threading.Lock()
        if self._holder != threading.get_ident():
            self._drop_stray_columns()
            self._holder, self.idle[0] = None, self.model


_GUARDS: WeakSet[Guard] = WeakSet()


def _recover_all() -> None:
    for guard in list(_GUARDS):
        guard.recover_from_fork()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_recover_all)
