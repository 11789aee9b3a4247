"""Export to ONNX through skl2onnx, alone or in a pipeline."""

from typing import Any

import numpy as np
from onnx import TensorProto
from skl2onnx import update_registered_converter
from skl2onnx._parse import _apply_zipmap
from skl2onnx.common import data_types
from skl2onnx.common.utils_classifier import get_label_classes

from linclass._load import LEARNERS
from linclass._types import Array

__all__ = ["register"]

_OLDEST_OPSET = 13
_OPTIONS = {
    "zipmap": [True, False, "columns"],
    "raw_scores": [True, False],
    "nocl": [True, False],
}


def register() -> None:
    """Teach skl2onnx every learner, so that `skl2onnx.to_onnx` exports them.

    The graph gives the labels, and then the probabilities or, if the learner has none, the scores.
    It computes in float64 whatever its input, as the weights of a column with a large offset
    nearly cancel the bias.
    """
    for learner in LEARNERS.values():
        update_registered_converter(
            learner, _alias(learner), _set_shapes, _convert, parser=_parse, options=_OPTIONS
        )


def _alias(learner: type) -> str:
    return f"Linclass{learner.__name__}"


def _parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    _check(model, inputs)
    is_double = any(isinstance(given.type, data_types.DoubleTensorType) for given in inputs)
    has_probabilities = hasattr(model, "predict_proba")
    zipmap = scope.get_options(model, {"zipmap": has_probabilities})["zipmap"]
    # ONNX's ZipMap takes only float32.
    real = data_types.DoubleTensorType if is_double and not zipmap else data_types.FloatTensorType
    operator = scope.declare_local_operator(_alias(type(model)), model)
    operator.inputs = inputs
    operator.outputs.append(scope.declare_local_variable("label", data_types.Int64TensorType()))
    second = "probabilities" if has_probabilities else "scores"
    operator.outputs.append(scope.declare_local_variable(second, real()))
    if not zipmap:
        return operator.outputs
    return _apply_zipmap(zipmap, scope, model, real(), operator.outputs)


def _check(model: Any, inputs: Any) -> None:
    _labels(model.classes_)
    if not model._model.columns.by_position:
        raise ValueError(
            "A model that learned levels from categorical columns or dict rows cannot be exported "
            "to ONNX. Put a OneHotEncoder before it in a pipeline, and export that."
        )
    for given in inputs:
        kind = given.type
        if not isinstance(kind, data_types.TensorType) or isinstance(
            kind, data_types.StringTensorType
        ):
            raise ValueError(f"The input {given.raw_name!r} is a {kind}. Export needs numbers.")


def _labels(classes: Array) -> Array:
    labels = classes.tolist()
    if all(isinstance(label, str) for label in labels):
        return np.array([label.encode() for label in labels], object)
    if classes.dtype.kind in "biuf" and all(-(2**63) <= label < 2**63 for label in labels):
        return classes.astype(np.int64)
    raise ValueError(f"ONNX labels are 64-bit integers or strings, but the classes are {classes}.")


def _set_shapes(operator: Any) -> None:
    model, shapes = operator.raw_operator, [given.type.shape for given in operator.inputs]
    widths = [shape[1] if len(shape) == 2 else 0 for shape in shapes if shape]
    if len(widths) == len(shapes) and None not in widths and sum(widths) != model.n_features_in_:
        raise ValueError(
            f"The model needs a matrix of {model.n_features_in_} columns, but its input has the "
            f"shapes {shapes}."
        )
    n_rows, classes = operator.inputs[0].get_first_dimension(), _classes(operator)
    label = data_types.StringTensorType if classes.dtype == object else data_types.Int64TensorType
    operator.outputs[0].set_type(label([n_rows]))
    operator.outputs[1].type.shape = [n_rows, len(classes)]


def _classes(operator: Any) -> Array:
    return _labels(get_label_classes(operator.scope_inst, operator.raw_operator))


class _Graph:
    """Adds a node by the name of its operator. An input that is not a name is a constant."""

    def __init__(self, scope: Any, container: Any) -> None:
        self._scope, self._container = scope, container

    def __call__(self, kind: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output = output or self._scope.get_unique_variable_name(kind)
        name = self._scope.get_unique_operator_name(kind)
        self._container.add_node(kind, names, output, name=name, **attributes)
        return output

    def _constant(self, value: Any) -> str:
        array, name = np.asarray(value), self._scope.get_unique_variable_name("constant")
        kind = {"f": TensorProto.DOUBLE, "i": TensorProto.INT64, "O": TensorProto.STRING}
        self._container.add_initializer(name, kind[array.dtype.kind], array.shape, array.ravel())
        return str(name)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    model, node = operator.raw_operator, _Graph(scope, container)
    _check(model, operator.inputs)
    if container.target_opset < _OLDEST_OPSET:
        raise ValueError(f"Export needs a target_opset of {_OLDEST_OPSET} or later.")
    inputs = [node("Cast", given.full_name, to=TensorProto.DOUBLE) for given in _ordered(operator)]
    z = _scores(node, model, node("Concat", *inputs, axis=1))

    binary = len(model.classes_) == 2
    if binary:
        z = node("Concat", node("Neg", z), z, axis=1)
    # With two classes z = 0 is positive, and with more the first highest score wins.
    best = node("ArgMax", z, axis=1, keepdims=0, select_last_index=int(binary))
    label, second = operator.outputs
    node("Gather", _classes(operator), best, output=label.full_name)

    raw = container.get_options(model, {"raw_scores": False})["raw_scores"]
    if hasattr(model, "predict_proba") and not raw:
        z = node("Softmax", z if model._model.loss.joint else _log_sigmoid(node, z), axis=1)
    node("Cast", z, to=data_types.guess_proto_type(second.type), output=second.full_name)


def _ordered(operator: Any) -> list[Any]:
    """A table is an input per column, which must not be paired with another column's weights."""
    inputs = list(operator.inputs)
    names = list(getattr(operator.raw_operator, "feature_names_in_", ()))
    if sorted(given.raw_name for given in inputs) == sorted(names):
        inputs.sort(key=lambda given: names.index(given.raw_name))
    return inputs


def _scores(node: _Graph, model: Any, X: str) -> str:
    weights, n_features = np.atleast_2d(model.coef_).T, model.n_features_in_
    bias = np.atleast_1d(model.intercept_)
    if model.missing == "learn":
        is_gap = node("IsNaN", X)
        X = node("Where", is_gap, model.fill_values_, X)
        if gappy := [model._model.columns.key(j)[0] for j in range(n_features, len(weights))]:
            markers = node("Gather", node("Cast", is_gap, to=TensorProto.DOUBLE), gappy, axis=1)
            X = node("Concat", X, markers, axis=1)
    else:
        weights = weights[:n_features]
    return node("Add", node("MatMul", X, weights), bias)


def _log_sigmoid(node: _Graph, z: str) -> str:
    """Its softmax is the sigmoids over their sum, even where they all underflow."""
    tail = node("Log", node("Add", node("Exp", node("Neg", node("Abs", z))), 1.0))
    return node("Sub", node("Min", z, 0.0), tail)
