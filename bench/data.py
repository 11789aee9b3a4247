"""Arrays: synthetic ones of any shape, and two large real ones from Debian's packages.

Fashion-MNIST is Zalando Research's, and WordNet is Princeton University's.
"""

import gzip
import math
from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.model_selection import train_test_split

from bench.report import Unavailable

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
WORDNET = Path("/usr/share/wordnet")
LABEL_NOISE = 0.1
FEWEST_ROWS = 200


def scaled(rows, scale):
    return max(round(rows * scale), min(rows, FEWEST_ROWS))


def head(X, y, rows):
    return X[:rows], y[:rows]


def stable_rate(width, dtype="float64", batch_size=1):
    """A constant rate that Adaline is safe with, on rows of `width` values of order 1, or bytes."""
    rate = 0.1 / (batch_size * (width + 1))
    if dtype == "uint8":
        # A power of two keeps a perceptron's sums exact, so that every peer sees the same ties.
        return 2.0 ** round(math.log2(rate / 128**2))
    return float(f"{rate:.2g}")


def rate_for(X, batch_size=1):
    """The stable rate for these rows. Sparse ones are text, of unit length."""
    return stable_rate(1 if sparse.issparse(X) else X.shape[1], X.dtype, batch_size)


@lru_cache(maxsize=1)
def synthetic(rows, columns, classes=2, dtype="float64", non_zeros=None):
    """Random rows (CSR, given `non_zeros` a row) labelled by a linear model, with noise."""
    rng = np.random.default_rng(0)
    size = (rows, non_zeros or columns)
    is_bytes = dtype == "uint8"
    X = rng.integers(256, size=size, dtype=dtype) if is_bytes else rng.standard_normal(size, dtype)
    if non_zeros:
        # One value in each stripe of columns, so that indices are sorted and never repeat.
        stripe = columns // non_zeros
        indices = rng.integers(stripe, size=size) + stripe * np.arange(non_zeros)
        indptr = non_zeros * np.arange(rows + 1)
        X = sparse.csr_matrix((X.ravel(), indices.ravel(), indptr), shape=(rows, columns))
    scores = X @ rng.standard_normal((columns, classes), "float32")
    y = (scores - scores.mean(axis=0)).argmax(axis=1)
    noisy = rng.random(rows) < LABEL_NOISE
    y[noisy] = rng.integers(classes, size=noisy.sum())
    y[: 2 * classes] = np.arange(min(rows, 2 * classes)) % classes  # Every class occurs.
    return X, y


@lru_cache(maxsize=1)
def correlated(rows, columns, classes=2):
    """Columns of unit variance, neighbours correlated 0.9, with labels drawn from a softmax."""
    rng = np.random.default_rng(0)
    distance = np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))
    X = rng.standard_normal((rows, columns)) @ np.linalg.cholesky(0.9**distance).T
    scores = X @ rng.standard_normal((columns, classes))
    return X, (2 * scores / scores.std() + rng.gumbel(size=scores.shape)).argmax(axis=1)


def split(X, y, seed=0):
    """X_train, X_test, y_train, y_test: 70:30, stratified."""
    return train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)


def installed(path, package):
    if not path.exists():
        raise Unavailable(f"{path} is missing. It comes with Debian's {package}.")
    return path


@cache
def fashion_mnist(scale, part="train"):
    """Images of 784 bytes in 10 classes: 60,000 in the part "train" and 10,000 in "t10k"."""

    def read(name, header):
        path = installed(FASHION_MNIST / f"{part}-{name}-ubyte.gz", "dataset-fashion-mnist")
        return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)

    X, y = read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8).astype(int)
    return head(X, y, scaled(len(y), scale))


@cache
def fashion_mnist_floats(scale):
    X, y = fashion_mnist(scale)
    return X / np.float32(255), y


@cache
def wordnet(scale):
    """82,115 glosses of nouns in 26 classes, shuffled, as rows of unit length in 2^18 columns."""
    text = installed(WORDNET / "data.noun", "wordnet-base").read_text()
    entries = [line for line in text.splitlines() if not line.startswith(" ")]
    np.random.default_rng(0).shuffle(entries)
    entries = entries[: scaled(len(entries), scale)]
    glosses = [entry.partition("|")[2] for entry in entries]
    X = HashingVectorizer(n_features=2**18, alternate_sign=False).transform(glosses)
    return X, np.array([int(entry.split()[1]) for entry in entries])


def wordnet_classes(scale, classes):
    """WordNet with neighbouring classes merged, so that this many are left."""
    X, y = wordnet(scale)
    return X, np.unique(y, return_inverse=True)[1] * classes // len(np.unique(y))


# Each function below gives {name: a picklable function that returns X and y}, to be joined by `|`.


def dense(scale, rows, columns, classes=2, dtype="float64"):
    name = f"{rows:,} x {columns}" + f" {dtype}" * (dtype != "float64") + f", {classes} classes"
    return {name: partial(synthetic, scaled(rows, scale), columns, classes, dtype)}


def images(scale, dtype):
    load = {"uint8": fashion_mnist, "float32": fashion_mnist_floats}[dtype]
    return {f"Fashion-MNIST {dtype}, 10 classes": partial(load, scale)}


def text(scale, classes):
    return {f"WordNet, {classes} classes": partial(wordnet_classes, scale, classes)}


def iris():
    return {"Iris, 3 classes": partial(load_iris, return_X_y=True)}
