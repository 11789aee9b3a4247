"""Time and memory of calls that take no arguments."""

import math
import tracemalloc
from time import perf_counter

SHORTEST_SAMPLE = 0.01
SHORTEST_RACE = 0.05


def race(calls, repeats):
    """Time a dict of calls; return the best seconds and the last result of each, by name.

    The calls take turns, so that a slow spell of the machine falls on all of them. A short call is
    repeated within its turn, and short races get more turns than `repeats`.
    """
    best, results = dict.fromkeys(calls, math.inf), {}
    turns, deadline = 0, perf_counter() + SHORTEST_RACE * repeats
    while turns < repeats or perf_counter() < deadline:
        for name, call in calls.items():
            count = 1 + int(SHORTEST_SAMPLE / best[name])
            start = perf_counter()
            for _ in range(count):
                result = call()
            best[name] = min(best[name], (perf_counter() - start) / count)
            results[name] = result
            del result  # Or the next call's turn would pay for freeing it.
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
