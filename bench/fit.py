"""Whole fits with a numeric rate, beside scikit-learn, numpy and the floor."""

from functools import partial
from statistics import geometric_mean

from bench import checks, data, peers
from bench.chart import draw_speed_ups
from bench.report import Figure, Seconds, measure_rows, print_table
from bench.timing import peak_bytes, race
from linclass import AdalineGD, AdalineSGD, Perceptron

EPOCHS = 5
BATCH_EPOCHS = 50
SUBSET_ROWS = 4_000
BYTES_PER_ROW = 24

# Rows, columns, classes, dtype: the least speed-up over scikit-learn.
SHAPES = {
    (1_000_000, 4, 2, "float64"): 4,
    (1_000_000, 20, 2, "float64"): 4,
    (200_000, 100, 2, "float64"): 3,
    (200_000, 100, 2, "float32"): 4,
    (30_000, 784, 2, "float64"): 2,
}

ONLINE_NOTE = f"""
{EPOCHS} shuffled epochs at the same constant rate, with no penalty and no early stop, against
scikit-learn's Perceptron and SGDClassifier(loss="squared_error"). The numpy backend is timed on
the first {SUBSET_ROWS:,} rows and scaled up. The floor is one `X @ w` an epoch. Memory is the peak
that a fit adds, model included. The libraries shuffle differently, so their training accuracies
(linclass first) differ, a perceptron's widely on noisy labels. On those first rows, the weights are
checked to equal the numpy backend's and, unshuffled in float64, scikit-learn's.
"""


def check_against_scikit_learn(learner, eta, X, y):
    X = X.astype("float64")
    ours = peers.textbook(learner, eta, EPOCHS, shuffle=False).fit(X, y)
    theirs = peers.scikit_learn(learner, eta, EPOCHS, shuffle=False)
    # A trace of bias makes scikit-learn's perceptron break the tie at zero weights as ours does.
    theirs.fit(X, y, intercept_init=[1e-300] * len(ours.intercept_))
    checks.same_numbers(ours.w_, checks.weights_of(theirs))


def memory_per_row(fit, rows, target):
    return Figure(peak_bytes(fit) / rows, at_most=target and BYTES_PER_ROW, unit=" B")


def online_row(learner, load, target, repeats):
    X, y = load()
    subset = data.head(X, y, SUBSET_ROWS)
    eta = data.stable_rate(X.shape[1], X.dtype)
    ours = partial(peers.textbook, learner, eta, EPOCHS)
    calls = {
        "linclass": partial(ours().fit, X, y),
        "scikit-learn": partial(peers.scikit_learn(learner, eta, EPOCHS).fit, X, y),
        "numpy": partial(ours(backend="numpy").fit, *subset),
    }
    if X.dtype.kind == "f":  # BLAS does not read bytes.
        calls["floor"] = partial(peers.floor, X, EPOCHS)
    seconds, models = race(calls, repeats)
    checks.same_numbers(ours().fit(*subset).w_, models["numpy"].w_)
    check_against_scikit_learn(learner, eta, *subset)

    time, numpy_time = seconds["linclass"], seconds["numpy"] * len(X) / len(subset[0])
    row = {
        "linclass": Seconds(time),
        "scikit-learn": Seconds(seconds["scikit-learn"]),
        "speed-up": Figure(seconds["scikit-learn"] / time, at_least=target),
        "numpy backend": Seconds(numpy_time),
        "over numpy": Figure(numpy_time / time),
    }
    if "floor" in seconds:
        is_wide_binary = target and X.shape[1] >= 100 and y.max() == 1
        row["floor"] = Seconds(seconds["floor"])
        row["times floor"] = Figure(time / row["floor"], at_most=1.5 if is_wide_binary else None)
    row["memory a row"] = memory_per_row(partial(ours().fit, X, y), len(X), target)
    predictions = [models[name].predict(X) for name in ("linclass", "scikit-learn")]
    row["accuracy"] = checks.accuracies(predictions, y)
    return row


def numpy_row(learner, load, target, repeats):
    X, y = load()
    if learner is AdalineGD:
        peer, epochs, batch_size = peers.numpy_gd, BATCH_EPOCHS, len(X)
    else:
        peer, epochs, batch_size = peers.numpy_sgd, EPOCHS, 1
    eta = data.stable_rate(X.shape[1], X.dtype, batch_size)
    ours = partial(peers.textbook, learner, eta, epochs)
    calls = {"linclass": partial(ours().fit, X, y), "numpy": partial(peer, X, y, eta, epochs)}
    seconds, results = race(calls, repeats)
    return {
        "linclass": Seconds(seconds["linclass"]),
        "numpy": Seconds(seconds["numpy"]),
        "speed-up": Figure(seconds["numpy"] / seconds["linclass"], at_least=target),
        "memory a row": memory_per_row(partial(ours().fit, X, y), len(X), target),
        "agreement": checks.same_numbers(results["linclass"].w_, results["numpy"]),
    }


def run(args):
    def synthetic(rows, columns, classes=2, dtype="float64"):
        name = f"{rows:,} x {columns} {dtype}" + (f", {classes} classes" if classes > 2 else "")
        return name, partial(data.synthetic, data.scaled(rows, args.scale), columns, classes, dtype)

    if args.shape:
        own = synthetic(*args.shape, args.classes, args.dtype)
        online, plain = [(*own, None)], [(AdalineGD, *own, None)]
    else:
        fashion = partial(data.fashion_mnist_floats, args.scale)
        online = [(*synthetic(*shape), target) for shape, target in SHAPES.items()]
        online.append(("Fashion-MNIST float32, 10 classes", fashion, 12))
        plain = [
            (AdalineSGD, *synthetic(50_000, 10), 100),
            (AdalineGD, *synthetic(500_000, 20), 15),
            (AdalineGD, *synthetic(200_000, 100), 10),
        ]

    cases = {
        f"{learner.__name__}, {name}": partial(online_row, learner, load, target, args.repeats)
        for name, load, target in online
        for learner in (Perceptron, AdalineSGD)
    }
    rows = measure_rows(cases, args.only)
    if rows:
        mean = geometric_mean(row["speed-up"].value for row in rows)
        is_whole_table = len(rows) == len(cases) and not args.shape
        summary = {
            "case": "geometric mean",
            "speed-up": Figure(mean, 5 if is_whole_table else None),
        }
        print_table("Against scikit-learn", [*rows, summary], ONLINE_NOTE)
        draw_speed_ups(rows, EPOCHS, args.chart)
        print(f"\nChart: {args.chart}")

    cases = {
        f"{learner.__name__} against numpy, {name}": partial(
            numpy_row, learner, load, target, args.repeats
        )
        for learner, name, load, target in plain
    }
    print_table(
        "Against plain numpy",
        measure_rows(cases, args.only),
        f"""AdalineSGD: {EPOCHS} shuffled epochs against a loop over rows. AdalineGD: {BATCH_EPOCHS}
        epochs against two matrix products an epoch. The numpy code checks nothing and keeps no
        history.""",
    )
