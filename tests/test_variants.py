"""Every SIMD variant gives the same bits.

A variant is chosen at import, so each gets an interpreter of its own, which runs this file.
"""

import functools
import hashlib
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import stream
from numpy._core._multiarray_umath import __cpu_features__
from scipy import sparse

from linclass import AdalineSGD, Perceptron

VARIANTS = ["baseline", "avx2"] if __cpu_features__.get("AVX2") else ["baseline"]
SHOW_CONFIG = "import linclass; linclass.show_config()"

# Around every multiple at which a vector loop hands over to its remainder.
WIDTHS = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 100, 257]
STORAGES = {
    "float64": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "uint8": lambda X: np.abs(2 * X).astype(np.uint8),
    "csr": lambda X: sparse.csr_array(np.where(X > 0.3, X, 0.0)),
}
CONFIGURATIONS = [
    (Perceptron, {}),
    (Perceptron, {"eta": 0.1, "margin": 0.5, "l1": 1e-3}),
    (Perceptron, {"eta": 0.1, "multiclass": "argmax", "average": True}),
    (AdalineSGD, {}),
    (AdalineSGD, {"batch_size": 7, "l2": 0.01}),
    (AdalineSGD, {"eta": 1e-4}),
    (AdalineSGD, {"eta": 1e-4, "batch_size": 5, "standardize": True, "schedule": "invscaling"}),
]


def fingerprints():
    """Return a hash of the weights and scores for each of many ways to train."""
    rng = np.random.default_rng(0)
    found = {}
    for width, storage, n_classes in itertools.product(WIDTHS, STORAGES, [2, 5]):
        X = STORAGES[storage](rng.normal(size=(40, width)))
        y = np.arange(40) % n_classes
        for learner, params in CONFIGURATIONS:
            model = learner(n_iter=2, random_state=0, **params).fit(X, y)
            stream(model, X[:6], y[:6], 3)
            name = f"{learner.__name__} {params}, {width} {storage} columns, {n_classes} classes"
            content = model.w_.tobytes() + model.net_input(X).tobytes()
            found[name] = hashlib.sha256(content).hexdigest()
    return found


def run_python(variant, *arguments):
    return subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | {"LINCLASS_KERNEL": variant},
        capture_output=True,
        text=True,
    )


def output_of(variant, *arguments):
    process = run_python(variant, *arguments)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@functools.cache
def fingerprints_on(variant):
    return json.loads(output_of(variant, __file__))


@pytest.mark.parametrize("variant", VARIANTS)
def test_show_config_names_the_forced_variant(variant):
    assert variant in output_of(variant, "-c", SHOW_CONFIG)


def test_widest_variant_is_the_default(monkeypatch):
    monkeypatch.delenv("LINCLASS_KERNEL", raising=False)
    shown = subprocess.check_output([sys.executable, "-c", SHOW_CONFIG], text=True)
    assert shown == output_of(VARIANTS[-1], "-c", SHOW_CONFIG)


def test_unknown_variant_is_refused_with_the_choices():
    process = run_python("mmx", "-c", SHOW_CONFIG)
    message = process.stderr.splitlines()[-1]
    assert process.returncode != 0
    for word in ["LINCLASS_KERNEL", "mmx", "baseline"]:
        assert word in message


@pytest.mark.parametrize("variant", VARIANTS)
def test_textbook_runs_pass_on_every_variant(variant):
    textbook = Path(__file__).with_name("test_textbook.py")
    assert "16 passed" in output_of(variant, "-m", "pytest", textbook, "-k", "cython")


@pytest.mark.parametrize("variant", VARIANTS[1:])
def test_variant_gives_the_same_bits_as_the_baseline(variant):
    assert fingerprints_on(variant) == fingerprints_on("baseline")


if __name__ == "__main__":
    print(json.dumps(fingerprints()))
