"""This build beside another, such as `pip install --target FOLDER` makes of an earlier commit.

The other build runs in a process of its own, which imports this module first. So nothing here may
import linclass.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context
from statistics import geometric_mean

from bench import timing
from bench.report import Figure, SpeedUp, Table, with_geometric_mean

# Each has `jobs(args)`, which gives {row: {column: a picklable function that returns a Job}}.
SUITES = ["defaults", "textbook", "rows"]

_job = None


@dataclass
class Job:
    """A call to time, which makes `calls` public calls, and a measure of what it learned."""

    call: Callable
    accuracy: Callable
    calls: int = 1


def _start(folder, clock):
    sys.path.insert(0, folder)
    timing.clock = clock


def _prepare(make_job):
    global _job
    _job = make_job()


def _time(count):
    return timing.timed(_job.call, count)[0], None


def _accuracy():
    return _job.accuracy()


class OtherBuild(ProcessPoolExecutor):
    def __init__(self, folder):
        super().__init__(1, get_context("spawn"), _start, (str(folder), timing.clock))

    def run(self, function, *arguments):
        return self.submit(function, *arguments).result()

    def timed(self, count):
        return self.run(_time, count)


def compare(other, jobs, repeats):
    row, accuracies = {}, []
    for column, make_job in jobs.items():
        job = make_job()
        other.run(_prepare, make_job)
        seconds, _ = timing.race({"this": job.call, "other": other}, repeats)
        this, that = (time / job.calls for time in seconds.values())
        row[column] = SpeedUp(this, that, "the other build")
        accuracies.append((job.accuracy(), other.run(_accuracy)))
    if len(jobs) > 1:
        row["Geometric mean"] = Figure(geometric_mean(cell.value for cell in row.values()))
    return row | {"Accuracy": ", ".join(f"{a:.1%} / {b:.1%}" for a, b in accuracies)}


def tables(suite, args):
    with OtherBuild(args.against) as other:
        jobs = suite.jobs(args)
        yield Table(
            f"Speed-up over {args.against}",
            f"{suite.__doc__} Accuracy is on the training rows, this build's first.",
            {name: partial(compare, other, row, args.repeats) for name, row in jobs.items()},
            arrange=with_geometric_mean,
        )
