"""The automatic steps of `fit`."""

from typing import Any

from linclass._inputs.rows import Examples
from linclass._model.iterate import Iterate, Plan
from linclass._params import Settings
from linclass._results import Tally
from linclass._threads import Watch


def learn_blocks(
    iterate: Iterate,
    plan: Plan,
    examples: Examples,
    settings: Settings,
    generator: Any,
    batch_size: int,
    n_epochs: int,
    watch: Watch,
) -> list[Tally]:
    raise NotImplementedError
