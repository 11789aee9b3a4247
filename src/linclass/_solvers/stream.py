"""`partial_fit`: matches a batch with the model, and has the kernels take one step."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linclass._backend import kernels_of
from linclass._compiled import compiled
from linclass._inputs.columns import Columns
from linclass._inputs.features import refuse_empty
from linclass._inputs.gaps import widened
from linclass._inputs.labels import read_classes, read_labels
from linclass._inputs.rows import Examples, Rows
from linclass._inputs.weights import listed, read_weights
from linclass._model.classes import Classes, classes_after
from linclass._model.guard import Guard
from linclass._model.model import Model, encoded
from linclass._model.weights import WORTH_OF_ASSIGNED, conformed, regrouped, start_tracking
from linclass._params import Settings
from linclass._solvers.divergence import divergence_error, stable_eta
from linclass._solvers.fit import new_state
from linclass._solvers.randomness import Randomness
from linclass._types import Array, Codes, Data, Floats


@dataclass(slots=True)
class Batch:
    """The arguments of one call, read in the columns of a model."""

    rows: Rows
    columns: Columns
    kind: type  # Of X.
    found: Array
    labels: Codes
    declared: Array | None
    weights: Floats | None

    @staticmethod
    def read(
        X: Data, y: Data, classes: Data, sample_weight: Data, model: Model | None, missing: str
    ) -> "Batch":
        rows, columns = encoded(X, model, missing, training=True)
        declared = None if classes is None else read_classes(classes)
        weights = read_weights(sample_weight, len(rows))
        return Batch(rows, columns, type(X), *read_labels(y, len(rows)), declared, weights)


def checked(settings: Settings) -> Settings:
    if settings.pocket or settings.validation_fraction is not None:
        option = "pocket" if settings.pocket else "validation_fraction"
        raise ValueError(
            f"Cannot use {option} in partial_fit: it compares epochs over the same rows, and a "
            "stream sees each row once."
        )
    return settings


def learn(
    old: Model | None, batch: Batch, settings: Settings, session: Any, guard: Guard
) -> tuple[Model | None, Any]:
    """The model after this batch, and a session for the next.

    A session takes the step in place if that is cheap to undo. Otherwise it is taken on a copy.
    """
    if len(batch.rows) == 0:
        return old, session
    rows = _with_room(batch, old)
    refuse_empty(rows)
    classes = classes_after(old.classes if old else None, batch.found, batch.declared)
    examples = Examples(rows, classes.recode(batch.found, batch.labels), batch.weights)
    if (
        old
        and session.model is old
        and classes is old.classes
        and batch.columns is old.columns
        and rows.shape[1] == old.state.n_features
        and session.learn_examples(examples, batch.kind)
    ):
        if examples.n_weighted:
            old.mark = old.columns.mark()
        return old, session

    settings = settings.for_classes(len(classes))
    model, class_weights = _copy_for(old, classes, batch.columns, rows, settings), None
    if settings.class_weight not in (None, "balanced"):
        class_weights = listed(settings.class_weight, classes.values, not classes.n_guessed)
    batch_size = settings.batch_size_at(model.epochs, len(rows))
    settings.check_shrinkage(batch_size)
    try:
        tally = kernels_of(settings.backend).learn_stream(
            model.state, examples, settings, class_weights, batch_size
        )
        if tally.diverged:
            raise OverflowError
    except OverflowError:
        rows.refuse_non_finite(huge_too=True)
        with np.errstate(all="ignore"):
            etas = stable_eta(examples, model.state, settings, model.epochs)
        raise divergence_error(settings, min(etas, default=0.0)) from None
    if not tally.weight:
        return old, session
    entry = tally.entry(settings.loss.smooth)
    model.history = model.history.extended([entry], [int(model.state.counters.rows)])
    if settings.backend == "cython" and model.epochs >= len(settings.batch_size) - 1:
        session = compiled.Session(model, guard.idle, settings, class_weights)
    return model, session


def _with_room(batch: Batch, old: Model | None) -> Rows:
    """The rows, as wide as the state is or must become.

    Sparse rows leave it room to spare, so that adding columns one by one takes linear time.
    """
    rows, columns = batch.rows, batch.columns
    if old is None:
        return widened(rows, 1) if columns.takes_records else rows  # The first dict may be empty.
    if rows.sparse and rows.shape[1] > old.state.n_features:
        return widened(rows, len(columns) + len(columns.added) // 2)
    return widened(rows, old.state.n_features)


def _copy_for(
    old: Model | None, classes: Classes, columns: Columns, rows: Rows, settings: Settings
) -> Model:
    """A model of its own, with these classes and the layout for these rows."""
    if old is None:
        randomness = Randomness(settings)
        state = new_state(classes.n_outputs, rows.shape[1], rows.sparse, randomness)
        if settings.automatic:
            start_tracking(state, 0)
        return Model(classes, columns, state, settings.loss, n_iter=1, generator=randomness.state())
    state = conformed(old.state.resized(rows.shape[1]), settings, rows.sparse, settings.automatic)
    if settings.automatic:
        start_tracking(state, old.n_fitted_rows or state.counters.rows or WORTH_OF_ASSIGNED)
        if len(classes) > len(old.classes):  # Drift, and known to be.
            state.counters.averaged_steps, state.counters.step_age = 1.0, 0.0
    sources = None if classes is old.classes else classes.sources_in(old.classes)
    if sources is not None:
        state = regrouped(state, sources, settings.loss)
    return replace(
        old,
        classes=classes,
        columns=columns,
        state=state,
        loss=settings.loss,
        n_iter=1,
        latest=None,
    )
