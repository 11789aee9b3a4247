"""The fitted attributes: views of the model, and assignment to its weights."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from linclass._backend import kernels_of
from linclass._errors import NotFittedError, as_sklearn_knows_it
from linclass._estimator.parameters import Parameters
from linclass._inputs.arrays import as_real
from linclass._inputs.labels import check_class_count, read_classes
from linclass._model.classes import Classes
from linclass._model.model import Model
from linclass._model.weights import bias_first, state_from
from linclass._types import Array, Data, Floats


class Attributes(Parameters):
    @property
    def _model(self) -> Model:
        model = self._slot.model
        if model is None:
            raise as_sklearn_knows_it(NotFittedError)(
                f"This {type(self).__name__} is not fitted yet. Call fit first, or assign w_."
            )
        return model

    def _table(self) -> Floats:
        return self._slot.locked(lambda: bias_first(self._model.state, kernels_of(self.backend)))

    @property
    def w_initialized(self) -> bool:
        """Whether there are weights, trained or assigned."""
        return self._slot.model is not None

    @property
    def w_(self) -> Floats:
        """The weights in the units of X, bias first: shape (1 + d,), or (K, 1 + d) for K > 2.

        The array is read-only. Assign a new one to change the model.
        """
        table = self._table()
        return table[0] if len(table) == 1 else table

    @w_.setter
    def w_(self, weights: Data) -> None:
        table = _finite(weights, "w_", ndmin=2)
        self._assign("w_", table, lambda current: table)

    @property
    def coef_(self) -> Floats:
        """`w_` without the bias: shape (1, d), or (K, d) for K > 2."""
        return self._table()[:, 1:]

    @coef_.setter
    def coef_(self, coef: Data) -> None:
        table = np.insert(_finite(coef, "coef_", ndmin=2), 0, 0.0, axis=1)
        self._assign("coef_", table, lambda current: np.hstack([current[:, :1], table[:, 1:]]))

    @property
    def intercept_(self) -> Floats:
        """The bias: shape (1,), or (K,) for K > 2."""
        return self._table()[:, 0]

    @intercept_.setter
    def intercept_(self, intercept: Data) -> None:
        bias, table = _finite(intercept, "intercept_", ndmin=1), self._table()
        if bias.shape != (len(table),):
            raise ValueError(f"intercept_ must have shape {(len(table),)}, not {bias.shape}.")
        self._assign("intercept_", table, lambda current: np.column_stack([bias, current[:, 1:]]))

    def _assign(self, name: str, fresh: Floats, merge: Callable[[Floats], Floats]) -> None:
        """Take `fresh` as the first weights, or else `merge` the current ones."""
        if fresh.ndim != 2 or fresh.shape[1] < 2 or len(fresh) in (0, 2):
            raise ValueError(
                f"{name} has the wrong shape: it needs one row of weights for two classes, "
                "or a row per class for more, over at least one feature."
            )
        check_class_count(len(fresh))

        def update(model: Model | None, _: object) -> Model:
            if model is None:
                return Model(Classes.placeholders(len(fresh)), state_from(fresh, False, None))
            state = model.state
            if fresh.shape != (state.n_outputs, 1 + state.n_columns):
                raise ValueError(
                    f"{name} has the wrong shape for a model of {len(model.classes)} classes and "
                    f"{state.n_columns} features. Assign it to a new estimator."
                )
            table = merge(bias_first(state, kernels_of(self.backend)))
            state = state_from(table, state.by_column, state.progress)
            return replace(model, state=state, unpocketed=None)

        self._slot.change(update)

    @property
    def classes_(self) -> Array:
        """The labels, sorted. Assigning as many sorted labels renames the classes."""
        values = self._model.classes.values.view()
        values.flags.writeable = False
        return values

    @classes_.setter
    def classes_(self, classes: Data) -> None:
        values, count = read_classes(classes), len(self._model.classes)
        if len(values) != count or values.tolist() != np.asarray(classes).tolist():
            raise ValueError(f"classes_ must be {count} distinct labels, in sorted order.")
        self._slot.change(lambda model, _: model and replace(model, classes=Classes(values)))

    @property
    def n_features_in_(self) -> int:
        """The number of columns of X."""
        return self._model.state.n_columns

    @property
    def feature_names_in_(self) -> Array:
        """The column names, if X was a table with named columns."""
        return np.array(self._recorded("names", "X had no column names"), dtype=object)

    @property
    def n_iter_(self) -> int:
        """The epochs that the last call ran: 1 after `partial_fit`."""
        return self._model.n_iter

    @property
    def stop_reason_(self) -> str | None:
        """Why the last `fit` ended: "n_iter", "converged" or "diverged". None before any."""
        return self._model.stop_reason

    @property
    def samples_seen_(self) -> list[int]:
        """The rows trained up to each entry of `cost_` or `errors_`."""
        return self._model.history.samples_seen

    @property
    def validation_scores_(self) -> list[float]:
        """The accuracy on the held-out rows after each epoch, if `validation_fraction` was set."""
        return list(self._recorded("validation_scores", "validation_fraction was not set"))

    def _recorded(self, field: str, why_not: str) -> Any:
        value = getattr(self._model, field)
        if value is None:
            raise AttributeError(f"This {type(self).__name__} has no such attribute: {why_not}.")
        return value


def _finite(values: Data, name: str, ndmin: int) -> Floats:
    array = np.array(as_real(values, name), np.float64, ndmin=ndmin)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but has NaN or infinity.")
    return array
