"""scikit-learn's protocol, met without importing scikit-learn."""

import inspect
import subprocess
import sys
import textwrap
import warnings

import numpy as np
import pandas as pd
import pytest
import sklearn
from helpers import (
    LEARNERS,
    STABLE_ETA,
    assert_close,
    assert_same_model,
    binary_and_multiclass,
    each_learner,
    each_online_learner,
    make_data,
    pickled,
)
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.feature_selection import RFE
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from sklearn.utils.validation import check_is_fitted

from linclass import AdalineGD, AdalineSGD, LogisticGD, LogisticSGD, Perceptron


def expected_failures(estimator):
    failures = {"check_fit2d_predict1d": "A 1-D X is accepted as one row."}
    if not isinstance(estimator, AdalineGD | LogisticGD):
        for storage in ("dense", "sparse"):
            failures[f"check_sample_weight_equivalence_on_{storage}_data"] = (
                "One step of twice the size is not two steps."
            )
    return failures


with warnings.catch_warnings():
    # Inheriting from BaseEstimator would import scikit-learn at start-up.
    warnings.filterwarnings("ignore", message=".* does not inherit from")
    each_check = parametrize_with_checks(
        [learner() for learner in LEARNERS]
        + [learner(n_iter=3, backend="numpy") for learner in LEARNERS]
        + [LogisticSGD(missing="learn")],
        expected_failed_checks=expected_failures,
    )


@each_check
def test_estimator_checks(estimator, check):
    check(estimator)


@each_learner
def test_column_names_are_checked_as_scikit_learn_does(learner, backend):
    check_dataframe_column_names_consistency(learner.__name__, learner(n_iter=1, backend=backend))


class TestParameters:
    @each_learner
    def test_get_params_gives_every_argument_with_its_default(self, learner):
        arguments = inspect.signature(learner).parameters
        assert learner().get_params() == {name: each.default for name, each in arguments.items()}

    @each_learner
    def test_a_clone_has_the_parameters_and_nothing_learned(self, learner):
        model = learner(STABLE_ETA, 2, random_state=3, class_weight={0: 2.0}).fit(*make_data())
        twin = clone(model)
        assert twin.get_params() == model.get_params()
        assert not twin.w_initialized
        assert_same_model(twin.fit(*make_data()), model, 0)

    def test_set_params_refuses_an_unknown_name_and_sets_nothing(self):
        model = Perceptron()
        with pytest.raises(ValueError, match="eta0"):
            model.set_params(n_iter=3, eta0=0.1)
        assert model.get_params() == Perceptron().get_params()

    def test_set_params_takes_effect_in_mid_stream(self, backend):
        X, y = make_data(8)
        model = AdalineSGD(STABLE_ETA, backend=backend).partial_fit(X, y).partial_fit(X, y)
        before = model.w_
        step = 0.5 * (1.0 - model.net_input(X[0])) * np.append(1.0, X[0])
        assert_close(model.set_params(eta=0.5).partial_fit(X[0], 1).w_, before + step)

    @pytest.mark.parametrize(
        "text",
        [
            "Perceptron()",
            "AdalineGD(eta=0.01, n_iter=15)",
            "AdalineSGD(batch_size=[1, 8])",
            "LogisticSGD(class_weight='balanced')",
        ],
    )
    def test_repr_shows_what_differs_from_the_defaults(self, text):
        model = eval(text, {learner.__name__: learner for learner in LEARNERS})
        assert repr(model) == repr(model.fit(*make_data(20))) == text

    def test_repr_copes_with_an_array(self):
        assert "batch_size=array([1, 8])" in repr(AdalineSGD(batch_size=np.array([1, 8])))

    def test_a_subclass_has_its_own_parameters(self):
        class Cautious(Perceptron):
            def __init__(self, caution=2.0):
                super().__init__(margin=caution)
                self.caution = caution

        model = clone(Cautious(3.0)).fit(*make_data())
        assert repr(model) == "Cautious(caution=3.0)"
        assert_same_model(model, Perceptron(margin=3.0).fit(*make_data()), 0)


@each_learner
def test_tags_describe_a_classifier_of_dense_or_sparse_numbers(learner):
    tags = get_tags(learner())
    assert is_classifier(learner())
    assert tags.input_tags.sparse
    assert tags.target_tags.required
    assert tags.classifier_tags.multi_class
    assert not tags.classifier_tags.poor_score
    assert not tags.input_tags.allow_nan


@each_learner
def test_only_methods_that_work_are_offered(learner):
    assert hasattr(learner(), "partial_fit") == (learner not in (AdalineGD, LogisticGD))
    assert hasattr(learner(), "predict_proba") == (learner in (LogisticSGD, LogisticGD))


class TestMetaEstimators:
    @each_learner
    def test_a_pipeline_equals_its_steps(self, learner, backend):
        X, y = make_data(n_classes=3)
        X, model = pd.DataFrame(X, columns=list("abcd")), learner(random_state=0, backend=backend)
        scaler = StandardScaler().set_output(transform="pandas")
        pipeline = make_pipeline(scaler, clone(model)).fit(X, y)
        model.fit(scaler.transform(X), y)
        assert_array_equal(pipeline.predict(X), model.predict(scaler.transform(X)))
        assert pipeline[-1].feature_names_in_.tolist() == list("abcd")
        assert learner.__name__ in sklearn.utils.estimator_html_repr(pipeline)

    @each_learner
    def test_a_pipeline_classifies_hashed_text(self, learner, backend):
        texts = ["cheap pills now", "lunch at noon", "cheap loans now", "meeting at noon"]
        model = learner(random_state=0, backend=backend)
        pipeline = make_pipeline(HashingVectorizer(n_features=2**10), model)
        pipeline.fit(texts, ["spam", "ham"] * 2)
        assert pipeline.predict(["now cheap", "at noon"]).tolist() == ["spam", "ham"]

    @pytest.mark.native
    def test_a_grid_search_in_two_processes_equals_one_in_this_process(self):
        grid = {
            "model": [learner(random_state=0) for learner in LEARNERS],
            "model__eta": [STABLE_ETA, "auto"],
            "model__backend": ["cython", "numpy"],
        }
        pipeline = sklearn.pipeline.Pipeline([("model", Perceptron())])
        parallel, serial = (
            GridSearchCV(pipeline, grid, cv=2, n_jobs=n_jobs, error_score="raise").fit(*make_data())
            for n_jobs in (2, None)
        )
        assert_array_equal(*(each.cv_results_["mean_test_score"] for each in (parallel, serial)))
        assert parallel.best_score_ > 0.8

    @each_learner
    @binary_and_multiclass
    def test_calibration_turns_scores_into_probabilities(self, learner, n_classes, backend):
        X, y = make_data(90, n_classes=n_classes, noise=0.1)
        model = learner(random_state=0, backend=backend)
        calibrated = CalibratedClassifierCV(model, cv=2).fit(X, y)
        assert_close(calibrated.predict_proba(X).sum(axis=1), np.ones(90))
        assert calibrated.score(X, y) > 0.8

    @each_learner
    def test_feature_elimination_reads_the_weights(self, learner):
        X, _ = make_data(200)
        selector = RFE(learner(random_state=0), n_features_to_select=1).fit(X, X[:, 2] > 0)
        assert selector.support_.tolist() == [False, False, True, False]

    def test_one_vs_rest_from_outside_equals_our_own(self):
        X, y = make_data(n_classes=3)
        outside = OneVsRestClassifier(Perceptron(0.1)).fit(X, y)
        assert_close(outside.decision_function(X), Perceptron(0.1).fit(X, y).net_input(X))


class TestRouting:
    X, y = make_data()
    weights = np.linspace(0.1, 2.0, 60)

    @pytest.fixture(autouse=True)
    def _enable_routing(self):
        with sklearn.config_context(enable_metadata_routing=True):
            yield

    @each_learner
    @pytest.mark.parametrize(("request_", "name"), [(True, "sample_weight"), ("cost", "cost")])
    def test_requested_weights_reach_fit_and_score(self, learner, request_, name, backend):
        X, y, weights = self.X, self.y, self.weights
        model = learner(n_iter=2, random_state=0, backend=backend)
        model.set_fit_request(sample_weight=request_).set_score_request(sample_weight=request_)
        train, test = np.arange(40), np.arange(40, 60)
        result = cross_validate(
            model, X, y, cv=[(train, test)], params={name: weights}, return_estimator=True
        )
        model.fit(X[train], y[train], weights[train])
        assert_same_model(result["estimator"][0], model, 0)
        assert result["test_score"][0] == model.score(X[test], y[test], weights[test])

    @pytest.mark.parametrize("copy", [clone, pickled])
    @pytest.mark.parametrize("requested", [True, False])
    def test_a_request_survives_copying(self, copy, requested):
        scaler = StandardScaler(with_mean=False, with_std=False).set_fit_request(sample_weight=True)
        model = copy(Perceptron().set_fit_request(sample_weight=requested))
        make_pipeline(scaler, model).fit(self.X, self.y, sample_weight=self.weights)
        expected = Perceptron().fit(self.X, self.y, self.weights if requested else None)
        assert_same_model(model, expected, 0)

    @each_online_learner
    def test_requested_weights_reach_partial_fit(self, learner):
        model = learner().set_partial_fit_request(sample_weight=True)
        outer = OneVsRestClassifier(model)
        outer.partial_fit(self.X, self.y, classes=[0, 1], sample_weight=self.weights)
        model.partial_fit(self.X, self.y, sample_weight=self.weights)
        assert_same_model(outer.estimators_[0], model, 0)

    @each_learner
    def test_weights_that_nobody_asked_for_are_an_error(self, learner):
        with pytest.raises(UnsetMetadataPassedError):
            make_pipeline(learner()).fit(self.X, self.y, sample_weight=self.weights)


class TestUnfitted:
    @each_learner
    def test_a_call_raises_scikit_learns_error(self, learner):
        model, (X, y) = learner(), make_data()
        calls = [model.predict, model.net_input, model.decision_function]
        for call in [*calls, lambda X: model.score(X, y), lambda X: check_is_fitted(model)]:
            with pytest.raises(NotFittedError, match=learner.__name__):
                call(X)

    @each_learner
    def test_learned_attributes_are_absent_until_fit(self, learner):
        names = ["w_", "coef_", "intercept_", "classes_", "n_features_in_", "n_iter_"]
        model = learner()
        assert not any(hasattr(model, name) for name in names)
        check_is_fitted(model.fit(*make_data()))
        assert all(hasattr(model, name) for name in names)


def output_of(script):
    """Run a script in a new interpreter, where nothing is imported yet."""
    command = [sys.executable, "-c", textwrap.dedent(script)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split()


def test_numpy_is_the_only_import_from_start_up_to_a_saved_model(tmp_path):
    loaded = output_of(f"""
        import sys
        import linclass

        for learner in (linclass.Perceptron, linclass.AdalineGD, linclass.LogisticSGD):
            model = learner().fit([[0.0], [1.0]], ["a", "b"])
            model.score([[0.0]], ["a"]), repr(model), model.set_params(**model.get_params())
            model.save({str(tmp_path / "model.npz")!r})
            linclass.load({str(tmp_path / "model.npz")!r})
        print(*sys.modules)
    """)
    heavy = {
        "sklearn",
        "scipy",
        "pandas",
        "polars",
        "pyarrow",
        "narwhals",
        "tqdm",
        "matplotlib",
        "dask",
    }
    assert "numpy" in loaded
    assert not heavy.intersection(loaded)


def test_the_unfitted_error_is_scikit_learns_only_once_that_is_imported():
    assert (
        output_of("""
        import sys
        from linclass import Perceptron

        def error():
            try:
                Perceptron().predict([[1.0]])
            except Exception as error:
                return error

        print(isinstance(error(), ValueError), isinstance(error(), AttributeError))
        print("sklearn" not in sys.modules)
        from sklearn.exceptions import NotFittedError
        print(isinstance(error(), NotFittedError))
    """)
        == ["True"] * 4
    )


@pytest.mark.parametrize("method", ["fit", "score", "partial_fit"])
def test_a_request_is_refused_where_scikit_learn_refuses_it(method):
    for model in SGDClassifier(), LogisticSGD():
        request = getattr(model, f"set_{method}_request")
        with pytest.raises(RuntimeError, match="metadata routing is enabled"):
            request(sample_weight=True)
        with sklearn.config_context(enable_metadata_routing=True):
            for alias in 3, "not an identifier":
                with pytest.raises(ValueError, match="alias"):
                    request(sample_weight=alias)
            with pytest.raises(TypeError):
                request(groups=True)


@each_learner
def test_a_notebook_shows_the_diagram_and_whether_it_is_fitted(learner):
    model = learner(n_iter=3)
    assert "<span>Not fitted</span>" in model._repr_html_()
    html = model.fit(*make_data())._repr_html_()
    assert "<span>Fitted</span>" in html
    assert f"{learner.__name__}(n_iter=3)" in html or "user-set" in html
    with sklearn.config_context(display="text"):
        assert model._repr_html_() is None
