"""Sample weights and class weights, as one weight per row."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from linclass._compiled import compiled
from linclass._inputs.arrays import as_real, for_kernel
from linclass._threads import pieces
from linclass._types import Array, Codes, Data, Floats


def read_weights(sample_weight: Data, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = as_real(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"X and sample_weight differ in length: {n_rows} rows, but shape {weights.shape}."
        )
    weights = for_kernel(weights, np.dtype(np.float64))
    if n_rows and not 0.0 <= weights.min() <= weights.max() < np.inf:
        row = int(((weights >= 0.0) & (weights < np.inf)).argmin())
        value = "NaN" if np.isnan(weights[row]) else weights[row]
        raise ValueError(
            f"sample_weight has {value} at row {row}. Weights must be finite and not negative."
        )
    return weights


def class_totals(labels: Codes, weights: Floats | None, n_classes: int) -> Floats:
    if weights is None:
        return compiled.count_labels(labels, n_classes)
    totals = np.zeros(n_classes)
    for part in pieces(len(labels), 1 << 16):  # bincount widens its input to 8 bytes a row.
        totals += np.bincount(labels[part], weights[part], n_classes)
    return totals


def balanced(totals: Floats) -> Floats:
    """Class weights that give every class present the same total."""
    present = totals > 0.0
    share = totals.sum() / max(int(present.sum()), 1)
    return np.where(present, share / np.where(present, totals, 1.0), 0.0)


def listed(class_weight: Mapping[Any, float], classes: Array, complete: bool = True) -> Floats:
    """Class weights from a dict. A class that it leaves out has weight 1."""
    labels = classes.tolist()
    strangers = [label for label in class_weight if label not in set(labels)]
    # A fold may lack a class, so only a stray key beside a class with no key looks like a typo.
    if complete and strangers and len(class_weight) - len(strangers) < len(labels):
        raise ValueError(f"class_weight names {strangers}, but the classes are {labels}.")
    return np.array([class_weight.get(label, 1.0) for label in labels], np.float64)


def combine(weights: Floats | None, per_class: Floats, labels: Codes) -> Floats:
    combined = per_class[labels]
    if weights is not None:
        combined *= weights
    return combined
