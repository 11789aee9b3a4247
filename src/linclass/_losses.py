"""The losses in numpy, as `kernels/losses.pxd` has them compiled.

Every learner steps by eta·error·x. Targets t are -1 or +1. The last axis of t and z is the outputs,
and with two classes they may be plain numbers.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from linclass._compiled import compiled
from linclass._types import Floats


def sign_error(t: Any, z: Any, margin: float) -> Any:
    """Zero when right, ±2 when wrong or within the margin. A tie counts as the positive class."""
    return 2.0 * t * (((z >= 0.0) != (t > 0.0)) | (t * z < margin))


def argmax_error(t: Floats, z: Floats, margin: float) -> Any:
    """A mistake adds x to the true class and takes it from its strongest rival."""
    own, classes = t > 0.0, np.arange(z.shape[-1])
    rival = classes == np.where(own, -np.inf, z).argmax(-1, keepdims=True)
    lead = (z * own).sum(-1, keepdims=True) - (z * rival).sum(-1, keepdims=True)
    wrong = z.argmax(-1, keepdims=True) != t.argmax(-1, keepdims=True)
    return (1.0 * own - rival) * (wrong | (lead < margin))


def log_sigmoid(z: Any) -> Any:
    return -np.logaddexp(0.0, -z)


def log_softmax(z: Floats) -> Any:
    z = z - z.max(-1, keepdims=True)
    return z - np.log(np.exp(z).sum(-1, keepdims=True))


def sparsemax(z: Floats) -> Any:
    """The nearest point of the simplex (Martins and Astudillo, 2016)."""
    z = z - z.max(-1, keepdims=True)
    levels = (np.sort(z)[..., ::-1].cumsum(-1) - 1.0) / np.arange(1, z.shape[-1] + 1)
    return np.maximum(z - levels.max(-1, keepdims=True), 0.0)


def sparsemax_cost(t: Floats, z: Floats) -> Any:
    own, p = t > 0.0, sparsemax(z)
    return (p - own) * (z - z.max(-1, keepdims=True) - 0.5 * (p + own))


class Tuning(NamedTuple):
    """The constants of an automatic fit. Rates and norms are relative to a typical row's norm."""

    top_rate: float
    penalty: float  # The default l2 of a wide table, times its rows.
    far_norm: float
    largest_gain: float


_TUNINGS = {
    "sign": Tuning(1.0, 3.0, 32.0, 4.0),
    "argmax": Tuning(2.0, 1.5, 32.0, 8.0),
    "identity": Tuning(0.25, 3.0, 4.0, 1.0),
    "sparsemax": Tuning(0.5, 3.0, 4.0, 1.0),
    "sigmoid": Tuning(1.0, 1.0, 32.0, 8.0),
    "softmax": Tuning(1.0, 1.0, 32.0, 8.0),
}


@dataclass(frozen=True, slots=True)
class Loss:
    """A learning rule. Its traits are described in `kernels/losses.pxd`."""

    name: str
    error: Callable[[Any, Any, float], Any]  # Of t, z and the margin.
    cost: Callable[[Any, Any], Any] | None  # Of t and z. A row's cost is the sum over its outputs.
    log_activation: Callable[[Floats], Floats] | None  # For a loss that gives probabilities.
    code: int
    joint: bool
    smooth: bool
    bounded: bool
    sparse: bool
    curvature: float
    stream_rate: float
    drift_limit: float
    # For the batch solver. The activation's derivative: a joint one's is diag(s) - ssᵀ / Σs.
    slope: Callable[[Floats], Floats] = np.ones_like
    link: Callable[[Floats], Floats] = np.zeros_like  # The biases that fit the classes' shares.
    dispersion: float = 1.0  # The cost over this counts as a negative log likelihood.

    @property
    def tuning(self) -> Tuning:
        return _TUNINGS[self.name]

    def tapered_error(self, t: Floats, z: Floats, margin: float) -> Any:
        """With eta="auto", a perceptron's error fades from the boundary to the margin."""
        if self.smooth or not margin:
            return self.error(t, z, 0.0)
        error = self.error(t, z, np.inf)
        lead = (error * z).sum(-1, keepdims=True) if self.joint else t * z
        return error * np.clip(1.0 - lead / margin, 0.0, 1.0)

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)


def _loss(
    name: str,
    error: Callable[[Any, Any, float], Any],
    cost: Callable[[Any, Any], Any] | None = None,
    log_activation: Callable[[Floats], Floats] | None = None,
    **others: Any,
) -> tuple[str, Loss]:
    return name, Loss(name, error, cost, log_activation, **compiled.describe_loss(name), **others)


LOSSES = dict(
    [
        _loss("sign", sign_error),
        _loss("argmax", argmax_error),
        _loss("identity", lambda t, z, _: t - z, lambda t, z: 0.5 * (t - z) ** 2, dispersion=0.2),
        _loss(
            "sparsemax",
            lambda t, z, _: (t > 0.0) - sparsemax(z),
            sparsemax_cost,
            slope=lambda z: np.sign(sparsemax(z)),
            link=np.positive,
            dispersion=0.25,
        ),
        _loss(
            "sigmoid",
            lambda t, z, _: t / (1.0 + np.exp(t * z)),
            lambda t, z: -log_sigmoid(t * z),
            log_sigmoid,
            slope=lambda z: np.exp(log_sigmoid(z) + log_sigmoid(-z)),
            link=lambda p: np.log(p / (1.0 - p)),
            dispersion=0.7,
        ),
        _loss(
            "softmax",
            lambda t, z, _: (t > 0.0) - np.exp(log_softmax(z)),
            lambda t, z: -log_softmax(z) * (t > 0.0),
            log_softmax,
            slope=lambda z: np.exp(log_softmax(z)),
            link=np.log,
            dispersion=0.8,
        ),
    ]
)


def _named(name: str) -> Loss:
    return LOSSES[name]


def log_probabilities(loss: Loss, z: Floats) -> Floats:
    """The activations over their sum: a column per class, from a column per output."""
    assert loss.log_activation
    if z.shape[1] == 1:
        return favour_predicted(loss.log_activation(np.hstack([-z, z])), z)
    return favour_predicted(log_softmax(loss.log_activation(z)), z)


def favour_predicted(p: Floats, z: Floats) -> Floats:
    """Saturation and rounding make ties, which must go to the class that is predicted."""
    chosen = z.argmax(1, keepdims=True) if z.shape[1] > 1 else (z >= 0.0).astype(int)
    top = np.take_along_axis(p, chosen, 1)
    beaten = (np.arange(p.shape[1]) < chosen) | (z < z.max(1, keepdims=True))
    return np.where(beaten, np.minimum(p, np.nextafter(top, -np.inf)), p)
