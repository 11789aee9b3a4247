"""Default settings on real data, beside StandardScaler + LogisticRegression."""

from functools import cache, partial
from statistics import mean

import numpy as np
from sklearn.feature_selection import VarianceThreshold
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench import data, peers, real
from bench.report import Figure, Lead, LossRatio, SpeedUp, Table, mean_ratios, percent, summary
from bench.timing import race, timed
from linclass import AdalineGD, LogisticGD

BATCH = [AdalineGD, LogisticGD]
LEARNERS = {peers.label(learner): learner for learner in peers.ONLINE + BATCH}
PEER = "`LogisticRegression`"


def models():
    ours = {name: learner(random_state=0) for name, learner in LEARNERS.items()}
    return {PEER: peers.scaled_logistic_regression()} | ours


@cache
def held_out(table, scale):
    """{measure: {model: its mean over the splits}}."""
    scores = {"accuracy": {}, "log loss": {}, "AUC": {}}
    for X, X_test, y, y_test in real.splits(*real.encoded(table, scale)):
        for name, model in models().items():
            found = {"accuracy": model.fit(X, y).score(X_test, y_test)}
            if hasattr(model, "predict_proba"):
                found["log loss"] = log_loss(y_test, model.predict_proba(X_test))
            if y.max() == 1:
                found["AUC"] = roc_auc_score(y_test, model.decision_function(X_test))
            for measure, score in found.items():
                scores[measure].setdefault(name, []).append(score)
    return {m: {name: mean(each) for name, each in found.items()} for m, found in scores.items()}


def accuracy(table, args):
    X, y = real.encoded(table, args.scale)
    scores = held_out(table, args.scale)["accuracy"]
    leads = {name: Lead(100 * (scores[name] - scores[PEER]), PEER) for name in LEARNERS}
    shape = {"Rows": f"{len(X):,}", "Columns": X.shape[1], "Classes": y.max() + 1}
    return shape | {PEER: percent(scores[PEER])} | leads


def loss(table, args):
    losses = dict(held_out(table, args.scale)["log loss"])
    theirs = losses.pop(PEER)
    ratios = {name: LossRatio(ours / theirs, peer=PEER) for name, ours in losses.items()}
    return {PEER: f"{theirs:.3f}"} | ratios


def auc(table, args):
    return {name: f"{area:.3f}" for name, area in held_out(table, args.scale)["AUC"].items()}


def time(table, args):
    X, _, y, _ = data.split(*real.encoded(table, args.scale))
    seconds, _ = race({n: partial(model.fit, X, y) for n, model in models().items()}, args.repeats)
    return {name: SpeedUp(seconds[name], seconds[PEER], PEER) for name in LEARNERS}


def those(rows, scale, condition):
    """The rows of the tables whose labels meet a condition."""
    return {table: row for table, row in rows.items() if condition(real.encoded(table, scale)[1])}


def summarize_accuracy(scale, rows):
    def points(statistic, condition):
        chosen = those(rows, scale, condition)
        return summary(chosen, lambda leads: f"{statistic(leads):+z.2f}", Lead)

    return rows | {
        "**Mean**": points(mean, lambda y: True),
        "**Mean, 3 classes or more**": points(mean, lambda y: y.max() > 1),
        "**Worst, under 1,000 rows**": points(min, lambda y: len(y) < 1_000),
        "**Worst of the rest**": points(min, lambda y: len(y) >= 1_000),
    }


def summarize_loss(rows):
    worst = summary(rows, lambda ratios: Figure(max(ratios)), LossRatio)
    return rows | {"**Geometric mean**": mean_ratios(rows), "**Worst**": worst}


def summarize_time(scale, rows):
    large = those(rows, scale, lambda y: len(y) >= 10_000)
    return rows | {
        "**Geometric mean**": mean_ratios(rows),
        "**The same, 10,000 rows or more**": mean_ratios(large),
    }


def fashion_mnist(share, scale):
    X, y = data.fashion_mnist(share * scale)
    X_test, y_test = data.fashion_mnist(scale, "t10k")
    peer = make_pipeline(StandardScaler(), LogisticRegression())
    return peer, X.astype(np.float32), X_test.astype(np.float32), y, y_test


def wordnet(scale):
    peer = make_pipeline(VarianceThreshold(), LogisticRegression(C=10))
    return peer, *train_test_split(*data.wordnet(scale), test_size=0.2, shuffle=False)


@cache
def fit_once(learner, load, scale):
    """The seconds and the accuracy of a learner or, given None, of the peer."""
    peer, X, X_test, y, y_test = load(scale)
    seconds, model = timed(partial((learner(random_state=0) if learner else peer).fit, X, y))
    return seconds, model.score(X_test, y_test)


def large(learner, load, args):
    time, score = fit_once(learner, load, args.scale)
    their_time, their_score = fit_once(None, load, args.scale)
    return {
        "Accuracy": percent(score),
        f"Points over {PEER}": Lead(100 * (score - their_score), PEER),
        "Speed-up": SpeedUp(time, their_time, PEER),
    }


def tables(args):
    def on_tables(measure, names=real.TABLES):
        return {name: partial(measure, name, args) for name in names}

    yield Table(
        "Accuracy on real tables",
        f"""Points of held-out accuracy over `StandardScaler` + {PEER}, run to convergence. linclass
        has its defaults and unscaled columns. For both, categories are one-hot and gaps hold the
        median. Splits are 70:30 and stratified, and tables under 5,000 rows average five.""",
        on_tables(accuracy),
        arrange=partial(summarize_accuracy, args.scale),
    )
    yield Table(
        "Log loss on real tables",
        "The peer's held-out log loss, and linclass's as a multiple of it. Lower is better.",
        on_tables(loss),
        arrange=summarize_loss,
    )
    yield Table(
        "Ranking a rare class",
        "Area under the ROC curve. One loan in twenty is bad, so accuracy says little here.",
        on_tables(auc, ["lending_club"]),
    )
    yield Table(
        "Fit time on real tables",
        f"Speed-up of those default fits over `StandardScaler` + {PEER}, on the first split.",
        on_tables(time),
        arrange=partial(summarize_time, args.scale),
    )
    yield Table(
        "Images and text",
        f"""One default fit each. Fashion-MNIST is float32 and has its own test set; {PEER} gets it
        standardized. WordNet is split 80:20; {PEER} gets only the columns that occur, and `C=10` to
        suit rows of unit length. On both it stops at its default of 100 iterations. The batch
        learners, which converge fully, are slow on the images, and get a fifth of them.""",
        {
            f"{name}, {peers.label(learner)}": partial(large, learner, load, args)
            for name, load, learners in [
                ("Fashion-MNIST", partial(fashion_mnist, 1), peers.ONLINE),
                ("A fifth of Fashion-MNIST", partial(fashion_mnist, 0.2), BATCH),
                ("WordNet", wordnet, LEARNERS.values()),
            ]
            for learner in learners
        },
        corner="Fit",
    )
