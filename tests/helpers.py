"""Data makers, lists of learners and comparisons that the test modules share."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from linclass import AdalineGD, AdalineSGD, LogisticGD, LogisticSGD, Perceptron

GRADIENT_LEARNERS = [AdalineSGD, LogisticSGD]
ONLINE_LEARNERS = [Perceptron, *GRADIENT_LEARNERS]
BATCH_LEARNERS = [AdalineGD, LogisticGD]
LEARNERS = [*ONLINE_LEARNERS, *BATCH_LEARNERS]

# Stable for every learner on a few hundred rows of make_data.
STABLE_ETA = 1e-3
# The rounding of an automatic online fit.
FLOAT32 = 1e-4

each_learner = pytest.mark.parametrize("learner", LEARNERS)
each_online_learner = pytest.mark.parametrize("learner", ONLINE_LEARNERS)
each_gradient_learner = pytest.mark.parametrize("learner", GRADIENT_LEARNERS)
each_kind_of_eta = pytest.mark.parametrize("eta", [STABLE_ETA, "auto"])
binary_and_multiclass = pytest.mark.parametrize("n_classes", [2, 3])


def make_data(n_rows=60, n_features=4, n_classes=2, *, noise=0.5, density=1.0, seed=0):
    """Return normal features and labels 0, 1, ... that a noisy linear rule assigns.

    Each class appears in the first `n_classes` rows. A share `1 - density` of X is zero.
    """
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    X[rng.random(X.shape) >= density] = 0.0
    directions = rng.normal(size=(n_features, n_classes))
    directions -= directions.mean(axis=1, keepdims=True)
    directions /= np.linalg.norm(directions, axis=0)
    y = np.argmax(X @ directions + noise * rng.normal(size=(n_rows, n_classes)), axis=1)
    y[:n_classes] = np.arange(n_classes)
    return X, y


def stream(model, X, y, rows_per_call, *, classes=None, sample_weight=None):
    """Feed the rows to `partial_fit` in order, and return the model."""
    for start in range(0, len(y), rows_per_call):
        rows = slice(start, start + rows_per_call)
        weights = None if sample_weight is None else sample_weight[rows]
        model.partial_fit(X[rows], y[rows], classes=classes, sample_weight=weights)
    return model


def history(model):
    """Return `errors_` or `cost_`, whichever this learner keeps."""
    return model.errors_ if isinstance(model, Perceptron) else model.cost_


def pickled(model):
    """Return an independent copy that went through pickle."""
    return pickle.loads(pickle.dumps(model))


def assert_close(actual, expected, tolerance=1e-9):
    """Assert equal shapes, and equal values to a relative tolerance (absolute near zero)."""
    assert np.shape(actual) == np.shape(expected)
    assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=False)


def assert_same_model(actual, expected, tolerance=1e-9):
    """Assert equal weights and histories. A tolerance of 0 asks for the same bits."""
    assert_close(actual.w_, expected.w_, tolerance)
    assert_close(history(actual), history(expected), tolerance)
    assert actual.samples_seen_ == expected.samples_seen_
