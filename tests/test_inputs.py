"""Dense features, row weights and parameters: what is accepted, and how the rest is refused."""

from fractions import Fraction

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
    make_data,
    stream,
)
from numpy.testing import assert_array_equal

from linclass import AdalineGD, AdalineSGD, LogisticSGD, Perceptron, max_stable_eta

REFUSAL = (ValueError, TypeError)

# Calls of up to 256 rows take a shortcut once the model exists; larger ones never do.
small_and_large = pytest.mark.parametrize("n_rows", [8, 260])


def whole_numbers(n_rows, n_classes=3):
    """Features from 0 to 7, which every real dtype holds exactly."""
    X, y = make_data(n_rows, 5, n_classes)
    return np.clip(np.round(1.5 * X + 3), 0, 7), y


def misaligned(X):
    shifted = np.empty(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    shifted[:] = X
    return shifted


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def field_of_records(X):
    records = np.zeros(X.shape, dtype=[("flag", "u1"), ("value", "f8")])
    records["value"] = X
    return records["value"]


class ArrayLike:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.array(self.values, dtype=dtype, copy=copy)


DTYPES = ["f2", "f4", "g", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", ">f8", ">f4", ">i2", "O"]
FORMS = {
    **{f"dtype {dtype}": lambda X, dtype=dtype: X.astype(dtype) for dtype in DTYPES},
    "lists": lambda X: X.tolist(),
    "lists of ints": lambda X: X.astype(int).tolist(),
    "tuples": lambda X: tuple(map(tuple, X)),
    "list of arrays": list,
    "fractions": lambda X: [[Fraction(value) for value in row] for row in X],
    "Fortran order": np.asfortranarray,
    "Fortran order, uint8": lambda X: np.asfortranarray(X, dtype=np.uint8),
    "every other row": lambda X: np.repeat(X, 2, axis=0)[::2],
    "every other column": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "leading columns": lambda X: np.hstack([X, X + np.nan])[:, : X.shape[1]],
    "negative strides": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "misaligned": misaligned,
    "misaligned float32": lambda X: misaligned(X.astype(np.float32)),
    "field of records": field_of_records,
    "read-only": read_only,
    "nothing masked": lambda X: np.ma.array(X, mask=False),
    "matrix": lambda X: X.view(np.matrix),
    "memoryview": memoryview,
    "array protocol": ArrayLike,
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@pytest.fixture
def trained(backend):
    """A model of four columns and classes 0 and 1, in the middle of a stream."""
    return stream(LogisticSGD(backend=backend), *make_data(8), 4)


CALLS = {
    "fit": lambda model, X, y: model.fit(X, y),
    "partial_fit": lambda model, X, y: model.partial_fit(X, y),
    "score": lambda model, X, y: model.score(X, y),
    "predict": lambda model, X, y: model.predict(X),
    "net_input": lambda model, X, y: model.net_input(X),
    "decision_function": lambda model, X, y: model.decision_function(X),
    "predict_proba": lambda model, X, y: model.predict_proba(X),
    "predict_log_proba": lambda model, X, y: model.predict_log_proba(X),
}


def each_call(names=tuple(CALLS)):
    return pytest.mark.parametrize("call", [CALLS[name] for name in names], ids=names)


each_main_call = each_call(["fit", "partial_fit", "predict"])
each_labelled_call = each_call(["fit", "partial_fit", "score"])


class TestAccepted:
    @each_form
    @pytest.mark.parametrize(("learner", "eta"), [(Perceptron, STABLE_ETA), (AdalineGD, "auto")])
    def test_any_form_fits_like_float64(self, form, learner, eta, backend):
        X, y = whole_numbers(30)
        model, expected = (
            learner(eta, 2, random_state=0, backend=backend).fit(rows, y) for rows in (form(X), X)
        )
        assert_same_model(model, expected)

    @each_form
    @pytest.mark.parametrize(("backend", "n_rows"), [("cython", 8), ("cython", 260), ("numpy", 8)])
    def test_any_form_streams_and_predicts_like_float64(self, form, n_rows, backend):
        X, y = whole_numbers(n_rows)
        model, expected = (AdalineSGD(batch_size=64, backend=backend) for _ in range(2))
        for _ in range(3):
            model.partial_fit(form(X), y)
            expected.partial_fit(X, y)
            assert_close(model.net_input(form(X)), expected.net_input(X))
        assert_same_model(model, expected)
        assert_array_equal(model.predict(form(X)), expected.predict(X))

    @each_learner
    @each_kind_of_eta
    def test_bools_are_zeros_and_ones(self, learner, eta, backend):
        X, y = make_data()
        model, expected = (
            learner(eta, 2, random_state=0, backend=backend).fit(rows, y)
            for rows in (X > 0, (X > 0).astype(float))
        )
        assert_same_model(model, expected)

    @each_learner
    @each_kind_of_eta
    def test_float32_learns_the_same_model_to_its_precision(self, learner, eta, backend):
        X, y = make_data()
        model, expected = (
            learner(eta, 2, random_state=0, backend=backend).fit(rows, y)
            for rows in (X.astype(np.float32), X)
        )
        assert_same_model(model, expected, 1e-5)
        assert model.w_.dtype == np.float64

    @pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i4", "i8", "u8"])
    @each_learner
    def test_the_largest_integers_do_not_wrap_around(self, dtype, learner, backend):
        X, y = make_data(30)
        X = np.where(X > 0, np.array(np.iinfo(dtype).max, dtype), np.array(1, dtype))
        model, expected = (
            learner(n_iter=2, random_state=0, backend=backend).fit(rows, y)
            for rows in (X, X.astype(float))
        )
        assert_close(model.net_input(X), expected.net_input(X.astype(float)))

    @each_learner
    @pytest.mark.parametrize("dtype", ["f8", "f4", "u1"])
    def test_read_only_memory_maps_are_read(self, learner, dtype, backend, tmp_path):
        X, y = whole_numbers(30)
        np.save(tmp_path / "X.npy", X.astype(dtype))
        np.save(tmp_path / "y.npy", y)
        mapped = [np.load(tmp_path / name, mmap_mode="r") for name in ("X.npy", "y.npy")]
        model, expected = (
            learner(n_iter=2, random_state=0, backend=backend).fit(*data)
            for data in (mapped, (X, y))
        )
        assert_same_model(model, expected)
        assert model.score(*mapped) == expected.score(X, y)

    @each_online_learner
    @each_kind_of_eta
    def test_the_dtype_may_change_between_calls(self, learner, eta, backend):
        X, y = whole_numbers(48)
        model, expected = (learner(eta, random_state=0, backend=backend) for _ in range(2))
        dtypes = ["f8", "f4", "u1", "i8", ">f8", "f8"]
        for rows, labels, dtype in zip(np.split(X, 6), np.split(y, 6), dtypes, strict=True):
            model.partial_fit(rows.astype(dtype), labels)
        assert_same_model(model, stream(expected, X, y, 8))

    @each_learner
    @each_kind_of_eta
    def test_input_is_never_modified(self, learner, eta, backend):
        X, y = make_data()
        given = [X, y, np.linspace(0.0, 2.0, len(y))]
        originals = [array.copy() for array in given]
        model = learner(eta, 2, class_weight="balanced", standardize=True, backend=backend)
        model.fit(*given).score(*given)
        for array, original in zip(given, originals, strict=True):
            assert_array_equal(array, original)
            assert array.flags.writeable

    @each_online_learner
    def test_a_buffer_may_be_reused_between_calls(self, learner, backend):
        X, y = make_data(24)
        model = learner(backend=backend)
        rows, labels, classes = np.empty((8, 4)), np.empty(8, int), np.array([0, 1])
        for start in range(0, 24, 8):
            rows[:], labels[:], classes[:] = X[start : start + 8], y[start : start + 8], [0, 1]
            model.partial_fit(rows, labels, classes)
            rows[:], labels[:], classes[:] = np.nan, 7, 7
        assert_same_model(model, stream(learner(backend=backend), X, y, 8), 0)
        assert_array_equal(model.classes_, [0, 1])

    @small_and_large
    def test_results_are_not_overwritten_by_later_calls(self, trained, n_rows):
        X, y = make_data(n_rows)
        results = [trained.net_input(X), trained.predict(X), trained.w_, trained.coef_]
        originals = [result.copy() for result in results]
        trained.partial_fit(X, 1 - y).net_input(-X)
        trained.predict(-X)
        for result, original in zip(results, originals, strict=True):
            assert_array_equal(result, original)

    @each_online_learner
    @each_kind_of_eta
    @pytest.mark.parametrize("form", [np.asarray, list, tuple, misaligned])
    def test_a_stream_may_be_single_rows_from_the_first_call(self, learner, eta, form, backend):
        X, y = make_data(6)
        model, expected = (learner(eta, random_state=0, backend=backend) for _ in range(2))
        for row, label in zip(X, y, strict=True):
            model.partial_fit(form(row), label)
        assert_same_model(model, stream(expected, X, y, 1))
        assert model.n_features_in_ == 4
        assert np.ndim(model.predict(form(X[0]))) == 0

    @each_online_learner
    @pytest.mark.parametrize("empty", [np.empty((0, 4)), np.empty((0, 4), np.float32), []], ids=str)
    def test_an_empty_batch_changes_nothing(self, learner, empty, backend):
        X, y = make_data(16)
        model = learner(backend=backend)
        for start in (0, 8):
            assert model.partial_fit(empty, []) is model
            assert model.w_initialized == (start > 0)
            model.partial_fit(X[start : start + 8], y[start : start + 8])
        assert_same_model(model, stream(learner(backend=backend), X, y, 8), 0)

    @binary_and_multiclass
    def test_no_rows_get_no_predictions(self, n_classes, backend):
        X, y = make_data(n_classes=n_classes)
        model = LogisticSGD(n_iter=1, backend=backend).fit(X, y)
        for method in (model.predict, model.net_input, model.predict_proba):
            assert method(X[:0]).shape == method(X)[:0].shape

    @pytest.mark.parametrize(
        "form",
        [list, read_only, misaligned, field_of_records, np.int8, np.float32, ArrayLike],
        ids=lambda form: form.__name__,
    )
    def test_row_weights_come_in_any_form(self, form, backend):
        X, y = make_data(30)
        weights = np.arange(30.0) % 4
        model, expected = (
            AdalineSGD(n_iter=2, random_state=0, backend=backend).fit(X, y, given)
            for given in (form(weights), weights)
        )
        assert_same_model(model, expected, 0)


@each_learner
@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_extreme_row_weights_are_learned_from_or_refused(learner, scale, backend):
    X, y = make_data(noise=0.0)
    model = learner(random_state=0, l2=0.0, backend=backend)
    try:
        outcome = model.fit(X, y, np.full(60, scale)).score(X, y) > 0.8
    except ValueError as error:
        outcome = "sample_weight" in str(error)
    assert outcome


class TestRefused:
    @each_call()
    @small_and_large
    @pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "inf")])
    def test_a_non_finite_value_is_named_with_its_place(self, trained, call, n_rows, value, name):
        X, y = make_data(n_rows)
        X[-1, 2] = value
        with pytest.raises(ValueError, match=rf"{name}.* row {n_rows - 1}, column 2"):
            call(trained, X, y)

    @each_learner
    @each_kind_of_eta
    @pytest.mark.parametrize("n_iter", [0, 2])
    @pytest.mark.parametrize("dtype", ["f8", "f4"])
    def test_every_fit_names_the_first_nan(self, learner, eta, n_iter, dtype, backend):
        X, y = make_data()
        X[41, 3] = X[50, 0] = np.nan
        with pytest.raises(ValueError, match=r"NaN.* row 41, column 3"):
            learner(eta, n_iter, backend=backend).fit(X.astype(dtype), y)

    @each_learner
    @each_kind_of_eta
    def test_nan_is_refused_in_a_row_of_no_weight(self, learner, eta, backend):
        X, y = make_data()
        X[9, 1] = np.nan
        with pytest.raises(ValueError, match=r"NaN.* row 9, column 1"):
            learner(eta, backend=backend).fit(X, y, sample_weight=np.arange(60) != 9)

    @each_learner
    @pytest.mark.parametrize("row", range(0, 20, 4))
    def test_nan_is_refused_in_held_out_rows(self, learner, row, backend):
        X, y = make_data(20)
        X[row, 1] = np.nan
        model = learner(STABLE_ETA, random_state=0, validation_fraction=0.5, backend=backend)
        with pytest.raises(ValueError, match=rf"NaN.* row {row}, column 1"):
            model.fit(X, y)

    @small_and_large
    @pytest.mark.parametrize("value", [np.nan, np.inf])
    def test_a_zero_weight_does_not_hide_a_bad_value(self, trained, n_rows, value):
        X, _ = make_data(n_rows)
        X[5, 2] = value
        trained.w_ = np.zeros(5)
        with pytest.raises(ValueError, match="row 5, column 2"):
            trained.predict(X)

    @each_main_call
    @pytest.mark.parametrize(
        "form", [np.ma.asarray, list, np.ma.MaskedArray.tolist], ids=["mask", "masked rows", "None"]
    )
    def test_a_missing_value_is_named_with_its_place(self, trained, call, form):
        X, y = make_data(8)
        X = form(np.ma.masked_equal(X, X[6, 1]))
        with pytest.raises(REFUSAL, match=r"(missing|masked|None|NaN).* row 6, column 1"):
            call(trained, X, y)

    @each_main_call
    @pytest.mark.parametrize(
        ("form", "cause"),
        [
            pytest.param(lambda X: X + 1j, "[Cc]omplex", id="complex"),
            pytest.param(lambda X: (X + 0j).tolist(), "[Cc]omplex", id="complex lists"),
            pytest.param(lambda X: (X + 1j).astype(object), "[Cc]omplex", id="complex objects"),
            pytest.param(lambda X: np.full(X.shape, "red"), "text|string", id="words"),
            pytest.param(lambda X: X.astype(str), "text|string", id="numerals"),
            pytest.param(lambda X: X.astype(bytes), "text|string|bytes", id="bytes"),
            pytest.param(lambda X: X.astype(str).tolist(), "text|string", id="lists of numerals"),
            pytest.param(lambda X: X.astype(str).astype("O"), "text|string", id="text objects"),
            pytest.param(lambda X: X.astype(int).astype("M8[D]"), "date", id="dates"),
            pytest.param(lambda X: [*X[:-1].tolist(), [1.0]], "length|ragged|shape", id="ragged"),
            pytest.param(lambda X: X[:, :, None], "dimension|3-?D|shape", id="three axes"),
            pytest.param(lambda X: 1.0, "dimension|scalar|shape", id="scalar"),
            pytest.param(lambda X: None, "None|dimension|shape", id="None"),
            pytest.param(iter, "iterator|dimension|shape", id="iterator"),
        ],
    )
    def test_anything_but_a_table_of_real_numbers_is_refused(self, trained, call, form, cause):
        X, y = make_data(8)
        with pytest.raises(REFUSAL, match=cause):
            call(trained, form(X), y)

    @each_main_call
    @pytest.mark.parametrize("stray", ["n/a", {}, 10**400], ids=["word", "dict", "huge integer"])
    def test_a_stray_object_is_named_with_its_place(self, trained, call, stray):
        X, y = make_data(8)
        X = X.astype(object)
        X[6, 1] = stray
        with pytest.raises(REFUSAL, match="row 6, column 1"):
            call(trained, X, y)

    @each_learner
    @pytest.mark.parametrize(
        ("shape", "cause"), [((0, 4), "0 sample|no rows|empty"), ((6, 0), "0 feature")]
    )
    def test_fit_refuses_empty_input(self, learner, shape, cause, backend):
        with pytest.raises(ValueError, match=cause):
            learner(backend=backend).fit(np.empty(shape), np.arange(shape[0]) % 2)

    @each_labelled_call
    @pytest.mark.parametrize("n_labels", [0, 1, 7, 9])
    def test_mismatched_lengths_are_both_named(self, trained, call, n_labels):
        X, _ = make_data(8)
        with pytest.raises(ValueError, match=rf"(?=.*\b8\b)(?=.*\b{n_labels}\b)"):
            call(trained, X, np.arange(n_labels) % 2)

    @each_call(list(CALLS)[1:])
    @small_and_large
    @pytest.mark.parametrize("n_features", [1, 5])
    def test_a_changed_column_count_is_named(self, trained, call, n_rows, n_features):
        with pytest.raises(ValueError, match=rf"{n_features} features.* 4 features"):
            call(trained, *make_data(n_rows, n_features))

    @each_call(["partial_fit", "predict"])
    @pytest.mark.parametrize("length", [3, 8])
    def test_a_single_row_of_the_wrong_length_is_refused(self, trained, call, length):
        with pytest.raises(ValueError, match=rf"{length} features.* 4 features"):
            call(trained, np.ones(length), 1)

    @pytest.mark.parametrize("method", ["fit", "partial_fit", "score"])
    @pytest.mark.parametrize(
        "weights",
        [
            pytest.param([1.0] * 7, id="too few"),
            pytest.param(np.ones((8, 2)), id="two columns"),
            pytest.param([1.0] * 7 + [-1.0], id="negative"),
            pytest.param([1.0] * 7 + [np.nan], id="NaN"),
            pytest.param([1.0] * 7 + [np.inf], id="inf"),
            pytest.param([1.0] * 7 + [None], id="None"),
            pytest.param(np.ma.masked_equal(np.arange(8.0), 7), id="masked"),
            pytest.param(["heavy"] * 8, id="text"),
            pytest.param(np.ones(8) + 1j, id="complex"),
        ],
    )
    def test_bad_row_weights_are_refused_by_name(self, trained, method, weights):
        with pytest.raises(REFUSAL, match="sample_weight"):
            getattr(trained, method)(*make_data(8), sample_weight=weights)

    def test_max_stable_eta_checks_its_input_too(self):
        X, _ = make_data()
        X[7, 1] = np.nan
        with pytest.raises(ValueError, match=r"NaN.* row 7, column 1"):
            max_stable_eta(X)


BAD_PARAMETERS = {
    "eta": [0, -0.1, np.nan, np.inf, "fast", None, [0.1], 1j],
    "n_iter": [-1, 2.5, "10"],
    "random_state": [-1, 1.5, "seed"],
    "standardize": ["no"],
    "init": ["ones", 0],
    "l2": [-1.0, np.nan, np.inf, "small"],
    "l1": [-1.0, np.nan, "small"],
    "schedule": ["optimal", None],
    "power_t": [np.nan, "half"],
    "tol": [np.nan, "small"],
    "n_iter_no_change": [0, 1.5],
    "validation_fraction": [0.0, 1.0, -0.1, np.nan],
    "class_weight": ["even", [1, 2], {0: -1.0}, {0: np.nan}, {0: "heavy"}],
    "fit_intercept": ["no"],
    "warm_start": ["no"],
    "n_jobs": [0, 1.5, "all"],
    "backend": ["gpu", None],
    "shuffle": ["no"],
    "average": ["no"],
    "batch_size": [0, -1, 2.5, "all", [], [4, 0], [4, 2.5]],
    "margin": [-1.0, np.nan],
    "pocket": ["no"],
    "multiclass": ["crammer", 0],
    "missing": ["ignore", None],
}


@pytest.mark.parametrize(
    ("learner", "name"),
    [
        (learner, name)
        for learner in (Perceptron, AdalineSGD, AdalineGD)
        for name in BAD_PARAMETERS
        if name in learner().get_params()
    ],
)
def test_a_bad_parameter_is_refused_by_name_when_training_starts(learner, name):
    for value in BAD_PARAMETERS[name]:
        model = learner(**{name: value})
        with pytest.raises(REFUSAL, match=name):
            model.fit(*make_data())


@pytest.mark.parametrize("name", ["eta", "l2", "schedule", "batch_size", "backend"])
def test_a_bad_parameter_set_in_mid_stream_is_refused_by_name(trained, name):
    setattr(trained, name, BAD_PARAMETERS[name][0])
    with pytest.raises(REFUSAL, match=name):
        trained.partial_fit(*make_data(8))


def test_parameters_may_be_numpy_scalars(backend):
    plain = {"eta": 2**-7, "n_iter": 2, "random_state": 0, "batch_size": 4, "shuffle": True}
    scalars = {name: np.array(value)[()] for name, value in plain.items()}
    model, expected = (
        AdalineSGD(**params, backend=backend).fit(*make_data()) for params in (scalars, plain)
    )
    assert_same_model(model, expected, 0)


@pytest.mark.parametrize("n_classes", [2, 3, 41])
@pytest.mark.parametrize("n_features", [2, 15, 16, 19, 31, 45, 64])
@pytest.mark.parametrize("dtype", ["float64", "float32", "uint8", "int64"])
def test_scores_have_the_same_bits_by_column_by_row_and_one_at_a_time(n_classes, n_features, dtype):
    rng = np.random.default_rng(0)
    X = (200 * rng.random((2101, n_features))).astype(dtype)
    model = Perceptron()
    model.w_ = rng.normal(size=(1 if n_classes == 2 else n_classes, 1 + n_features))
    by_row = model.net_input(X)
    expected = X.astype(float) @ model.coef_.T + model.intercept_
    np.testing.assert_allclose(by_row, expected.squeeze(), atol=1e-9)
    np.testing.assert_array_equal(model.net_input(np.asfortranarray(X)), by_row)
    np.testing.assert_array_equal([model.net_input(x) for x in X[:3]], by_row[:3])
