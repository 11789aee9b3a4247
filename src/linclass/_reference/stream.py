"""The step of a stream."""

from dataclasses import replace

import numpy as np

from linclass._inputs.rows import Examples
from linclass._inputs.weights import balanced, combine
from linclass._model.state import State
from linclass._params import Settings
from linclass._reference.epoch import learn_rows
from linclass._reference.scaling import observe, rescale
from linclass._reference.tracking import Tracker
from linclass._results import Tally
from linclass._types import Floats


@np.errstate(all="ignore")
def learn_stream(
    state: State,
    examples: Examples,
    settings: Settings,
    class_weights: Floats | None,
    batch_size: int,
) -> Tally:
    assert examples.labels is not None
    counters, scaling = state.counters, state.scaling
    if settings.class_weight == "balanced":
        state.class_totals += examples.class_totals(len(state.class_totals))
        class_weights = balanced(state.class_totals)
    if class_weights is not None:
        examples = replace(
            examples, weights=combine(examples.weights, class_weights, examples.labels)
        )
    if examples.n_weighted < len(examples):
        examples.rows.refuse_non_finite()  # No step will read those rows.
    if scaling and not settings.automatic:
        # Assigned weights keep their scores until the statistics settle.
        unscaled = (scaling["center"] == 0.0) & (scaling["factor"] == 1.0)
        keep = (counters.settles_at > 0.0) & ((counters.rows < counters.settles_at) | unscaled)
        counters.observed = observe(scaling.table[:4], examples, counters.observed)
        rescale(state, keep, on_switch=counters.rows > 0.0)
    if settings.automatic:
        tally = Tracker(state, examples, settings).track(batch_size)
    else:
        tally = learn_rows(state, examples, settings, None, batch_size)
    if not np.isfinite(np.square(state.stored).sum() + state.bias.sum() + counters.mean_norm):
        raise OverflowError
    return tally
