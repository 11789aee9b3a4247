"""The public methods of every estimator."""

import os
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np

from linclass import _params
from linclass._attributes import LearnedAttributes
from linclass._compiled import compiled
from linclass._inputs.gaps import widened
from linclass._inputs.labels import read_labels
from linclass._inputs.records import as_records
from linclass._inputs.rows import Rows
from linclass._inputs.weights import read_weights
from linclass._model.guard import Guard
from linclass._model.model import Model, encoded
from linclass._params import Settings
from linclass._prediction import Predictor, Scored, accuracy
from linclass._sklearn import UNCHANGED, Request, SklearnProtocol
from linclass._solvers import stream
from linclass._solvers.fit import fit
from linclass._solvers.source import LocalSource, Source
from linclass._storage import archive, schema
from linclass._types import Data

if TYPE_CHECKING:
    from linclass._core import Session

_UNBOUND = compiled.Session()


@dataclass(slots=True)
class _Cache:
    """What follows from the parameters. Setting one replaces the cache, before or after its use."""

    settings: Settings | None = None
    session: "Session" = _UNBOUND  # Takes small calls on the present model, in one compiled step.


def _own_class(cls: type) -> Any:
    """The class of linclass that this is, or extends."""
    return next(kind for kind in cls.__mro__ if "_losses" in vars(kind))


@cache
def _option_names(cls: type) -> list[str]:
    return [option.name for option in fields(_own_class(cls))]


@dataclass(eq=False, repr=False)
class LinearClassifier(LearnedAttributes, SklearnProtocol):
    """Parameters, a model behind its guard, and the calls that need no stream."""

    _losses: ClassVar[tuple[str, str]]  # The rule for one output, and the joint rule.
    if TYPE_CHECKING:

        @property
        def _cache(self) -> _Cache: ...

    eta: float | Literal["auto"] = Settings.eta
    n_iter: int | None = Settings.n_iter
    _: KW_ONLY
    multiclass: str | None = Settings.multiclass
    standardize: bool | None = Settings.standardize
    init: Literal["zeros", "normal"] | None = Settings.init
    fit_intercept: bool = Settings.fit_intercept
    l2: float | None = Settings.l2
    schedule: Literal["constant", "invscaling", "adaptive"] = Settings.schedule
    power_t: float = Settings.power_t
    tol: float | None = Settings.tol
    n_iter_no_change: int = Settings.n_iter_no_change
    validation_fraction: float | None = Settings.validation_fraction
    class_weight: dict[Any, float] | Literal["balanced"] | None = Settings.class_weight
    missing: Literal["error", "learn"] = Settings.missing
    warm_start: bool = Settings.warm_start
    n_jobs: int | None = Settings.n_jobs
    verbose: bool = Settings.verbose
    backend: Literal["cython", "numpy"] = Settings.backend

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        object.__setattr__(self, "_guard", Guard())
        object.__setattr__(self, "_cache", _Cache())
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)
        object.__setattr__(self, "_cache", _Cache())

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Train for `n_iter` epochs, from scratch unless `warm_start` is set.

        Parameters
        ----------
        X : array, list, table or sparse matrix of shape (n, d), or a list of n dicts
        y : n labels of any one kind
        sample_weight : n numbers, optional
            Scales each row's step and cost.

        Returns
        -------
        self
            If the call raises or is interrupted, the model stays as it was.
        """
        settings = self._settings()
        warm = self._warm_model(settings)
        rows, columns = encoded(X, warm, settings.missing, training=True)
        source = LocalSource(rows, columns, y, sample_weight, settings.threads)
        return self._fit(settings, warm, source)

    def net_input(self, X: Data) -> Any:
        """The scores z = X·w + b: shape (n,), or (n, K) for K > 2 classes.

        A vector X is one row, and the result then lacks the first axis.
        """
        z = self._cache.session.net_input(X)
        if z is None:
            rows, predictor, _ = self._read(X)
            z = predictor.scores(rows, _params.count_threads(self.n_jobs))
            z = z[:, 0] if z.shape[1] == 1 else z
            z = z[0] if rows.single else z
        return z

    def decision_function(self, X: Data) -> Any:
        """`net_input`, under scikit-learn's name."""
        return self.net_input(X)

    def predict(self, X: Data) -> Any:
        """The label of each row, or one label if X is a vector.

        With two classes, z >= 0 gives `classes_[1]`. With more, the first highest score wins.
        """
        labels = self._cache.session.predict(X)
        if labels is None:
            rows, predictor, model = self._read(X)
            labels = predictor.choose(
                rows, model.classes.values, _params.count_threads(self.n_jobs)
            )
            labels = labels[0] if rows.single else labels
        return labels

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The share of rows, or of their weight, that `predict` gets right."""
        predicted = np.atleast_1d(self.predict(X))
        if len(predicted) == 0:
            raise ValueError("X is empty, so there is nothing to score.")
        found, labels = read_labels(y, len(predicted))
        weights = read_weights(sample_weight, len(predicted))
        given, known = found[:1].tolist()[0], predicted[:1].tolist()[0]
        if isinstance(given, str) != isinstance(known, str):
            raise ValueError(f"y has labels like {given!r}, but the classes are like {known!r}.")
        return accuracy(predicted == found.take(labels), weights)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the parameters and the model to one file, for `linclass.load`.

        The file appears whole or not at all. A subclass is saved as the linclass class it extends.
        """
        kind = _own_class(type(self))
        attributes = self._options() | {"_requests": self._requested()}
        archive.write(path, self._contents(attributes) | {"estimator": kind.__name__})

    def __getstate__(self) -> dict[str, Any]:
        return self._contents(
            {k: v for k, v in vars(self).items() if k not in ("_guard", "_cache")}
        )

    def __setstate__(self, contents: dict[str, Any]) -> None:
        attributes, model = schema.unpack(contents, self._losses)
        vars(self).update(attributes)
        self._guard.change(lambda _: model)

    def _contents(self, attributes: dict[str, Any]) -> dict[str, Any]:
        return self._guard.locked(lambda: schema.pack(attributes, self._guard.model))

    def _options(self) -> dict[str, Any]:
        kind: type = type(self)
        return {name: getattr(self, name) for name in _option_names(kind)}

    def _settings(self) -> Settings:
        for name in ("activation", "net_input"):
            if not str(getattr(getattr(self, name), "__module__", "")).startswith("linclass."):
                raise TypeError(
                    f"{type(self).__name__} overrides {name}, which the training loops never "
                    "call, so the override would be ignored. Transform X instead, or use "
                    "LogisticSGD for a sigmoid."
                )
        return self._resolved()

    def _resolved(self) -> Settings:
        return _params.resolve(self._options(), self._losses, isinstance(self, OnlineClassifier))

    def _warm_model(self, settings: Settings) -> Model | None:
        """A copy of the model, if `fit` is to carry on from it."""

        def detached() -> Model:
            model = self._model
            state, columns = model.state.copy(), model.columns.copy()
            return replace(model, state=state, columns=columns, history=model.history.copy())

        return self._guard.locked(detached) if settings.warm_start and self.w_initialized else None

    def _fit(self, settings: Settings, warm: Model | None, source: Source) -> Self:
        model = fit(settings, warm, source)
        self._guard.change(lambda _: model)
        self._cache.session = _UNBOUND
        return self

    def _predictor(self, sparse: bool) -> tuple[Predictor, Model]:
        backend = self.backend
        return self._published((sparse, backend), lambda m: Predictor.of(m.state, sparse, backend))

    def _read(self, X: Data) -> tuple[Rows, Predictor | Scored, Model]:
        """The rows, whatever is quickest to score them with, and its model."""
        cache, model = self._cache, self._model  # Not being fitted is the first thing to report.
        missing = _params.check_option("missing", self.missing)

        def read() -> tuple[Rows, Model]:
            model = self._model
            return encoded(X, model, missing, training=False)[0], model

        # Training may be adding columns, and only dict rows and gaps can add them to plain ones.
        unlocked = model.columns.plain and missing == "error" and as_records(X) is None
        rows, model = read() if unlocked else self._guard.locked(read)
        rows = widened(rows, model.state.n_features)
        if self.backend == "cython" and rows.shape[1] == model.state.n_features:
            session = cache.session
            if session.model is not model:
                session = cache.session = compiled.Session(model, self._guard.idle)
            if (z := session.scores(rows, type(X))) is not None:
                return rows, Scored(z), model
        predictor, latest = self._predictor(rows.sparse)
        if latest.columns is not model.columns or rows.shape[1] > latest.state.n_features:
            return self._read(X)  # Another thread has changed what the columns stand for.
        return widened(rows, latest.state.n_features), predictor, latest


@dataclass(eq=False, repr=False)
class OnlineClassifier(LinearClassifier):
    """An estimator that can also learn from a stream."""

    _: KW_ONLY
    average: bool | None = Settings.average
    l1: float = Settings.l1

    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Carry on training: one pass over these rows, in the order given.

        Parameters
        ----------
        X : anything that `fit` takes, or one row: a vector or a dict
        y : n labels, or one
        classes : list of labels, optional
            Needed only if the first call does not show them all. A larger list, later on, adds
            classes and keeps what was learned.
        sample_weight : n numbers, optional
            Scales each row's step and cost.

        Returns
        -------
        self
            If the call raises or is interrupted, the model stays as it was.
        """
        if not self._cache.session.learn(X, y, classes, sample_weight):
            self._learn(X, y, classes, sample_weight)
        return self

    def _learn(self, X: Data, y: Data, classes: Data, sample_weight: Data) -> None:
        cache = self._cache
        settings = cache.settings = cache.settings or stream.checked(self._settings())

        def update(old: Model | None) -> Model | None:
            batch = stream.Batch.read(X, y, classes, sample_weight, old, settings.missing)
            model, cache.session = stream.learn(old, batch, settings, cache.session, self._guard)
            return model

        self._guard.change(update)

    def set_partial_fit_request(
        self, *, classes: Request = UNCHANGED, sample_weight: Request = UNCHANGED
    ) -> Self:
        """As `set_fit_request`, for `partial_fit`."""
        return self._request("partial_fit", classes=classes, sample_weight=sample_weight)
