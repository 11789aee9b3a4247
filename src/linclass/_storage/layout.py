"""An estimator as dicts, lists and arrays, with no class of linclass among them.

Every release must open what earlier ones wrote. To change this layout, raise VERSION, convert
older contents in `unpack`, and add fixtures to tests/data/models.
"""

from copy import deepcopy
from typing import Any

import numpy as np

from linclass._model.classes import Classes
from linclass._model.model import History, Model, Trail
from linclass._model.state import Progress, Scaling, State
from linclass._training.randomness import generator_from
from linclass._types import Array

VERSION = 1

_PLAIN = (
    "n_iter", "stop_reason", "validation_scores", "class_totals", "best_cost", "n_stalls",
    "n_fitted_rows",
)  # fmt: skip
_TRAIL = ("generator", "split_seed", "origin", "n_shuffles", "n_ordered")


def pack(attributes: dict[str, Any], model: Model | None) -> dict[str, Any]:
    """A snapshot that shares no memory with the model."""
    packed = None if model is None else _pack_model(model)
    return {"format": "linclass", "version": VERSION, "attributes": attributes, "model": packed}


def unpack(contents: dict[str, Any]) -> tuple[dict[str, Any], Model | None]:
    check_version(contents)
    packed = contents["model"]
    return contents["attributes"], None if packed is None else _unpack_model(packed)


class NewerFormatError(ValueError):
    pass


def check_version(contents: dict[str, Any]) -> None:
    if contents["format"] != "linclass" or contents["version"] < 1:
        raise ValueError("unknown format")
    if contents["version"] > VERSION:
        raise NewerFormatError(
            f"This model has format version {contents['version']}, from a newer linclass. This "
            f"one reads up to version {VERSION}. Upgrade linclass to open it."
        )


def _pack_model(model: Model) -> dict[str, Any]:
    return {name: deepcopy(getattr(model, name)) for name in _PLAIN} | {
        "classes": model.classes.values.copy(),
        "n_guessed": model.classes.n_guessed,
        "names": model.names,
        "history": np.array(model.history.values),
        "samples_seen": np.array(model.history.samples_seen, np.int64),
        "n_dropped": model.history.n_dropped,
        "trail": model.trail and {name: getattr(model.trail, name) for name in _TRAIL},
        "state": _pack_state(model.state),
        "unpocketed": model.unpocketed and _pack_state(model.unpocketed),
    }


def _unpack_model(packed: dict[str, Any]) -> Model:
    model = Model(
        classes=Classes(np.array(packed["classes"]), packed["n_guessed"]),
        state=_unpack_state(packed["state"]),
        names=packed["names"],
        history=History(
            packed["history"].tolist(), packed["samples_seen"].tolist(), packed["n_dropped"]
        ),
        trail=packed["trail"] and Trail(**packed["trail"]),
        unpocketed=packed["unpocketed"] and _unpack_state(packed["unpocketed"]),
        **{name: deepcopy(packed[name]) for name in _PLAIN},
    )
    history, totals, n_classes = packed["history"], model.class_totals, len(model.classes)
    _require(model.classes.n_outputs == model.state.n_outputs and model.classes.values.ndim == 1)
    _require(history.ndim == 1 and history.shape == packed["samples_seen"].shape)
    _require(totals is None or totals.shape == (n_classes,))
    _require(model.names is None or len(model.names) == model.state.n_columns)
    if model.trail:
        for generator in filter(None, (model.trail.generator, model.trail.origin)):
            _require(all(np.ndim(part) < 2 for part in generator["state"].values()))
            generator_from(generator)
    return model


def _pack_state(state: State) -> dict[str, Any]:
    """Only the columns in use: hashed text leaves most of them empty."""
    used = state.stored.any(axis=0)
    if state.lag is not None:
        used |= state.lag.any(axis=0)
    if state.scaling:
        used |= (state.scaling.count != 0.0) | (state.scaling.factor != 1.0)
        used |= state.scaling.center != 0.0
    columns = np.flatnonzero(used).astype(np.int32)
    return {
        "n_columns": state.n_columns,
        "by_column": state.by_column,
        "columns": columns,
        "stored": state.stored[:, columns],
        "bias": state.bias.copy(),
        "lag": None if state.lag is None else state.lag[:, columns],
        "bias_sum": state.bias_sum.copy(),
        "progress": state.progress.as_dict(),
        "scaling": state.scaling
        and {
            "table": state.scaling.table[:, columns],
            "may_center": state.scaling.may_center,
            "settles_at": state.scaling.settles_at,
        },
    }


def _unpack_state(packed: dict[str, Any]) -> State:
    columns, scaling, averaged = packed["columns"], packed["scaling"], packed["lag"] is not None
    state = State.zeros(len(packed["bias"]), packed["n_columns"], packed["by_column"], averaged)
    _require(columns.ndim == 1)
    _put(state.stored, columns, packed["stored"])
    _put(state.bias, slice(None), packed["bias"])
    _put(state.bias_sum, slice(None), packed["bias_sum"])
    if state.lag is not None:
        _put(state.lag, columns, packed["lag"])
    _require(bool(np.isfinite(packed["stored"]).all() and np.isfinite(state.bias).all()))
    state.progress = Progress(
        **{name: packed["progress"][name] for name in state.progress.as_dict()}
    )
    if scaling:
        state.scaling = Scaling.identity(state.n_columns, scaling["may_center"])
        _put(state.scaling.table, columns, scaling["table"])
        state.scaling.settles_at = scaling["settles_at"]
        state.scaling.find_centred()
    return state


def _put(target: Array, columns: Array | slice, values: Array) -> None:
    _require(target[..., columns].shape == values.shape)
    target[..., columns] = values


def _require(consistent: bool) -> None:
    if not consistent:
        raise ValueError("its parts do not fit together")
