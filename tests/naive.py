"""The learning rules as slowly and literally as they can be written, to test the library against.

Nothing here is lazy or shared with the library.
"""

from dataclasses import dataclass, field

import numpy as np
from helpers import BATCH_LEARNERS, assert_close, history
from scipy.optimize import brentq
from scipy.special import expit, log_softmax, softmax

from linclass import LogisticGD, LogisticSGD, Perceptron


@dataclass
class Run:
    """What a naive fit went through. Weights have the shape of `w_`."""

    w_: np.ndarray = None
    history: list = field(default_factory=list)
    weights_by_epoch: list = field(default_factory=list)


def with_bias(X):
    return np.column_stack([np.ones(len(X)), X])


def signed_targets(y):
    """Return ±1 with a column per output: one for two classes, else one per class."""
    targets = np.where(y[:, None] == np.unique(y), 1.0, -1.0)
    return targets[:, 1:] if targets.shape[1] == 2 else targets


def standardized(X, sample_weight=None, centre=True):
    def mean(values):
        return np.average(values, axis=0, weights=sample_weight)

    share_of_non_zeros = mean(X != 0)
    centred = centre & (share_of_non_zeros > 0.5)
    shifted = X - np.where(centred, mean(X), 0.0)
    return shifted / np.sqrt(mean(shifted**2) / np.where(centred, 1.0, share_of_non_zeros))


def one_vs_rest_errors(t, z, margin):
    return np.where(t * z < margin, 2 * t, t - np.where(z >= 0, 1, -1))


def joint_errors(t, z, margin):
    true = t.argmax()
    rival = np.where(t > 0, -np.inf, z).argmax()
    errors = np.zeros_like(z)
    if z.argmax() != true or z[true] - z[rival] < margin:
        errors[true], errors[rival] = 1, -1
    return errors


def nearest_on_simplex(z):
    level = brentq(lambda t: np.maximum(z - t, 0).sum() - 1, z.max() - 2, z.max(), xtol=1e-15)
    return np.maximum(z - level, 0)


def errors_and_losses(learner, t, z, margin, multiclass):
    """Return each row's errors, and its part in the history."""
    if learner is Perceptron:
        rule = joint_errors if multiclass == "argmax" and t.shape[1] > 1 else one_vs_rest_errors
        errors = np.array([rule(*row, margin) for row in zip(t, z, strict=True)])
        return errors, errors.any(axis=1)
    if multiclass == "softmax":
        return (t > 0) - softmax(z, axis=1), -log_softmax(z, axis=1)[t > 0]
    if multiclass == "sparsemax":
        p = np.array([nearest_on_simplex(row) for row in z])
        return (t > 0) - p, (((t > 0) - z) ** 2 - (p - z) ** 2).sum(axis=1) / 2
    if learner in (LogisticSGD, LogisticGD):
        return (t > 0) - expit(z), np.logaddexp(0, -t * z).sum(axis=1)
    return t - z, 0.5 * ((t - z) ** 2).sum(axis=1)


def fit(
    learner,
    X,
    y,
    sample_weight=None,
    *,
    eta,
    n_iter,
    random_state,
    init=None,
    shuffle=None,
    batch_size=1,
    l2=0.0,
    average=False,
    margin=0.0,
    multiclass="ovr",
    schedule="constant",
    power_t=0.5,
    fit_intercept=True,
):
    inputs, targets = with_bias(X), signed_targets(y)
    inputs[:, 0] = fit_intercept
    weight = np.ones(len(y)) if sample_weight is None else sample_weight
    if shuffle is None:
        shuffle = learner not in (Perceptron, *BATCH_LEARNERS)
    sizes = [None] if learner in BATCH_LEARNERS else np.atleast_1d(batch_size)

    rng = np.random.RandomState(random_state)
    w = np.zeros((targets.shape[1], inputs.shape[1]))
    if init == "normal" or (init is None and learner is not Perceptron):
        w = rng.normal(0, 0.01, w.shape)
        w[:, 0] *= fit_intercept

    run, order, weights_by_step = Run(np.squeeze(w)), np.arange(len(y)), []
    for epoch in range(n_iter):
        if shuffle:
            order = order[rng.permutation(len(y))]
        size = sizes[min(epoch, len(sizes) - 1)] or len(y)
        penalty = l2 * (w[:, 1:] ** 2).sum() / 2
        loss = 0
        for batch in np.split(order, range(size, len(y), size)):
            batch = batch[weight[batch] > 0]
            if batch.size == 0:
                continue
            step = len(weights_by_step) + 1
            rate = eta / step**power_t if schedule == "invscaling" else eta
            z = inputs[batch] @ w.T
            errors, losses = errors_and_losses(learner, targets[batch], z, margin, multiclass)
            loss += losses.sum() if learner is Perceptron else losses @ weight[batch]
            w = w.copy()
            w[:, 1:] *= 1 - rate * l2 * (weight.sum() if learner in BATCH_LEARNERS else batch.size)
            w += rate * (errors.T * weight[batch]) @ inputs[batch]
            weights_by_step.append(w)

        if learner is Perceptron:
            run.history.append(loss)
        elif learner in BATCH_LEARNERS:
            run.history.append(loss + penalty * weight.sum())
        else:
            run.history.append(loss / weight.sum() + penalty)
        step_numbers = np.arange(1, len(weights_by_step) + 1)
        run.w_ = np.squeeze(np.average(weights_by_step, 0, step_numbers) if average else w)
        run.weights_by_epoch.append(run.w_)
    return run


def assert_follows_the_rule(learner, backend, X, y, sample_weight=None, **params):
    params = {"n_iter": 3, "random_state": 1} | params
    model = learner(backend=backend, **params).fit(X, y, sample_weight)
    expected = fit(learner, X, y, sample_weight, **params)
    assert_close(model.w_, expected.w_)
    assert_close(history(model), expected.history)
