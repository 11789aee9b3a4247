"""Whole fits of 5 epochs, with every other setting at its default."""

from functools import partial
from statistics import geometric_mean, mean

from bench import charts, checks, data, peers
from bench.against import Job
from bench.report import Chart, Figure, SpeedUp, Table, with_geometric_mean
from bench.timing import race

EPOCHS = 5


def data_sets(args):
    dense = partial(data.dense, args.scale)
    if args.shape:
        return dense(*args.shape, args.classes, args.dtype)
    return (
        dense(10_000, 768, 100)
        | dense(15_000, 512, 50)
        | data.images(args.scale, "uint8")
        | data.images(args.scale, "float32")
        | dense(200_000, 100, 10)
        | dense(100_000, 100, 5)
        | dense(1_000_000, 8)
        | dense(400_000, 100, 2, "float32")
        | dense(400_000, 100)
        | data.text(args.scale, 2)
        | data.text(args.scale, 26)
        | data.iris()
    )


def job(learner, load):
    X, y = load()
    model = learner(n_iter=EPOCHS, random_state=0)
    return Job(partial(model.fit, X, y), partial(checks.training_accuracy, model, X, y))


def jobs(args):
    return {
        name: {peers.label(learner): partial(job, learner, load) for learner in peers.ONLINE}
        for name, load in data_sets(args).items()
    }


def against_scikit_learn(load, repeats):
    X, y = load()
    row, our_accuracy, their_accuracy = {}, [], []
    for learner in peers.ONLINE:
        ours, theirs = job(learner, load), peers.scikit_learn(learner, data.rate_for(X), EPOCHS)
        seconds, _ = race({"ours": ours.call, "theirs": partial(theirs.fit, X, y)}, repeats)
        row[peers.label(learner)] = SpeedUp(*seconds.values(), "scikit-learn")
        our_accuracy.append(ours.accuracy())
        their_accuracy.append(checks.training_accuracy(theirs, X, y))
    return row | {
        "Geometric mean": Figure(geometric_mean(cell.value for cell in row.values())),
        "Accuracy": f"{mean(our_accuracy):.0%} / {mean(their_accuracy):.0%}",
    }


def tables(args):
    sets = data_sets(args)
    yield Table(
        "Speed-up over scikit-learn's SGD",
        f"""Both run {EPOCHS} shuffled epochs. linclass has its defaults, so it also standardizes
        and averages. scikit-learn's `Perceptron` and `SGDClassifier` have the same loss and a
        stable constant rate, and do neither. The algorithms differ, so the last column shows that
        both learn: the three learners' mean accuracy on training rows, linclass first.""",
        {name: partial(against_scikit_learn, load, args.repeats) for name, load in sets.items()},
        arrange=with_geometric_mean,
        chart=Chart("speed.png", "Speed-up of a default fit over scikit-learn", charts.speed_ups),
    )
