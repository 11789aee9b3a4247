"""Default settings on steady and drifting streams, beside river."""

from functools import partial

import numpy as np

from bench import data, peers, real
from bench.report import Lead, Table, percent

ROWS, COLUMNS = 10_000, 10


# How far the rule that labels the rows has turned, at each moment from 0 to 1.
DRIFTS = {
    "Steady": np.zeros_like,
    "A new rule every 2,500 rows": lambda moment: np.floor(4 * moment) * np.pi / 2,
    "A rule that rotates once": lambda moment: 2 * np.pi * moment,
}


def synthetic(drift, classes, scale):
    rng, rows = np.random.default_rng(0), data.scaled(ROWS, scale)
    X = rng.standard_normal((rows, COLUMNS))
    first, second = X @ rng.standard_normal((2, COLUMNS, classes))
    angle = DRIFTS[drift](np.arange(rows) / rows)[:, None]
    scores = np.cos(angle) * first + np.sin(angle) * second
    return X, (scores + 0.3 * rng.gumbel(size=scores.shape)).argmax(axis=1)


def shifted(scale):
    X, y = synthetic("Steady", 2, scale)
    X[len(X) // 2 :, 0] += 50
    return X, y


def progressive_accuracy(predict, learn, rows, labels):
    """Each row but the first is predicted, and then learned."""
    learn(rows[0], labels[0])
    right = 0
    for row, label in zip(rows[1:], labels[1:], strict=True):
        right += predict(row) == label
        learn(row, label)
    return right / (len(rows) - 1)


def against_river(load):
    X, y = load()
    classes, labels = np.unique(y), y.tolist()
    river, dicts = peers.river_with_scaler(len(classes)), [dict(enumerate(x)) for x in X.tolist()]
    theirs = progressive_accuracy(river.predict_one, river.learn_one, dicts, labels)
    row = {"river": percent(theirs)}
    for learner in peers.ONLINE:
        model = learner()
        learn = partial(model.partial_fit, classes=classes)
        ours = progressive_accuracy(model.predict, learn, list(X), labels)
        row[peers.label(learner)] = Lead(100 * (ours - theirs), "river")
    return row


def tables(args):
    streams = {
        f"{drift}, {classes} classes": partial(synthetic, drift, classes)
        for drift in DRIFTS
        for classes in (2, 5)
    }
    streams |= {"A column jumps by 50 deviations": shifted, "hotel_rates": real.hotel_rates}
    yield Table(
        "Accuracy on streams",
        f"""Each row is predicted and then learned. Figures are points over river's `StandardScaler`
        with its logistic or softmax regression at a rate of 0.05. linclass has its defaults.
        Synthetic streams have {ROWS:,} rows of {COLUMNS} columns and noisy labels. hotel_rates is
        15,402 real bookings by date, labelled by whether the price is above the median.""",
        {name: partial(against_river, partial(load, args.scale)) for name, load in streams.items()},
        corner="Stream",
    )
