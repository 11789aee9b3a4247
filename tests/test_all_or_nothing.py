"""A call that raises, or is interrupted, leaves the model exactly as it was."""

import itertools
import multiprocessing
import signal
import sys
import threading
import time
import warnings

import numpy as np
import pytest
from helpers import (
    STABLE_ETA,
    assert_same_model,
    binary_and_multiclass,
    each_learner,
    each_online_learner,
    history,
    make_data,
    pickled,
    stream,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from linclass import (
    AdalineGD,
    AdalineSGD,
    DivergenceError,
    DivergenceWarning,
    LogisticSGD,
    Perceptron,
)

# Each route undoes its work in its own way: the shortcut for a few dense rows, the general path
# for more, and a log of the columns touched for sparse rows.
ROUTES = {
    "few rows": lambda n_classes, seed: make_data(8, 6, n_classes, seed=seed),
    "many rows": lambda n_classes, seed: make_data(260, 6, n_classes, seed=seed),
    "sparse rows": lambda n_classes, seed: compressed(
        *make_data(8, 300, n_classes, density=0.03, seed=seed)
    ),
}
each_route = pytest.mark.parametrize(
    ("backend", "batch"),
    [
        pytest.param(backend, batch, id=f"{backend}-{name}")
        for backend in ("cython", "numpy")
        for name, batch in ROUTES.items()
        if (backend, name) != ("numpy", "many rows")  # It has no shortcut to outgrow.
    ],
)

# Between them, these keep every kind of hidden state.
STREAMS = {
    "textbook": (Perceptron, {"eta": 0.1}),
    "automatic": (AdalineSGD, {"batch_size": 32}),
    "l1 and a schedule": (
        AdalineSGD,
        {"eta": 0.01, "l1": 0.01, "schedule": "invscaling", "batch_size": [3, 16, 32, 64]},
    ),
    "l2 and an average": (LogisticSGD, {"l2": 0.01, "batch_size": 5}),
}
each_stream = pytest.mark.parametrize(("learner", "params"), STREAMS.values(), ids=STREAMS)


def compressed(X, y):
    return sparse.csr_array(X), y


def with_last_value(X, value):
    X = X.copy()
    (X.data if sparse.issparse(X) else X.ravel())[-1] = value
    return X


def visible_state(model):
    """Everything that a caller can read from a model, in a form that compares exactly."""
    names = ["w_", "classes_", "n_features_in_", "n_iter_", "stop_reason_", "samples_seen_"]
    names += ["errors_", "cost_", "validation_scores_", "w_initialized"]
    return {name: np.asarray(getattr(model, name, None)).tolist() for name in names}


def twins(learner, params, batch, n_classes, backend):
    """Two models, each two calls into the same stream."""
    models = [learner(**params, random_state=0, backend=backend) for _ in range(2)]
    for model, seed in itertools.product(models, (0, 1)):
        model.partial_fit(*batch(n_classes, seed))
    return models


def assert_same_now_and_later(model, twin, X, y):
    """Hidden state, such as step counts and column statistics, shows in the next call."""
    assert visible_state(model) == visible_state(twin)
    np.testing.assert_array_equal(model.net_input(X), twin.net_input(X))
    assert visible_state(model.partial_fit(X, y)) == visible_state(twin.partial_fit(X, y))


BAD_CALLS = {
    "NaN": lambda model, X, y: model.partial_fit(with_last_value(X, np.nan), y),
    "inf": lambda model, X, y: model.partial_fit(with_last_value(X, np.inf), y),
    "NaN with a new class": lambda model, X, y: model.partial_fit(
        with_last_value(X, np.nan), y, classes=range(-1, 4)
    ),
    "unseen label": lambda model, X, y: model.partial_fit(X, np.append(y[:-1], 9)),
    "too few labels": lambda model, X, y: model.partial_fit(X, y[:-1]),
    "too few columns": lambda model, X, y: model.partial_fit(X[:, :-1], y),
    "negative weight": lambda model, X, y: model.partial_fit(X, y, sample_weight=y - 0.5),
    "refit with NaN": lambda model, X, y: model.fit(with_last_value(X, np.nan), y + 5),
    "refit with one class": lambda model, X, y: model.fit(X[:, :-1], 0 * y),
    "predict with NaN": lambda model, X, y: model.predict(with_last_value(X, np.nan)),
}


def refuse(bad_call, model, X, y):
    with pytest.raises(ValueError, match=r"\w"):
        bad_call(model, X, y)


class TestRefusedCalls:
    @each_route
    @each_stream
    @binary_and_multiclass
    def test_a_stream_goes_on_as_if_they_never_came(
        self, batch, learner, params, n_classes, backend
    ):
        model, twin = twins(learner, params, batch, n_classes, backend)
        for seed, bad_call in enumerate(BAD_CALLS.values()):
            refuse(bad_call, model, *batch(n_classes, 100 + seed))
            assert_same_now_and_later(model, twin, *batch(n_classes, seed))

    @given(
        st.sampled_from(list(STREAMS)),
        st.lists(st.tuples(st.sampled_from([None, *BAD_CALLS]), st.booleans()), max_size=8),
    )
    def test_any_mix_of_calls_equals_the_good_ones_alone(self, backend, name, calls):
        def batch(n_classes, seed):
            return make_data(5, 40, n_classes, density=0.2, seed=seed)

        model, twin = twins(*STREAMS[name], batch, 3, backend)
        for seed, (fault, is_sparse) in enumerate(calls):
            data = compressed(*batch(3, seed)) if is_sparse else batch(3, seed)
            if fault:
                refuse(BAD_CALLS[fault], model, *data)
            else:
                model.partial_fit(*data)
                twin.partial_fit(*data)
        assert_same_now_and_later(model, twin, *batch(3, 99))

    @each_route
    @pytest.mark.parametrize(
        "params", [{}, {"batch_size": 4}, {"average": True, "l2": 0.1}], ids=str
    )
    @pytest.mark.parametrize("scale", [1e3, 1e100])
    def test_a_diverging_batch_leaves_no_trace(self, batch, params, scale, backend):
        model, twin = twins(AdalineSGD, {"eta": 0.01, **params}, batch, 3, backend)
        X, y = batch(3, 2)
        with pytest.raises(DivergenceError):
            model.partial_fit(scale * X, y)
        assert_same_now_and_later(model, twin, X, y)

    @each_route
    @each_online_learner
    def test_an_overflow_in_the_last_step_leaves_no_trace(self, batch, learner, backend):
        model, twin = twins(learner, {"eta": STABLE_ETA}, batch, 3, backend)
        X, y = batch(3, 2)
        huge = with_last_value(X, 1e308)
        y[-1] = np.argmin(model.net_input(with_last_value(X, 1e100))[-1])
        model.eta = 1e3
        with pytest.raises(ValueError, match=r"too large|overflow"):
            model.partial_fit(huge, y)
        model.eta = STABLE_ETA
        assert_same_now_and_later(model, twin, X, y)

    @each_route
    @each_stream
    def test_a_batch_of_no_weight_changes_nothing(self, batch, learner, params, backend):
        model, twin = twins(learner, params, batch, 3, backend)
        X, y = batch(3, 2)
        model.partial_fit(100 * X, y, sample_weight=np.zeros(len(y)))
        assert_same_now_and_later(model, twin, X, y)

    @each_online_learner
    @pytest.mark.parametrize("method", ["fit", "partial_fit"])
    @pytest.mark.parametrize("seed", [int, np.random.RandomState, np.random.default_rng])
    def test_a_refused_first_call_leaves_the_model_unfitted(self, learner, method, seed, backend):
        model, twin = (learner(STABLE_ETA, random_state=seed(0), backend=backend) for _ in range(2))
        refuse(getattr(learner, method), model, [[1.0], [np.nan]], ["a", "b"])
        assert visible_state(model) == visible_state(twin)
        assert_same_model(model.partial_fit(*make_data()), twin.partial_fit(*make_data()), 0)

    @each_learner
    @pytest.mark.parametrize("eta", [STABLE_ETA, "auto"])
    def test_a_refused_warm_fit_keeps_the_generator_and_the_order(self, learner, eta, backend):
        X, y = make_data()
        model = learner(eta, 2, random_state=0, warm_start=True, backend=backend).fit(X, y)
        twin = pickled(model)
        refuse(learner.fit, model, with_last_value(X, np.nan), y)
        assert visible_state(model.fit(X, y)) == visible_state(twin.fit(X, y))

    @pytest.mark.parametrize("learner", [AdalineGD, AdalineSGD])
    @pytest.mark.parametrize("warm_start", [False, True])
    @pytest.mark.parametrize(
        ("scale", "problem"), [(1e100, DivergenceError), (30, DivergenceWarning)]
    )
    def test_a_refit_that_diverges_and_raises_keeps_the_old_model(
        self, learner, warm_start, scale, problem, backend
    ):
        X, y = make_data(20)
        model = learner(STABLE_ETA, 5, random_state=0, warm_start=warm_start, backend=backend)
        before = visible_state(model.fit(X, y))
        with warnings.catch_warnings(action="error"), pytest.raises(problem):
            model.fit(scale * (X + 2), y)
        assert visible_state(model) == before

    def test_a_refused_batch_does_not_settle_the_negative_label(self, backend):
        model = stream(Perceptron(backend=backend), np.eye(2), np.ones(2, int), 1)
        refuse(Perceptron.partial_fit, model, [1.0, np.nan], -1)
        assert model.partial_fit([1.0, 1.0], 0).classes_.tolist() == [0, 1]

    @pytest.mark.parametrize("name", ["w_", "coef_", "intercept_"])
    @pytest.mark.parametrize(
        "spoil", [lambda w: w * np.nan, lambda w: np.ones((2, 2, 2))], ids=["NaN", "shape"]
    )
    def test_a_refused_assignment_leaves_no_trace(self, name, spoil, backend):
        batch = ROUTES["few rows"]
        model, twin = twins(AdalineSGD, {}, batch, 3, backend)
        refuse(setattr, model, name, spoil(getattr(model, name)))
        assert_same_now_and_later(model, twin, *batch(3, 2))


def count_steps(function, interrupt_at=None):
    """Count the library's points where Python may deliver Ctrl-C, and deliver it at one."""
    steps = itertools.count()

    def on_event(frame, event, _):
        is_ours = frame.f_globals.get("__name__", "").startswith("linclass.")
        if is_ours and event in ("call", "c_return") and next(steps) == interrupt_at:
            raise KeyboardInterrupt

    sys.setprofile(on_event)
    try:
        function()
    finally:
        sys.setprofile(None)
    return next(steps)


@each_route
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_an_interrupt_at_any_step_leaves_the_old_model_or_the_finished_one(batch, method, backend):
    params = {"n_iter": 1, "batch_size": 130, "l2": 0.01, "warm_start": True}
    X, y = batch(3, 2)
    finished, _ = twins(AdalineSGD, params, batch, 3, backend)
    n_steps = count_steps(lambda: getattr(finished, method)(X, y))
    for step in range(0, n_steps, 1 + n_steps // 25):
        model, twin = twins(AdalineSGD, params, batch, 3, backend)
        with pytest.raises(KeyboardInterrupt):
            count_steps(lambda model=model: getattr(model, method)(X, y), step)
        if history(model) != history(twin):
            getattr(twin, method)(X, y)
        assert_same_now_and_later(model, twin, X, y)


def interrupt_a_long_epoch(model, method, storage):
    """Send this process SIGINT during a call. Return the states around it and the delay."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Many classes make an epoch last for seconds on little data.
    X = np.random.default_rng(0).integers(0, 3, (60_000, 50), np.uint8)
    X, y = storage(X), np.arange(60_000) % 2000
    params = model.get_params()
    warnings.filterwarnings("ignore", "y has .* unique classes")
    model.set_params(eta=1e-9, n_iter=0).fit(X[:2000], y[:2000]).set_params(**params)
    twin, sent = pickled(model), []

    def clocks():
        return np.array([time.monotonic(), time.process_time()])

    def press_ctrl_c():
        sent.append(clocks())
        signal.raise_signal(signal.SIGINT)

    threading.Timer(0.15, press_ctrl_c).start()
    with pytest.raises(KeyboardInterrupt):
        getattr(model, method)(X, y)
    # Time spent waiting for a busy processor is not the library's, so the lesser clock counts.
    delay = min(clocks() - sent[0])
    assert visible_state(model) == visible_state(twin)
    if method == "partial_fit":
        assert_same_now_and_later(model, twin, X[:4], y[:4])
    return delay


@pytest.fixture(scope="module")
def other_process():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        yield lambda function, *arguments: pool.apply_async(function, arguments).get(timeout=120)


@pytest.mark.native
@pytest.mark.parametrize(
    ("model", "method", "storage"),
    [
        (Perceptron(warm_start=True), "fit", np.asarray),
        (LogisticSGD(batch_size=None, n_jobs=2), "fit", np.asarray),
        (AdalineGD(), "fit", np.asarray),
        (AdalineGD(1e-9), "fit", sparse.csr_array),
        (AdalineSGD(n_jobs=2), "partial_fit", np.asarray),
        (AdalineSGD(), "partial_fit", sparse.csr_array),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_ctrl_c_inside_a_long_epoch_answers_and_keeps_the_model(
    other_process, model, method, storage, backend
):
    model.backend = backend
    assert other_process(interrupt_a_long_epoch, model, method, storage) < 0.2
