"""numpy's two kinds of generator, as plain data."""

from typing import Any

import numpy as np

from linclass._compiled import compiled


def state_of(generator: Any) -> dict[str, Any]:
    legacy = isinstance(generator, np.random.RandomState)
    return dict(generator.get_state(legacy=False) if legacy else generator.bit_generator.state)


def shuffling_state_of(generator: Any) -> dict[str, Any]:
    """Without any spare normal number. `state_of` would take a third of a small fit's time."""
    if isinstance(generator, np.random.RandomState) and (bits := compiled.twister_state(generator)):
        return {"bit_generator": "MT19937", "state": bits, "has_gauss": 0, "gauss": 0.0}
    return state_of(generator)


def generator_from(state: dict[str, Any]) -> Any:
    kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    bits = kinds[state["bit_generator"]]()
    if "gauss" in state:
        legacy = np.random.RandomState(bits)
        legacy.set_state(state)
        return legacy
    bits.state = state
    return np.random.Generator(bits)
