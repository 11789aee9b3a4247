"""The Hessian of the loss, from every one of its terms."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from linclass._inputs.rows import Examples
from linclass._model.state import State
from linclass._params import Settings
from linclass._reference.rows import chunks
from linclass._types import Floats


def hessian_blocks(
    state: State,
    examples: Examples,
    settings: Settings,
    weights: Floats,
    count: int,
    paired: bool,
    depth: float,
) -> Floats:
    blocks = np.zeros((count, weights.shape[1], weights.shape[1]))
    first, second = np.tril_indices(len(weights), -1)
    for columns, X, shares, bends in _terms(state, examples, settings, weights):
        if paired:
            bends = shares[:, first] * shares[:, second]
        elif count == 1:
            bends = bends.sum(axis=1, keepdims=True)
        for block, bend in zip(blocks, bends.T, strict=True):
            block[np.ix_(columns, columns)] += (X.T * bend) @ X
    return blocks


def hessian_diagonal(
    state: State, examples: Examples, settings: Settings, weights: Floats
) -> Floats:
    diagonal = np.zeros_like(weights)
    for columns, X, _, bends in _terms(state, examples, settings, weights):
        diagonal[:, columns] += bends.T @ (X * X)
    return diagonal


def _terms(
    state: State, examples: Examples, settings: Settings, weights: Floats
) -> Iterator[tuple[Any, Floats, Floats, Floats]]:
    """Columns and rows with the bias, each output's factor in a pair's curvature, and its own."""
    every = np.arange(weights.shape[1])
    for columns, X, _, counts in chunks(examples, None, state.scaling, len(weights)):
        columns = np.append(every[:-1][columns], every[-1])
        X = np.column_stack([X, np.full(len(X), settings.fit_intercept)])
        slopes = settings.loss.slope(X @ weights[:, columns].T)
        total = slopes.sum(axis=1, keepdims=True) if settings.loss.joint else np.inf
        counts = counts[:, None]
        yield columns, X, slopes * np.sqrt(counts / total), counts * slopes * (1.0 - slopes / total)
