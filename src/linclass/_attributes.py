"""The learned attributes of every estimator."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from linclass._errors import NotFittedError, as_sklearn_knows_it
from linclass._inputs.arrays import as_real
from linclass._inputs.labels import check_class_count, read_classes
from linclass._model.classes import Classes
from linclass._model.guard import Guard
from linclass._model.model import Model
from linclass._model.weights import assigned, bias_first
from linclass._params import Settings
from linclass._types import Array, Data, Floats


class LearnedAttributes:
    """Views of the model behind the guard. Each is a copy, or is read-only."""

    if TYPE_CHECKING:
        backend: Literal["cython", "numpy"]

        @property
        def _guard(self) -> Guard: ...
        def _resolved(self) -> Settings: ...

    @property
    def w_initialized(self) -> bool:
        """Whether there are weights, trained or assigned."""
        return self._guard.model is not None

    @property
    def w_(self) -> Floats:
        """The weights in the units of X, bias first: shape (1 + d,), or (K, 1 + d) for K > 2.

        The array is read-only. Assign a new one to change the model.
        """
        table = self._table()
        return table[0] if len(table) == 1 else table

    @w_.setter
    def w_(self, weights: Data) -> None:
        self._assign("w_", _finite(weights, "w_", ndmin=2), slice(None))

    @property
    def coef_(self) -> Floats:
        """`w_` without the bias: shape (1, d), or (K, d) for K > 2."""
        return self._table()[:, 1:]

    @coef_.setter
    def coef_(self, coef: Data) -> None:
        self._assign("coef_", np.insert(_finite(coef, "coef_", 2), 0, 0.0, axis=1), slice(1, None))

    @property
    def intercept_(self) -> Floats:
        """The bias: shape (1,), or (K,) for K > 2."""
        return self._table()[:, 0]

    @intercept_.setter
    def intercept_(self, intercept: Data) -> None:
        bias, table = _finite(intercept, "intercept_", ndmin=1), self._table()
        if bias.shape != (len(table),):
            raise ValueError(f"intercept_ must have shape {(len(table),)}, not {bias.shape}.")
        self._assign("intercept_", np.broadcast_to(bias[:, None], table.shape), slice(1))

    @property
    def classes_(self) -> Array:
        """The labels, sorted. Assigning as many sorted labels renames the classes."""
        return _read_only(self._model.classes.values.copy())

    @classes_.setter
    def classes_(self, classes: Data) -> None:
        values, count = read_classes(classes), len(self._model.classes)
        if len(values) != count or values.tolist() != np.asarray(classes).tolist():
            raise ValueError(f"classes_ must be {count} distinct labels, in sorted order.")
        self._guard.change(lambda model: model and replace(model, classes=Classes(values)))

    @property
    def n_features_in_(self) -> int:
        """The number of columns of X, or of keys in its dicts."""
        return self._guard.locked(lambda: self._model.columns.n_features)

    @property
    def feature_names_in_(self) -> Array:
        """The column names, if X was a table with named columns, or the keys of its dicts."""
        names = self._guard.locked(lambda: self._model.columns.feature_names())
        return np.array(self._recorded(names, "X had no column names"), dtype=object)

    @property
    def coef_names_(self) -> Array:
        """A name for each column of `coef_`, such as "age", "color=red" or "age is missing"."""
        return np.array(self._guard.locked(lambda: self._model.columns.column_names()), object)

    @property
    def fill_values_(self) -> Floats:
        """The value that a gap counts as with missing="learn", for each feature. 0 for levels."""
        return _read_only(self._guard.locked(lambda: self._model.fill_values()))

    @property
    def n_iter_(self) -> int:
        """The epochs that the last call ran: 1 after `partial_fit`."""
        return self._model.n_iter

    @property
    def l2_(self) -> float:
        """The ridge penalty that the last `fit` used."""
        return float(self._recorded(self._model.l2, "only fit chooses a penalty"))

    @property
    def stop_reason_(self) -> str | None:
        """Why the last `fit` ended: "n_iter", "converged" or "diverged". None before any."""
        return self._model.stop_reason

    @property
    def samples_seen_(self) -> list[int]:
        """The rows trained up to each entry of `cost_` or `errors_`."""
        history = self._model.history
        return history.samples_seen[: history.length]

    @property
    def validation_scores_(self) -> list[float]:
        """The accuracy on the held-out rows after each epoch, if `validation_fraction` was set."""
        scores = self._model.validation_scores
        return list(self._recorded(scores, "validation_fraction was not set"))

    def __sklearn_is_fitted__(self) -> bool:
        return self.w_initialized

    @property
    def _model(self) -> Model:
        model = self._guard.model
        if model is None:
            raise as_sklearn_knows_it(NotFittedError)(
                f"This {type(self).__name__} is not fitted yet. Call fit first, or assign w_."
            )
        return model

    def _history(self) -> list[Any]:
        history = self._model.history
        return history.values[: history.length]

    def _recorded(self, value: Any, why_not: str) -> Any:
        if value is None:
            raise AttributeError(f"This {type(self).__name__} has no such attribute: {why_not}.")
        return value

    def _published(self, key: object, make: Callable[[Model], Any]) -> tuple[Any, Model]:
        """Something made from whole weights, and kept until they change."""

        def snapshot() -> tuple[Any, Model]:
            model = self._model
            if key not in model.published:
                model.published[key] = make(model)
            return model.published[key], model

        return self._guard.locked(snapshot)

    def _table(self) -> Floats:
        table: Floats = self._published("w_", self._weights_of)[0]
        return table.view()  # Unlike its owner, a view cannot be made writable again.

    def _weights_of(self, model: Model) -> Floats:
        table = _read_only(bias_first(model.state, self.backend))
        return table[:, : 1 + len(model.columns)]

    def _assign(self, name: str, table: Floats, part: slice) -> None:
        """Take these columns of a bias-first table, or all of it if there are no weights yet."""
        if table.ndim != 2 or table.shape[1] < 2 or len(table) in (0, 2):
            raise ValueError(
                f"{name} has the wrong shape: it needs one row of weights for two classes, "
                "or a row per class for more, over at least one feature."
            )
        check_class_count(len(table))

        def update(model: Model | None) -> Model:
            if model is None:
                return assigned(None, table, self._resolved().for_classes(len(table)).loss)
            merged = self._weights_of(model).copy()
            if table.shape != merged.shape:
                raise ValueError(
                    f"{name} has the wrong shape for a model of {len(model.classes)} classes and "
                    f"{len(model.columns)} features. Assign it to a new estimator."
                )
            merged[:, part] = table[:, part]
            return assigned(model, merged, model.loss)

        self._guard.change(update)


def _finite(values: Data, name: str, ndmin: int) -> Floats:
    array = np.array(as_real(values, name), np.float64, ndmin=ndmin)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but has NaN or infinity.")
    return array


def _read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array
