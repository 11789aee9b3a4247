"""Tables of measurements, their cells, and their Markdown."""

import re
import sys
import textwrap
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import geometric_mean

# Smaller gaps than these are within the noise of a split.
NOTABLE_POINTS = 0.5
NOTABLE_LOSS_RATIO = 1.05


class Unavailable(Exception):
    """A data set or a peer is not installed, so whatever needs it is skipped."""


def three_digits(value):
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


class Seconds(float):
    def __str__(self):
        for unit, size in [("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)]:
            if self >= size:
                return f"{three_digits(self / (size or 1e-9))} {unit}"


@dataclass
class Figure:
    value: float
    unit: str = "x"

    def __str__(self):
        return three_digits(self.value) + self.unit


@dataclass
class SpeedUp:
    """The seconds of linclass and of a peer for the same job."""

    ours: float
    theirs: float
    peer: str

    @property
    def value(self):
        return self.theirs / self.ours

    @property
    def defeat(self):
        return self.value < 0.995 and (f"{self.peer} is faster", f"{1 / self.value:.2f} times")

    def __str__(self):
        return f"{Figure(self.value)} ({Seconds(self.ours)})"


@dataclass
class Lead:
    """By how many points linclass is more accurate than a peer."""

    value: float
    peer: str

    @property
    def defeat(self):
        is_notable = self.value < -NOTABLE_POINTS
        return is_notable and (f"{self.peer} is more accurate", f"{-self.value:.1f} points")

    def __str__(self):
        return f"{self.value:+z.1f}"


@dataclass
class LossRatio(Figure):
    """linclass's log loss over a peer's."""

    peer: str = ""

    @property
    def defeat(self):
        is_notable = self.value > NOTABLE_LOSS_RATIO
        return is_notable and (f"{self.peer} has less log loss", f"{1 - 1 / self.value:.0%}")


def summary(rows, statistic, *kinds):
    """A statistic of each column, over its cells of these kinds."""
    columns = {}
    for row in rows.values():
        for column, cell in row.items():
            if isinstance(cell, kinds):
                columns.setdefault(column, []).append(cell.value)
    return {column: statistic(values) for column, values in columns.items()}


def mean_ratios(rows):
    return summary(rows, lambda ratios: Figure(geometric_mean(ratios)), SpeedUp, Figure)


def percent(share):
    return f"{share:.1%}"


def with_geometric_mean(rows):
    return rows | {"**Geometric mean**": mean_ratios(rows)}


def paragraph(text, **options):
    words = " ".join(text.split())
    return textwrap.fill(words, 100, break_long_words=False, break_on_hyphens=False, **options)


@dataclass
class Chart:
    file: str
    description: str
    draw: Callable  # From the measured rows to a matplotlib figure.


@dataclass
class Table:
    """Each case is the name of a row, and a function that measures its {column: cell}."""

    title: str
    note: str
    cases: dict[str, Callable]
    corner: str = "Data"
    arrange: Callable = dict  # From the measured rows to those shown.
    chart: Chart | None = None

    rows: dict = field(default_factory=dict, init=False)
    skipped: dict = field(default_factory=dict, init=False)
    failed: list = field(default_factory=list, init=False)

    def measure(self, only=""):
        """One case that fails does not cost the others their figures."""
        for name, case in self.cases.items():
            if only.lower() in f"{self.title}: {name}".lower():
                print(f"... {self.title}: {name}", file=sys.stderr)
                try:
                    self.rows[name] = case()
                except Unavailable as reason:
                    self.skipped.setdefault(str(reason), []).append(name)
                except Exception:
                    traceback.print_exc()
                    self.failed.append(name)

    def grid(self):
        rows = self.arrange(self.rows)
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        lines = [[self.corner, *columns]]
        lines += [[name, *(str(row.get(c, "")) for c in columns)] for name, row in rows.items()]
        widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)

    def __str__(self):
        parts = [f"### {self.title}", paragraph(self.note)]
        if self.rows:
            parts.append(self.grid())
        if self.rows and self.chart:
            parts.append(f"![{self.chart.description}](images/{self.chart.file})")
        for reason, names in self.skipped.items():
            parts.append(paragraph(f"Skipped {'; '.join(names)}: {reason}"))
        if self.failed:
            parts.append(paragraph(f"**Failed:** {'; '.join(self.failed)}."))
        return "\n\n".join(parts)

    def defeats(self):
        """A list item for each row in which a peer does better."""
        for name, row in self.rows.items():
            gaps = {}
            for column, cell in row.items():
                if defeat := getattr(cell, "defeat", None):
                    claim, gap = defeat
                    learner = re.match("`.*`", column)
                    gaps.setdefault(claim, []).append(f"{gap} ({learner[0]})" if learner else gap)
            lost = [f"{claim}, by {', '.join(sizes)}" for claim, sizes in gaps.items()]
            if lost:
                yield paragraph(f"- {name}: {'; '.join(lost)}.", subsequent_indent="  ")
