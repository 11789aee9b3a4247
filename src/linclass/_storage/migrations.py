"""From each version of the saved contents to the next."""

from typing import Any

import numpy as np

Contents = dict[str, Any]


def _from_version_1(contents: Contents, losses: tuple[str, str]) -> Contents:
    # Only the perceptron had a joint rule then, and a parameter for it.
    attributes = {"multiclass": "ovr"} | contents["attributes"]
    model = contents["model"]
    if model is not None:
        joint = attributes["multiclass"] != "ovr" and len(model["classes"]) > 2
        trail, latest = model["trail"], model["unpocketed"]
        model = model | {
            "loss": losses[joint],
            "columns": {
                "n_declared": model["state"]["n_columns"],
                "names": model["names"],
                "categorical": [],
                "added_features": [],
                "added_parts": [],
                "fills": {},
            },
            "l2": None,
            "generator": trail and trail | {"latest": trail["generator"]},
            "state": _state_from_version_1(model["state"], model),
            "latest": latest and _state_from_version_1(latest, model),
        }
    return contents | {"version": 2, "attributes": attributes, "model": model}


def _state_from_version_1(state: Contents, model: Contents) -> Contents:
    progress, scaling, totals = state["progress"], state["scaling"], model["class_totals"]
    lines = ("count", "pivot", "total", "squares", "center", "factor")
    tracking = (
        "mean_norm", "n_norms", "step_age", "cusum", "n_varied", "full_weight", "heaviest",
        "weight_seen", "mistaken",
    )  # fmt: skip
    steps = progress["averaged_steps"]
    return state | {
        "n_features": state["n_columns"],
        "sum_offset": state["lag"],
        "class_totals": np.zeros(len(model["classes"])) if totals is None else totals,
        "scaling": scaling and scaling | dict(zip(lines, scaling["table"], strict=True)),
        "counters": progress
        | dict.fromkeys(tracking, 0.0)
        | {
            "average_total": steps * (steps + 1.0) / 2.0,
            "sum_scale": progress["lead"],
            "threshold_sum": 0.0,
            "settles_at": scaling["settles_at"] if scaling else 0.0,
        },
    }


MIGRATIONS = [_from_version_1]
