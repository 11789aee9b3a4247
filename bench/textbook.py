"""Whole fits of 5 shuffled epochs at a constant rate, with no penalty and no early stop."""

from functools import partial

from scipy import sparse

from bench import checks, data, peers
from bench.against import Job
from bench.report import Figure, SpeedUp, Table, with_geometric_mean
from bench.timing import race
from linclass import AdalineGD, Perceptron

EPOCHS = 5
BATCH_EPOCHS = 50
CHECKED_ROWS = 2_000


def data_sets(args):
    dense = partial(data.dense, args.scale)
    if args.shape:
        return dense(*args.shape, args.classes, args.dtype)
    return (
        dense(1_000_000, 4)
        | dense(1_000_000, 20)
        | dense(200_000, 100)
        | dense(200_000, 100, 2, "float32")
        | dense(30_000, 784)
        | data.images(args.scale, "float32")
        | data.text(args.scale, 2)
        | data.text(args.scale, 15)
        | dense(150, 3)
        | data.iris()
    )


def job(learner, load):
    X, y = load()
    model = peers.textbook(learner, data.rate_for(X), EPOCHS)
    return Job(partial(model.fit, X, y), partial(checks.training_accuracy, model, X, y))


def jobs(args):
    return {
        name: {peers.label(learner): partial(job, learner, load) for learner in peers.ONLINE}
        for name, load in data_sets(args).items()
    }


def check_weights(learner, eta, X, y):
    is_text = sparse.issparse(X)
    if is_text and learner is Perceptron:
        return  # Text is full of exact ties, which rounding breaks either way.
    # scikit-learn damps its bias on sparse rows.
    X, options = X.astype("float64"), {"shuffle": False, "fit_intercept": not is_text}
    ours = peers.textbook(learner, eta, EPOCHS, **options).fit(X, y)
    theirs = peers.scikit_learn(learner, eta, EPOCHS, **options)
    # A trace of bias makes scikit-learn's perceptron break the tie at zero weights as ours does.
    theirs.fit(X, y, intercept_init=[1e-300] * len(ours.intercept_))
    checks.same_numbers(ours.w_, checks.weights_of(theirs))


def against_scikit_learn(load, repeats):
    X, y = load()
    eta, row = data.rate_for(X), {}
    for learner in peers.ONLINE:
        theirs = partial(peers.scikit_learn(learner, eta, EPOCHS).fit, X, y)
        seconds, _ = race({"ours": job(learner, load).call, "theirs": theirs}, repeats)
        row[peers.label(learner)] = SpeedUp(*seconds.values(), "scikit-learn")
        check_weights(learner, eta, *data.head(X, y, CHECKED_ROWS))
    return row


def against_numpy(learner, load, repeats):
    X, y = load()
    if learner is AdalineGD:
        eta, epochs, bare = data.rate_for(X, len(X)), BATCH_EPOCHS, peers.numpy_gd
    else:
        eta, epochs, bare = data.rate_for(X), EPOCHS, partial(peers.numpy_sgd, learner)
    calls = {
        backend: partial(peers.textbook(learner, eta, epochs, backend=backend).fit, X, y)
        for backend in ("cython", "numpy")
    }
    seconds, results = race(calls | {"bare": partial(bare, X, y, eta, epochs)}, repeats)
    for backend in calls:
        checks.same_numbers(results[backend].w_, results["bare"])
    return {
        'Over `backend="numpy"`': SpeedUp(seconds["cython"], seconds["numpy"], "the numpy backend"),
        "Over bare numpy": SpeedUp(seconds["cython"], seconds["bare"], "bare numpy"),
        'Time of `backend="numpy"` over bare numpy': Figure(seconds["numpy"] / seconds["bare"]),
    }


def tables(args):
    sets = data_sets(args)
    yield Table(
        "Speed-up over scikit-learn",
        f"""{__doc__} The peers are `Perceptron`, and `SGDClassifier` with the same loss. The two
        libraries shuffle differently, so their weights are checked to be equal on the first
        {CHECKED_ROWS:,} rows, unshuffled (on text, without a bias, and not for the perceptron).""",
        {name: partial(against_scikit_learn, load, args.repeats) for name, load in sets.items()},
        arrange=with_geometric_mean,
    )
    if args.shape:
        return
    dense = partial(data.dense, args.scale)
    for title, note, learners, sets in [
        (
            "Online learners against numpy",
            "Bare numpy is a loop over rows that checks nothing and keeps no history.",
            peers.ONLINE,
            dense(20_000, 10) | dense(20_000, 100),
        ),
        (
            "Batch descent against numpy",
            f"{BATCH_EPOCHS} epochs. Bare numpy is two matrix products an epoch.",
            [AdalineGD],
            dense(500_000, 20) | dense(100_000, 100),
        ),
    ]:
        cases = {
            f"{peers.label(learner)}, {name}": partial(against_numpy, learner, load, args.repeats)
            for name, load in sets.items()
            for learner in learners
        }
        note += " All three reach the same weights."
        yield Table(title, note, cases, "Fit", with_geometric_mean)
