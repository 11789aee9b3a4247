"""Threads over the kernels, and cutting work into pieces that leave room for Ctrl-C."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Multiplications worth a few milliseconds: enough to pay for a thread, too few to delay Ctrl-C.
PIECE_OF_WORK = 1 << 22


class Watch:
    """What a running kernel calls back."""

    def __init__(self, before_fold: Callable[[], None] = lambda: None) -> None:
        self.cancelled = False
        self.before_fold = before_fold  # Called before a sparse row touches every weight.

    def pulse(self) -> None:
        """Running any Python code lets the main thread raise KeyboardInterrupt."""
        if self.cancelled:
            raise InterruptedError


def pieces(length: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def shares(length: int, count: int) -> list[slice]:
    """At most `count` pieces of about equal size."""
    return pieces(length, -(-length // max(count, 1)))


def run_all(
    task: Callable[[Item], Result], items: Sequence[Item], threads: int, watch: Watch | None = None
) -> list[Result]:
    """Results in order. No thread outlives the call, so a later fork finds nothing running."""
    if threads == 1 or len(items) < 2:
        return [task(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor, wait

    pool = ThreadPoolExecutor(threads)
    try:
        results = []
        for future in [pool.submit(task, item) for item in items]:
            while not future.done():
                wait([future], timeout=0.02)  # On Windows, Ctrl-C cannot interrupt a wait.
            results.append(future.result())
        return results
    except BaseException:
        if watch:
            watch.cancelled = True
        raise
    finally:
        pool.shutdown(cancel_futures=True)
