"""Fits on Dask: beside dask-ml, on one worker and on two, beyond memory, and their accuracy."""

import logging
import re
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster, wait

import linclass.dask
from bench import checks, data, peers
from bench.report import Figure, Seconds, measure_rows, print_table
from bench.timing import race
from linclass import AdalineGD, AdalineSGD, LogisticSGD, Perceptron

EPOCHS = 5
N_BLOCKS = 32
# Rows, columns, classes and dtype.
NARROW, WIDE = (2_000_000, 100, 2, "float64"), (320_000, 784, 10, "float32")

WORKER_MEMORY = 400e6
USUAL_ROWS, COLUMNS, ROWS_PER_FILE = 400_000, 100, 10_000


@contextmanager
def cluster(n_workers, memory_limit=None):
    """Worker processes with a thread each. Its client is the default scheduler meanwhile."""
    with (
        TemporaryDirectory() as scratch,
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            memory_limit=memory_limit,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=scratch,
            silence_logs=logging.ERROR,
        ) as workers,
        Client(workers) as client,
    ):
        yield client


def npy_blocks(folder, X, y, blocks):
    """Write a pair of files for each block of row numbers, and return lazy arrays over them."""

    def stack(name, values):
        for i, rows in enumerate(blocks):
            np.save(path := Path(folder, f"{name}{i}.npy"), values[rows])
            shape = (len(rows), *values.shape[1:])
            yield da.from_delayed(dask.delayed(np.load)(path), shape, values.dtype)

    return da.concatenate(list(stack("X", X))), da.concatenate(list(stack("y", y)))


def parquet_blocks(folder, X, y, blocks):
    for i, rows in enumerate(blocks):
        table = pd.DataFrame(X[rows]).add_prefix("x").assign(y=y[rows])
        table.to_parquet(Path(folder, f"{i:05}.parquet"), compression=None, use_dictionary=False)
    frame = dd.read_parquet(folder)
    return frame.drop(columns="y"), frame.y


@contextmanager
def on_disk(shape, scale):
    """Synthetic data as lazy arrays, and some of its rows to check a model on."""
    X, y = data.synthetic(data.scaled(shape[0], scale), *shape[1:])
    with TemporaryDirectory() as folder:
        blocks = np.array_split(np.arange(len(y)), N_BLOCKS)
        yield npy_blocks(folder, X, y, blocks), data.head(X, y, 20_000)


def in_memory(client, arrays):
    """Persist the arrays, with the blocks taken in turn by the workers."""
    workers = sorted(client.nthreads())

    def spread(array):
        blocks = [
            client.persist(array.blocks[i], workers=workers[i % len(workers)])
            for i in range(array.npartitions)
        ]
        wait(blocks)
        return da.concatenate(blocks)

    return [spread(array) for array in arrays]


def accuracies(models, X, y):
    return checks.accuracies((model.predict(X) for model in models.values()), y)


def against_dask_ml(learner, shape, persisted, args):
    incremental = peers.optional("dask_ml.wrappers").Incremental
    eta = data.stable_rate(shape[1])
    with on_disk(shape, args.scale) as (arrays, sample), cluster(2) as client:
        X, y = in_memory(client, arrays) if persisted else arrays

        def theirs():
            model = incremental(peers.scikit_learn(learner, eta, 1), random_state=0)
            for _ in range(EPOCHS):
                model.partial_fit(X, y, classes=np.arange(shape[2]))
            return model.estimator_

        def ours():
            return linclass.dask.fit(peers.textbook(learner, eta, EPOCHS), X, y)

        best, models = race({"linclass": ours, "dask-ml": theirs}, min(args.repeats, 2))
    return {
        **{name: Seconds(seconds) for name, seconds in best.items()},
        "speed-up": Figure(best["dask-ml"] / best["linclass"], at_least=3),
        "accuracy": accuracies(models, *sample),
    }


def two_workers(learner, shape, persisted, args):
    model = partial(learner, random_state=0, **{} if learner is AdalineGD else {"n_iter": EPOCHS})
    with on_disk(shape, args.scale) as (arrays, _), cluster(1) as one, cluster(2) as two:

        def on(client):
            X, y = in_memory(client, arrays) if persisted else arrays

            def fit():
                with dask.config.set(scheduler=client):
                    return linclass.dask.fit(model(), X, y)

            return fit

        best, models = race({"one worker": on(one), "two": on(two)}, min(args.repeats, 2))
    np.testing.assert_array_equal(models["one worker"].w_, models["two"].w_)
    return {
        **{name: Seconds(seconds) for name, seconds in best.items()},
        "speed-up": Figure(best["one worker"] / best["two"], at_least=1.7),
        "agreement": "same bits",
    }


def copies_of_usual_rows(copies, scale):
    """The usual data, and row numbers that go through it this many times."""
    X, y = data.synthetic(data.scaled(USUAL_ROWS, scale), COLUMNS)
    return X, y, np.tile(np.arange(len(y)), copies)


def timed_once(fit, X, y, rows):
    best, models = race({"fit": fit}, 1)
    return {
        "data": f"{len(rows) * X[0].nbytes / 1e6:,.0f} MB",
        "time": Seconds(best["fit"]),
        "accuracy": accuracies(models, X, y),
    }


def beyond_memory(learner, write, is_sorted, copies, args):
    X, y, rows = copies_of_usual_rows(copies, args.scale)
    rows = rows[np.argsort(y[rows], kind="stable")] if is_sorted else rows
    model = learner(random_state=0, **{} if learner is AdalineGD else {"n_iter": 3})
    with TemporaryDirectory() as folder, cluster(2, WORKER_MEMORY) as client:
        blocks = write(folder, X, y, np.array_split(rows, max(len(rows) // ROWS_PER_FILE, 4)))
        workers = client.nthreads()
        row = timed_once(partial(linclass.dask.fit, model, *blocks), X, y, rows)
        assert client.nthreads() == workers, "A worker ran out of memory."
        # Linux's high-water mark misses no peak, as sampling would.
        statuses = client.run(Path("/proc/self/status").read_text).values()
    peak = 1024 * max(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) for status in statuses)
    return row | {
        "data / limits": Figure(len(rows) * X[0].nbytes / (2 * WORKER_MEMORY)),
        "peak of a worker": Figure(peak / 1e6, at_most=WORKER_MEMORY / 1e6, unit=" MB"),
    }


def memory_map(learner, copies, args):
    X, y, rows = copies_of_usual_rows(copies, args.scale)
    model = learner(random_state=0, **{} if learner is AdalineGD else {"n_iter": 3})
    with TemporaryDirectory() as folder:
        with (path := Path(folder, "X")).open("wb") as file:
            for _ in range(copies):
                X.tofile(file)
        mapped = np.memmap(path, X.dtype, "r", shape=(len(rows), COLUMNS))
        return timed_once(partial(model.fit, mapped, y[rows]), X, y, rows)


def fashion_mnist(scale):
    return data.fashion_mnist(scale), data.fashion_mnist(scale, "t10k")


def wordnet(scale):
    X, y = data.wordnet(scale)
    cut = len(y) * 4 // 5
    return (X[:cut], y[:cut]), (X[cut:], y[cut:])


def accuracy(learner, load, args):
    (X, y), test = load(args.scale)
    local = 100 * learner(random_state=0).fit(X, y).score(*test)
    row = {"local": Figure(local, unit="%")}
    orders = {"shuffled": (slice(None), 1), "sorted by label": (np.argsort(y, kind="stable"), 2)}
    for name, (rows, allowed) in orders.items():
        blocks = (
            da.from_array(a[rows], (len(y) // 16 + 1, *a.shape[1:]), name=False, asarray=False)
            for a in (X, y)
        )
        model = linclass.dask.fit(learner(random_state=0), *blocks)
        row[name] = Figure(100 * model.score(*test), at_least=local - allowed, unit="%")
    return row


def run(args):
    def table(title, cases, note):
        calls = {name: partial(*case, args) for name, case in cases.items()}
        print_table(title, measure_rows(calls, args.only), note)

    def on_synthetic(measure, *cases):
        return {
            f"{learner.__name__}, {shape[0]:,} x {shape[1]} {shape[3]}, {shape[2]} classes, "
            + ("persisted" if persisted else ".npy"): (measure, learner, shape, persisted)
            for learner, shape, persisted in cases
        }

    table(
        "Against dask-ml",
        on_synthetic(
            against_dask_ml,
            (AdalineSGD, NARROW, True),
            (AdalineSGD, NARROW, False),
            (Perceptron, (160_000, *WIDE[1:]), True),
        ),
        f"""{EPOCHS} passes over {N_BLOCKS} blocks at the same constant rate, on two workers of one
        thread. dask-ml is Incremental around scikit-learn. Best of two.""",
    )
    table(
        "Two workers against one",
        on_synthetic(
            two_workers,
            (AdalineSGD, NARROW, False),
            (LogisticSGD, WIDE, True),
            (LogisticSGD, WIDE, False),
            (AdalineGD, WIDE, False),
        ),
        f"""Default settings, but {EPOCHS} epochs for the online learners. The scheduler and the
        client run beside the workers, on the same cores. Best of two.""",
    )
    sizes = {}
    for name, *case in [
        ("AdalineSGD, .npy", beyond_memory, AdalineSGD, npy_blocks, False),
        ("AdalineSGD, .npy sorted by label", beyond_memory, AdalineSGD, npy_blocks, True),
        ("AdalineGD, Parquet", beyond_memory, AdalineGD, parquet_blocks, False),
        ("AdalineSGD, local memory map", memory_map, AdalineSGD),
        ("AdalineGD, local memory map", memory_map, AdalineGD),
    ]:
        sizes |= {f"{name}, {n * USUAL_ROWS:,} rows": (*case, n) for n in (1, 10)}
    table(
        "Ten times the size, and beyond memory",
        sizes,
        f"""{COLUMNS} float64 columns in files of {ROWS_PER_FILE:,} rows, on two new workers limited
        to {WORKER_MEMORY / 1e6:.0f} MB each. The larger set is ten copies of the smaller. Default
        settings, but 3 epochs for AdalineSGD. One run, which includes the workers' imports, with
        the files in the page cache. The peak is of the whole process.""",
    )
    table(
        "Held-out accuracy on 16 blocks",
        {
            f"{learner.__name__} on {name}": (accuracy, learner, load)
            for name, load in {"Fashion-MNIST": fashion_mnist, "WordNet": wordnet}.items()
            for learner in (Perceptron, AdalineSGD, LogisticSGD)
        },
        "Default settings, on the threaded scheduler.",
    )
