"""The data sets: synthetic ones of any shape, and real ones from Debian and scikit-learn."""

import gzip
import math
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer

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


def awkward(X):
    """X with its columns rescaled from 1e-8 to 1e8, a rising timestamp and a constant column."""
    rows, columns = X.shape
    factors = np.random.default_rng(0).permutation(np.logspace(-8, 8, columns))
    extra = np.column_stack([np.linspace(1.70e9, 1.73e9, rows), np.full(rows, 7.0)])
    if sparse.issparse(X):
        return sparse.hstack([X @ sparse.diags(factors), extra], format="csr")
    return np.hstack([X * factors, extra])
