"""Every SIMD variant gives the same bits, and so do other builds and machines.

A variant is chosen at import, so each gets an interpreter of its own, which runs this file.
"""

import functools
import hashlib
import itertools
import json
import math
import os
import subprocess
import sys
import sysconfig
import warnings
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from helpers import stream
from numpy._core._multiarray_umath import __cpu_features__
from scipy import sparse

from linclass import AdalineGD, AdalineSGD, ConvergenceWarning, LogisticGD, LogisticSGD, Perceptron

NEEDS = {"avx2": "AVX2", "avx512": "AVX512_SKX"}
VARIANTS = ["baseline"] + [
    name
    for name, feature in NEEDS.items()
    if __cpu_features__.get(feature) and find_spec(f"linclass._core_{name}")
]
SHOW_CONFIG = "import linclass; linclass.show_config()"

# Around every multiple at which a vector loop hands over to its remainder.
WIDTHS = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 100, 257]
CLASS_COUNTS = [2, 3, 2, 5, 8, 2, 19]
STORAGES = {
    "float64": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "uint8": lambda X: np.minimum(np.abs(2 * X), 255).astype(np.uint8),
    "csr": lambda X: sparse.csr_array(np.where(X > 0.3, X, 0.0)),
}
AUTOMATIC = [{}, {"multiclass": "ovr", "l1": 1e-3}, {"shuffle": False, "average": False}]
ONLINE = [
    *((kind, params) for kind in (Perceptron, AdalineSGD, LogisticSGD) for params in AUTOMATIC),
    (AdalineSGD, {"batch_size": 21}),
    (Perceptron, {"eta": 0.1, "margin": 0.5, "l1": 1e-3}),
    (Perceptron, {"eta": 0.1, "multiclass": "argmax", "average": True}),
    (AdalineSGD, {"eta": 1e-4}),
    (AdalineSGD, {"eta": 1e-4, "multiclass": "sparsemax", "l2": 0.01}),
    (AdalineSGD, {"eta": 1e-4, "batch_size": 5, "standardize": True, "schedule": "invscaling"}),
    (LogisticSGD, {"eta": 0.01}),
    (LogisticSGD, {"eta": 0.01, "multiclass": "softmax", "batch_size": 7}),
]


def tables():
    """Yield names, rows and labels, made by arithmetic that every machine rounds alike."""
    rng = np.random.default_rng(0)
    counts = itertools.cycle(CLASS_COUNTS)
    for width, storage in itertools.product(WIDTHS, STORAGES):
        X, n_classes = 4 * rng.random((43, width)) - 2, next(counts)
        name = f"{width} {storage} columns, {n_classes} classes"
        yield name, STORAGES[storage](X), np.arange(43) % n_classes


def awkward_table():
    """A far offset, a long tail, twin columns, and a rule that flips halfway."""
    X = np.random.default_rng(0).random((1500, 6))
    y = np.argmax(X[:, :3], axis=1)
    y[750:] = 2 - y[750:]
    X[:, 0] += 1e9
    X[:, 3] = 1 / (X[:, 3] * X[:, 3])
    X[:, 4] = X[:, 1] + 1e-3 * X[:, 4]
    return X, y


def digest(*arrays):
    return hashlib.sha256(b"".join(np.asarray(each).tobytes() for each in arrays)).hexdigest()


def fingerprints():
    """Hash many trained models. They are grouped by what they rely on, beside the kernels."""
    found = {"nothing": {}, "libm": {}, "BLAS": {}}

    def record(reliance, name, model, X):
        found[reliance][f"{model}, {name}"] = digest(model.w_, model.net_input(X))

    def train(model, name, X, y, n_streamed):
        # The logistic rule calls the C library's exp, except in the blocks of an automatic fit.
        by_row = "libm" if isinstance(model, LogisticSGD) else "nothing"
        record("nothing" if model.eta == "auto" else by_row, name, model.fit(X, y), X)
        stream(model, X[:3], y[:3], 1)
        record(by_row, f"{name}, then a stream", stream(model, X[:9], y[:9], 5), X)
        fresh = type(model)(**model.get_params())
        stream(fresh, X[:n_streamed], y[:n_streamed], 20, classes=model.classes_)
        record(by_row, f"{name}, as a stream", fresh, X)

    for name, X, y in tables():
        for learner, params in ONLINE:
            # From zeros, as numpy's normal numbers call the C library's log.
            train(learner(n_iter=2, random_state=0, init="zeros", **params), name, X, y, 20)
        for learner in (AdalineGD, LogisticGD):
            record("BLAS", name, learner(n_iter=3, random_state=0).fit(X, y), X)
    for learner in (Perceptron, AdalineSGD, LogisticSGD):
        train(learner(random_state=0), "awkward columns", *awkward_table(), 1500)
    return found | {"exp": digest([math.exp(-i / 1000) for i in range(20_000)])}


def assert_same_bits(ours, theirs, reliances):
    for reliance in reliances:
        assert ours[reliance].keys() == theirs[reliance].keys()
        assert [
            name for name, bits in ours[reliance].items() if bits != theirs[reliance][name]
        ] == []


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
    ours, theirs = fingerprints_on(variant), fingerprints_on("baseline")
    assert_same_bits(ours, theirs, ["nothing", "libm", "BLAS"])


def test_another_build_gives_the_same_bits(pytestconfig):
    path = pytestconfig.getoption("--same-bits-as")
    if path is None:
        pytest.skip("needs --same-bits-as")
    ours, theirs = fingerprints_on("baseline"), json.loads(path.read_bytes())
    same_libm = ours["exp"] == theirs["exp"]
    assert_same_bits(ours, theirs, ["nothing", "libm"] if same_libm else ["nothing"])


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="has a GIL anyway")
def test_import_turns_the_gil_on():
    program = "from sys import _is_gil_enabled as on; print(on()); import linclass; print(on())"
    assert output_of("baseline", "-c", program).split() == ["False", "True"]


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(json.dumps(fingerprints()))
