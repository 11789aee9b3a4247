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
from bench.report import Figure, Seconds, SpeedUp, Table, percent
from bench.timing import race, timed
from linclass import AdalineGD, AdalineSGD, LogisticSGD, Perceptron

EPOCHS = 5
N_BLOCKS = 16
# Rows, columns, classes and dtype.
NARROW, WIDE = (1_000_000, 100, 2, "float64"), (80_000, 784, 10, "float32")

WORKER_MEMORY = 400e6
USUAL_ROWS, COPIES, COLUMNS, ROWS_PER_FILE = 200_000, 10, 100, 10_000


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

        best, models = race({"linclass": ours, "dask-ml": theirs}, args.repeats)
    return {
        "dask-ml": Seconds(best["dask-ml"]),
        "speed-up": SpeedUp(best["linclass"], best["dask-ml"], "dask-ml"),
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

        best, models = race({"one worker": on(one), "two": on(two)}, args.repeats)
    np.testing.assert_array_equal(models["one worker"].w_, models["two"].w_)
    return {
        **{name: Seconds(seconds) for name, seconds in best.items()},
        "speed-up": Figure(best["one worker"] / best["two"]),
    }


def beyond_memory(learner, write, is_sorted, args):
    X, y = data.synthetic(data.scaled(USUAL_ROWS, args.scale), COLUMNS)
    rows = np.tile(np.arange(len(y)), COPIES)
    rows = rows[np.argsort(y[rows], kind="stable")] if is_sorted else rows
    model = learner(random_state=0, **{} if learner is AdalineGD else {"n_iter": 3})
    with TemporaryDirectory() as folder, cluster(2, WORKER_MEMORY) as client:
        blocks = write(folder, X, y, np.array_split(rows, max(len(rows) // ROWS_PER_FILE, 4)))
        workers = client.nthreads()
        seconds, _ = timed(partial(linclass.dask.fit, model, *blocks))
        assert client.nthreads() == workers, "A worker ran out of memory."
        # Linux's high-water mark misses no peak, as sampling would.
        statuses = client.run(Path("/proc/self/status").read_text).values()
    peak = 1024 * max(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) for status in statuses)
    return {
        "data": Figure(len(rows) * X[0].nbytes / 1e6, " MB"),
        "time": Seconds(seconds),
        "peak of a worker": Figure(peak / 1e6, " MB"),
        "accuracy": percent(model.score(X, y)),
    }


def fashion_mnist(scale):
    return data.fashion_mnist(scale), data.fashion_mnist(scale, "t10k")


def wordnet(scale):
    X, y = data.wordnet(scale)
    cut = len(y) * 4 // 5
    return (X[:cut], y[:cut]), (X[cut:], y[cut:])


def accuracy(learner, load, args):
    (X, y), test = load(args.scale)
    row = {"local": percent(learner(random_state=0).fit(X, y).score(*test))}
    orders = {"shuffled": slice(None), "sorted by label": np.argsort(y, kind="stable")}
    for name, rows in orders.items():
        chunk = len(y) // N_BLOCKS + 1
        blocks = (
            da.from_array(a[rows], (chunk, *a.shape[1:]), name=False, asarray=False) for a in (X, y)
        )
        row[name] = percent(linclass.dask.fit(learner(random_state=0), *blocks).score(*test))
    return row


def tables(args):
    def on_synthetic(measure, *cases):
        return {
            f"{learner.__name__}, {shape[0]:,} x {shape[1]} {shape[3]}, {shape[2]} classes, "
            + ("persisted" if persisted else ".npy"): partial(
                measure, learner, shape, persisted, args
            )
            for learner, shape, persisted in cases
        }

    yield Table(
        "Against dask-ml",
        f"""{EPOCHS} passes over {N_BLOCKS} partitions at the same constant rate, on two workers of
        one thread. dask-ml is Incremental around scikit-learn.""",
        on_synthetic(against_dask_ml, (AdalineSGD, NARROW, False), (Perceptron, WIDE, True)),
    )
    yield Table(
        "Two workers against one",
        f"""Default settings, but {EPOCHS} epochs for the online learners. Both give the same bits.
        The scheduler and the client run beside the workers, on the same cores.""",
        on_synthetic(two_workers, (LogisticSGD, WIDE, True), (AdalineGD, WIDE, False)),
    )
    yield Table(
        "Beyond memory",
        f"""{COLUMNS} float64 columns in files of {ROWS_PER_FILE:,} rows, on two new workers limited
        to {WORKER_MEMORY / 1e6:.0f} MB each. Default settings, but 3 epochs for AdalineSGD. One
        run, which includes the workers' imports, with the files in the page cache. The peak is of
        the whole process.""",
        {
            name: partial(beyond_memory, *case, args)
            for name, *case in [
                ("AdalineSGD, .npy", AdalineSGD, npy_blocks, False),
                ("AdalineSGD, .npy sorted by label", AdalineSGD, npy_blocks, True),
                ("AdalineGD, Parquet", AdalineGD, parquet_blocks, False),
            ]
        },
    )
    yield Table(
        f"Held-out accuracy on {N_BLOCKS} partitions",
        "Default settings, on the threaded scheduler.",
        {
            f"{learner.__name__} on {name}": partial(accuracy, learner, load, args)
            for learner, name, load in [
                (LogisticSGD, "Fashion-MNIST", fashion_mnist),
                (Perceptron, "Fashion-MNIST", fashion_mnist),
                (LogisticSGD, "WordNet", wordnet),
            ]
        },
    )
