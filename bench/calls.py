"""Every other public call: sparse fits, prediction, single rows, files, import, threads, growth."""

import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.datasets import load_iris

import linclass
from bench import checks, data, peers
from bench.report import Figure, Seconds, measure_rows, print_table
from bench.timing import peak_bytes, race
from linclass import AdalineGD, AdalineSGD, LogisticSGD, Perceptron

ONLINE = [Perceptron, AdalineSGD, LogisticSGD]
EPOCHS = 5
STREAM_ROWS = 1_000
# These tell constant and linear growth from anything worse, and leave room for cache misses.
MOST_FOR_MORE_FEATURES = 1.5
MOST_FOR_TEN_TIMES = 12


def versus(args, ours, peer, theirs, target=None, check=None, calls=1):
    """A row that times two functions, each making `calls` calls, and checks their results."""
    seconds, results = race({"ours": ours, "theirs": theirs}, args.repeats)
    return {
        "linclass": Seconds(seconds["ours"] / calls),
        "against": peer,
        "its time": Seconds(seconds["theirs"] / calls),
        "speed-up": Figure(seconds["theirs"] / seconds["ours"], at_least=target),
        "agreement": check(results["ours"], results["theirs"]) if check else "",
    }


def synthetic(args, rows, *rest):
    return data.synthetic(data.scaled(rows, args.scale), *rest)


def fit_row(args, learner, X, y, eta, target):
    return versus(
        args,
        partial(peers.textbook(learner, eta, EPOCHS).fit, X, y),
        "scikit-learn",
        partial(peers.scikit_learn(learner, eta, EPOCHS).fit, X, y),
        target,
        lambda *models: "accuracy " + checks.accuracies([m.predict(X) for m in models], y),
    )


def wordnet_fit(args, learner, binary):
    X, y = data.wordnet(args.scale)
    y = y > np.median(y) if binary else y
    return fit_row(args, learner, X, y, data.stable_rate(1), target=2.5 if binary else 5)


def iris_fit(args, learner):
    return fit_row(args, learner, *load_iris(return_X_y=True), eta=0.001, target=4)


def twins(X, y):
    """Logistic models of both libraries with the same weights."""
    eta, subset = data.stable_rate(X.shape[1]), data.head(X, y, 2_000)
    ours = peers.textbook(LogisticSGD, eta, 1).fit(*subset)
    theirs = peers.scikit_learn(LogisticSGD, eta, 1).fit(*subset)
    peers.share_weights(ours, theirs)
    return ours, theirs


def prediction(args, method, load, target=None):
    X, y = load()
    inputs = (X, y) if method == "score" else (X,)
    ours, theirs = (partial(getattr(model, method), *inputs) for model in twins(X, y))
    check = {
        "predict": checks.same_predictions,
        "predict_proba": partial(checks.same_numbers, what="probabilities"),
        "score": partial(checks.same_numbers, what="score"),
    }
    return versus(args, ours, "scikit-learn", theirs, target, check[method])


def stream(call, *columns):
    """A function that makes one call a row, and returns the results."""
    return lambda: list(map(call, *columns))


def rows_of_a_stream(args, columns):
    """The same rows as arrays and as river's dicts, and targets ±1."""
    X, y = synthetic(args, STREAM_ROWS, columns)
    return list(X), [dict(enumerate(x)) for x in X.tolist()], (2 * y - 1).tolist()


def one_row_learning(args, learner, columns, peer):
    rows, dicts, targets = rows_of_a_stream(args, columns)
    eta = 0.5 if learner is Perceptron else data.stable_rate(columns)
    model = peers.textbook(learner, eta, 1)
    ours = stream(model.partial_fit, rows, targets)
    if peer == "bare numpy":
        other = peers.NumpyRows(columns, eta)
        theirs = stream(other.update(learner), rows, targets)
    else:
        other = peers.river(learner, eta)
        labels = targets if learner is AdalineSGD else [target > 0 for target in targets]
        theirs = stream(other.learn_one, dicts, labels)
    ours(), theirs()
    weights = other.weights
    if peer == "river":
        weights = [other.intercept, *(weights[column] for column in range(columns))]
    agreement = checks.same_numbers(model.w_, weights)
    return versus(args, ours, peer, theirs, 2, calls=len(rows)) | {"agreement": agreement}


def one_row_with_defaults(args, columns):
    rows, dicts, targets = rows_of_a_stream(args, columns)
    other = peers.optional("river.preprocessing").StandardScaler() | peers.river(LogisticSGD, 0.01)
    model, labels = LogisticSGD(), [target > 0 for target in targets]
    ours, theirs = stream(model.partial_fit, rows, labels), stream(other.learn_one, dicts, labels)
    ours(), theirs()
    guesses = model.predict(rows), stream(other.predict_one, dicts)()
    row = versus(args, ours, "river, with its scaler", theirs, 2, calls=len(rows))
    return row | {"agreement": "accuracy " + checks.accuracies(guesses, labels)}


def one_row_prediction(args, columns):
    rows, dicts, targets = rows_of_a_stream(args, columns)
    model, other = peers.textbook(Perceptron, 0.5, 1), peers.river(Perceptron, 0.5)
    labels = [target > 0 for target in targets]
    model.partial_fit(rows, labels)
    stream(other.learn_one, dicts, labels)()
    ours, theirs = stream(model.predict, rows), stream(other.predict_one, dicts)
    return versus(args, ours, "river", theirs, 1, checks.same_predictions, len(rows))


def file_row(args, action):
    model, other = twins(*synthetic(args, 2_000, 784, 10))
    with TemporaryDirectory() as folder:
        path, pickled = Path(folder, "model"), Path(folder, "pickle")
        calls = {
            "save": (partial(model.save, path), lambda: pickled.write_bytes(pickle.dumps(other))),
            "load": (partial(linclass.load, path), lambda: pickle.loads(pickled.read_bytes())),
        }
        for save in calls["save"]:
            save()
        ours, theirs = calls[action]
        row = versus(args, ours, "pickle of scikit-learn's", theirs)
        loaded = [checks.weights_of(load()) for load in calls["load"]]
    return row | {"agreement": checks.same_numbers(*loaded)}


def import_row(args, module):
    ours, theirs = (
        partial(subprocess.run, [sys.executable, "-c", f"import {name}"], check=True)
        for name in ("linclass", module)
    )
    return versus(args, ours, f"import {module}", theirs)


def threaded_fit(args, learner, shape):
    X, y = synthetic(args, *shape)
    eta = data.stable_rate(X.shape[1], batch_size=len(X) if learner is AdalineGD else 1)
    two, one = (partial(peers.textbook(learner, eta, EPOCHS, n_jobs=n).fit, X, y) for n in (2, 1))
    return versus(args, two, "n_jobs=1", one, 1.6, lambda a, b: checks.same_numbers(a.w_, b.w_))


def threaded_prediction(args, shape):
    X, y = synthetic(args, *shape)
    two, one = (partial(twins(X, y)[0].set_params(n_jobs=n).predict, X) for n in (2, 1))
    return versus(args, two, "n_jobs=1", one, 1.6, checks.same_predictions)


def sparse_row(args, options):
    def predict_then_learn(columns):
        X, y = synthetic(args, STREAM_ROWS, columns, 2, "float64", 30)
        model = AdalineSGD(**options).partial_fit(X, y)
        return stream(lambda x, t: (model.predict(x), model.partial_fit(x, t)), list(X), y[:, None])

    calls = {f"2^{power} features": predict_then_learn(2**power) for power in (14, 22)}
    seconds, results = race(calls, args.repeats)
    narrow, wide = seconds.values()
    return {
        **{name: Seconds(time / len(results[name])) for name, time in seconds.items()},
        "ratio": Figure(wide / narrow, at_most=MOST_FOR_MORE_FEATURES),
    }


def growth_row(args, model, method, rows, *rest):
    X, y = data.synthetic(10 * data.scaled(rows, args.scale), *rest)
    tenth = data.head(X, y, len(y) // 10)
    call = getattr(model.fit(*tenth), method)
    used = slice(2 if method == "fit" else 1)
    calls = {"small": partial(call, *tenth[used]), "large": partial(call, *(X, y)[used])}
    seconds, _ = race(calls, args.repeats)
    small, large = (peak_bytes(call) / 1e6 for call in calls.values())
    return {
        "time": Seconds(seconds["small"]),
        "time at 10x": Seconds(seconds["large"]),
        "time ratio": Figure(seconds["large"] / seconds["small"], at_most=MOST_FOR_TEN_TIMES),
        "memory": Figure(small, unit=" MB"),
        "memory at 10x": Figure(large, unit=" MB"),
        "memory ratio": Figure(large / small, at_most=MOST_FOR_TEN_TIMES),
    }


def fits(args):
    """Each fit is 5 shuffled epochs at the same constant rate. The shuffles differ, and
    scikit-learn damps its bias on sparse rows, so training accuracies are shown, linclass first."""
    for learner in ONLINE:
        name = learner.__name__
        yield f"sparse fit, {name}, WordNet, 2 classes", partial(wordnet_fit, args, learner, True)
        yield f"sparse fit, {name}, WordNet, 26 classes", partial(wordnet_fit, args, learner, False)
        yield f"small fit, {name}, iris", partial(iris_fit, args, learner)


def predictions(args):
    """Both models hold the same weights."""
    dense = {
        "1,000,000 x 20": (partial(synthetic, args, 1_000_000, 20), 2),
        "200,000 x 100": (partial(synthetic, args, 200_000, 100), 2),
        "200,000 x 100 float32": (partial(synthetic, args, 200_000, 100, 2, "float32"), 2),
        "200,000 x 100, 10 classes": (partial(synthetic, args, 200_000, 100, 10), 1.5),
        "Fashion-MNIST float32, 10 classes": (partial(data.fashion_mnist_floats, args.scale), 1.5),
    }
    for name, (load, target) in dense.items():
        yield f"predict, {name}", partial(prediction, args, "predict", load, target)
    wordnet = partial(data.wordnet, args.scale)
    yield "predict, WordNet, 26 classes", partial(prediction, args, "predict", wordnet)
    for method in ("predict_proba", "score"):
        for name in ("200,000 x 100", "200,000 x 100, 10 classes"):
            yield f"{method}, {name}", partial(prediction, args, method, dense[name][0])


def dense_rows(args):
    """Times are for one call, in a stream of 1,000 rows that are ready as arrays, or as dicts for
    river. The bare numpy update checks nothing and keeps no history; its perceptron does no more
    than a dot product on a row that it gets right."""
    for columns in (4, 20, 100):
        for learner in ONLINE:
            for peer in ("bare numpy", "river"):
                name = f"one row of {columns}, {learner.__name__}.partial_fit"
                yield f"{name} ({peer})", partial(one_row_learning, args, learner, columns, peer)
        name = f"one row of {columns}, default LogisticSGD.partial_fit"
        yield name, partial(one_row_with_defaults, args, columns)
        yield f"one row of {columns}, predict", partial(one_row_prediction, args, columns)


def sparse_rows(args):
    """Times are for `predict` then `partial_fit` of AdalineSGD on one CSR row of 30 non-zeros."""
    for options in [
        {"eta": 0.001},
        {"eta": 0.001, "l2": 1e-4, "average": True},
        {"eta": 0.001, "l1": 1e-4, "l2": 1e-4},
        {},
        {"l2": 1e-4},
        {"l1": 1e-4},
    ]:
        name = ", ".join(f"{option}={value}" for option, value in options.items()) or "defaults"
        yield f"one sparse row, {name}", partial(sparse_row, args, options)


def files(args):
    """`save` is atomic and waits for the disk; the pickle is a plain write.
    An import includes starting Python."""
    for action in ("save", "load"):
        yield f"{action}, 10 classes x 784", partial(file_row, args, action)
    for module in ("sklearn.linear_model", "numpy"):
        yield f"import ({module})", partial(import_row, args, module)


def threads(args):
    """Here linclass has `n_jobs=2`. Fits are 5 epochs at a numeric rate."""
    for shape in [(30_000, 784, 10), (50_000, 100, 50)]:
        name = "{:,} x {}, {} classes".format(*shape)
        for learner in [*ONLINE, AdalineGD]:
            fit = partial(threaded_fit, args, learner, shape)
            yield f"two threads, {learner.__name__}.fit, {name}", fit
    for shape in [(500_000, 100, 2), (200_000, 100, 10)]:
        name = "{:,} x {}, {} classes".format(*shape)
        yield f"two threads, predict, {name}", partial(threaded_prediction, args, shape)


def growth(args):
    """The shape named, and ten times its rows. Memory is the peak that the call adds."""
    dense, csr = (500_000, 20), (200_000, 2**18, 2, "float64", 30)
    for name, model, method, shape in [
        ("AdalineSGD(eta=0.001).fit, 500,000 x 20", AdalineSGD(0.001), "fit", dense),
        ("AdalineSGD().fit, 500,000 x 20", AdalineSGD(), "fit", dense),
        ("AdalineGD().fit, 500,000 x 20", AdalineGD(), "fit", dense),
        ("Perceptron().predict, 500,000 x 20", Perceptron(), "predict", dense),
        ("Perceptron().fit, 200,000 sparse rows of 30", Perceptron(), "fit", csr),
    ]:
        yield f"growth, {name}", partial(growth_row, args, model, method, *shape)


# Each yields the names and functions of its rows, and its docstring is the note under its table.
TABLES = {
    "Sparse and small fits": fits,
    "Prediction": predictions,
    "One dense row": dense_rows,
    "One sparse row": sparse_rows,
    "Files and import": files,
    "Two threads": threads,
    "Ten times the rows": growth,
}


def run(args):
    for title, cases in TABLES.items():
        print_table(title, measure_rows(dict(cases(args)), args.only), cases.__doc__)
