"""Markdown on stdout, progress on stderr. A row of a table is a dict of column name to cell."""

import os
import platform
import re
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import linclass

PACKAGES = ["numpy", "scipy", "scikit-learn", "river", "numba", "mlxtend", "dask", "dask-ml"]


class Unavailable(Exception):
    """A data set or a peer is not installed, so the rows that need it are skipped."""


class Seconds(float):
    def __str__(self):
        for unit, size in [("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)]:
            if self >= size:
                return f"{three_digits(self / (size or 1e-9))} {unit}"


@dataclass
class Figure:
    """A measured value, shown beside its target and marked if it falls short."""

    value: float
    at_least: float | None = None
    at_most: float | None = None
    unit: str = "x"

    @property
    def falls_short(self):
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.at_most is not None and self.value > self.at_most)

    def __str__(self):
        text = three_digits(self.value) + self.unit
        for sign, target in [("≥", self.at_least), ("≤", self.at_most)]:
            if target is not None:
                text += f" ({sign} {target:.3g}{self.unit})"
        return f"**{text} short**" if self.falls_short else text


def three_digits(value):
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def falls_short(row):
    return any(isinstance(cell, Figure) and cell.falls_short for cell in row.values())


def measure_rows(cases, only):
    """Rows from a dict of name to function, for the names that contain `only`."""
    rows = []
    for name, measure in cases.items():
        if only.lower() in name.lower():
            print(f"... {name}", file=sys.stderr)
            try:
                rows.append({"case": name, **measure()})
            except Unavailable as reason:
                print(f"\nSkipped {name}: {reason}")
    return rows


def print_table(title, rows, note=""):
    if not rows:
        return
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, *([str(row.get(column, "")) for column in columns] for row in rows)]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n## {title}\n")
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
    if note:
        print("\n" + " ".join(note.split()))
    sys.stdout.flush()


def cpu_name():
    info = Path("/proc/cpuinfo")
    found = info.exists() and re.search(r"model name\s*: (.*)", info.read_text())
    return found[1] if found else platform.processor() or platform.machine()


def print_header(args):
    installed = {package.name: package.version for package in metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in PACKAGES if name in installed)
    print(f"# linclass benchmarks: {args.suite}\n\n```text")
    print(f"{cpu_name()}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}")
    print(f"Python {platform.python_version()}, {versions}")
    linclass.show_config()
    print("```\n")
    print(
        f"Whole calls, taking turns, best of at least {args.repeats}, on one thread unless a row "
        "says otherwise. Targets are in brackets; a figure that misses its own is in bold."
    )
    if args.scale != 1:
        print(f"Row counts are scaled by {args.scale:g}; names and targets are for the full size.")
