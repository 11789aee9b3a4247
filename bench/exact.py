"""Solvers of one objective: the mean log loss + ½·l2·‖w‖², with the bias not penalised.

Each takes (X, y, l2) and returns a function from a tolerance to weights, a line per output with
the bias first. Whatever it does before it returns that function is not timed.
"""

from functools import partial

import numpy as np
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression

from bench import checks, peers

MOST_ITERATIONS = 1_000
LARGEST_HESSIAN = 2_000


class Unsuited(Exception):
    """The solver has another objective for this problem, or would need a huge Hessian."""


def scores_of(weights, X):
    """A score for every class, even with two."""
    scores = X @ weights[:, 1:].T + weights[:, 0]
    return np.column_stack([0 * scores, scores]) if len(weights) == 1 else scores


def mean_log_loss(weights, X, y):
    return -special.log_softmax(scores_of(weights, X), axis=1)[np.arange(len(y)), y].mean()


def objective(weights, X, y, l2):
    return mean_log_loss(weights, X, y) + l2 / 2 * np.sum(weights[:, 1:] ** 2)


def has_small_hessian(X, y):
    return X.shape[1] * (1 if y.max() == 1 else y.max() + 1) <= LARGEST_HESSIAN


def optimum(weights, X, y, l2):
    """The least objective, found by scikit-learn at a tight tolerance from good weights."""
    solver = "newton-cholesky" if has_small_hessian(X, y) else "newton-cg"
    model = LogisticRegression(C=1 / (len(y) * l2), solver=solver, tol=1e-7, warm_start=True)
    model.intercept_, model.coef_ = weights[:, 0].copy(), weights[:, 1:].copy()
    return objective(checks.weights_of(model.fit(X, y)), X, y, l2)


def fitter(make, X, y):
    return lambda tol: checks.weights_of(make(tol=tol).fit(X, y))


def scikit_learn(solver, X, y, l2):
    if solver == "newton-cholesky" and not has_small_hessian(X, y):
        raise Unsuited
    settings = {"C": 1 / (len(y) * l2), "solver": solver, "max_iter": MOST_ITERATIONS}
    return fitter(partial(LogisticRegression, **settings), X, y)


def intelex(X, y, l2):
    if sparse.issparse(X):
        raise Unsuited  # It hands sparse rows to scikit-learn.
    model = peers.optional("sklearnex.linear_model").LogisticRegression
    solve = fitter(partial(model, C=1 / (len(y) * l2), max_iter=MOST_ITERATIONS, n_jobs=1), X, y)
    return lambda tol: solve(tol * len(y))  # Its tolerance is for the sum, not the mean.


def liblinear(X, y, l2):
    if y.max() > 1:
        raise Unsuited
    library = peers.optional("liblinear.liblinearutil")
    problem = library.problem(2.0 * y - 1, sparse.csr_matrix(X), bias=1)

    def solve(tol):
        model = library.train(problem, f"-s 0 -B 1 -R -q -c {1 / (len(y) * l2)} -e {tol}")
        weights = np.ctypeslib.as_array(model.w, (X.shape[1] + 1,))
        return model.get_labels()[0] * np.roll(weights, 1)[None]

    return solve


def glum(X, y, l2):
    if y.max() > 1 or not has_small_hessian(X, y):
        raise Unsuited
    model = peers.optional("glum").GeneralizedLinearRegressor

    def solve(tol):
        fitted = model(family="binomial", alpha=l2, l1_ratio=0, gradient_tol=tol).fit(X, y)
        return np.r_[fitted.intercept_, fitted.coef_][None]

    return solve


def snap_ml(X, y, l2):
    """Its bias is penalised, so it is only compared by held-out loss."""
    model = peers.optional("snapml").LogisticRegression
    return fitter(partial(model, regularizer=len(y) * l2, fit_intercept=True, n_jobs=1), X, y)


PEERS = {
    "lbfgs": partial(scikit_learn, "lbfgs"),
    "newton-cholesky": partial(scikit_learn, "newton-cholesky"),
    "LIBLINEAR": liblinear,
    "glum": glum,
    "intelex": intelex,
}
