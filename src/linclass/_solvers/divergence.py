"""What the caller is told when training blows up."""

import numpy as np

from linclass._errors import DivergenceError, DivergenceWarning, warn
from linclass._inputs.rows import Examples
from linclass._model.state import State
from linclass._params import Settings


def _advice(settings: Settings, stable_eta: float) -> str:
    return (
        f"Training diverged: the rate {settings.eta:g} is too large for this data. "
        f'Use eta={stable_eta:.2g}, which is stable, or eta="auto".'
    )


def warn_of_divergence(settings: Settings, stable_eta: float) -> None:
    warn(_advice(settings, stable_eta), DivergenceWarning)


def divergence_error(settings: Settings, stable_eta: float) -> ValueError:
    if settings.automatic or not stable_eta > 0.0:
        return ValueError(
            "X, sample_weight or the assigned weights are so large that training overflows. "
            "Rescale them. The model is unchanged."
        )
    return DivergenceError(f"{_advice(settings, stable_eta)} The model is unchanged.")


def stable_eta(examples: Examples, state: State, settings: Settings, epoch: int) -> list[float]:
    """A rate at which no batch can overshoot, in a list so that partitions can be joined."""
    most, scaling = 0.0, state.scaling
    for part in examples.rows.pieces(work=1 << 16):
        piece = examples[part]
        rows, everywhere = piece.rows, 0.0
        x = (rows.values[rows.stored] if rows.sparse else rows.values).astype(np.float64)
        if scaling:
            columns = rows.columns if rows.sparse else slice(None)
            x = (x - scaling["center"][columns]) * scaling["factor"][columns]
        if rows.sparse:
            row_of = np.repeat(np.arange(len(rows)), np.diff(rows.indptr))
            norms = np.bincount(row_of, x * x, len(rows))
            if scaling:
                everywhere = np.square(scaling["center"] * scaling["factor"]).sum()
        else:
            norms = np.square(x).sum(axis=1)
        weights = 1.0 if piece.weights is None else piece.weights
        most = max(most, float((weights * (norms + everywhere + 1.0)).max()))
    epochs = range(epoch, epoch + len(settings.batch_size))
    largest = most * max(settings.batch_size_at(e, len(examples)) for e in epochs)
    return [1.0 / largest] if largest else []
