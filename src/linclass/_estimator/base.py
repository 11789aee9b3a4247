"""The public methods of every estimator."""

import os
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from linclass._backend import kernels_of
from linclass._estimator.attributes import Attributes
from linclass._estimator.parameters import settings_of
from linclass._estimator.sklearn import UNCHANGED, Request, SklearnProtocol
from linclass._inputs.features import read_rows
from linclass._inputs.labels import read_labels
from linclass._inputs.weights import read_weights
from linclass._model.backup import Backup
from linclass._model.model import Model
from linclass._prediction import Scorer, accuracy
from linclass._settings import Settings, count_threads
from linclass._storage import archive, layout
from linclass._training import stream
from linclass._training.fit import fit
from linclass._training.start import detached
from linclass._types import Array, Data


class LinearClassifier(Attributes, SklearnProtocol):
    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Train for `n_iter` epochs, from scratch unless `warm_start` is set.

        Parameters
        ----------
        X : array, list, table or sparse matrix of shape (n, d)
        y : n labels of any one kind
        sample_weight : n numbers, optional
            Scales each row's step and cost.

        Returns
        -------
        self
            If the call raises or is interrupted, the model stays as it was.
        """
        settings = self._training_settings()
        self._adopt(fit(settings, self._warm_model(settings), X, y, sample_weight))
        return self

    def net_input(self, X: Data) -> Any:
        """The scores z = X·w + b: shape (n,), or (n, K) for K > 2 classes.

        A vector X is one row, and the result then lacks the first axis.
        """
        z = self._slot.shortcut.net_input(X)
        if z is None:
            scorer, _ = self._scorer(X)
            z = scorer.scores()
            z = z[:, 0] if z.shape[1] == 1 else z
            z = z[0] if scorer.rows.single else z
        return z

    def decision_function(self, X: Data) -> Any:
        """`net_input`, under scikit-learn's name."""
        return self.net_input(X)

    def predict(self, X: Data) -> Any:
        """The label of each row, or one label if X is a vector.

        With two classes, z >= 0 gives `classes_[1]`. With more, the first highest score wins.
        """
        labels = self._slot.shortcut.predict(X)
        if labels is None:
            scorer, classes = self._scorer(X)
            labels = scorer.choose(classes)
            labels = labels[0] if scorer.rows.single else labels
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
        kind = next(cls for cls in type(self).__mro__ if "_rule" in vars(cls))
        attributes = {name: getattr(self, name) for name in settings_of(kind)}
        attributes["_requests"] = self._requested()
        archive.write(path, self._contents(attributes) | {"estimator": kind.__name__})

    def __getstate__(self) -> dict[str, Any]:
        return self._contents({k: v for k, v in vars(self).items() if k != "_slot"})

    def __setstate__(self, contents: dict[str, Any]) -> None:
        attributes, self._slot.model = layout.unpack(contents)
        vars(self).update(attributes)

    def _contents(self, attributes: dict[str, Any]) -> dict[str, Any]:
        return self._slot.locked(lambda: layout.pack(attributes, self._slot.model))

    def _training_settings(self) -> Settings:
        for name in ("activation", "net_input"):
            method = getattr(self, name)
            if not str(getattr(method, "__module__", "")).startswith("linclass."):
                raise TypeError(
                    f"{type(self).__name__} overrides {name}, which the training loops never "
                    "call, so the override would be ignored. Transform X instead, or use "
                    "LogisticSGD for a sigmoid."
                )
        return self._settings()

    def _warm_model(self, settings: Settings) -> Model | None:
        if not (settings.warm_start and self.w_initialized):
            return None
        return self._slot.locked(lambda: detached(self._model))

    def _adopt(self, model: Model) -> None:
        self._slot.change(lambda *_: model)

    def _scorer(self, X: Data) -> tuple[Scorer, Array]:
        _ = self._model  # Not being fitted is the first thing to report.
        rows = read_rows(X, any_order=True)
        kernels, threads = kernels_of(self.backend), count_threads(self.n_jobs)

        def snapshot() -> tuple[Scorer, Array]:
            model = self._model
            model.check_columns(rows)
            if self.backend == "cython" and type(X) in (np.ndarray, list):
                self._slot.open_shortcut(model, len(rows))
            return Scorer.of(model.state, rows, kernels, threads), model.classes.values

        return self._slot.locked(snapshot)


@dataclass(eq=False, repr=False)
class OnlineClassifier(LinearClassifier):
    _online = True

    _: KW_ONLY
    average: bool | None = None
    l1: float = 0.0

    def partial_fit(
        self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None
    ) -> Self:
        """Carry on training: one pass over these rows, in the order given.

        Parameters
        ----------
        X : array, list, table or sparse matrix of shape (n, d), or one row of shape (d,)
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
        if sample_weight is not None or not self._slot.shortcut.learn(X, y, classes):
            self._learn(X, y, classes, sample_weight)
        return self

    def _learn(self, X: Data, y: Data, classes: Data, sample_weight: Data) -> None:
        slot = self._slot
        settings = slot.settings = slot.settings or self._training_settings()
        stream.check_streamable(settings)
        batch = stream.Batch.read(X, y, classes, sample_weight)

        def update(old: Model | None, backups: list[Backup]) -> Model | None:
            model = stream.learn(old, batch, settings, backups)
            if model and sample_weight is None and type(X) in (np.ndarray, list):
                slot.open_shortcut(model, len(batch.rows), settings)
            return model

        slot.change(update)

    def set_partial_fit_request(
        self, *, classes: Request = UNCHANGED, sample_weight: Request = UNCHANGED
    ) -> Self:
        """As `set_fit_request`, for `partial_fit`."""
        return self._request("partial_fit", classes=classes, sample_weight=sample_weight)
