"""The other public calls: mini-batches, long streams, prediction, threads, files and growth."""

import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import linclass
from bench import checks, data, peers
from bench.report import Figure, SpeedUp, Table
from bench.timing import peak_bytes, race
from linclass import AdalineSGD, LogisticGD, LogisticSGD

EPOCHS = 5


def versus(args, ours, theirs, peer="scikit-learn", check=None):
    seconds, results = race({"ours": ours, "theirs": theirs}, args.repeats)
    if check:
        check(*results.values())
    return {"Speed-up": SpeedUp(*seconds.values(), peer)}


def accuracies(ours, theirs, X, y):
    scores = (checks.training_accuracy(model, X, y) for model in (ours, theirs))
    return {"Accuracy": " / ".join(f"{score:.0%}" for score in scores)}


def in_fortran_order(sets):
    def reordered(load):
        X, y = load()
        return np.asfortranarray(X), y

    return {f"{name}, Fortran order": partial(reordered, load) for name, load in sets.items()}


def fit(learner, batch_size, automatic, load, args):
    X, y = load()
    eta = "auto" if automatic else data.rate_for(X, batch_size)
    batches = {"batch_size": batch_size} if batch_size > 1 else {}
    ours = peers.textbook(learner, eta, EPOCHS, **batches)
    theirs = peers.scikit_learn(learner, data.rate_for(X), EPOCHS)
    row = versus(args, partial(ours.fit, X, y), partial(theirs.fit, X, y))
    return row | accuracies(ours, theirs, X, y)


def long_stream(automatic, load, args):
    X, y = load()
    eta = data.rate_for(X)
    ours = peers.textbook(LogisticSGD, "auto" if automatic else eta, 1)
    theirs = peers.scikit_learn(LogisticSGD, eta, 1)
    calls = (partial(model.partial_fit, X, y, np.unique(y)) for model in (ours, theirs))
    return versus(args, *calls) | accuracies(ours, theirs, X, y)


def twins(X, y):
    """Logistic models of both libraries with the same weights."""
    eta, subset = data.rate_for(X), data.head(X, y, 2_000)
    ours = peers.textbook(LogisticSGD, eta, 1).fit(*subset)
    theirs = peers.scikit_learn(LogisticSGD, eta, 1).fit(*subset)
    peers.share_weights(ours, theirs)
    return ours, theirs


def prediction(method, load, args):
    X, y = load()
    ours, theirs = (partial(getattr(model, method), X) for model in twins(X, y))
    check = checks.same_predictions if method == "predict" else checks.same_numbers
    return versus(args, ours, theirs, check=check)


def threaded_fit(learner, load, args):
    X, y = load()
    two, one = (partial(learner(n_iter=EPOCHS, random_state=0, n_jobs=n).fit, X, y) for n in (2, 1))
    return versus(args, two, one, "one thread", lambda a, b: checks.same_numbers(a.w_, b.w_))


def threaded_prediction(load, args):
    X, y = load()
    two, one = (partial(twins(X, y)[0].set_params(n_jobs=n).predict, X) for n in (2, 1))
    return versus(args, two, one, "one thread", checks.same_predictions)


def file(action, args):
    model, other = twins(*data.synthetic(200, 784, 10))
    with TemporaryDirectory() as folder:
        path, pickled = Path(folder, "model"), Path(folder, "pickle")
        calls = {
            "save": (partial(model.save, path), lambda: pickled.write_bytes(pickle.dumps(other))),
            "load": (partial(linclass.load, path), lambda: pickle.loads(pickled.read_bytes())),
        }
        for save in calls["save"]:
            save()
        checks.same_numbers(*(checks.weights_of(load()) for load in calls["load"]))
        return versus(args, *calls[action], "a plain pickle")


def start_up(args):
    ours, theirs = (
        partial(subprocess.run, [sys.executable, "-c", f"import {name}"], check=True)
        for name in ("linclass", "sklearn.linear_model")
    )
    return versus(args, ours, theirs)


def growth(model, load, args):
    X, y = load()
    calls = {n: partial(model.fit, *data.head(X, y, len(y) // n)) for n in (1, 10)}
    (all_rows, a_tenth), peak = race(calls, args.repeats)[0].values(), peak_bytes(calls[1])
    return {
        "Time, over a tenth of the rows": Figure(all_rows / a_tenth),
        "Peak bytes a row": f"{peak / len(y):.0f}",
    }


def tables(args):
    dense, label = partial(data.dense, args.scale), peers.label
    two_classes, ten_classes = dense(200_000, 100), dense(50_000, 100, 10)

    cases = {
        f"{label(learner)}, {rate}, batches of {size}, {name}": (learner, size, automatic, load)
        for name, load in (two_classes | ten_classes).items()
        for learner, size in [(AdalineSGD, 32), (LogisticSGD, 256)]
        for rate, automatic in [("automatic rate", True), ("numeric rate", False)]
    } | {
        f"{label(LogisticSGD)}, automatic rate, {name}": (LogisticSGD, 1, True, load)
        for name, load in in_fortran_order(two_classes | ten_classes).items()
    }
    yield Table(
        "Mini-batches and Fortran order",
        f"""Fits of {EPOCHS} epochs. scikit-learn has no mini-batches, so its `SGDClassifier` takes
        single rows. Accuracy is on training rows, linclass first.""",
        {name: partial(fit, *case, args) for name, case in cases.items()},
        corner="Fit",
    )

    both = two_classes | ten_classes
    yield Table(
        "Long calls of `partial_fit`",
        """`LogisticSGD` against `SGDClassifier`, with all rows in each call. With an automatic rate
        each row also updates the scales and the average, and is tested for drift. Accuracy is on
        those rows, after as many calls as each side had time for, linclass first.""",
        {
            f"{rate} rate, {name}": partial(long_stream, rate == "Automatic", load, args)
            for name, load in (dense(1_000_000, 8) | both | data.text(args.scale, 2)).items()
            for rate in ("Automatic", "Numeric")
        },
        corner="Call",
    )

    sets = dense(1_000_000, 20) | both | dense(200_000, 100, 2, "float32")
    sets |= dense(20_000, 768, 100) | dense(20_000, 768, 100, "float32")
    sets |= data.images(args.scale, "float32") | data.text(args.scale, 26)
    sets |= in_fortran_order(two_classes | dense(50_000, 100, 50))
    yield Table(
        "Prediction",
        "Against scikit-learn's `SGDClassifier` with the same weights. The results are the same.",
        {
            f"`{method}`, {name}": partial(prediction, method, load, args)
            for method, its_sets in [("predict", sets), ("predict_proba", both)]
            for name, load in its_sets.items()
        },
        corner="Call",
    )

    cases = {
        f"{label(learner)}, {name}": partial(threaded_fit, learner, load, args)
        for name, load in (dense(20_000, 768, 100) | dense(100_000, 100, 50)).items()
        for learner in [*peers.ONLINE, LogisticGD]
    } | {
        f"`predict`, {name}": partial(threaded_prediction, load, args)
        for name, load in (two_classes | dense(200_000, 100, 10)).items()
    }
    yield Table(
        "Two threads",
        f"`n_jobs=2` against one thread, with the same results. Fits are {EPOCHS} default epochs.",
        cases,
        corner="Call",
    )

    yield Table(
        "Files and start-up",
        """Against a plain pickle of scikit-learn's model, which neither waits for the disk nor
        verifies anything, and against importing `sklearn.linear_model`.""",
        {
            "`save`, 10 x 784 weights": partial(file, "save", args),
            "`load`, 10 x 784 weights": partial(file, "load", args),
            "Starting Python and importing": partial(start_up, args),
        },
        corner="Call",
    )

    yield Table(
        "Growth",
        f"Default fits, with {EPOCHS} epochs for the online learner. Memory is what a fit adds.",
        {
            f"{label(type(model))}, {name}": partial(growth, model, load, args)
            for name, load in dense(2_000_000, 20).items()
            for model in (LogisticSGD(n_iter=EPOCHS), LogisticGD())
        },
        corner="Fit",
    )
