"""The two passes before training: one over the labels, and one over X."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from linclass._inputs.labels import read_labels
from linclass._inputs.rows import Examples
from linclass._inputs.weights import class_totals
from linclass._model.state import Scaling, State
from linclass._settings import Settings
from linclass._training.least_squares import Moments, moments_of
from linclass._training.scaling import observe
from linclass._types import Array, Codes, Floats, Indices
from linclass.dask._blocks import Blocks
from linclass.dask._narrow import narrow_rows
from linclass.dask._reading import Block, Reader


@dataclass(slots=True)
class Census:
    """Where the labels are: an entry for each block and each label in it, in that order."""

    found: Array  # The distinct labels, sorted.
    lengths: Array  # The rows of each block.
    block: Array
    label: Codes
    rows: Array
    weight: Floats


def take_census(blocks: Blocks) -> Census:
    answers = blocks.total("labels", _count_labels, with_X=False)
    found, rows, weights = zip(*answers, strict=True)
    # An empty chunk may have any dtype, and numpy would join numbers and text as text.
    present = [labels for labels in found if len(labels)] or found
    mixed = len({labels.dtype.kind for labels in present}) > 1
    every = np.concatenate(present, dtype=object if mixed else None)
    distinct, codes = read_labels(every, len(every))
    block = np.repeat(np.arange(len(blocks)), [len(labels) for labels in found])
    lengths = np.array([counts.sum() for counts in rows])
    return Census(distinct, lengths, block, codes, np.concatenate(rows), np.concatenate(weights))


def _count_labels(block: Block) -> list[tuple[Array, Array, Floats]]:
    with block.blamed():
        found, labels, weights = block.targets()
    return [(found, np.bincount(labels), class_totals(labels, weights, len(found)))]


@dataclass(slots=True)
class ColumnSums:
    """The first four lines of `Scaling.table`, for the columns in use."""

    columns: Indices
    table: Floats
    # Summed exactly as the counts are. One rounding apart, a constant column would seem to vary.
    observed: float

    @staticmethod
    def of(examples: Examples, settings: Settings) -> "ColumnSums":
        rows = examples.rows
        columns = np.arange(1 if rows.sparse else rows.shape[1], dtype=np.int32)
        if rows.sparse:  # Column 0 is always kept, so that there is one.
            columns = np.union1d(columns, rows.columns_in_use())
            rows = narrow_rows(rows, columns)
        state = State.zeros(1, len(columns), rows.sparse)
        state.scaling = Scaling.identity(len(columns), settings.fit_intercept)
        if settings.standardize:
            observe(state, Examples(rows, None, examples.weights), settings)
        return ColumnSums(columns, state.scaling.table[:4], state.progress.observed)

    def __add__(self, other: "ColumnSums") -> "ColumnSums":
        columns = np.union1d(self.columns, other.columns)
        table = np.zeros((4, len(columns)))
        table[:, columns.searchsorted(self.columns)] = self.table
        at = columns.searchsorted(other.columns)
        count, pivot, total, squares = other.table
        # Each side's sums are of offsets from its own pivot. The first one to have any keeps it.
        table[1, at] = np.where(table[0, at] > 0.0, table[1, at], pivot)
        gap = pivot - table[1, at]
        table[0, at] += count
        table[2, at] += total + count * gap
        table[3, at] += squares + gap * (2.0 * total + count * gap)
        return ColumnSums(columns, table, self.observed + other.observed)


@dataclass(slots=True)
class Survey:
    """The training rows of some blocks."""

    n_weighted: int
    class_totals: Floats
    n_bytes: int
    sparse: bool  # Whether any block is.
    sums: ColumnSums
    moments: Moments | None

    def __add__(self, other: "Survey") -> "Survey":
        if not (self.n_bytes and other.n_bytes):
            return self if self.n_bytes else other
        return Survey(
            self.n_weighted + other.n_weighted,
            self.class_totals + other.class_totals,
            self.n_bytes + other.n_bytes,
            self.sparse or other.sparse,
            self.sums + other.sums,
            self.moments and other.moments and self.moments + other.moments,
        )

    @property
    def weight(self) -> float:
        return float(self.class_totals.sum())


def take_survey(blocks: Blocks, reader: Reader, with_moments: bool) -> Survey:
    width = reader.outline.shape[1]
    n_bytes = 8 * (width + len(reader.classes)) ** 2 if with_moments else 36 * width
    survey: Survey = blocks.total("survey", partial(_survey, reader, with_moments), n_bytes)
    return survey


def _survey(reader: Reader, with_moments: bool, block: Block) -> Survey:
    examples, settings, classes = reader.examples(block), reader.settings, reader.classes
    rows, labels = examples.rows, examples.labels
    assert labels is not None
    if not len(rows):
        nothing = ColumnSums(rows.indices, np.zeros((4, 0)), 0.0)
        return Survey(0, np.zeros(0), 0, False, nothing, None)
    if settings.n_iter == 0 or examples.n_weighted < len(rows):
        with block.blamed():
            rows.refuse_non_finite()  # No kernel will read those rows.
    return Survey(
        examples.n_weighted,
        class_totals(labels, examples.weights, len(classes)),
        sum(part.nbytes for part in (rows.values, rows.indices, labels)),
        rows.sparse,
        ColumnSums.of(examples, settings),
        moments_of(examples, classes.n_outputs) if with_moments and not rows.sparse else None,
    )
