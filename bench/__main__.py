"""The command line. Each suite is the module of its name, whose `tables(args)` yields Tables."""

import argparse
import importlib
import os
import sys
import time
import warnings
from pathlib import Path

from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

import linclass
from bench import against, page, timing

SUITES = {
    "accuracy": "accuracy, log loss and time of the defaults on real data",
    "streams": "progressive accuracy on steady and drifting streams, beside river",
    "defaults": "default fits beside scikit-learn's SGD",
    "textbook": "fits with a numeric rate, beside scikit-learn and numpy",
    "solvers": "LogisticGD beside other exact solvers",
    "rows": "calls on one row",
    "frames": "raw data frames, and dict rows",
    "calls": "mini-batches, long streams, prediction, threads, files and growth",
    "sweep": "random shapes, layouts and options",
    "cluster": "fits on Dask",
}


def shape(text):
    rows, columns = text.split("x")
    return int(rows), int(columns)


def parse(argv):
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="suites:\n" + "\n".join(f"  {name:10}{job}" for name, job in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="(all of them)")
    add("--only", default="", metavar="TEXT", help="run the rows whose 'title: name' contains this")
    add("--scale", type=float, default=1.0, help="multiply the number of rows, for a quick look")
    add("--repeats", type=int, default=3, help="take the best of this many turns (3)")
    add("--cpu-time", action="store_true", help="count CPU time, for a machine that is busy")
    add("--write", type=Path, metavar="PAGE", help="update these suites' tables and charts there")
    add("--against", type=Path, metavar="FOLDER", help="race the linclass there, not the peers")

    add = parser.add_argument_group("defaults and textbook").add_argument
    add("--shape", type=shape, metavar="ROWSxCOLUMNS", help="time this shape instead")
    add("--classes", type=int, default=2, help="for --shape (2)")
    add("--dtype", default="float64", choices=["float64", "float32", "uint8"], help="for --shape")

    add = parser.add_argument_group("sweep").add_argument
    add("--seed", type=int, default=0, help="which cases to draw (0)")
    add("--cases", type=int, default=60, help="how many (60)")
    add("--work", type=float, default=0.4, help="cap on a call's estimated seconds (0.4)")

    args = parser.parse_args(argv)
    choices = against.SUITES if args.against else SUITES
    if set(args.suites) - set(choices):
        parser.error(f"the suites are {', '.join(choices)}")
    if args.against and not (args.against / "linclass").is_dir():
        parser.error(f"{args.against} holds no linclass package")
    if args.write and (args.only or args.shape or args.against or args.cpu_time):
        parser.error("--write takes whole suites: no --only, --shape, --against or --cpu-time")
    args.suites = args.suites or list(choices)
    return args


def run(name, args):
    """Measure and print a suite's tables, and return them."""
    suite = importlib.import_module(f"bench.{name}")
    images = args.write.parent / "images" if args.write else Path("build/images")
    tables = []
    # The limit only reaches libraries that are already loaded, so the suite is imported first.
    with threadpool_limits(1), warnings.catch_warnings():
        for category in (linclass.ConvergenceWarning, ConvergenceWarning):
            warnings.simplefilter("ignore", category)  # Some fits are cut short on purpose.
        for table in against.tables(suite, args) if args.against else suite.tables(args):
            table.measure(args.only)
            if args.scale != 1:
                table.note += f" Row counts are {args.scale:g} times those named."
            if table.rows or table.skipped or table.failed:
                print(f"\n{table}", flush=True)
                tables.append(table)
            if table.rows and table.chart:
                images.mkdir(parents=True, exist_ok=True)
                table.chart.draw(table.rows).savefig(images / table.chart.file, dpi=150)
                print(f"Drew {images / table.chart.file}", file=sys.stderr)
    return tables


def main(argv=None):
    args = parse(argv)
    timing.clock = time.process_time if args.cpu_time else time.perf_counter
    print(page.machine())
    failures = 0
    for name in args.suites:
        start = time.perf_counter()
        tables = run(name, args)
        if args.write:
            page.write(args.write, name, tables)
        failures += sum(len(table.failed) for table in tables)
        print(f"{name} took {time.perf_counter() - start:.0f} s", file=sys.stderr)
    return f"{failures} of the rows failed." if failures else 0


if __name__ == "__main__":
    # For polars, which threadpoolctl does not reach, and for the peers that are loaded late.
    os.environ.update(POLARS_MAX_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    sys.exit(main())
