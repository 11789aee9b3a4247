"""Fits on a real cluster of two worker processes."""

import logging
import os
import re
import subprocess
import sys
from pathlib import Path

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream, wait
from helpers import assert_same_model, each_learner, make_data
from test_dask import as_if_large, by_label, chunked, dense_and_sparse  # noqa: F401

from linclass import AdalineGD, AdalineSGD, LogisticSGD
from linclass.dask import fit, predict

pytestmark = pytest.mark.native

X, y = make_data(600, 5, 3)


@pytest.fixture(scope="module")
def client():
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )
    with cluster, Client(cluster) as client:
        yield client


def on_threads(model, *data, **options):
    with dask.config.set(scheduler="threads"):
        return fit(type(model)(**model.get_params()), *data, **options)


@pytest.mark.filterwarnings("ignore::linclass.ConvergenceWarning")
@each_learner
@dense_and_sparse
@pytest.mark.parametrize("is_sorted", [False, True])
def test_cluster_gives_the_same_bits_as_threads(client, learner, storage, is_sorted):
    values, labels = by_label(X, y) if is_sorted else (X, y)
    data, model = chunked(100, storage(values), labels), learner(n_iter=2, random_state=0)
    fit(model, *dask.persist(*data), n_lanes=3)
    assert_same_model(model, on_threads(model, *data, n_lanes=3), 0)
    assert predict(model, data[0]).compute().tolist() == model.predict(values).tolist()


def test_both_workers_train_and_nothing_is_left_behind(client):
    random = dask.array.random.default_rng(0)
    lazy = random.normal(size=(80_000, 20), chunks=(10_000, 20))
    with get_task_stream(client) as stream:
        model = fit(AdalineSGD(n_iter=3), lazy, lazy[:, 0] > 0)
    assert len({task["worker"] for task in stream.data if "train" in task["key"][0]}) == 2
    assert model.coef_[0].argmax() == 0
    assert not client.futures


def test_frame_that_the_cluster_sorts_is_fitted(client):
    frame = dd.from_pandas(pd.DataFrame(X).add_prefix("x").assign(y=y), 4).sort_values("y")
    features = frame.drop(columns="y")
    assert_same_model(fit(AdalineGD(1e-4, 1), features, frame.y), AdalineGD(1e-4, 1).fit(X, y))
    model = fit(LogisticSGD(n_iter=2, random_state=0), features, frame.y, n_lanes=2)
    assert model.score(X, y) > LogisticSGD(n_iter=2, random_state=0).fit(X, y).score(X, y) - 0.03


def test_arrays_from_a_join_on_the_cluster_keep_their_labels(client):
    frame = dd.from_pandas(pd.DataFrame(X).add_prefix("x").assign(y=y, key=np.arange(600) % 9), 4)
    frame = frame.merge(dd.from_pandas(pd.DataFrame({"key": range(9)}), 3), broadcast=False)
    features = frame.drop(columns=["y", "key"]).values
    model = fit(AdalineGD(1e-4, 1), features, frame.y.values)
    assert_same_model(model, AdalineGD(1e-4, 1).fit(X, y))
    with pytest.raises(ValueError, match="not shuffled together"):
        fit(AdalineGD(), features, y)


def test_error_on_a_worker_arrives_as_it_was_raised(client):
    bad, model = X.copy(), AdalineSGD(eta=0.01)
    bad[234, 1] = np.inf
    with pytest.raises(ValueError, match=r"infinity at row 234 \(row 34 of block 2\), column 1"):
        fit(model, *chunked(100, bad, y))
    assert not model.w_initialized


@pytest.mark.parametrize(("is_sorted", "is_persisted"), [(False, True), (True, False)])
def test_worker_that_dies_in_mid_fit_changes_nothing(client, is_sorted, is_persisted, tmp_path):
    def dying(block, block_id):
        """The third read of block 3 is in the second epoch."""
        if block_id[0] == 3:
            n_reads = len(list(tmp_path.iterdir()))
            (tmp_path / str(n_reads)).touch()
            if n_reads == 2:
                os._exit(1)
        return block

    client.wait_for_workers(2)
    data, workers = chunked(100, *(by_label(X, y) if is_sorted else (X, y))), set(client.nthreads())
    blocks, labels = dask.persist(*data) if is_persisted else data
    wait([blocks, labels])
    model = LogisticSGD(n_iter=3, random_state=0)
    fit(model, blocks.map_blocks(dying, meta=X[:0]), labels, n_lanes=2)
    assert len(workers - set(client.nthreads())) == 1
    assert_same_model(model, on_threads(model, *data, n_lanes=2), 0)


def test_benchmark_runs_on_its_own_cluster():
    rows = ["--only", "Parquet", "--scale", "0.001", "--repeats", "1"]
    output = subprocess.check_output(
        [sys.executable, "-m", "bench", "cluster", *rows], cwd=Path(__file__).parents[1], text=True
    )
    assert re.search(r"\| AdalineGD, Parquet +\| 1\.60 MB .* \d+\.\d% +\|", output)
