"""Choosing the penalty that makes the data most probable (MacKay, 1992).

The penalty is read as a normal prior on the weights. Near a fit the loss is about quadratic, and
then the evidence for every penalty follows from the Hessian's eigenvalues.
"""

import math

import numpy as np

from linclass._solvers.problem import EXACT, Form, Problem
from linclass._solvers.quasi_newton import Point, QuasiNewton, first_guess
from linclass._types import Floats

_WEAKEST = -24.0  # Penalties are handled as powers of 2.
_MOST_ROUNDS = 10


def choose_penalty(problem: Problem, pattern: Floats) -> tuple[float, Floats]:
    """The best multiple of `pattern`, a penalty per column, and weights that roughly fit it."""
    # Weights count rows, unless they are smaller, such as those that sum to 1.
    row = min(problem.weight / problem.source.n_rows, 1.0)
    n_rows, n_others = problem.weight / row, np.sort(problem.source.class_totals)[:-1].sum() / row
    # A few rows are little evidence for any weight, but they may be a whole truth table.
    strongest = math.log2(min(max(min(n_rows / 60, n_others / 10), 0.05) ** 2, n_rows))
    powers = np.linspace(_WEAKEST, strongest, 32)
    pattern = pattern * row
    # The quadratic overstates what the weights of unlikely classes cost, and most classes are.
    dispersion = row * problem.loss.dispersion / math.sqrt(max(problem.n_outputs - 1, 1))

    power, move, stride = min(0.0, strongest), 0.0, 4.0
    weights = first_guess(problem, 2**power * pattern)
    for _ in range(_MOST_ROUNDS):
        point = QuasiNewton(problem, 2**power * pattern, weights, 1e-4).run()
        fit, complexity = _weigh(problem, point, pattern, 2**power, 2**powers)
        wanted = _peak(powers, fit / dispersion - complexity) - power
        stride = abs(move) / 2 if wanted * move < 0.0 else stride
        move = min(max(wanted, -stride), stride)
        power, weights = power + move, point.weights
        if abs(move) < 0.5:
            break
    # Rounded, so that dense, sparse and distributed rows lead to the very same penalty.
    return 2 ** (round(3 * power) / 3) * row, weights


def _weigh(
    problem: Problem, point: Point, pattern: Floats, strength: float, candidates: Floats
) -> tuple[Floats, Floats]:
    """For each candidate, twice the cost that its fit would save, and its Occam factor."""
    bends, weights, downhill = _principal_axes(problem, point, pattern, strength)
    # Along an axis that the sample missed, any step would seem to be free.
    downhill = (downhill + strength * weights) * (bends > 1e-12 * np.median(bends))
    loss = point.cost - 0.5 * strength * np.vdot(weights, weights)
    fit, complexity = np.empty((2, len(candidates)))
    for i, candidate in enumerate(candidates):
        step = (downhill - candidate * weights) / (bends + candidate)
        saved = min(np.vdot(step, 2.0 * downhill - bends * step), 2.0 * loss)
        step += weights
        fit[i] = saved - candidate * np.vdot(step, step)
        complexity[i] = np.log1p(bends / candidate).sum()
    return fit, complexity * (1.0 - problem.loss.joint / problem.n_outputs)


def _principal_axes(
    problem: Problem, point: Point, pattern: Floats, strength: float
) -> tuple[Floats, Floats, Floats]:
    """The curvature, weight and downhill slope along each output's axes, without the biases."""
    form = next(form for form in problem.forms if form is not Form.FULL)
    affordable = problem.hessian_price(form, EXACT) < 2e7 + 4 * problem.pass_price
    _, diagonal, blocks = problem.hessian(point.weights, form, EXACT if affordable else 32.0)
    unit = np.sqrt(pattern[:-1])
    weights, downhill = point.weights[:, :-1] * unit, point.downhill[:, :-1] / unit
    if form is Form.DIAGONAL:
        bends, share = diagonal[:, :-1] / pattern[:-1], np.ones((1, 1))
        for _ in range(8):  # Columns compete for the rows, so each keeps only a share.
            rivals = (bends / (share * bends + strength)).sum(axis=1, keepdims=True)
            share = 1.0 / (1.0 + rivals / problem.source.n_rows)
        return bends * share, weights, downhill
    means = blocks[:, -1, :-1] / (blocks[:, -1, -1:] + 1e-200)
    centred = blocks[:, :-1, :-1] - means[:, :, None] * blocks[:, -1:, :-1]
    downhill -= means / unit * point.downhill[:, -1:]
    bends, axes = np.linalg.eigh(centred / unit / unit[:, None])
    if form is Form.SHARED:
        totals = diagonal.sum(axis=1, keepdims=True) + 1e-200
        bends = bends * (totals / totals.sum())
    return bends.clip(0.0), (weights[:, None] @ axes)[:, 0], (downhill[:, None] @ axes)[:, 0]


def _peak(x: Floats, y: Floats) -> float:
    """Where y is highest, by a parabola through the top three of these evenly spaced points."""
    i = int(y.argmax())
    if not 0 < i < len(x) - 1:
        return float(x[i])
    left, right = y[i] - y[i - 1], y[i] - y[i + 1]
    return float(x[i] + 0.5 * (x[1] - x[0]) * (left - right) / (left + right))
