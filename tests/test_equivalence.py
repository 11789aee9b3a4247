"""The same model, however it is fed: properties over every combination of options."""

import naive
import numpy as np
from helpers import (
    BATCH_LEARNERS,
    FLOAT32,
    GRADIENT_LEARNERS,
    ONLINE_LEARNERS,
    assert_close,
    assert_same_model,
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

import linclass
from linclass import Perceptron

# Conjugate gradients magnify rounding, so this is wider than the textbook's 1e-9.
ROUNDING = 1e-7
NUMERIC_ETA = st.sampled_from([0.0003, 0.001])
EPOCHS_ONLY = {"pocket": False, "validation_fraction": None, "tol": None}


class Problem:
    """Real-valued data with no empty row, on which rounding has no tie to break."""

    def __init__(self, n_rows, n_features, n_classes, density, weighted, seed):
        self.X, self.y = make_data(n_rows, n_features, n_classes, density=density, seed=seed)
        rng = np.random.default_rng(seed)
        empty = ~self.X.any(axis=1)
        self.X[empty, 0] = rng.normal(size=empty.sum())
        weights = rng.uniform(0.2, 2.0, n_rows)
        weights[n_classes + 1 :: 5] = 0.0
        self.sample_weight = weights if weighted else None

    def fit(self, model, store=np.asarray):
        return model.fit(store(self.X), self.y, self.sample_weight)

    def stream(self, model, rows_per_call, store=np.asarray):
        return stream(
            model,
            store(self.X),
            self.y,
            rows_per_call,
            classes=np.unique(self.y),
            sample_weight=self.sample_weight,
        )


problems = st.builds(
    Problem,
    n_rows=st.integers(20, 40),
    n_features=st.sampled_from([2, 5, 19]),
    n_classes=st.sampled_from([2, 3, 5]),
    density=st.sampled_from([1.0, 0.6, 0.3]),
    weighted=st.booleans(),
    seed=st.integers(0, 1000),
)


def choices_for(learner):
    choices = {
        "eta": st.just("auto") | NUMERIC_ETA,
        "n_iter": st.integers(1, 4),
        "random_state": st.integers(0, 9),
        "standardize": st.sampled_from([None, False, True]),
        "init": st.sampled_from([None, "zeros", "normal"]),
        "l2": st.sampled_from([0.0, 0.1, 2.0]),
        "schedule": st.sampled_from(["constant", "invscaling", "adaptive"]),
        "power_t": st.sampled_from([0.5, 0.3]),
        "tol": st.sampled_from([None, 0.01]),
        "n_iter_no_change": st.sampled_from([5, 1]),
        "validation_fraction": st.sampled_from([None, 0.3]),
        "class_weight": st.sampled_from([None, {0: 1.7}, "balanced"]),
        "fit_intercept": st.sampled_from([True, False]),
    }
    if learner not in BATCH_LEARNERS:
        choices["shuffle"] = st.booleans()
        choices["average"] = st.sampled_from([None, False, True])
        choices["l1"] = st.sampled_from([0.0, 0.01])
    if learner in GRADIENT_LEARNERS:
        choices["batch_size"] = st.sampled_from([1, 4, None, (1, 7)])
    if learner is Perceptron:
        choices["margin"] = st.sampled_from([0.0, 0.0123])
        choices["pocket"] = st.booleans()
        choices["multiclass"] = st.sampled_from(["ovr", "argmax"])
    return choices


@st.composite
def options(draw, learner, **fixed):
    """Draw any parameters that make sense together, holding `fixed` values or strategies."""
    choices = choices_for(learner)
    for name in fixed.keys() & choices.keys():
        is_strategy = isinstance(fixed[name], st.SearchStrategy)
        choices[name] = fixed[name] if is_strategy else st.just(fixed[name])
    params = draw(st.fixed_dictionaries(choices))
    if params.get("average"):
        params["l1"] = 0.0
    if params.get("pocket"):
        params["validation_fraction"] = None
    if learner in BATCH_LEARNERS and params["eta"] == "auto":
        params["schedule"] = "constant"
    if params["schedule"] != "invscaling":
        del params["power_t"]
    return params


def stream_options(learner, **fixed):
    for_streams = {
        "schedule": st.sampled_from(["constant", "invscaling"]),
        "class_weight": st.sampled_from([None, {0: 1.7}]),
    }
    return options(learner, **EPOCHS_ONLY | for_streams | fixed)


def rounding_of_fit(learner, params):
    """Without a penalty, a batch learner's Hessian may be singular, which magnifies rounding."""
    coarse = learner in ONLINE_LEARNERS or params["l2"] == 0.0
    return FLOAT32 if coarse and params["eta"] == "auto" else ROUNDING


rows_per_call = st.sampled_from([1, 3, 16])


@each_learner
@given(problem=problems, data=st.data())
def test_any_mix_of_options_follows_the_naive_rule(learner, problem, data):
    params = data.draw(stream_options(learner, eta=NUMERIC_ETA))
    not_naive = {*EPOCHS_ONLY, "standardize", "class_weight", "l1", "n_iter_no_change"}
    params = {name: value for name, value in params.items() if name not in not_naive}
    naive.assert_follows_the_rule(
        learner, "cython", problem.X, problem.y, problem.sample_weight, **params
    )


@each_learner
@given(problem=problems, data=st.data())
def test_compiled_fit_equals_numpy(learner, problem, data):
    params = data.draw(options(learner))
    store = data.draw(st.sampled_from([np.asarray, np.float32, sparse.csr_array]))
    compiled = problem.fit(learner(**params), store)
    reference = problem.fit(learner(backend="numpy", **params), store)
    assert_same_model(compiled, reference, rounding_of_fit(learner, params))
    assert compiled.stop_reason_ == reference.stop_reason_


@each_online_learner
@given(problem=problems, size=rows_per_call, data=st.data())
def test_compiled_stream_equals_numpy(learner, problem, size, data):
    params = data.draw(stream_options(learner))
    store = data.draw(st.sampled_from([np.asarray, sparse.csr_array]))
    compiled = problem.stream(learner(**params), size, store)
    reference = problem.stream(learner(backend="numpy", **params), size, store)
    assert_same_model(compiled, reference, ROUNDING)


@each_learner
@given(problem=problems, data=st.data())
def test_sparse_fit_equals_dense(learner, backend, problem, data):
    params = data.draw(options(learner)) | {"backend": backend}
    from_sparse = problem.fit(learner(**params), sparse.csr_array)
    from_dense = problem.fit(learner(**params))
    assert_same_model(from_sparse, from_dense, rounding_of_fit(learner, params))
    assert_close(
        from_sparse.net_input(sparse.csr_array(problem.X)),
        from_dense.net_input(problem.X),
        rounding_of_fit(learner, params),
    )


@each_online_learner
@given(problem=problems, size=rows_per_call, data=st.data())
def test_sparse_stream_equals_dense(learner, problem, size, data):
    params = data.draw(stream_options(learner))
    from_sparse = problem.stream(learner(**params), size, sparse.csr_array)
    assert_same_model(from_sparse, problem.stream(learner(**params), size), ROUNDING)


@each_online_learner
@given(problem=problems, batches_per_call=st.integers(1, 9), data=st.data())
def test_chunks_of_whole_batches_equal_one_epoch(learner, backend, problem, batches_per_call, data):
    one_plain_epoch = {"eta": NUMERIC_ETA, "n_iter": 1, "shuffle": False, "standardize": False}
    params = data.draw(stream_options(learner, batch_size=st.integers(1, 4), **one_plain_epoch))
    size = batches_per_call * params.get("batch_size", 1)
    chunked = problem.stream(learner(backend=backend, **params), size)
    whole = problem.fit(learner(backend=backend, **params))
    assert_close(chunked.w_, whole.w_)
    assert chunked.samples_seen_[-1] == whole.samples_seen_[-1]


@each_learner
@given(problem=problems, data=st.data())
def test_five_warm_epochs_after_five_equal_ten(learner, problem, data):
    params = data.draw(options(learner, eta=NUMERIC_ETA, n_iter=5, **EPOCHS_ONLY))
    warm = problem.fit(problem.fit(learner(warm_start=True, **params)))
    assert_same_model(warm, problem.fit(learner(**params | {"n_iter": 10})))


@each_learner
@given(problem=problems, n_jobs=st.sampled_from([1, 2, 3, -1]), data=st.data())
def test_threads_never_change_the_result(learner, problem, n_jobs, data):
    params = data.draw(options(learner))
    threaded = problem.fit(learner(n_jobs=n_jobs, **params))
    assert_same_model(threaded, problem.fit(learner(**params)), tolerance=0)


@each_online_learner
@given(problem=problems, size=rows_per_call, data=st.data())
def test_stored_model_continues_bit_for_bit(learner, tmp_path_factory, problem, size, data):
    params = data.draw(stream_options(learner))
    store = data.draw(st.sampled_from([np.asarray, sparse.csr_array]))
    original = problem.stream(learner(**params), size, store)
    path = tmp_path_factory.getbasetemp() / "mid-stream"
    original.save(path)
    copies = [linclass.load(path), pickled(original)]
    problem.stream(original, size, store)
    for copy in copies:
        assert_same_model(problem.stream(copy, size, store), original, tolerance=0)


@each_online_learner
@given(problem=problems, data=st.data())
def test_looking_at_a_stream_does_not_change_it(learner, problem, data):
    params = data.draw(stream_options(learner))
    store = data.draw(st.sampled_from([np.asarray, sparse.csr_array]))
    X, classes = store(problem.X), np.unique(problem.y)
    watched = learner(**params)
    for row in range(len(problem.y)):
        watched.partial_fit(X[row : row + 1], problem.y[row : row + 1], classes)
        assert_close(watched.net_input(X), naive.with_bias(problem.X) @ watched.w_.T)
    unwatched = stream(learner(**params), X, problem.y, 1, classes=classes)
    assert_close(watched.w_, unwatched.w_, tolerance=0)
    assert history(watched) == history(unwatched)
