"""numpy's two kinds of generator, as plain data."""

from typing import Any

import numpy as np

from linclass._compiled import compiled


def state_of(generator: Any) -> dict[str, Any]:
    legacy = isinstance(generator, np.random.RandomState)
    if legacy and (twister := compiled.twister_state(generator)):
        # numpy takes a third of a small fit's time to say this. No later fit draws a normal.
        return {"bit_generator": "MT19937", "state": twister, "has_gauss": 0, "gauss": 0.0}
    return dict(generator.get_state(legacy=False) if legacy else generator.bit_generator.state)


def generator_from(state: dict[str, Any]) -> Any:
    kinds = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}
    bits = kinds[state["bit_generator"]]()
    if "gauss" in state:
        legacy = np.random.RandomState(bits)
        legacy.set_state(state)
        return legacy
    bits.state = state
    return np.random.Generator(bits)
