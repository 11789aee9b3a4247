"""What linclass is measured against, each in the fastest form that a user would naturally write."""

import importlib
import math

import numpy as np
from sklearn import linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.report import Unavailable
from linclass import AdalineGD, AdalineSGD, LogisticSGD, Perceptron

ONLINE = [Perceptron, AdalineSGD, LogisticSGD]
LOSSES = {
    Perceptron: "perceptron",
    AdalineGD: "squared_error",
    AdalineSGD: "squared_error",
    LogisticSGD: "log_loss",
}


def optional(module):
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise Unavailable(f"{error.name} is not installed (dependency group `bench`).") from error


def label(learner):
    return f"`{learner.__name__}`"


def textbook(learner, eta, n_iter, **options):
    """A linclass estimator set to do the work of `scikit_learn` with the same arguments."""
    shuffled = {} if learner is AdalineGD else {"shuffle": True}
    return learner(eta=eta, n_iter=n_iter, random_state=0, init="zeros", **shuffled | options)


def scikit_learn(learner, eta, n_iter, **options):
    """scikit-learn's form of a learner: a constant rate, no penalty and no early stop."""
    # The textbook perceptron steps by 2·eta, and scikit-learn's by eta0.
    step = 2 * eta if learner is Perceptron else eta
    settings = {"eta0": step, "max_iter": n_iter, "tol": None, "penalty": None, "random_state": 0}
    if learner is Perceptron and options.keys() <= linear_model.Perceptron().get_params().keys():
        return linear_model.Perceptron(**settings | options)
    settings |= {"loss": LOSSES[learner], "learning_rate": "constant"}
    return linear_model.SGDClassifier(**settings | options)


def share_weights(ours, theirs):
    """Give a fitted linclass model the weights of a scikit-learn one, to predict alike."""
    ours.coef_, ours.intercept_ = theirs.coef_, theirs.intercept_


def river(learner, eta):
    """river's form of an online learner. Its perceptron has a fixed rate, equal to eta = 0.5."""
    models, optim = optional("river.linear_model"), optional("river.optim")
    if learner is Perceptron:
        return models.Perceptron()
    if learner is LogisticSGD:
        return models.LogisticRegression(optim.SGD(eta), intercept_lr=eta)
    # Its squared loss has no factor ½.
    return models.LinearRegression(optim.SGD(eta / 2), intercept_lr=eta / 2)


def river_with_scaler(classes):
    models, rate = optional("river.linear_model"), optional("river.optim").SGD(0.05)
    model = models.LogisticRegression(rate) if classes == 2 else models.SoftmaxRegression(rate)
    return optional("river.preprocessing").StandardScaler() | model


def scaled_logistic_regression():
    return make_pipeline(StandardScaler(), linear_model.LogisticRegression(max_iter=1000))


def mlxtend(learner, eta, n_iter, batches):
    models = optional("mlxtend.classifier")
    if learner is Perceptron:
        return models.Perceptron(eta, n_iter, random_seed=0)
    model = models.LogisticRegression if learner is LogisticSGD else models.Adaline
    return model(eta, n_iter, minibatches=batches, random_seed=0)


class NumpyRows:
    """The bare update of one row, for two classes and targets ±1: no checks and no history.

    Scalars are kept as Python floats, which are faster than numpy's.
    """

    def __init__(self, columns, eta):
        self.w, self.b, self.eta = np.zeros(columns), 0.0, eta

    @property
    def weights(self):
        return np.r_[self.b, self.w]

    def adaline(self, x, target):
        step = self.eta * (target - (float(x.dot(self.w)) + self.b))
        self.w += step * x
        self.b += step

    def perceptron(self, x, target):
        if (float(x.dot(self.w)) + self.b >= 0) != (target > 0):
            step = 2 * self.eta * target
            self.w += step * x
            self.b += step

    def logistic(self, x, target):
        step = self.eta * ((target > 0) - 1 / (1 + math.exp(-(float(x.dot(self.w)) + self.b))))
        self.w += step * x
        self.b += step

    def update(self, learner):
        rules = {Perceptron: self.perceptron, AdalineSGD: self.adaline, LogisticSGD: self.logistic}
        return rules[learner]


def numpy_sgd(learner, X, y, eta, n_iter):
    """The weights of an online learner on two classes, from a loop over shuffled rows."""
    rng, targets = np.random.RandomState(0), 2.0 * y - 1
    model = NumpyRows(X.shape[1], eta)
    update = model.update(learner)
    for _ in range(n_iter):
        order = rng.permutation(len(X))
        X, targets = X[order], targets[order]
        for x, target in zip(X, targets.tolist(), strict=True):
            update(x, target)
    return model.weights


def numpy_gd(X, y, eta, n_iter):
    """The weights of AdalineGD, from two matrix products an epoch. Labels count from 0."""
    dtype = np.result_type(X.dtype, np.float32)
    X = X.astype(dtype, copy=False)
    positive = 1 if y.max() == 1 else np.arange(y.max() + 1)
    targets = 2 * np.equal.outer(y, positive).astype(dtype) - 1
    w = np.zeros((X.shape[1], *targets.shape[1:]), dtype)
    b = np.zeros(targets.shape[1:], dtype)
    for _ in range(n_iter):
        errors = targets - (X @ w + b)
        w += eta * (X.T @ errors)
        b += eta * errors.sum(axis=0)
    return np.concatenate([b[None], w]).T
