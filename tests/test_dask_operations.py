"""Frames and arrays that come out of ordinary Dask operations train as their rows do locally."""

import copy
from concurrent.futures import ThreadPoolExecutor

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, assert_same_model

from linclass import AdalineGD, AdalineSGD
from linclass.dask import fit, predict

NAMES = ["a", "b", "c"]
CURE = "pass columns of that one Dask frame, or persist the frame"


def make_table(n_rows=600):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(n_rows, 6)), columns=[*NAMES, "d", "e", "f"])
    return table.assign(
        y=1 * (table.a - table.b > 0),
        weight=random.random(n_rows),
        key=random.integers(0, 12, n_rows),
        part=np.arange(n_rows) % 3,
    )


TABLE = make_table()


@pytest.fixture(scope="module")
def readers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    TABLE.to_csv(folder / "table.csv", index=False)
    dd.from_pandas(TABLE, 9).to_parquet(folder / "plain")
    dd.from_pandas(TABLE, 2).to_parquet(folder / "hive", partition_on="part")
    return {
        "pandas": lambda: dd.from_pandas(TABLE, 6),
        "persisted": lambda: dd.from_pandas(TABLE, 5).persist(),
        "csv": lambda: dd.read_csv(folder / "table.csv", blocksize=15_000),
        "parquet": lambda: dd.read_parquet(folder / "plain"),
        "hive": lambda: dd.read_parquet(folder / "hive", filesystem="arrow"),
    }


def lookup(n_partitions):
    return dd.from_pandas(pd.DataFrame({"key": range(11)}), n_partitions)


SHUFFLES = {
    "set_index": lambda t: t.assign(by=t.key).set_index("by"),
    "sort_values": lambda t: t.sort_values("key"),
    "shuffle": lambda t: t.shuffle("key"),
    "merge": lambda t: t.merge(lookup(3), on="key"),
}
OPERATIONS = SHUFFLES | {
    "broadcast": lambda t: t.merge(lookup(2), on="key", broadcast=True),
    "small merge": lambda t: t.merge(lookup(1), on="key", how="left"),
    "drop_duplicates": lambda t: t.drop_duplicates(["a"]),
    "filter": lambda t: t[t.c > -1],
    "query": lambda t: t.query("key != 3"),
    "assign": lambda t: t.assign(c=t.c * t.d),
    "centre": lambda t: t.assign(c=t.c - t.c.mean()),
    "cumsum": lambda t: t.assign(c=t.c + 0 * t.d.cumsum()),
    "frequency": lambda t: t.map_partitions(
        lambda rows, counts: rows.assign(c=rows.c + rows.key.map(counts)),
        t.key.value_counts().repartition(npartitions=1),
        meta=t._meta,
    ),
    "dropna": lambda t: t.assign(c=t.c.where(t.d < 1)).dropna(),
    "astype": lambda t: t.astype({"b": "float32", "y": "int8"}),
    "categorize": lambda t: t.categorize(["part"]),
    "fewer": lambda t: t.repartition(npartitions=2),
    "more": lambda t: t.repartition(npartitions=11),
    "by size": lambda t: t.repartition(partition_size="9kB"),
    "concat": lambda t: dd.concat([t, t.assign(c=-t.c)]),
    "map_partitions": lambda t: t.map_partitions(lambda rows: rows[rows.e < 1]),
    "reset_index": lambda t: t.reset_index(drop=True),
}


def assert_fits_like(table, X, y, weights=None):
    """`table` holds the same rows locally, in any order."""
    local = AdalineGD(1e-7, 1, init="zeros").fit(
        table[NAMES], table.y, None if weights is None else table.weight
    )
    model = fit(AdalineGD(1e-7, 1, init="zeros"), X, y, weights, n_lanes=3)
    assert_close(1e7 * model.w_, 1e7 * local.w_, 1e-6)  # One step from zero is Σ weight·y·x.
    return model


@pytest.mark.parametrize("seed", range(len(OPERATIONS)))
def test_any_run_of_frame_operations_fits_like_its_rows(readers, seed):
    random = np.random.default_rng(seed)
    table = list(readers.values())[seed % len(readers)]()
    names = list(OPERATIONS)
    for name in (random.choice(names), names[seed]):
        table = OPERATIONS[name](table)
    local = table.compute()
    model = assert_fits_like(local, table[NAMES], table.y, table.weight)
    assert predict(model, table[NAMES]).sum().compute() == model.predict(local[NAMES]).sum()


SELECTIONS = {
    "loc": ("pandas", lambda t: t.loc[120:430]),
    "partitions": ("parquet", lambda t: t.partitions[2:7]),
    "head": ("csv", lambda t: t.head(200, npartitions=3, compute=False)),
    "sample": ("parquet", lambda t: t.sample(frac=0.5, random_state=0)),
    "random_split": ("parquet", lambda t: t.random_split([0.7, 0.3], random_state=0)[0]),
    "by size": ("csv", OPERATIONS["by size"]),
    "hive key": ("hive", lambda t: t[t.part == 1]),
    "hive column": ("hive", lambda t: t[t.c > 0]),
}
KINDS = {
    "frames": lambda X, y: (X, y),
    "arrays": lambda X, y: (X.to_dask_array(lengths=True), y.to_dask_array(lengths=True)),
    "array and series": lambda X, y: (X.values, y),
    "frame and array": lambda X, y: (X, y.values),
}


@pytest.mark.parametrize("kind", ["frames", "array and series"])
@pytest.mark.parametrize("name", SELECTIONS)
def test_selected_rows_fit_like_the_same_rows_locally(readers, name, kind):
    reader, select = SELECTIONS[name]
    table = select(readers[reader]())
    assert_fits_like(table.compute(), *KINDS[kind](table[NAMES], table.y))


@pytest.mark.parametrize("method", ["disk", "tasks"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", SHUFFLES)
def test_shuffled_rows_keep_their_labels(readers, name, kind, method):
    with dask.config.set({"dataframe.shuffle.method": method, "num_workers": 4}):
        table = SHUFFLES[name](readers["pandas"]())
        assert_fits_like(table.compute(), *KINDS[kind](table[NAMES], table.y))


@pytest.mark.parametrize("name", SHUFFLES)
def test_seeded_fits_of_shuffled_rows_repeat(readers, name):
    table, models = SHUFFLES[name](readers["parquet"]()), []
    for n_threads in (1, 4):
        with dask.config.set(num_workers=n_threads):
            models.append(
                fit(AdalineSGD(n_iter=1, random_state=0), table[NAMES], table.y, n_lanes=2)
            )
    assert_same_model(*models, 0)


APART = {
    # Dask merges files by how many columns are read, and a join orders rows by how many it gets.
    "arrays of unlike width": lambda t: (t[[*NAMES, "d", "e", "f"]].values, t.y.values),
    "local labels": lambda t: (t[NAMES], t.y.compute()),
    "persisted labels": lambda t: (t[NAMES], t.y.persist()),
    "local weights": lambda t: (t[NAMES], t.y, t.weight.compute()),
}


@pytest.mark.parametrize("name", APART)
def test_rows_shuffled_apart_are_refused_with_a_cure_that_works(readers, name):
    table = SHUFFLES["merge"](readers["parquet"]())
    with pytest.raises(ValueError, match=f"not shuffled together.*{CURE}"):
        fit(AdalineGD(), *APART[name](table))
    table = table.persist()
    local = AdalineGD().fit(*(part.compute() for part in APART["arrays of unlike width"](table)))
    assert_same_model(fit(AdalineGD(), *APART["arrays of unlike width"](table)), local)


def test_labels_in_another_order_of_the_same_index_are_refused():
    table = dd.from_pandas(TABLE, 3)
    with pytest.raises(ValueError, match=f"same index in different orders.*{CURE}"):
        fit(AdalineGD(), table[NAMES], table.y.map_partitions(lambda y: y[::-1]))


def test_lookup_table_from_a_shuffle_leaves_the_rows_in_order():
    table = OPERATIONS["frequency"](dd.from_pandas(TABLE, 4))
    assert_fits_like(table.compute(), table[NAMES], TABLE.y.to_numpy())


def test_rows_that_change_between_passes_are_refused():
    passes = []
    table = dd.from_pandas(TABLE, 3).map_partitions(lambda t: t[len(passes) :], meta=TABLE[:0])
    with (
        dask.config.set(scheduler=lambda *work: passes.append(1) or dask.get(*work)),
        pytest.raises(ValueError, match="change in length each time"),
    ):
        fit(AdalineGD(), table[NAMES], table.y)


ARRAY_OPERATIONS = [
    lambda A: A[17:-20],
    lambda A: A[::-1],
    lambda A: A[::2],
    lambda A: A[np.random.default_rng(0).permutation(len(A))],
    lambda A: A[A[:, 2] > -1].compute_chunk_sizes(),
    lambda A: A.rechunk((70, 2)),
    lambda A: A.rechunk(-1),
    lambda A: da.concatenate([A, A[:50]]),
    lambda A: da.hstack([A[:, :3] - A[:, :3].mean(axis=0), A[:, 3:]]),
    lambda A: da.stack([A[:, j] for j in range(4)], axis=1),
    lambda A: A @ np.diag([2.0, 3.0, 0.5, 1.0]),
    lambda A: A.T.T.map_blocks(np.copy),
    lambda A: A.map_overlap(np.copy, depth={0: 2}, boundary="none"),
    lambda A: da.roll(A, 33, axis=0),
    lambda A: A.persist(),
]


@pytest.mark.parametrize("seed", range(len(ARRAY_OPERATIONS)))
def test_any_run_of_array_operations_fits_like_its_rows(seed):
    array = da.from_array(TABLE[[*NAMES, "y"]].to_numpy(), (130, 4))
    for i in [*np.random.default_rng(seed).integers(len(ARRAY_OPERATIONS), size=2), seed]:
        array = ARRAY_OPERATIONS[i](array)
    local = pd.DataFrame(array.compute(), columns=[*NAMES, "y"])
    assert_fits_like(local, array[:, :3], array[:, 3])


def test_fits_on_several_threads_agree_and_leave_the_configuration_alone(readers):
    table, before = readers["parquet"](), copy.deepcopy(dask.config.config)
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda _: fit(AdalineGD(), table[NAMES], table.y), range(12)))
    for model in models:
        assert_same_model(model, models[0], 0)
    assert dask.config.config == before
