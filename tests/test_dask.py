"""What a fit on Dask computes, on the default scheduler."""

import pickle
import subprocess
import sys

import dask
import dask.array as da
import numpy as np
import pytest
from helpers import (
    STABLE_ETA,
    assert_close,
    assert_same_model,
    binary_and_multiclass,
    each_kind_of_eta,
    each_learner,
    each_online_learner,
    history,
    make_data,
)
from scipy import sparse

import linclass
from linclass import (
    AdalineGD,
    AdalineSGD,
    DivergenceError,
    DivergenceWarning,
    LogisticGD,
    LogisticSGD,
    Perceptron,
)
from linclass.dask import _fit, _rounds, decision_function, fit, predict, predict_proba

dense_and_sparse = pytest.mark.parametrize("storage", [np.asarray, sparse.csr_matrix])


def chunked(rows, *arrays):
    return [da.from_array(a, (rows, *a.shape[1:]), asarray=False) for a in arrays]


def by_label(X, y):
    order = np.argsort(y, kind="stable")
    return X[order], y[order]


def awkward(n_classes):
    """A large offset, a constant, a column that starts late, an empty one and a rare one."""
    X, y = make_data(120, 6, n_classes)
    X[:, 0] += 3.0
    X[:, 1], X[:70, 2], X[:, 3] = 1.0, 0.0, 0.0
    X[np.arange(120) % 7 > 0, 4] = 0.0
    return X, y


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    """Small data stays in its partitions, and is cut into folds a few at a time."""
    monkeypatch.setattr(_fit, "_FEW_VALUES", 0)
    monkeypatch.setattr(_rounds, "_SMALLEST_FOLD", 1)


@dense_and_sparse
@each_kind_of_eta
@binary_and_multiclass
@pytest.mark.parametrize("learner", [AdalineGD, LogisticGD])
def test_batch_descent_equals_a_local_fit(backend, storage, eta, n_classes, learner):
    X, y = by_label(*awkward(n_classes))
    X, options = storage(X), {"eta": eta, "backend": backend}
    model = learner(**options)
    assert fit(model, *chunked((50, 0, 1, 39, 30), X, y)) is model
    assert_same_model(model, learner(**options).fit(X, y))


SHARED_OPTIONS = [
    {"class_weight": "balanced", "standardize": True},
    {"class_weight": {0: 2.0, 1: 0.0}},
    {"l2": 0.1, "fit_intercept": False, "standardize": True},
    {"schedule": "invscaling", "power_t": 0.3, "init": "normal"},
    {"schedule": "adaptive", "tol": 100.0, "n_iter_no_change": 1},
    {"tol": 100.0, "n_iter_no_change": 2},
    {"n_iter": 0},
]


@dense_and_sparse
@pytest.mark.parametrize("options", SHARED_OPTIONS, ids=str)
def test_batch_descent_honours_options_and_sample_weights(storage, options):
    X, y = awkward(3)
    X, weights = storage(X), np.arange(120) % 4 * (np.arange(120) >= 40) / 2
    options = {"eta": STABLE_ETA, "n_iter": 5} | options
    model, local = fit(AdalineGD(**options), *chunked(40, X, y, weights)), AdalineGD(**options)
    assert_same_model(model, local.fit(X, y, weights))
    assert model.stop_reason_ == local.stop_reason_


@pytest.mark.parametrize("seed", range(5))
def test_column_statistics_survive_a_huge_offset_and_a_weighted_constant(seed):
    X, y = make_data(200, 3)
    X[:, 0] += 1e9
    X[:, 1], weights = 7.0, np.random.default_rng(seed).random(200)
    model = fit(AdalineGD(), *chunked(17, X, y, weights))
    assert_close(model.coef_, AdalineGD().fit(X, y, weights).coef_, 1e-6)


@dense_and_sparse
@pytest.mark.parametrize(
    ("learner", "options"),
    [
        *((AdalineSGD, {"eta": 0.01} | options) for options in SHARED_OPTIONS),
        (AdalineSGD, {"eta": 0.01, "standardize": True, "batch_size": [4, 8]}),
        (LogisticSGD, {"eta": 0.1, "l1": 0.01, "l2": 0.01}),
        (LogisticSGD, {"eta": 0.1, "average": True, "l2": 0.1}),
        (Perceptron, {"eta": 0.5, "margin": 0.5, "multiclass": "argmax", "n_jobs": 2}),
        (Perceptron, {"eta": 1.0, "pocket": True, "init": "normal"}),
    ],
    ids=str,
)
def test_one_unshuffled_lane_equals_a_local_fit(backend, storage, learner, options):
    X, y = awkward(3)
    X, weights = storage(X), np.arange(120) % 3 / 2
    options = {"n_iter": 4, "shuffle": False, "random_state": 0, "backend": backend} | options
    model = fit(learner(**options), *chunked(40, X, y, weights), n_lanes=1)
    assert_same_model(model, learner(**options).fit(X, y, weights))


@dense_and_sparse
@pytest.mark.parametrize("options", [{}, {"l2": 0.5}, {"average": True, "l2": 0.5}], ids=str)
def test_a_round_averages_the_lanes(backend, storage, options):
    X, y = awkward(3)
    options = {"eta": 0.01, "n_iter": 1, "shuffle": False, "init": "zeros"} | options
    model = fit(AdalineSGD(**options, backend=backend), *chunked(40, storage(X), y), n_lanes=3)
    lanes = [AdalineSGD(**options).fit(X[i : i + 40], y[i : i + 40]) for i in (0, 40, 80)]
    assert_close(model.w_, np.mean([lane.w_ for lane in lanes], axis=0))
    assert_close(model.cost_, np.mean([lane.cost_ for lane in lanes], axis=0))
    assert model.samples_seen_ == [120]


def test_perceptron_that_stops_making_mistakes_predicts_every_row():
    X, y = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]]), np.array([0, 1, 1, 1])
    for seed in range(8):
        model = fit(Perceptron(n_iter=20, random_state=seed), *chunked(2, X, y))
        assert (model.errors_[-1], model.score(X, y)) == (0, 1.0)


def test_batch_descent_copes_with_columns_too_small_to_multiply():
    X, y = make_data()
    X[:, 0] *= 1e-155
    model, local = fit(AdalineGD(), *chunked(20, X, y)), AdalineGD().fit(X, y)
    assert_close(model.net_input(X), local.net_input(X))


def test_lanes_count_by_the_weight_of_their_rows():
    X, y = make_data(120)
    options = {"eta": 0.01, "n_iter": 1, "shuffle": False, "init": "zeros"}
    weights = np.repeat([1.0, 0.0, 3.0], 40)
    model = fit(AdalineSGD(**options), *chunked(40, X, y, weights), n_lanes=3)
    light = AdalineSGD(**options).fit(X[:40], y[:40])
    heavy = AdalineSGD(**options).fit(X[80:], y[80:], weights[80:])
    assert_close(model.w_, 0.25 * light.w_ + 0.75 * heavy.w_)


@each_online_learner
@pytest.mark.parametrize(
    ("n_classes", "density", "is_sorted"), [(2, 1.0, False), (6, 1.0, True), (4, 0.1, True)]
)
def test_defaults_come_close_to_local_accuracy(learner, n_classes, density, is_sorted):
    X, y = make_data(30_000, 40, n_classes, noise=0.2, density=density)
    X = X if density == 1.0 else sparse.csr_matrix(X)
    train, test = (X[:12_000], y[:12_000]), (X[12_000:], y[12_000:])
    local = learner(random_state=0).fit(*train)
    model = fit(
        learner(random_state=0), *chunked(1000, *(by_label(*train) if is_sorted else train))
    )
    assert model.score(*test) >= local.score(*test) - (0.02 if is_sorted else 0.01)
    assert model.samples_seen_ == local.samples_seen_


@each_learner
@dense_and_sparse
def test_small_data_is_fitted_here_after_two_passes(learner, storage, monkeypatch):
    monkeypatch.undo()
    X, y = by_label(*awkward(3))
    X, weights, passes = storage(X), np.arange(120) % 3, []
    with dask.config.set(scheduler=lambda *work: passes.append(1) or dask.get(*work)):
        model = fit(learner(random_state=0), *chunked((50, 0, 70), X, y, weights))
    assert_same_model(model, learner(random_state=0).fit(X, y, weights), 0)
    assert len(passes) == 2


def test_balanced_weights_find_a_class_of_one_in_a_thousand():
    random = np.random.default_rng(0)
    y = random.permutation(np.arange(20_000) < 20)
    X = random.normal(size=(20_000, 10))
    X[:, 0] += 2.5 * y
    model = fit(LogisticSGD(class_weight="balanced", random_state=0), *chunked(1250, X, y))
    labels = np.arange(4000) % 2 == 1
    rows = random.normal(size=(4000, 10)) + np.outer(labels, [2.5] + [0] * 9)
    assert model.score(rows, labels) > 0.83  # The best rule gets Φ(1.25) = 0.894.


def test_outliers_do_not_set_the_scales():
    X, y = make_data(6000, 5, noise=0.1)
    spoiled = X.copy()
    spoiled[::500, 0] = -9999.0
    model = fit(LogisticSGD(random_state=0), *chunked(500, spoiled, y))
    assert model.score(X, y) >= LogisticSGD(random_state=0).fit(X, y).score(X, y) - 0.01


def test_many_small_blocks_do_not_cost_accuracy():
    X, y = make_data(4000, 50, 3, noise=0.1)
    model = fit(LogisticSGD(n_iter=10, random_state=0), *chunked(40, X, y))
    assert model.score(X, y) >= LogisticSGD(n_iter=10, random_state=0).fit(X, y).score(X, y) - 0.01


@dense_and_sparse
def test_stratified_folds_train_on_each_row_once_with_its_own_label_and_weight(storage):
    y, weights = np.repeat([0, 1], [83, 14]), np.arange(1.0, 98.0)
    model = Perceptron(0.5, 1, shuffle=True, margin=1.0, fit_intercept=False)
    fit(model, *chunked((30, 0, 2, 25, 30, 10), storage(np.eye(97)), y, weights), n_lanes=1)
    assert_close(model.w_[1:], (2 * y - 1) * weights)


@pytest.mark.parametrize("is_sorted", [False, True])
def test_result_depends_on_the_seed_and_not_on_the_scheduler(is_sorted):
    X, y = make_data(600, 4, 3)
    data = chunked(50, *(by_label(X, y) if is_sorted else (X, y)))

    def fitted(seed, **config):
        with dask.config.set(config):
            return fit(LogisticSGD(n_iter=2, random_state=seed), *data, n_lanes=3)

    assert_same_model(fitted(0, scheduler="sync"), fitted(0, num_workers=5), 0)
    assert not np.allclose(fitted(0).w_, fitted(1).w_)


@dense_and_sparse
@each_learner
def test_warm_fits_add_up(storage, learner):
    X, y = awkward(3)
    data, options = chunked(30, storage(X), y), {"eta": STABLE_ETA, "random_state": 0}
    model = learner(n_iter=2, warm_start=True, **options)
    fit(fit(model, *data, n_lanes=2), *data, n_lanes=2)
    assert_same_model(model, fit(learner(n_iter=4, **options), *data, n_lanes=2))


@dense_and_sparse
@pytest.mark.parametrize(
    ("learner", "options"),
    [(AdalineGD, {}), (AdalineSGD, {"shuffle": False})],
)
def test_warm_fit_carries_on_from_a_local_one_on_other_columns(storage, learner, options):
    X, y = awkward(3)
    shared = {
        "eta": STABLE_ETA,
        "standardize": True,
        "warm_start": True,
        "l2": 0.1,
        "random_state": 0,
    }
    model, local = (learner(**shared, **options).fit(X, y) for _ in "ab")
    X[:, [0, 4]] = 0.0
    fit(model, *chunked(40, storage(X), y), n_lanes=1)
    assert_same_model(model, local.fit(storage(X), y))


def test_l1_gives_exact_zeros_across_lanes():
    X, y = make_data(4000, 3, noise=0.1)
    X = np.hstack([X, np.random.default_rng(1).normal(size=(4000, 10))])
    model = fit(LogisticSGD(l1=0.03, random_state=0), *chunked(500, X, y), n_lanes=4)
    assert not model.coef_[0, 3:].any()
    assert model.score(X, y) > 0.9


@each_learner
def test_validation_holds_rows_out_of_every_block_and_stops_early(learner):
    X, y = make_data(1000, 4, 3, noise=0.1)
    model = learner(n_iter=50, validation_fraction=0.2, n_iter_no_change=2, random_state=0)
    fit(model, *chunked(250, *by_label(X, y)), n_lanes=2)
    assert model.stop_reason_ == "converged"
    assert model.samples_seen_[0] == 800
    assert len(model.validation_scores_) == model.n_iter_ < 50
    assert_close(np.multiply(model.validation_scores_, 200).round(6) % 1, [0] * model.n_iter_)
    assert max(model.validation_scores_) == pytest.approx(model.score(X, y), abs=0.06)


def test_verbose_shows_progress(capsys):
    fit(AdalineSGD(n_iter=3, verbose=True), *chunked(20, *make_data()))
    assert "3/3" in capsys.readouterr().err


@dense_and_sparse
@pytest.mark.parametrize("learner", [AdalineGD, AdalineSGD])
def test_divergence_warns_or_raises_and_names_a_stable_rate(storage, learner):
    X, y = make_data()
    data, model = chunked(20, storage(X), y), learner(2.0, n_iter=3, random_state=0)
    with pytest.warns(DivergenceWarning) as caught:
        fit(model, *data, n_lanes=2)
    with pytest.warns(DivergenceWarning) as local:
        learner(2.0, n_iter=3, random_state=0).fit(X, y)
    assert [str(w.message) for w in caught] == [str(w.message) for w in local]
    assert caught[0].filename == __file__
    assert model.stop_reason_ == "diverged"
    before = pickle.dumps(model.set_params(eta=1e30, n_iter=20))
    with pytest.raises(DivergenceError, match="stable"):
        fit(model, *data, n_lanes=2)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("model", "options", "reason"),
    [
        (AdalineSGD(batch_size=None), {}, "batch_size=None.*longest has 20 rows"),
        (AdalineSGD(batch_size=[1, 21]), {}, "batch_size=21"),
        (AdalineGD(n_jobs=2), {}, "n_jobs.*Dask's own threads"),
        (AdalineSGD(eta=1.0, l2=1.0), {}, "erases or flips"),
        (Perceptron(eta=-1), {}, "eta must be"),
        (Perceptron(), {"n_lanes": 0}, "n_lanes must be"),
    ],
)
def test_what_cannot_work_is_refused_with_its_reason(model, options, reason):
    with pytest.raises(ValueError, match=reason):
        fit(model, *chunked(20, *make_data()), **options)
    assert not model.w_initialized


@dense_and_sparse
@each_online_learner
def test_fitted_estimator_saves_and_streams_like_any_other(storage, learner, tmp_path):
    X, y = awkward(3)
    model = fit(learner(n_iter=2), *chunked((50, 45, 25), storage(X), y), n_lanes=2)
    model.save(tmp_path / "model")
    loaded, before = linclass.load(tmp_path / "model"), model.w_
    assert_same_model(loaded.partial_fit(X + 1, y), model.partial_fit(X + 1, y), 0)
    assert len(history(model)) == 3
    assert (model.w_ != before).all(axis=0).any()


@dense_and_sparse
def test_predict_is_lazy_and_keeps_the_weights_of_the_moment(backend, storage):
    X, y = awkward(3)
    model, reads = AdalineGD(backend=backend).fit(X, np.array(["a", "bb", "c"])[y]), []
    (blocks,) = chunked((50, 0, 70), storage(X))
    lazy = predict(model, blocks.map_blocks(lambda b: reads.append(1) or b, meta=blocks._meta))
    expected = model.predict(X)
    model.w_ = -model.w_
    assert not reads
    assert (lazy.chunks, lazy.dtype) == (((50, 0, 70),), expected.dtype)
    assert lazy.compute().tolist() == expected.tolist()


@dense_and_sparse
@binary_and_multiclass
@pytest.mark.parametrize("method", [decision_function, predict_proba])
def test_lazy_scores_and_probabilities_are_the_local_ones(storage, n_classes, method):
    X, y = awkward(n_classes)
    model = LogisticSGD(random_state=0).fit(X, y)
    lazy, expected = (
        method(model, *chunked((50, 0, 70), storage(X))),
        getattr(model, method.__name__)(X),
    )
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert_close(lazy.compute(), expected)


def test_import_without_dask_says_how_to_install_it():
    program = "import sys; sys.modules['dask'] = None; import linclass; import linclass.dask"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert 'linclass.dask needs Dask. In a clone of linclass, run: pip install ".[dask]"' in (
        result.stderr
    )
