"""One model shared between threads, and across `fork`."""

import multiprocessing
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from helpers import (
    assert_same_model,
    each_kind_of_eta,
    each_learner,
    each_online_learner,
    make_data,
    pickled,
)
from numpy.testing import assert_array_equal
from scipy import sparse

import linclass
from linclass import AdalineGD, AdalineSGD, Perceptron
from linclass._params import count_threads

TIMEOUT = 60

# Few dense rows take the shortcut, many the general path, and sparse rows are learned in place.
ROUTES = {
    "few rows": (8, np.asarray),
    "many rows": (260, np.asarray),
    "sparse rows": (8, sparse.csr_array),
}


@pytest.fixture(params=[*ROUTES, "numpy"])
def route(request):
    return request.param


@pytest.fixture
def batch(route):
    n_rows, storage = ROUTES.get(route, ROUTES["few rows"])
    X, y = make_data(n_rows, 100, 3, density=0.1)
    return storage(X), y


@pytest.fixture
def model(route):
    backend = "numpy" if route == "numpy" else "cython"
    return AdalineSGD(n_iter=1, random_state=0, batch_size=64, l2=0.01, backend=backend)


@pytest.fixture(autouse=True)
def _switch_threads_often():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def run_together(*functions):
    barrier = threading.Barrier(len(functions))

    def run(function):
        barrier.wait(TIMEOUT)
        return function()

    with ThreadPoolExecutor(len(functions)) as pool:
        return list(pool.map(run, functions, timeout=TIMEOUT))


@contextmanager
def in_background(function):
    """Call `function` over and over in another thread."""
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            function()

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        future.result(TIMEOUT)


def train(model, batch, n_calls):
    """Every call brings the same rows, so any order of whole calls gives the same model."""
    for _ in range(n_calls):
        model.partial_fit(*batch)
    return model


@each_kind_of_eta
def test_concurrent_calls_lose_no_update(model, batch, eta):
    expected = train(pickled(model.set_params(eta=eta)), batch, 60)
    run_together(*[lambda: train(model, batch, 15)] * 4)
    assert_same_model(model, expected, 0)


def test_calls_by_different_routes_lose_no_update(backend):
    # With this margin every row updates, and sums of whole numbers are exact in any order.
    model, expected = (Perceptron(1.0, margin=1e15, backend=backend) for _ in range(2))
    X, y = make_data(260, 20, density=0.3)
    X = np.round(4 * X)
    batches = [(storage(X[:n_rows]), y[:n_rows]) for n_rows, storage in ROUTES.values()]
    run_together(*[lambda batch=batch: train(model, batch, 20) for batch in batches])
    for batch in batches:
        train(expected, batch, 20)
    assert_array_equal(model.w_, expected.w_)
    assert sum(model.errors_) == model.samples_seen_[-1] == expected.samples_seen_[-1]


def test_a_refused_call_undoes_no_other_threads_update(model, batch):
    X, y = batch
    spoiled = X * np.where(np.arange(100) < 50, 1.0, np.nan)
    expected = train(pickled(model), batch, 30)

    def refused_call():
        with pytest.raises(ValueError, match="NaN"):
            model.partial_fit(spoiled, y)

    with in_background(refused_call):
        train(model, batch, 30)
    assert_same_model(model, expected, 0)


def test_a_parameter_set_beside_a_stream_is_not_lost(model, batch):
    for _ in range(20):
        train(model.set_params(eta=1e-4, l2=0.0), batch, 1)
        with in_background(lambda: train(model, batch, 1)):
            time.sleep(1e-4)
            model.set_params(eta=1e-300)
        before = model.w_
        assert_array_equal(train(model, batch, 1).w_, before)


@pytest.mark.parametrize("eta", [1e-3, "auto"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", ["indptr", "indices"])
def test_a_sparse_matrix_that_changes_during_a_fit_is_never_overrun(eta, n_classes, name):
    X, y = make_data(4000, 60, n_classes, density=0.2)
    X = sparse.csr_array(X)
    array, outcomes = getattr(X, name), []
    good = array.copy()

    def spoil():
        array[1::2] = 2**30
        time.sleep(1e-4)
        array[:] = good
        time.sleep(1e-3)

    with in_background(spoil):
        for _ in range(20):
            try:
                outcomes.append(np.isfinite(Perceptron(eta, 5).fit(X, y).w_).all())
            except (ValueError, IndexError, MemoryError):
                outcomes.append(True)
    assert all(outcomes)


@pytest.mark.skipif(sys.platform != "linux", reason="there is no affinity")
def test_all_cores_means_those_that_the_process_may_use(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: {0, 5, 7})
    assert [count_threads(n_jobs) for n_jobs in (-1, -2, -9)] == [3, 2, 1]


@each_online_learner
def test_threads_that_share_the_classes_of_a_block_change_no_bit(learner):
    X, y = make_data(400, 300, 21)
    alone, shared = (learner(n_iter=3, random_state=0, n_jobs=n).fit(X, y) for n in [None, 2])
    assert_same_model(shared, alone, tolerance=0)
    X[200, 7] = np.nan
    with pytest.raises(ValueError, match="row 200"):
        shared.fit(X, y)


READS = {
    "net_input": lambda model, X: model.net_input(X),
    "w_": lambda model, X: model.w_,
    "pickle": lambda model, X: pickled(model).w_,
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_a_reader_beside_a_stream_sees_whole_weights(model, batch, read):
    X, _ = batch
    twin, seen = pickled(model), []
    whole = {read(train(twin, batch, 1), X).tobytes() for _ in range(40)}
    train(model, batch, 1)
    with in_background(lambda: seen.append(read(model, X).tobytes())):
        for _ in range(39):
            train(model, batch, 1)
            time.sleep(1e-4)
    assert seen
    assert set(seen) <= whole
    assert_same_model(model, twin, 0)


def test_predict_beside_a_refit_pairs_weights_with_their_own_classes(model, batch):
    X, y = batch
    problems = [y, 10 + y % 2]
    whole = [model.fit(X, labels).predict(X).tolist() for labels in problems]
    with in_background(lambda: [model.fit(X, labels) for labels in problems]):
        for _ in range(100):
            assert model.predict(X).tolist() in whole


def test_a_checkpoint_beside_a_stream_is_a_whole_model(model, batch, tmp_path):
    twin = pickled(train(model, batch, 1))
    with in_background(lambda: train(model, batch, 1)):
        model.save(tmp_path / "model.npz")
    saved = linclass.load(tmp_path / "model.npz")
    assert_same_model(saved, train(twin, batch, len(saved.cost_) - 1), 0)


def test_concurrent_predictions_do_not_mix(model, batch):
    X, y = batch
    model.fit(X, y)
    expected = [{model.net_input(k * X).tobytes()} for k in range(4)]
    readers = [lambda k=k: {model.net_input(k * X).tobytes() for _ in range(30)} for k in range(4)]
    assert run_together(*readers) == expected


@each_learner
def test_separate_models_train_side_by_side(learner, backend):
    def fit(seed):
        return learner(n_iter=2, random_state=seed, backend=backend).fit(*make_data(seed=seed))

    models = run_together(*[lambda seed=seed: fit(seed) for seed in range(4)])
    for seed, model in enumerate(models):
        assert_same_model(model, fit(seed), 0)


@pytest.mark.parametrize("method", ["partial_fit", "score"])
def test_kernels_release_the_gil(method):
    X, y = make_data(4000, 200)[0], np.arange(4000) % 500
    model = AdalineSGD(n_iter=0).fit(X, y)

    def timed_call():
        start = time.thread_time()
        getattr(model, method)(X, y)
        return time.thread_time() - start

    # A kernel that held the GIL would starve this loop, however many cores there are.
    with ThreadPoolExecutor(1) as pool:
        start, call = time.thread_time(), pool.submit(timed_call)
        while not call.done():
            pass
        assert time.thread_time() - start > call.result() / 10


def fork(check):
    child = multiprocessing.get_context("fork").Process(target=check)
    child.start()
    return child


def exit_code(child):
    """Zero if the child's check passed, and None if it hung."""
    child.join(TIMEOUT)
    code = child.exitcode
    child.kill()
    return code


@pytest.mark.native
@pytest.mark.skipif(sys.platform == "win32", reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
class TestFork:
    @pytest.mark.parametrize("learner", [AdalineSGD, AdalineGD])
    def test_threaded_calls_work_in_a_child_after_the_parent_used_threads(self, learner):
        X, y = make_data(20_000, 50, 8)
        model = learner(n_iter=2, random_state=0, n_jobs=2).fit(X, y)
        scores = model.net_input(X)
        child = fork(lambda: assert_array_equal(model.fit(X, y).net_input(X), scores))
        assert exit_code(child) == 0

    def test_a_child_forked_while_threads_queue_for_the_model_can_use_it(self):
        X, y = make_data(3000, 100)
        model = AdalineSGD().partial_fit(X, y)
        with (
            in_background(lambda: model.partial_fit(X, y)),
            in_background(lambda: model.predict(X)),
            in_background(lambda: model.w_),
        ):
            children = [fork(lambda: model.partial_fit(X, y).predict(X)) for _ in range(20)]
        assert list(map(exit_code, children)) == [0] * 20

    def test_a_child_forked_during_training_gets_a_whole_model(self, model, batch):
        def carry_on():
            train(twin, batch, len(model.cost_) - len(twin.cost_))
            assert_array_equal(model.predict(batch[0]), twin.predict(batch[0]))
            assert_same_model(train(model, batch, 2), train(twin, batch, 2), 0)

        for _ in range(3):
            twin = pickled(model.fit(*batch))
            with in_background(lambda: train(model, batch, 1)):
                time.sleep(0.002)
                child = fork(carry_on)
            assert exit_code(child) == 0
