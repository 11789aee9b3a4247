"""What the caller is told when training blows up."""

from linclass._errors import DivergenceError, DivergenceWarning, warn
from linclass._settings import Settings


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
