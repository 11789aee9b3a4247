"""Threads over the kernels, and cutting work into pieces that leave room for Ctrl-C."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Multiplications worth a few milliseconds: enough to pay for a thread, too few to delay Ctrl-C.
PIECE_OF_WORK = 1 << 22

_worker = threading.local()


def pulse() -> None:
    """Long kernels call this: running Python code lets the main thread raise KeyboardInterrupt."""
    if getattr(_worker, "cancelled", None):
        raise InterruptedError


def pieces(length: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def shares(length: int, count: int) -> list[slice]:
    """At most `count` pieces of about equal size."""
    return pieces(length, -(-length // max(count, 1)))


def run_all(task: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """Results in order. No thread outlives the call, so a later fork finds nothing running."""
    if threads == 1 or len(items) < 2:
        return [task(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor, wait

    cancelled: list[bool] = []
    pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(_worker, "cancelled", cancelled))
    try:
        results = []
        for future in [pool.submit(task, item) for item in items]:
            while not future.done():
                wait([future], timeout=0.02)  # On Windows, Ctrl-C cannot interrupt a wait.
            results.append(future.result())
        return results
    finally:
        cancelled.append(True)
        pool.shutdown(cancel_futures=True)
