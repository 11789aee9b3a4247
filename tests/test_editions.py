"""The tables of docs/textbook.md, read from the page, turn each edition into a linclass call."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris

import linclass

PAGE = (Path(__file__).parents[1] / "docs" / "textbook.md").read_text(encoding="utf-8")
RAW, Y = load_iris().data[:100, [0, 2]], load_iris().target[:100]
X, N = (RAW - RAW.mean(axis=0)) / RAW.std(axis=0), len(Y)
INPUTS = np.column_stack([np.ones(N), X])
EPOCHS, SEED = 15, 1
LEARNERS = ["Perceptron", "AdalineGD", "AdalineSGD", "LogisticGD"]


def row_of_the_page(start):
    (line,) = re.findall(rf"^\| {re.escape(start)}.*", PAGE, re.MULTILINE)
    return [cell.strip(" `") for cell in line.split("|")[2:-1]]


def book(year, learner, eta):
    """The weights, bias first, and the history that an edition's rule gives."""
    rng, newest = np.random.RandomState(SEED), year == 2022
    if newest:
        w = np.append(0.0, rng.normal(0, 0.01, 2))
    else:
        w = np.zeros(3) if year == 2015 else rng.normal(0, 0.01, 3)
    low = 0 if newest or learner == "LogisticGD" else -1
    targets, order, history = np.where(Y, 1, low), np.arange(N), []
    activation, share_of_step = {
        "Perceptron": (lambda z: np.where(z >= 0, 1, low), 1),
        "AdalineGD": (lambda z: z, 2 / N),
        "AdalineSGD": (lambda z: z, 2),
        "LogisticGD": (lambda z: 1 / (1 + np.exp(-z)), 1 / N),
    }[learner]
    for _ in range(EPOCHS):
        if learner == "AdalineSGD":
            order = order[rng.permutation(N)]
        errors = np.empty(N)
        for rows in order.reshape((1, N) if learner in ("AdalineGD", "LogisticGD") else (N, 1)):
            errors[rows] = targets[rows] - activation(INPUTS[rows] @ w)
            w = w + eta * (share_of_step if newest else 1) * errors[rows] @ INPUTS[rows]
        if learner == "Perceptron":
            history.append(np.count_nonzero(errors))
        elif learner == "LogisticGD":
            history.append(-np.log1p(-np.abs(errors)).sum() / (N if newest else 1))
        else:
            history.append(
                errors @ errors / (N if newest else 2 if learner == "AdalineGD" else 2 * N)
            )
    return w, history


@pytest.mark.parametrize(
    ("year", "edition", "learner"),
    [(2015, "First", name) for name in LEARNERS[:3]]
    + [(2017, "Second", name) for name in LEARNERS],
)
def test_older_editions_differ_only_in_their_first_weights(year, edition, learner, backend):
    cell = row_of_the_page(edition)[LEARNERS.index(learner)]
    settings = {} if cell == "as it is" else eval(f"dict({cell})")
    make = getattr(linclass, learner)
    model = make(0.01, EPOCHS, random_state=SEED, backend=backend, **settings).fit(X, Y)
    w, history = book(year, learner, 0.01)
    assert_allclose(model.w_, w, atol=1e-12)
    assert_allclose(model.errors_ if learner == "Perceptron" else model.cost_, history)


@pytest.mark.parametrize(
    ("learner", "eta"), list(zip(LEARNERS, [0.1, 0.5, 0.01, 0.3], strict=True))
)
def test_newest_edition_converts_digit_for_digit(learner, eta, backend):
    rng = np.random.RandomState(SEED)
    names = {"eta": eta, "n": N, "w0": rng.normal(0, 0.01, 2)}
    rate = eval(row_of_the_page("*Machine Learning")[LEARNERS.index(learner)], names)
    start, *results = row_of_the_page(f"`{learner}`")
    make = getattr(linclass, learner)
    model = make(rate, EPOCHS, random_state=rng, warm_start=True, backend=backend)
    model.w_ = eval(start, names)
    model.fit(X, Y)
    names |= {name: np.array(getattr(model, name, 0)) for name in ("w_", "cost_", "errors_")}
    w, b, history = (eval(cell, names) for cell in results)
    expected_w, expected_history = book(2022, learner, eta)
    assert_allclose([b, *w], expected_w, atol=1e-12)
    assert_allclose(history, expected_history)


def test_newest_editions_rate_diverges_unless_converted():
    with pytest.warns(linclass.DivergenceWarning):
        linclass.AdalineGD(0.5, 20).fit(X, Y)
    assert linclass.AdalineGD(2 * 0.5 / N, 20).fit(X, Y).score(X, Y) == 1
