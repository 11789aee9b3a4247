"""Time and memory of calls that take no arguments."""

import math
import tracemalloc
from functools import partial
from time import perf_counter

SHORTEST_SAMPLE = 0.01
SHORTEST_RACE = 0.05
ENOUGH_SECONDS = 0.5

clock = perf_counter


def timed(call, count=1):
    """The mean seconds of `count` calls, and the last result."""
    start = clock()
    for _ in range(count):
        result = call()
    return max(clock() - start, 1e-9) / count, result


def race(calls, repeats):
    """Time a dict of calls; return the best seconds and the last result of each, by name.

    The calls take turns, so that a slow spell of the machine falls on all of them. A short call is
    repeated within its turn, a short race gets more turns than `repeats`, and a long call drops out
    once it has had ENOUGH_SECONDS. A call that runs in another process brings its own `timed`.
    """
    timers = {name: getattr(call, "timed", partial(timed, call)) for name, call in calls.items()}
    best, spent, results = dict.fromkeys(calls, math.inf), dict.fromkeys(calls, 0.0), {}
    turns, deadline = 0, perf_counter() + SHORTEST_RACE * repeats
    while turns < repeats or perf_counter() < deadline:
        for name, timer in timers.items():
            if spent[name] < ENOUGH_SECONDS:
                count = 1 + int(SHORTEST_SAMPLE / best[name])
                seconds, results[name] = timer(count)
                best[name] = min(best[name], seconds)
                spent[name] += seconds * count
        turns += 1
    return best, results


def peak_bytes(call):
    """The most memory that the call holds at once, as Python and numpy report it."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
