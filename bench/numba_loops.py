"""The obvious numba loops, as a peer. They check nothing and keep no history."""

import numpy as np
from numba import njit

from linclass import AdalineSGD, LogisticSGD, Perceptron

PERCEPTRON, ADALINE, LOGISTIC = range(3)
RULES = {Perceptron: PERCEPTRON, AdalineSGD: ADALINE, LogisticSGD: LOGISTIC}


# fastmath lets the dot product vectorise.
@njit(fastmath=True, inline="always")
def error(rule, X, i, positive, w, b, k):
    z = 0.0
    for j in range(X.shape[1]):
        z += X[i, j] * w[k, j]
    z += b[k]
    if rule == LOGISTIC:
        return positive - 1 / (1 + np.exp(-z))
    target = 1.0 if positive else -1.0
    return target - (z if rule == ADALINE else 1.0 if z >= 0 else -1.0)


@njit(fastmath=True, inline="always")
def add_row(step, X, i, w, b, k):
    if step != 0:
        for j in range(X.shape[1]):
            w[k, j] += step * X[i, j]
        b[k] += step


@njit(fastmath=True)
def epoch_of_rows(rule, X, y, order, eta, w, b):
    first_class = int(len(b) == 1)
    for i in order:
        for k in range(len(b)):
            add_row(eta * error(rule, X, i, y[i] == first_class + k, w, b, k), X, i, w, b, k)


@njit(fastmath=True)
def epoch_of_batches(rule, X, y, order, eta, w, b, batch_size):
    first_class = int(len(b) == 1)
    errors = np.empty((batch_size, len(b)))
    for start in range(0, len(order), batch_size):
        batch = order[start : start + batch_size]
        for n, i in enumerate(batch):
            for k in range(len(b)):
                errors[n, k] = error(rule, X, i, y[i] == first_class + k, w, b, k)
        for n, i in enumerate(batch):
            for k in range(len(b)):
                add_row(eta * errors[n, k], X, i, w, b, k)


def fit(learner, X, y, classes, eta, n_iter, batch_size):
    """The weights after shuffled epochs, in the order that linclass draws. Labels count from 0."""
    X = np.ascontiguousarray(X)
    outputs = 1 if classes == 2 else classes
    w, b = np.zeros((outputs, X.shape[1])), np.zeros(outputs)
    rng, order = np.random.RandomState(0), np.arange(len(X))
    for _ in range(n_iter):
        rng.shuffle(order)
        if batch_size == 1:
            epoch_of_rows(RULES[learner], X, y, order, eta, w, b)
        else:
            epoch_of_batches(RULES[learner], X, y, order, eta, w, b, batch_size)
    return np.column_stack([b, w])
