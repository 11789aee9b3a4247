"""linclass's online learners as river classifiers."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
from river import base

from linclass._inputs.labels import read_classes, read_labels
from linclass.adaline import AdalineSGD
from linclass.logistic import LogisticSGD
from linclass.perceptron import Perceptron

__all__ = ["Classifier"]


class Classifier(base.Classifier):
    """A river classifier that trains a linclass estimator, one dict at a time.

    Classes, keys and levels are added as they appear. Until it has seen two labels, it predicts
    the one that it has seen, or None.

    Parameters
    ----------
    estimator : Perceptron, AdalineSGD or LogisticSGD
        Trained in place. One that is already fitted carries on.
    """

    def __init__(self, estimator: Perceptron | AdalineSGD | LogisticSGD) -> None:
        if not hasattr(estimator, "partial_fit"):
            raise TypeError(
                f"{type(estimator).__name__} cannot learn a row at a time. "
                "Use Perceptron, AdalineSGD or LogisticSGD."
            )
        self.estimator = estimator
        self._labels: set[Any] = set()  # Those that the estimator is known to have.
        self._opening: _Opening | None = None

    def learn_one(self, x: dict[Any, Any], y: Any, w: float | None = None) -> None:
        """Learn from the features `x` and the label `y`, with the weight `w`."""
        if y in self._labels:
            self.estimator.partial_fit(x, y, None, w)
        elif self.estimator.w_initialized:
            self._add_class(self.estimator, self.estimator.classes_.tolist(), x, y, w)
        elif self._opening is None or y == self._opening.label:
            opening = self._opening or _Opening(self.estimator, y)
            opening.learn(x, w)
            self._opening = opening if opening.sides[0].w_initialized else None
        elif w != 0:
            trained = self._opening.against(y)
            self._add_class(trained, [self._opening.label], x, y, w)
            self.estimator.__setstate__(trained.__getstate__())
            self._opening = None

    def predict_one(self, x: dict[Any, Any], **kwargs: Any) -> Any:
        """The label of `x`."""
        if not (self._labels or self.estimator.w_initialized):
            return self._opening and self._opening.label
        label = self.estimator.predict(x)
        return label.item() if isinstance(label, np.generic) else label

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, float]:
        """Each label's probability, if the estimator has `predict_proba`."""
        estimator: Any = self.estimator
        if not hasattr(estimator, "predict_proba"):
            raise NotImplementedError(
                f"{type(estimator).__name__} gives no probabilities. Use LogisticSGD."
            )
        if not (self._labels or estimator.w_initialized):
            return {self._opening.label: 1.0} if self._opening else {}
        probabilities = estimator.predict_proba(x).tolist()
        return dict(zip(estimator.classes_.tolist(), probabilities, strict=True))

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """As in river, the clone has learned nothing unless `include_attributes` is set."""
        if include_attributes and not new_params:
            return deepcopy(self)
        estimator = (new_params or {}).get("estimator", self.estimator)
        if isinstance(estimator, tuple):  # river's grids give a class and its parameters.
            estimator = estimator[0](**estimator[1])
        return type(self)(_unfitted(estimator))

    def _add_class(self, estimator: Any, known: list[Any], x: Any, y: Any, w: Any) -> None:
        estimator.partial_fit(x, y, [*known, y], w)
        self._labels = set(estimator.classes_.tolist())

    @property
    def _multiclass(self) -> bool:
        return True

    @classmethod
    def _unit_test_params(cls) -> Any:
        yield {"estimator": LogisticSGD()}


class _Opening:
    """A stream's rows before its second label.

    Classes are sorted, so that label decides which side the first one is on. Learning both sides
    loses no row and stores none.
    """

    def __init__(self, estimator: Any, label: Any) -> None:
        self.label, self.class_weight = label, estimator.class_weight
        self.sides = [_unfitted(estimator), _unfitted(estimator)]
        if isinstance(self.class_weight, dict):
            for side, learner in enumerate(self.sides):
                learner.set_params(class_weight={side: self.class_weight.get(label, 1.0)})

    def learn(self, x: dict[Any, Any], w: float | None) -> None:
        read_labels([self.label], 1)
        for side, learner in enumerate(self.sides):
            learner.partial_fit(x, side, [0, 1], w)

    def against(self, other: Any) -> Any:
        """The estimator that would have learned these rows, had it known both labels."""
        classes = read_classes([self.label, other])
        learner = deepcopy(self.sides[classes.tolist().index(self.label)])
        learner.classes_ = classes
        return learner.set_params(class_weight=self.class_weight)


def _unfitted(estimator: Any) -> Any:
    return type(estimator)(**deepcopy(estimator.get_params()))
