"""The command line. Each suite is the module of its name, with a function `run(args)`."""

import argparse
import importlib
import os
from pathlib import Path

from threadpoolctl import threadpool_limits

from bench.report import print_header

SUITES = {
    "fit": "whole fits beside scikit-learn, numpy and the floor (the default)",
    "accuracy": "held-out accuracy and fit time with default settings",
    "calls": "sparse fits, prediction, single rows, saving, import, threads and growth",
    "sweep": "random shapes, layouts and options, worst ratio first",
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
    add("suite", nargs="?", default="fit", choices=SUITES)
    add("--only", default="", metavar="SUBSTRING", help="run the rows whose name contains this")
    add("--repeats", type=int, default=3, help="take the best of at least this many (3)")
    add("--scale", type=float, default=1.0, help="multiply the number of rows, for a quick look")

    add = parser.add_argument_group("fit").add_argument
    add("--chart", type=Path, default=Path("build/bench.png"), help="(build/bench.png)")
    add("--shape", type=shape, metavar="ROWSxCOLUMNS", help="time this shape instead")
    add("--classes", type=int, default=2, help="for --shape (2)")
    add("--dtype", default="float64", choices=["float64", "float32", "uint8"], help="for --shape")

    add = parser.add_argument_group("sweep").add_argument
    add("--seed", type=int, default=0, help="which cases to draw (0)")
    add("--cases", type=int, default=60, help="how many (60)")
    add("--work", type=float, default=2.5, help="cap on a call's estimated seconds (2.5)")
    return parser.parse_args(argv)


def main(argv=None):
    args = parse(argv)
    # The limit only reaches libraries that are already loaded, so the suite is imported first.
    suite = importlib.import_module(f"bench.{args.suite}")
    print_header(args)
    with threadpool_limits(1):
        suite.run(args)


if __name__ == "__main__":
    os.environ["POLARS_MAX_THREADS"] = "1"  # threadpoolctl does not reach polars.
    main()
