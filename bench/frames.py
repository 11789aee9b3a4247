"""Data as it comes: frames with categories and gaps, and rows as dicts."""

from functools import partial
from statistics import mean

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bench import data, peers, real
from bench.report import Lead, SpeedUp, Table, percent, with_geometric_mean
from bench.timing import peak_bytes, race
from linclass import LogisticGD, LogisticSGD

WITH_CATEGORIES = "crabs Soybean DNA hpc_data credit_data lending_club diamonds Fertility"
PEER = "the pipeline"
LEVELS = 100_000
DICT_ROWS = 1_000


def pipeline():
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include="category")),
        remainder=numbers,
    )
    return make_pipeline(columns, LogisticRegression(max_iter=1000))


def raw_frame(table, args):
    splits = real.splits(*real.frame(table, args.scale))
    models = {PEER: pipeline()} | {
        peers.label(learner): learner(missing="learn", random_state=0)
        for learner in (LogisticSGD, LogisticGD)
    }
    scores = {
        name: mean(model.fit(X, y).score(X_test, y_test) for X, X_test, y, y_test in splits)
        for name, model in models.items()
    }
    X, _, y, _ = splits[0]
    seconds, _ = race({name: partial(m.fit, X, y) for name, m in models.items()}, args.repeats)
    their_time, their_score = seconds.pop(PEER), scores.pop(PEER)
    row = {"The pipeline": percent(their_score)}
    for name, score in scores.items():
        row[f"{name} points"] = Lead(100 * (score - their_score), PEER)
        row[f"{name} speed-up"] = SpeedUp(seconds[name], their_time, PEER)
    return row


def many_levels(rows, args):
    rng, rows = np.random.default_rng(0), data.scaled(rows, args.scale)
    levels = data.scaled(LEVELS, args.scale)
    numbers, codes = rng.standard_normal((rows, 4)), rng.integers(levels, size=rows)
    y = numbers.sum(axis=1) + rng.standard_normal(levels)[codes] + rng.logistic(size=rows) > 0
    user = pd.Categorical.from_codes(codes, [f"user {i}" for i in range(levels)])
    X = pd.DataFrame(numbers).add_prefix("x").assign(user=user)
    X, X_test, y, y_test = X[: rows * 9 // 10], X[rows * 9 // 10 :], *np.split(y, [rows * 9 // 10])
    ours, theirs = LogisticSGD(random_state=0), pipeline()
    calls = {"ours": partial(ours.fit, X, y), "theirs": partial(theirs.fit, X, y)}
    seconds, _ = race(calls, args.repeats)
    peak = peak_bytes(calls["ours"])
    return {
        "Peak memory": f"{peak / 1e6:.0f} MB",
        "Bytes a row": f"{peak / len(X):.0f}",
        "Points": Lead(100 * (ours.score(X_test, y_test) - theirs.score(X_test, y_test)), PEER),
        "Speed-up": SpeedUp(*seconds.values(), PEER),
    }


def dict_rows(keys, args):
    X, y = data.synthetic(data.scaled(DICT_ROWS, args.scale), keys)
    rows, labels = pd.DataFrame(X).add_prefix("x").to_dict("records"), (y == 1).tolist()
    river, ours = peers.river_with_scaler(2), LogisticSGD()
    adapter = peers.optional("linclass.river").Classifier(LogisticSGD())

    def stream(predict, learn):
        def guesses():
            return [(predict(x), learn(x, t))[0] for x, t in zip(rows, labels, strict=True)]

        learn(rows[0], labels[0])
        return guesses

    calls = {
        "river": stream(river.predict_one, river.learn_one),
        "`LogisticSGD`": stream(ours.predict, ours.partial_fit),
        "`linclass.river.Classifier`": stream(adapter.predict_one, adapter.learn_one),
    }
    theirs, *scores = (np.mean(np.equal(call(), labels)) for call in calls.values())
    seconds = {name: time / len(rows) for name, time in race(calls, args.repeats)[0].items()}
    their_time = seconds.pop("river")
    row = {name: SpeedUp(time, their_time, "river") for name, time in seconds.items()}
    return row | {"Points": Lead(100 * (min(scores) - theirs), "river")}


def tables(args):
    yield Table(
        "From a raw frame to a model",
        """The real tables that have categories or gaps, as pandas frames, split as above. linclass
        has `missing="learn"`. The pipeline is a `ColumnTransformer` that encodes categories, and
        imputes, flags and scales numbers, before `LogisticRegression`. Points are of held-out
        accuracy over it.""",
        {table: partial(raw_frame, table, args) for table in WITH_CATEGORIES.split()},
        arrange=with_geometric_mean,
    )
    yield Table(
        f"A column of {LEVELS:,} levels",
        """A default `LogisticSGD` fit on that column and four numbers, against the same pipeline.
        Another ninth as many rows are held out. Memory is what the fit adds, model included.""",
        {f"{n:,} rows": partial(many_levels, n * 10 // 9, args) for n in (250_000, 1_000_000)},
    )
    yield Table(
        "Rows as dicts",
        """Predicting and then learning one dict of numbers, against river's `StandardScaler` and
        `LogisticRegression`. Points are of accuracy over river, on the first pass.""",
        {f"{keys} keys": partial(dict_rows, keys, args) for keys in (4, 20, 100)},
        corner="Row",
    )
