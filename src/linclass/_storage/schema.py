"""An estimator as dicts, lists and arrays, with no class of linclass among them.

Every release must open what earlier ones wrote. To change this schema, raise VERSION, add a step
to `migrations.py`, and add fixtures to tests/data/models.
"""

from copy import deepcopy
from typing import Any

import numpy as np

from linclass._inputs.columns import Columns
from linclass._losses import LOSSES
from linclass._model.classes import Classes
from linclass._model.generators import generator_from
from linclass._model.model import GeneratorState, History, Model
from linclass._model.state import Counters, Scaling, State
from linclass._storage.migrations import MIGRATIONS
from linclass._types import Array

VERSION = 2

MODEL = (
    "n_iter", "stop_reason", "validation_scores", "l2", "best_cost", "n_stalls",
    "n_fitted_rows",
)  # fmt: skip
GENERATOR = ("latest", "split_seed", "origin", "n_shuffles", "n_ordered")
COUNTERS = (
    "steps", "rows", "slowdown", "scale", "threshold", "averaged_steps", "average_total",
    "sum_scale", "threshold_sum", "observed", "settles_at", "penalty", "penalty_age",
    "mean_norm", "n_norms", "step_age", "cusum", "full_weight", "heaviest", "weight_seen",
    "mistaken", "n_varied",
)  # fmt: skip
SCALING = ("count", "pivot", "total", "squares", "center", "factor")
WINDOWS = ("travel", "size", "opened", "strays")


class NewerFormatError(ValueError):
    pass


def pack(attributes: dict[str, Any], model: Model | None) -> dict[str, Any]:
    """A snapshot that shares no memory with the model."""
    packed = None if model is None else _pack_model(model)
    return {"format": "linclass", "version": VERSION, "attributes": attributes, "model": packed}


def unpack(
    contents: dict[str, Any], losses: tuple[str, str]
) -> tuple[dict[str, Any], Model | None]:
    """`losses` are those of the estimator's class."""
    check_version(contents)
    for migrate in MIGRATIONS[contents["version"] - 1 :]:
        contents = migrate(contents, losses)
    packed = contents["model"]
    _require(packed is None or packed["loss"] in losses)
    return contents["attributes"], None if packed is None else _unpack_model(packed)


def check_version(contents: dict[str, Any]) -> None:
    if contents["format"] != "linclass" or contents["version"] < 1:
        raise ValueError("unknown format")
    if contents["version"] > VERSION:
        raise NewerFormatError(
            f"This model has format version {contents['version']}, from a newer linclass. This "
            f"one reads up to version {VERSION}. Upgrade linclass to open it."
        )


def _pack_model(model: Model) -> dict[str, Any]:
    history = model.history.copy()
    return {name: deepcopy(getattr(model, name)) for name in MODEL} | {
        "classes": model.classes.values.copy(),
        "columns": model.columns.pack(),
        "n_guessed": model.classes.n_guessed,
        "loss": model.loss.name,
        "history": np.array(history.values),
        "samples_seen": np.array(history.samples_seen, np.int64),
        "n_dropped": history.n_dropped,
        "generator": model.generator and {k: getattr(model.generator, k) for k in GENERATOR},
        "state": _pack_state(model.state),
        "latest": model.latest and _pack_state(model.latest),
    }


def _unpack_model(packed: dict[str, Any]) -> Model:
    history, seen, generator = packed["history"], packed["samples_seen"], packed["generator"]
    model = Model(
        classes=Classes(np.array(packed["classes"]), packed["n_guessed"]),
        columns=Columns.unpack(packed["columns"]),
        state=_unpack_state(packed["state"]),
        loss=LOSSES[packed["loss"]],
        history=History(history.tolist(), seen.tolist(), len(history), packed["n_dropped"]),
        generator=generator and GeneratorState(**{name: generator[name] for name in GENERATOR}),
        latest=packed["latest"] and _unpack_state(packed["latest"]),
        **{name: deepcopy(packed[name]) for name in MODEL},
    )
    _require(model.classes.n_outputs == model.state.n_outputs and model.classes.values.ndim == 1)
    _require(history.ndim == 1 and history.shape == seen.shape)
    _require(len(model.columns) <= model.state.n_features)
    for state in filter(None, (generator["latest"], generator["origin"]) if generator else ()):
        _require(all(np.ndim(part) < 2 for part in state["state"].values()))
        generator_from(state)
    return model


def _pack_state(state: State) -> dict[str, Any]:
    """Only the columns in use: hashed text leaves most of them empty."""
    narrow = state.arranged(True, state.columns_in_use())
    scaling = narrow.scaling
    lines = SCALING + WINDOWS if scaling and scaling.windowed else SCALING
    return {
        "n_features": state.n_features,
        "by_column": state.by_column,
        "columns": narrow.columns,
        "stored": narrow.stored,
        "bias": narrow.bias,
        "sum_offset": narrow.sum_offset,
        "bias_sum": narrow.bias_sum,
        "class_totals": narrow.class_totals,
        "counters": {name: getattr(state.counters, name) for name in COUNTERS},
        "scaling": scaling
        and {"may_center": scaling.may_center} | {name: scaling[name] for name in lines},
    }


def _unpack_state(packed: dict[str, Any]) -> State:
    columns, scaling, offsets = packed["columns"], packed["scaling"], packed["sum_offset"]
    _require(columns.ndim == 1 and columns.dtype == np.int32 and (columns >= 0).all())
    n_outputs = len(packed["bias"])
    state = State.zeros(n_outputs, packed["n_features"], True, offsets is not None, columns)
    for name in ("stored", "bias", "bias_sum", "class_totals"):
        _put(getattr(state, name), packed[name])
    if state.sum_offset is not None:
        _put(state.sum_offset, offsets)
    _require(bool(np.isfinite(state.stored).all() and np.isfinite(state.bias).all()))
    state.counters = Counters(**{name: packed["counters"][name] for name in COUNTERS})
    if scaling:
        windowed = "size" in scaling
        state.scaling = Scaling.identity(len(columns), scaling["may_center"], windowed)
        for name in SCALING + WINDOWS if windowed else SCALING:
            _put(state.scaling[name], scaling[name])
    return state.arranged(packed["by_column"])


def _put(target: Array, values: Array) -> None:
    _require(target.shape == values.shape)
    target[...] = values


def _require(consistent: bool) -> None:
    if not consistent:
        raise ValueError("its parts do not fit together")
