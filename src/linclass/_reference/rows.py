"""Reading X, as float64 and standardized if asked."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from linclass._inputs.rows import Rows
from linclass._model.state import Scaling
from linclass._threads import pieces
from linclass._types import Array

EVERY = slice(None)


def read(
    rows: Rows, which: Array, scaling: Scaling | None, reach: float = 0.0
) -> tuple[Any, Array]:
    """Some columns, and these rows' values in them. The rest are zero, also once standardized."""
    columns, x = _gather(rows, which, scaling) if rows.sparse else (EVERY, rows.values[which])
    if scaling is None:
        return columns, x.astype(np.float64, copy=False)
    x = (x - scaling.center[columns]) * scaling.factor[columns]
    return columns, np.clip(x, -reach, reach) if reach else x


def _gather(rows: Rows, which: Array, scaling: Scaling | None) -> tuple[Array, Array]:
    spans = [slice(rows.indptr[i], rows.indptr[i + 1]) for i in which.tolist()]
    centred = [scaling.centred] if scaling and len(scaling.centred) else []
    if len(spans) == 1 and not centred:
        return rows.indices[spans[0]], rows.values[None, spans[0]]
    columns = np.unique(np.concatenate([rows.indices[span] for span in spans] + centred))
    block = np.zeros((len(spans), len(columns)))
    for line, span in zip(block, spans, strict=True):
        line[np.searchsorted(columns, rows.indices[span])] = rows.values[span]
    return columns, block


def rows_at_once(rows: Rows, n_outputs: int = 1) -> int:
    """Few enough to hold as a dense block, with their scores."""
    values = 1 << (10 if rows.sparse else 16)
    return max(min(values // (rows.size // max(len(rows), 1) + 8), (1 << 16) // n_outputs), 1)


def blocks(rows: Rows) -> Iterator[Array]:
    return (np.arange(part.start, part.stop) for part in pieces(len(rows), rows_at_once(rows)))
