"""Default settings on raw data: held-out accuracy and fit time, beside scikit-learn."""

import warnings
from functools import cache, partial
from statistics import mean

import numpy as np
from scipy import sparse
from sklearn import datasets, linear_model
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench import checks, data, peers
from bench.report import Figure, Seconds, measure_rows, print_table
from bench.timing import race
from linclass import AdalineGD, AdalineSGD, LogisticSGD, Perceptron

LEARNERS = [Perceptron, AdalineGD, AdalineSGD, LogisticSGD]
SMALL = {
    "wine": datasets.load_wine,
    "breast cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
}
LARGE = ["Fashion-MNIST", "WordNet"]
SPLITS = 10
STREAM_BATCH = 32
EPOCHS = 10
# Where it diverges, scikit-learn would run for 1,000 epochs, a quarter of an hour on a large set.
MOST_PEER_EPOCHS = 20

ACCURACY_NOTE = f"""
The small sets are averaged over {SPLITS} stratified splits of 70:30. WordNet is split 80:20, and
Fashion-MNIST has its own test set. The reference is scikit-learn's Perceptron for the perceptron
and RidgeClassifier for the rest, on the original columns, standardized (WordNet's sparse rows have
unit length already). The target is the reference less 1 point, or 3 on the small sets, and 3 more
for one pass of `partial_fit` in batches of {STREAM_BATCH}. "Awkward" columns are rescaled from 1e-8
to 1e8, with a timestamp and a constant added. "scikit-learn, raw" is its default Perceptron, or
SGDClassifier with the same loss, given what linclass is given; on the large sets it is stopped
after {MOST_PEER_EPOCHS} epochs.
"""
TIME_NOTE = f"""
Both libraries run {EPOCHS} epochs with no early stop, and otherwise their defaults: linclass
standardizes and averages, and scikit-learn does neither. It has no batch descent, so AdalineGD
meets its squared-error SGD. The algorithms differ; training accuracies are shown, linclass first.
"""


def splits(name, scale):
    """A list of (X_train, X_test, y_train, y_test)."""
    if name in SMALL:
        X, y = SMALL[name](return_X_y=True)
        seeds = range(max(1, round(SPLITS * scale)))
        return [train_test_split(X, y, test_size=0.3, stratify=y, random_state=s) for s in seeds]
    if name == "WordNet":
        return [train_test_split(*data.wordnet(scale), test_size=0.2, shuffle=False)]
    (X, y), (X_test, y_test) = data.fashion_mnist(scale), data.fashion_mnist(scale, "t10k")
    return [(X, X_test, y, y_test)]


def held_out(train, name, scale, awkward=False):
    """Mean percent right of the models that `train(X, y)` returns."""
    prepare = data.awkward if awkward else lambda X: X
    return 100 * mean(
        train(prepare(X), y).score(prepare(X_test), y_test)
        for X, X_test, y, y_test in splits(name, scale)
    )


@cache
def reference(peer, name, scale):
    def train(X, y):
        model = peer() if sparse.issparse(X) else make_pipeline(StandardScaler(), peer())
        return model.fit(X, y)

    return held_out(train, name, scale)


@cache
def peer_on_raw_data(learner, name, scale, awkward):
    cap = {} if name in SMALL else {"max_iter": MOST_PEER_EPOCHS}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return held_out(peers.scikit_learn_default(learner, **cap).fit, name, scale, awkward)


def one_pass(learner, X, y):
    model, classes = learner(), np.unique(y)
    for start in range(0, len(y), STREAM_BATCH):
        batch = slice(start, start + STREAM_BATCH)
        model.partial_fit(X[batch], y[batch], classes)
    return model


def accuracy_row(learner, name, scale, awkward):
    peer = linear_model.Perceptron if learner is Perceptron else linear_model.RidgeClassifier
    best = reference(peer, name, scale)
    allowance = 3 if name in SMALL else 1

    def percent(train, points_lost):
        # Least squares is no yardstick for another loss, so LogisticSGD has no target.
        target = None if learner is LogisticSGD else best - points_lost
        return Figure(held_out(train, name, scale, awkward), at_least=target, unit="%")

    twin = AdalineSGD if learner is AdalineGD else learner  # One peer, fitted once for both.
    row = {
        "linclass, raw": percent(learner(random_state=0).fit, allowance),
        "reference, standardized": Figure(best, unit="%"),
        "scikit-learn, raw": Figure(peer_on_raw_data(twin, name, scale, awkward), unit="%"),
    }
    if name in LARGE and learner is not AdalineGD:
        row["linclass, one pass"] = percent(partial(one_pass, learner), allowance + 3)
    return row


def time_row(learner, load, repeats):
    X, y = load()
    ours = learner(n_iter=EPOCHS, random_state=0)
    theirs = peers.scikit_learn_default(learner, max_iter=EPOCHS, tol=None)
    calls = {"linclass": partial(ours.fit, X, y), "scikit-learn": partial(theirs.fit, X, y)}
    seconds, _ = race(calls, repeats)
    return {
        **{name: Seconds(time) for name, time in seconds.items()},
        "speed-up": Figure(seconds["scikit-learn"] / seconds["linclass"], at_least=2),
        "accuracy": checks.accuracies([ours.predict(X), theirs.predict(X)], y),
    }


def run(args):
    cases = {
        f"{learner.__name__} on {'awkward' if awkward else 'plain'} {name}": partial(
            accuracy_row, learner, name, args.scale, awkward
        )
        for awkward in (False, True)
        for name in [*SMALL, *LARGE]
        for learner in LEARNERS
    }
    print_table("Held-out accuracy with defaults", measure_rows(cases, args.only), ACCURACY_NOTE)

    loaders = {
        "digits": partial(datasets.load_digits, return_X_y=True),
        "500,000 x 20": partial(data.synthetic, data.scaled(500_000, args.scale), 20),
        "200,000 x 100": partial(data.synthetic, data.scaled(200_000, args.scale), 100),
        "Fashion-MNIST float32": partial(data.fashion_mnist_floats, args.scale),
        "WordNet": partial(data.wordnet, args.scale),
    }
    cases = {
        f"time of {learner.__name__}, {name}": partial(time_row, learner, load, args.repeats)
        for name, load in loaders.items()
        for learner in LEARNERS
    }
    print_table("Fit time with defaults", measure_rows(cases, args.only), TIME_NOTE)
