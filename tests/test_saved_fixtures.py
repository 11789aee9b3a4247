"""Models saved by each format version must open, whole, for good.

Never rewrite the files. To add those of a new version: python tests/test_saved_fixtures.py
"""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import linclass
from linclass import AdalineGD, AdalineSGD, LogisticGD, LogisticSGD, Perceptron
from linclass._storage.schema import VERSION

FOLDER = Path(__file__).parent / "data" / "models"
X = np.round(5 * np.sin(np.arange(120.0) ** 2).reshape(30, 4), 2)
THREE = X[:, :3].argmax(axis=1)
TWO = np.where(X[:, 0] > X[:, 1], "high", "low")
MIXED = pd.DataFrame({"size": np.where(X[:, 3] > 3, np.nan, X[:, 0]), "kind": pd.Categorical(TWO)})


def make_models():
    table = pd.DataFrame(X, columns=list("abcd"))
    pocket = Perceptron(0.1, 3, shuffle=True, pocket=True, warm_start=True)
    batch = AdalineGD(0.001, 5, validation_fraction=0.2, class_weight={0: 2.0}, warm_start=True)
    lasso = AdalineSGD(0.01, random_state=0, l1=0.01, l2=0.01, schedule="invscaling")
    lasso.set_params(batch_size=[4, 2], warm_start=True)
    mixed = LogisticSGD(random_state=0, l1=0.01, missing="learn").fit(MIXED, THREE)
    return {
        "logistic_gd": LogisticGD().fit(X, THREE),
        "mixed_table": mixed.partial_fit(MIXED, THREE),
        "perceptron": pocket.fit(table, TWO),
        "adaline_gd": batch.fit(X, THREE),
        "adaline_sgd": lasso.partial_fit(sparse.csr_array(X), THREE),
        "logistic_sgd": LogisticSGD(class_weight="balanced").partial_fit(X, TWO),
    }


def describe(model):
    """What the model holds, and with a numeric eta, where training takes it next."""
    facts = {
        "repr": repr(model),
        "classes": model.classes_.tolist(),
        "names": list(getattr(model, "feature_names_in_", [])),
        "history": list(model.errors_ if isinstance(model, Perceptron) else model.cost_),
        "samples_seen": list(model.samples_seen_),
        "validation_scores": getattr(model, "validation_scores_", None),
        "n_iter": model.n_iter_,
        "stop_reason": model.stop_reason_,
        "predictions": model.predict(MIXED if model.missing == "learn" else X).tolist(),
        "w": model.w_.ravel().tolist(),
    }
    if model.multiclass is None and hasattr(model, "predict_proba"):
        facts["p"] = model.predict_proba(MIXED if model.missing == "learn" else X)[0].tolist()
    if model.eta != "auto":
        facts["w_next"] = (
            model.fit(X, TWO if len(model.classes_) == 2 else THREE).w_.ravel().tolist()
        )
    return facts


SAVED = sorted((int(path.parent.name[1:]), path.stem) for path in FOLDER.glob("v*/*.json"))


def test_every_version_has_fixtures():
    assert {version for version, _ in SAVED} == set(range(1, VERSION + 1))


def test_a_model_of_version_1_keeps_its_rule_as_its_stream_goes_on():
    model = linclass.load(FOLDER / "v1" / "logistic_sgd.linclass")
    before = model.score(X, TWO)
    assert model.partial_fit(X, TWO).score(X, TWO) >= before - 0.1
    model.partial_fit(X[0], "none", classes=["high", "low", "none"])
    sigmoids = model.activation(model.net_input(X))
    assert model.predict_proba(X) == pytest.approx(sigmoids / sigmoids.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(("version", "name"), SAVED)
@pytest.mark.parametrize("suffix", ["linclass", "pickle"])
def test_a_model_of_any_version_opens_whole(version, name, suffix):
    path = FOLDER / f"v{version}" / f"{name}.{suffix}"
    model = linclass.load(path) if suffix == "linclass" else pickle.loads(path.read_bytes())
    facts, expected = describe(model), json.loads(path.with_suffix(".json").read_text())
    for key in {"w", "w_next", "p"} & expected.keys():
        assert facts.pop(key) == pytest.approx(expected.pop(key), rel=1e-10)
    if version == 1:  # Its defaults are no longer the defaults, so they show.
        assert model.multiclass == "ovr"
        kept = re.sub(r"(multiclass='ovr'|margin=0.0|n_iter=10)(, )?", "", facts["repr"])
        facts["repr"] = kept.replace(", )", ")")
    assert facts == expected


if __name__ == "__main__":
    folder = FOLDER / f"v{VERSION}"
    folder.mkdir(parents=True)
    for name, model in make_models().items():
        model.save(folder / f"{name}.linclass")
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=4))
        (folder / f"{name}.json").write_text(json.dumps(describe(model)) + "\n")
