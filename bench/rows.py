"""One call of `LogisticSGD` on one row, in a stream of rows that are ready in the form named."""

from functools import partial

import numpy as np
import pandas as pd

from bench import checks, data, peers
from bench.against import Job
from bench.report import SpeedUp, Table
from bench.timing import race
from linclass import AdalineSGD, LogisticSGD, Perceptron

ROWS = 1_000
PEER_ROWS = 100  # scikit-learn takes a hundred times as long over each.
COLUMNS, NON_ZEROS = 20, 30
DENSE = f"{COLUMNS} columns"

# A row's form: the arguments of its data, and how X is cut into rows.
FORMS = {
    DENSE: ((COLUMNS,), list),
    f"{COLUMNS} columns, 10 classes": ((COLUMNS, 10), list),
    "CSR, 2¹⁴ columns": ((2**14, 2, "float64", NON_ZEROS), list),
    "CSR, 2²² columns": ((2**22, 2, "float64", NON_ZEROS), list),
    "DataFrame": ((COLUMNS,), lambda X: [as_frame(row[None]) for row in X]),
}
CALLS = [
    ("partial_fit", DENSE, ""),
    ("partial_fit", DENSE, "a numeric rate"),
    ("partial_fit", DENSE, "a sample weight"),
    ("partial_fit", DENSE, "class weights"),
    ("partial_fit", f"{COLUMNS} columns, 10 classes", ""),
    ("partial_fit", "CSR, 2¹⁴ columns", ""),
    ("partial_fit", "CSR, 2²² columns", ""),
    ("predict", DENSE, ""),
    ("predict", "CSR, 2¹⁴ columns", ""),
    ("predict", "DataFrame", ""),
    ("predict_proba", DENSE, ""),
    ("predict_proba", f"{COLUMNS} columns, 10 classes", ""),
]


def as_frame(X):
    return pd.DataFrame(X).add_prefix("x")


def each(call, *columns):
    """A function that makes one call a row, and returns the results."""
    return lambda: list(map(call, *columns))


def stream(form, scale):
    shape, cut = FORMS[form]
    X, y = data.synthetic(data.scaled(ROWS, scale), *shape)
    return as_frame(X) if form == "DataFrame" else X, y, cut(X)


def options(twist):
    return {"class_weight": {0: 1.0, 1: 2.0}} if twist == "class weights" else {}


def job(method, form, twist, scale):
    X, y, rows = stream(form, scale)
    model = LogisticSGD(0.01 if twist == "a numeric rate" else "auto", **options(twist))
    model.partial_fit(X, y)
    call = getattr(model, method)
    if twist == "a sample weight":
        call = partial(call, sample_weight=[2.0])
    columns = (rows, y.tolist()) if method == "partial_fit" else (rows,)
    return Job(each(call, *columns), partial(model.score, X, y), len(rows))


def name_of(method, form, twist):
    return f"`{method}`, {form}" + (twist and f", {twist}")


def jobs(args):
    return {name_of(*call): {"Speed-up": partial(job, *call, args.scale)} for call in CALLS}


def against_scikit_learn(method, form, twist, args):
    ours = job(method, form, twist, args.scale)
    X, y, rows = stream(form, args.scale)
    model = peers.scikit_learn(LogisticSGD, 0.01, 1, **options(twist))
    call = getattr(model.partial_fit(X, y, np.unique(y)), method)
    if twist == "a sample weight":
        call = partial(call, sample_weight=[2.0])
    rows = [row[None] if row.ndim == 1 else row for row in rows[:PEER_ROWS]]
    theirs = each(call, rows, y[:, None]) if method == "partial_fit" else each(call, rows)
    seconds, _ = race({"ours": ours.call, "theirs": theirs}, args.repeats)
    times = seconds["ours"] / ours.calls, seconds["theirs"] / len(rows)
    return {"Speed-up": SpeedUp(*times, "scikit-learn")}


def against_river(learner, columns, args):
    X, y = data.synthetic(data.scaled(ROWS, args.scale), columns)
    rows, dicts, targets = list(X), [dict(enumerate(x)) for x in X.tolist()], (2 * y - 1).tolist()
    eta = 0.5 if learner is Perceptron else data.stable_rate(columns)
    ours, river = peers.textbook(learner, eta, 1), peers.river(learner, eta)
    bare = peers.NumpyRows(columns, eta)
    labels = targets if learner is AdalineSGD else [target > 0 for target in targets]
    learning = {
        "linclass": each(ours.partial_fit, rows, targets),
        "river": each(river.learn_one, dicts, labels),
        "bare numpy": each(bare.update(learner), rows, targets),
    }
    for call in learning.values():
        call()
    checks.same_numbers(ours.w_, [river.intercept, *(river.weights[j] for j in range(columns))])
    checks.same_numbers(ours.w_, bare.weights)

    def speed_ups(calls):
        seconds = {name: time / len(rows) for name, time in race(calls, args.repeats)[0].items()}
        time = seconds.pop("linclass")
        return [SpeedUp(time, their_time, peer) for peer, their_time in seconds.items()]

    predicting = {"linclass": each(ours.predict, rows), "river": each(river.predict_one, dicts)}
    names = ["Learning, over river", "Learning, over bare numpy", "Predicting, over river"]
    return dict(zip(names, speed_ups(learning) + speed_ups(predicting), strict=True))


def tables(args):
    yield Table(
        "One row against scikit-learn",
        f"""{__doc__} Settings are the defaults, there are two classes unless more are named, and a
        CSR row has {NON_ZEROS} non-zeros. The peer is `SGDClassifier`.""",
        {name_of(*call): partial(against_scikit_learn, *call, args) for call in CALLS},
        corner="Call",
    )
    yield Table(
        "One row against river and numpy",
        """All three have the same numeric rate, and reach the same weights. river's rows are ready
        as dicts. The bare numpy update checks nothing and keeps no history.""",
        {
            f"{peers.label(learner)}, {columns} columns": partial(
                against_river, learner, columns, args
            )
            for columns in (4, 100)
            for learner in peers.ONLINE
        },
        corner="Learner",
    )
