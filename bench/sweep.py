"""Random calls, shapes, layouts and options, to find where linclass is slowest."""

import math
import random
import sys
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from bench import checks, data, peers
from bench.peers import ONLINE
from bench.report import Figure, SpeedUp, Table, Unavailable
from bench.timing import race
from linclass import AdalineGD, AdalineSGD, LogisticSGD, Perceptron

EVERY = [*ONLINE, AdalineGD]
SETUP_ROWS = 1_000  # A model is trained on these before `partial_fit` or `predict` is timed.
SLOWEST_SHOWN = 8
MOST_MLXTEND_STEPS = 20_000  # It takes tens of microseconds over each.

LAYOUTS = {
    "C order": lambda X: X,
    "Fortran order": np.asfortranarray,
    "CSR": lambda X: X,
    "pandas": pd.DataFrame,
    "polars": partial(pl.from_numpy, orient="row"),
    "Arrow": lambda X: pa.table({f"x{j}": column for j, column in enumerate(X.T)}),
}

# Our option, scikit-learn's nearest, and the learners that have it. Stopping rules are watched but
# given the patience never to fire, so that the epochs stay equal.
PATIENT = {"tol": 1e-3, "n_iter_no_change": 100}
STREAM_OPTIONS = [
    ({"l2": 1e-4}, {"penalty": "l2", "alpha": 1e-4}, EVERY),
    ({"l1": 1e-4}, {"penalty": "l1", "alpha": 1e-4}, ONLINE),
    ({"average": True}, {"average": True}, ONLINE),
    ({"standardize": True}, {}, EVERY),
    ({"fit_intercept": False}, {"fit_intercept": False}, EVERY),
    ({"schedule": "invscaling"}, {"learning_rate": "invscaling"}, ONLINE),
    ({"margin": 1.0}, {"loss": "hinge"}, [Perceptron]),
    ({"multiclass": "argmax"}, {}, [Perceptron]),
]
FIT_OPTIONS = [
    *STREAM_OPTIONS,
    ({"shuffle": False}, {"shuffle": False}, ONLINE),
    ({"class_weight": "balanced"}, {"class_weight": "balanced"}, EVERY),
    ({"pocket": True}, {}, [Perceptron]),
    ({"schedule": "adaptive", **PATIENT}, {"learning_rate": "adaptive", **PATIENT}, ONLINE),
    (PATIENT, PATIENT, EVERY),
    ({"validation_fraction": 0.2, **PATIENT}, {"early_stopping": True, **PATIENT}, EVERY),
]

NOTE = """
Calls, rows, columns, classes, dtypes, layouts, labels, options and batch sizes are drawn at random.
scikit-learn's SGD has no mini-batches, batch descent or automatic rate, so it runs as many epochs
of single rows at a constant rate, with its nearest option if it has one. Where they do the same
job, mlxtend, a numba loop and bare numpy run too. The last two check nothing, are given labels
ready encoded, and must reach the same weights.
"""


@dataclass
class Case:
    method: str
    learner: type
    epochs: int
    rows: int
    columns: int
    classes: int
    dtype: str
    layout: str
    string_labels: bool
    weighted: bool
    automatic: bool
    batch_size: int
    options: dict
    peer_options: dict

    @property
    def non_zeros(self):
        return min(1 + self.columns // 20, 50) if self.layout == "CSR" else None

    @property
    def width(self):
        return self.non_zeros or self.columns

    @property
    def work(self):
        """Roughly the seconds of scikit-learn's call, or of making the data if that is more."""
        passes = self.epochs * (1 if self.classes == 2 else self.classes)
        making = 2e-8 * self.rows * (self.width + self.classes)
        training = 1e-9 * passes * self.rows * (150 + 3 * self.width)
        return making if self.method == "predict" else max(making, training)

    @property
    def eta(self):
        rows_a_step = self.rows if self.learner is AdalineGD else self.batch_size
        return data.stable_rate(self.width, self.dtype, rows_a_step)

    @property
    def settings(self):
        batches = {"batch_size": self.batch_size} if self.batch_size > 1 else {}
        return batches | self.options

    def model(self):
        if self.automatic:
            return self.learner(n_iter=self.epochs, random_state=0, **self.settings)
        return peers.textbook(self.learner, self.eta, self.epochs, **self.settings)

    def peer(self):
        eta = data.stable_rate(self.width, self.dtype)
        options = self.peer_options | ({"shuffle": False} if self.method == "partial_fit" else {})
        return peers.scikit_learn(self.learner, eta, self.epochs, **options)

    def __str__(self):
        settings = {"eta": "auto" if self.automatic else self.eta, "n_iter": self.epochs}
        arguments = ", ".join(f"{k}={v!r}" for k, v in (settings | self.settings).items())
        facts = [
            f"`{self.learner.__name__}({arguments}).{self.method}`",
            f"{self.rows:,} x {self.columns:,} {self.dtype}",
            f"CSR with {self.non_zeros} a row" if self.non_zeros else self.layout,
            f"{self.classes} {'string' if self.string_labels else 'integer'} classes",
        ]
        return ", ".join(facts + ["sample weights"] * self.weighted)


def draw(seed, number, most_work, scale):
    """Each case has a generator of its own, so that it can be run again alone."""
    rng = random.Random(f"{seed} {number}")

    def between(low, high):
        return round(low * (high / low) ** rng.random())

    method = rng.choices(["fit", "partial_fit", "predict"], [4, 1, 1])[0]
    learner = rng.choice(ONLINE if method == "partial_fit" else EVERY)
    pool = {"fit": FIT_OPTIONS, "partial_fit": STREAM_OPTIONS, "predict": []}[method]
    pool = [(ours, theirs) for ours, theirs, learners in pool if learner in learners]
    options, peer_options = rng.choice(pool) if pool and rng.random() < 0.4 else ({}, {})
    has_batches = learner in (AdalineSGD, LogisticSGD) and method != "predict"
    is_binary = rng.random() < 0.5
    draw_shape = partial(
        Case,
        method=method,
        learner=learner,
        epochs=rng.choice([10, 50] if learner is AdalineGD else [5, 10]) if method == "fit" else 1,
        dtype=rng.choices(["float64", "float32", "uint8"], [3, 2, 1])[0],
        layout=rng.choices(list(LAYOUTS), [7, 2, 3, 1, 1, 1])[0],
        string_labels=rng.random() < 0.2,
        weighted=method != "predict" and rng.random() < 0.1,
        automatic=rng.random() < 0.4,
        batch_size=between(2, 1024) if has_batches and rng.random() < 0.4 else 1,
        options=options,
        peer_options=peer_options,
    )
    # Only the shape is drawn again, so the cap favours no learner or option.
    for _ in range(10_000):
        classes = 2 if is_binary else between(3, 100)
        rows = between(max(100, 20 * classes), 10_000_000)
        case = draw_shape(rows=rows, columns=between(2, 5_000), classes=classes)
        if case.work <= most_work:
            case.rows = max(data.scaled(rows, scale), 20 * classes)
            return case
    raise ValueError(f"No shape of case {number} fits within --work {most_work}.")


def numba_loop(case, X, codes):
    loop = peers.optional("bench.numba_loops").fit
    settings = case.classes, case.eta, case.epochs, case.batch_size
    call = partial(loop, case.learner, X, codes, *settings)
    call()  # Compiling is not timed.
    return call


def mlxtend_fit(case, X, codes, batches):
    model = peers.mlxtend(case.learner, case.eta, case.epochs, batches)
    return partial(model.fit, X, codes)


def other_peers(case, X, codes):
    """The calls of the peers that do this very job: a plain textbook fit."""
    if case.method != "fit" or case.automatic or case.options or case.weighted:
        return {}
    calls, makers = {}, {}
    is_dense, is_array = case.layout != "CSR", isinstance(X, np.ndarray)
    if case.learner is AdalineGD and (is_array or not is_dense):
        calls["bare numpy"] = partial(peers.numpy_gd, X, codes, case.eta, case.epochs)
    if case.learner is not AdalineGD and is_dense:
        makers["a numba loop"] = partial(numba_loop, case, X, codes)
    batches = 1 if case.learner is AdalineGD else math.ceil(case.rows / case.batch_size)
    if is_array and case.classes == 2 and batches * case.epochs <= MOST_MLXTEND_STEPS:
        makers["mlxtend"] = partial(mlxtend_fit, case, X, codes, batches)
    for name, make in makers.items():
        try:
            calls[name] = make()
        except Unavailable as reason:
            print(f"Skipped {name}: {reason}", file=sys.stderr)
    return calls


def measure(case, repeats):
    X, codes = data.synthetic(case.rows, case.columns, case.classes, case.dtype, case.non_zeros)
    arrange = LAYOUTS[case.layout]
    X, first_rows = arrange(X), arrange(X[:SETUP_ROWS])
    names = np.array([f"class {k:02}" for k in range(case.classes)])
    y = names[codes] if case.string_labels else codes
    weights = np.random.default_rng(0).uniform(0.5, 1.5, case.rows) if case.weighted else None
    models = {"linclass": case.model(), "scikit-learn": case.peer()}
    if case.method == "partial_fit":
        for model in models.values():
            model.partial_fit(first_rows, y[:SETUP_ROWS], classes=np.unique(y))
    if case.method == "predict":
        peers.share_weights(*(model.fit(first_rows, y[:SETUP_ROWS]) for model in models.values()))
        calls = {name: partial(model.predict, X) for name, model in models.items()}
    else:
        calls = {
            name: partial(getattr(model, case.method), X, y, sample_weight=weights)
            for name, model in models.items()
        }
    others = other_peers(case, X, codes)
    seconds, results = race(calls | others, repeats)

    time = seconds.pop("linclass")
    row = {f"Over {peer}": SpeedUp(time, their_time, peer) for peer, their_time in seconds.items()}
    for peer in others.keys() - {"mlxtend"}:
        checks.same_numbers(results["linclass"].w_, results[peer])
    if case.method == "predict":
        checks.same_predictions(results["linclass"], results["scikit-learn"])
    return row


def by_call_and_peer(cases, rows):
    groups = {}
    for name, row in rows.items():
        for cell in row.values():
            groups.setdefault(f"`{cases[name].method}`, {cell.peer}", []).append(cell.value)
    return {
        name: {
            "Draws": len(ratios),
            "Geometric mean": Figure(geometric_mean(ratios)),
            "Worst": Figure(min(ratios)),
            "Best": Figure(max(ratios)),
        }
        for name, ratios in sorted(groups.items())
    }


def times_of(row):
    # As text, since the whole sweep already lists those that a peer wins.
    return {"Speed-up": str(row["Over scikit-learn"])}


def tables(args):
    drawn = (draw(args.seed, number, args.work, args.scale) for number in range(args.cases))
    cases = {str(case): case for case in drawn}
    sweep = Table(
        "Speed-up on random calls",
        NOTE,
        {name: partial(measure, case, args.repeats) for name, case in cases.items()},
        corner="Call and peer",
        arrange=partial(by_call_and_peer, cases),
    )
    yield sweep
    ranked = sorted(sweep.rows, key=lambda name: sweep.rows[name]["Over scikit-learn"].value)
    yield Table(
        "The least gains on random calls",
        "These are the draws above with the lowest speed-up over scikit-learn.",
        {name: partial(times_of, sweep.rows[name]) for name in ranked[:SLOWEST_SHOWN]},
        corner="Call",
    )
