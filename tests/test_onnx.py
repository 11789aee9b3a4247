"""Exported models, run in onnxruntime."""

from decimal import Decimal

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from helpers import binary_and_multiclass, each_learner, make_data
from numpy.testing import assert_allclose, assert_array_equal
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import linclass.onnx
from linclass import LogisticSGD, Perceptron

linclass.onnx.register()


def run(model, X, **options):
    graph = to_onnx(model, X[:1], options=options or None)
    onnx.checker.check_model(graph, full_check=True)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    is_table = isinstance(X, pd.DataFrame)
    return session.run(None, {name: X[[name]].to_numpy() for name in X} if is_table else {"X": X})


def assert_same_predictions(model, X):
    labels, second = run(model, X, zipmap=False)
    assert_array_equal(labels, model.predict(X))
    if hasattr(model, "predict_proba"):
        assert_allclose(second, model.predict_proba(X), atol=1e-5)
    else:
        z = model.decision_function(X)
        assert_allclose(second, z if z.ndim == 2 else np.c_[-z, z], rtol=1e-5, atol=1e-5)


@each_learner
@binary_and_multiclass
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64])
def test_every_learner_exports(learner, n_classes, dtype):
    X, y = make_data(n_classes=n_classes)
    X = (10 * X).astype(dtype)
    assert_same_predictions(learner(random_state=0).fit(X, y), X)


@pytest.mark.parametrize("scale", [1.0, 1e4], ids=["near", "saturated"])
def test_one_against_the_rest_normalises_its_sigmoids(scale):
    X, y = make_data(n_classes=3)
    assert_same_predictions(LogisticSGD(multiclass="ovr").fit(X, y), scale * X)


def test_a_large_offset_loses_nothing_to_float32():
    X, y = make_data()
    X = (X + 1e6).astype(np.float32)
    assert_same_predictions(LogisticSGD().fit(X, y), X)


@pytest.mark.parametrize(("n_outputs", "label"), [((), 1), ((3,), 0)])
def test_ties_break_as_in_predict(n_outputs, label):
    model = Perceptron()
    model.w_ = np.zeros((*n_outputs, 3))
    assert run(model, np.ones((1, 2)))[0] == model.predict([1, 1]) == label


@pytest.mark.parametrize("classes", [["hám", "spam"], [False, True], [-5.0, 3.0]], ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_probabilities_come_by_label_as_for_scikit_learn(classes, dtype):
    X, y = make_data()
    model = LogisticSGD().fit(X, np.array(classes)[y])
    labels, maps = run(model, X.astype(dtype))
    assert labels.tolist() == model.predict(X).tolist()
    assert_allclose([[p[c] for c in classes] for p in maps], model.predict_proba(X), atol=1e-5)


def test_raw_scores_and_class_positions():
    X, y = make_data(n_classes=3)
    model = LogisticSGD().fit(X, np.array(list("abc"))[y])
    labels, z = run(model, X, zipmap=False, raw_scores=True, nocl=True)
    assert_allclose(z, model.net_input(X))
    assert_array_equal(labels, z.argmax(axis=1))


@each_learner
def test_a_whole_pipeline_exports(learner):
    X, y = make_data(n_classes=3)
    frame = pd.DataFrame({"size": X[:, 0].astype(np.float32), "kind": np.where(y, "a", "b")})
    encoder = make_column_transformer((StandardScaler(), ["size"]), (OneHotEncoder(), ["kind"]))
    pipeline = make_pipeline(encoder, learner(random_state=0))
    frame = frame.astype({"kind": object})
    assert_same_predictions(pipeline.fit(frame, y), frame)


def test_the_columns_of_a_table_go_by_name():
    X, y = make_data()
    frame = pd.DataFrame(X, columns=list("abcd")).astype({"b": np.int64})
    model = LogisticSGD().fit(frame, y)
    assert_allclose(run(model, frame[list("dcab")], zipmap=False)[1], model.predict_proba(frame))


def test_learned_gaps_export():
    X, y = make_data(n_classes=3)
    X += 50
    X[::3, 2] = X[::4, 0] = np.nan
    model = LogisticSGD(missing="learn").fit(X, y)
    X[::5, 1] = np.nan
    assert_same_predictions(model, X)


class TestRefusals:
    def test_levels(self):
        model = LogisticSGD().fit([{"kind": "a"}, {"kind": "b"}], [0, 1])
        with pytest.raises(ValueError, match="OneHotEncoder"):
            to_onnx(model, np.eye(2))

    def test_labels_that_onnx_lacks(self):
        with pytest.raises(ValueError, match="integers or strings"):
            to_onnx(Perceptron().fit(np.eye(2), [Decimal(1), Decimal(2)]), np.eye(2))

    def test_an_unfitted_model(self):
        with pytest.raises(ValueError, match="fit"):
            to_onnx(Perceptron(), np.eye(2))

    @pytest.mark.parametrize(
        ("kind", "message"),
        [
            (FloatTensorType([None, 3]), "2 columns"),
            (FloatTensorType([2]), "2 columns"),
            (StringTensorType([None, 2]), "needs numbers"),
        ],
    )
    def test_an_input_that_does_not_fit(self, kind, message):
        with pytest.raises(ValueError, match=message):
            to_onnx(Perceptron().fit(np.eye(2), [0, 1]), initial_types=[("X", kind)])
