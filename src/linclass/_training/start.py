"""The model that training starts from, and the weights of its rows."""

from dataclasses import replace
from typing import Any

from linclass._inputs.weights import balanced, listed
from linclass._model.classes import Classes
from linclass._model.model import Model
from linclass._model.state import Scaling, State
from linclass._settings import Settings
from linclass._types import Floats


def new_model(
    classes: Classes, n_columns: int, sparse: bool, settings: Settings, generator: Any
) -> Model:
    state = State.zeros(classes.n_outputs, n_columns, sparse, settings.average)
    if settings.random_init:
        drawn = generator.normal(0.0, 0.01, (state.n_outputs, 1 + n_columns))
        state.stored[:] = drawn[:, 1:]
        if settings.fit_intercept:
            state.bias[:] = drawn[:, 0]
    if settings.standardize:
        state.scaling = Scaling.identity(n_columns, settings.fit_intercept)
    return Model(classes, state)


def detached(model: Model) -> Model:
    """A copy that can be trained while the original goes on predicting."""
    return replace(
        model,
        state=model.state.copy(),
        history=model.history.copy(),
        unpocketed=model.unpocketed and model.unpocketed.copy(),
    )


def class_weights(model: Model, settings: Settings) -> Floats:
    if isinstance(settings.class_weight, str):
        assert model.class_totals is not None
        return balanced(model.class_totals)
    complete = not model.classes.n_guessed
    return listed(settings.class_weight or {}, model.classes.values, complete)
