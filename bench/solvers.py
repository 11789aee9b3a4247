"""LogisticGD beside other solvers of logistic regression."""

from functools import cache, partial

from sklearn.linear_model import LogisticRegressionCV, SGDClassifier
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench import charts, checks, data, exact, real
from bench.report import Chart, LossRatio, Seconds, SpeedUp, Table, Unavailable, with_geometric_mean
from bench.timing import ENOUGH_SECONDS, race, timed
from linclass import LogisticGD, LogisticSGD

GAP = 1e-4
TOLERANCES = [10.0**-power for power in range(9)]
ITERATIONS = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, None]
LARGE_TABLES = "Satellite lending_club LetterRecognition diamonds Shuttle Fertility"
MOST_SECONDS = 3
IMAGES, IMAGE_PENALTY = 5_000, 0.01
CURVE_SHAPE = 500_000, 50
CURVE_SECONDS = 1


def loosest(solve, is_close, most_seconds):
    """The loosest tolerance that comes close, within a factor of 3, or None; and its seconds."""
    for tol in TOLERANCES:
        seconds, weights = timed(partial(solve, tol))
        if is_close(weights):
            looser_seconds, weights = timed(partial(solve, 3 * tol))
            return (3 * tol, looser_seconds) if is_close(weights) else (tol, seconds)
        if seconds > most_seconds and tol < TOLERANCES[0]:  # A first call may pay for imports.
            break
    return None, seconds


def time_to_optimum(load, l2, args):
    X, y = load()
    l2 = l2 or 1 / len(y)

    def ours(n_iter=None):
        model = LogisticGD(n_iter=n_iter, l2=l2, standardize=False, random_state=0)
        return checks.weights_of(model.fit(X, y))

    our_weights = ours()
    least = exact.optimum(our_weights, X, y, l2)

    def is_close(weights):
        gap = exact.objective(weights, X, y, l2) / least - 1
        assert gap > -GAP / 10, "A solver went below the optimum."
        return gap <= GAP

    assert is_close(our_weights), "LogisticGD stopped short of the optimum."
    enough = next(n_iter for n_iter in ITERATIONS if is_close(ours(n_iter)))
    row, calls, arrived, stopped = dict.fromkeys(exact.PEERS, ""), {}, {}, {}
    for name, prepare in exact.PEERS.items():
        try:
            solve = prepare(X, y, l2)
        except exact.Unsuited:
            continue
        except Unavailable:
            row[name] = "not installed"
            continue
        patience = min([MOST_SECONDS, *(2 * seconds for seconds in arrived.values())])
        tol, seconds = loosest(solve, is_close, patience)
        (arrived if tol else stopped)[name] = Seconds(seconds)
        if tol and seconds < ENOUGH_SECONDS:
            calls[name] = partial(solve, tol)
    raced, _ = race({"close": partial(ours, enough), "converged": ours} | calls, args.repeats)
    arrived |= {name: Seconds(min(raced[name], arrived[name])) for name in calls}
    row |= arrived | {name: f"over {seconds}" for name, seconds in stopped.items()}
    best, their_time = min((arrived or stopped).items(), key=lambda item: item[1])
    return row | {
        "`LogisticGD`": SpeedUp(raced["close"], their_time, best),
        "`LogisticGD`, converged": SpeedUp(raced["converged"], their_time, best),
    }


def standardized(load, *arguments):
    X, y = load(*arguments)
    return StandardScaler().fit_transform(X), y


def own_penalty(table, args):
    X, X_test, y, y_test = data.split(*real.encoded(table, args.scale))
    search = LogisticRegressionCV(
        scoring="neg_log_loss", l1_ratios=[0], max_iter=1000, use_legacy_attributes=False
    )
    models = {"ours": LogisticGD(random_state=0), "theirs": make_pipeline(StandardScaler(), search)}
    seconds, _ = race({name: partial(m.fit, X, y) for name, m in models.items()}, args.repeats)
    ours, theirs = (log_loss(y_test, model.predict_proba(X_test)) for model in models.values())
    peer = "`LogisticRegressionCV`"
    return {
        "Speed-up": SpeedUp(*seconds.values(), peer),
        "Log loss, over the peer's": LossRatio(ours / theirs, peer=peer),
    }


def ladders(X, y):
    """For each solver, a function that prepares it, and its settings from hasty to thorough."""

    def by_epochs(make):
        return lambda: lambda n: checks.weights_of(make(n).fit(X, y)), [1, 2, 4, 8, 16]

    l2 = 1 / len(y)
    sgd = partial(SGDClassifier, "log_loss", alpha=l2, tol=None, random_state=0)
    averaged = partial(sgd, learning_rate="constant", eta0=data.rate_for(X), average=True)
    return {
        "`LogisticSGD`": by_epochs(lambda n: LogisticSGD(n_iter=n, random_state=0)),
        "`LogisticGD`": by_epochs(lambda n: LogisticGD(n_iter=n, l2=l2, random_state=0)),
        "scikit-learn's averaged SGD": by_epochs(lambda n: averaged(max_iter=n)),
    } | {
        name: (partial(prepare, X, y, l2), TOLERANCES[:6])
        for name, prepare in (exact.PEERS | {"Snap ML": exact.snap_ml}).items()
    }


@cache
def curve_problem(scale):
    """X and y, and a function from weights to their held-out loss, relative to the optimum's."""
    rows = data.scaled(CURVE_SHAPE[0], scale)
    X, y = data.correlated(rows * 7 // 5, CURVE_SHAPE[1])
    loss = partial(exact.mean_log_loss, X=X[rows:], y=y[rows:])
    X, y = data.head(X, y, rows)
    least = loss(exact.scikit_learn("newton-cholesky", X, y, 1 / rows)(1e-7))
    return X, y, lambda weights: loss(weights) / least - 1


def curve(name, args):
    X, y, excess = curve_problem(args.scale)
    prepare, settings = ladders(X, y)[name]
    solve, points = prepare(), []
    for setting in settings:
        seconds, weights = race({name: partial(solve, setting)}, 1)
        points.append((seconds[name], excess(weights[name])))
        if seconds[name] > CURVE_SECONDS or abs(points[-1][1]) < GAP / 10:
            break
    return {"points": points}


def soonest(rows):
    def within(share, points):
        times = [seconds for seconds, excess in points if excess <= share]
        return Seconds(min(times)) if times else f"over {Seconds(points[-1][0])}"

    return {
        name: {f"Within {100 * share:g}%": within(share, row["points"]) for share in (0.01, 0.001)}
        for name, row in rows.items()
    }


def tables(args):
    def cases(loaders, l2=None):
        return {name: partial(time_to_optimum, load, l2, args) for name, load in loaders.items()}

    sets = {
        name: partial(standardized, real.encoded, name, args.scale) for name in LARGE_TABLES.split()
    }
    for rows, columns, classes in [(*CURVE_SHAPE, 2), (50_000, 50, 10)]:
        load = partial(data.correlated, data.scaled(rows, args.scale), columns, classes)
        sets[f"{rows:,} x {columns} correlated, {classes} classes"] = load
    yield Table(
        "Time to the optimum",
        f"""Time to come within {GAP:g}, relatively, of the least mean log loss + ½·l2·‖w‖², with
        l2 = 1/rows and the columns standardized beforehand. Each peer runs at the loosest
        tolerance that gets there, and `LogisticGD` with the fewest iterations. Its speed-up is over
        the fastest peer, and the last column lets it converge fully, as it does by default. lbfgs
        and newton-cholesky are scikit-learn's, intelex is scikit-learn-intelex, and LIBLINEAR's
        conversion of X is not timed. A peer is stopped, with "over", once it has taken twice what
        another peer needs, or {MOST_SECONDS} s. A blank means that it has another objective, or
        would need a huge Hessian.""",
        cases(sets),
        arrange=with_geometric_mean,
    )
    images = partial(standardized, data.fashion_mnist, args.scale * IMAGES / 60_000)
    yield Table(
        "Time to the optimum on text and images",
        f"""The same, but WordNet is not standardized, and Fashion-MNIST has l2 = {IMAGE_PENALTY}.
        If every peer was stopped, the speed-up is at least that shown.""",
        cases(data.text(args.scale, 2))
        | cases({f"Fashion-MNIST, the first {IMAGES:,} images": images}, IMAGE_PENALTY),
    )
    yield Table(
        "Choosing the penalty",
        """A default `LogisticGD` against `StandardScaler` + `LogisticRegressionCV`, which tries 10
        penalties on 5 folds and picks by log loss. Both are scored on a held-out 30%.""",
        {table: partial(own_penalty, table, args) for table in real.TABLES},
        arrange=with_geometric_mean,
    )
    names = ladders(*data.correlated(10, 2))
    yield Table(
        "Held-out log loss against time",
        """{:,} x {} correlated columns, 2 classes. Each solver makes whole fits with more and more
        epochs or a tighter and tighter tolerance. The table gives the first to come near the
        optimum's held-out log loss.""".format(*CURVE_SHAPE),
        {name: partial(curve, name, args) for name in names},
        corner="Solver",
        arrange=soonest,
        chart=Chart("log_loss.png", "Held-out log loss against fit time", charts.loss_curves),
    )
