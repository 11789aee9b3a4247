"""`partial_fit`: trains the model in place, so that a sparse row costs O(non-zeros)."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from linclass._inputs.features import read_rows, refuse_empty
from linclass._inputs.labels import read_classes, read_labels
from linclass._inputs.rows import Examples, Rows
from linclass._inputs.weights import balanced, class_totals, combine, read_weights
from linclass._model.backup import Backup
from linclass._model.classes import classes_after
from linclass._model.model import Model, Trail
from linclass._model.state import State
from linclass._model.weights import conform, regroup
from linclass._settings import Settings
from linclass._threads import Watch
from linclass._training.divergence import divergence_error
from linclass._training.online import check_overflow, penalty_of, run_pass, stable_eta
from linclass._training.randomness import new_generator, state_of
from linclass._training.scaling import follow_stream
from linclass._training.start import class_weights, new_model
from linclass._types import Array, Codes, Data, Floats, Indices

# The weights that any call may read without being noticeably slower for it.
_FREE_WORK = 1 << 14


@dataclass(slots=True)
class Batch:
    """The arguments of one call, read but not yet matched against a model."""

    rows: Rows
    found: Array
    labels: Codes
    declared: Array | None
    weights: Floats | None

    @staticmethod
    def read(X: Data, y: Data, classes: Data, sample_weight: Data) -> "Batch":
        rows = read_rows(X)
        declared = None if classes is None else read_classes(classes)
        weights = read_weights(sample_weight, len(rows))
        return Batch(rows, *read_labels(y, len(rows)), declared, weights)


def check_streamable(settings: Settings) -> None:
    if settings.pocket or settings.validation_fraction is not None:
        option = "pocket" if settings.pocket else "validation_fraction"
        raise ValueError(
            f"Cannot use {option} in partial_fit: it compares epochs over the same rows, and a "
            "stream sees each row once."
        )


def learn(
    old: Model | None, batch: Batch, settings: Settings, backups: list[Backup]
) -> Model | None:
    """The model after this batch. Whatever it alters of `old` goes into `backups` first."""
    rows = batch.rows
    if old:
        old.check_columns(rows)
    if len(rows) == 0:
        return old
    refuse_empty(rows)
    model = _ready_model(old, batch, settings)
    labels, weights = model.classes.recode(batch.found, batch.labels), batch.weights
    state = model.state
    columns = _columns_at_stake(state, rows)
    watch = Watch()
    if old and state is old.state:
        backups.append(Backup(state, columns))
        watch.before_fold = backups[-1].widen

    if settings.class_weight is not None:
        if settings.class_weight == "balanced":
            _count_classes(model, labels, weights)
        weights = combine(weights, class_weights(model, settings), labels)
    examples = Examples(rows, labels, weights)
    if examples.n_weighted < len(rows):
        rows.refuse_non_finite()  # No kernel will read those rows.
        if not examples.n_weighted:
            return old

    try:
        reach = follow_stream(state, examples, settings, columns) if state.scaling else 0.0
        penalty = _recent_penalty(state, rows, settings)
        tally = run_pass(state, examples, settings, model.epochs, watch, reach=reach)
        check_overflow(state, settings, columns)
        if tally.diverged:
            raise OverflowError
    except OverflowError:
        rows.refuse_non_finite(huge_too=True)
        with np.errstate(all="ignore"):
            eta = stable_eta(state, examples, settings, model.epochs)
        raise divergence_error(settings, eta) from None
    model.n_iter, model.unpocketed = 1, None
    model.record(tally.entry(settings, penalty))
    return model


def _ready_model(old: Model | None, batch: Batch, settings: Settings) -> Model:
    """A model with this batch's classes and layout. It may share its state with `old`."""
    rows = batch.rows
    classes = classes_after(old.classes if old else None, batch.found, batch.declared)
    if old is None:
        generator = new_generator(settings)
        model = new_model(classes, rows.shape[1], rows.sparse, settings, generator)
        model.trail = Trail(state_of(generator))
    else:
        model = copy(old)
        model.classes, model.state = classes, conform(old.state, settings, rows.sparse)
        sources = None if classes is old.classes else classes.sources_in(old.classes)
        if sources is not None:
            model.state = regroup(model.state, sources)
            if old.class_totals is not None:
                model.class_totals = np.append(old.class_totals, 0.0)[sources]
    model.names = model.names or rows.names
    return model


def _columns_at_stake(state: State, rows: Rows) -> Indices | None:
    """The columns that these rows can change, or None if that is about all."""
    if not rows.sparse or 16 * rows.size > state.n_columns:
        return None
    columns: Indices = rows.indices[rows.stored].astype(np.int32)
    if state.scaling:
        columns = np.concatenate([columns, state.scaling.centred])
    columns.sort()
    return columns.compress(np.diff(columns, prepend=-1))


def _count_classes(model: Model, labels: Codes, weights: Floats | None) -> None:
    before = model.class_totals
    model.class_totals = class_totals(labels, weights, len(model.classes))
    if before is not None and before.any() and model.class_totals.any():
        model.class_totals += before
        # A rare class weighs less as it recurs, and must not hold the step down for good.
        model.state.progress.heaviest *= balanced(model.class_totals).max() / balanced(before).max()


def _recent_penalty(state: State, rows: Rows, settings: Settings) -> float:
    """Measuring reads every weight, so a wide sparse model waits until calls have paid for it."""
    progress = state.progress
    progress.penalty_age += rows.size * state.n_outputs + _FREE_WORK
    if progress.penalty_age >= state.stored.size or not (settings.l1 or settings.l2):
        progress.penalty, progress.penalty_age = penalty_of(state, settings), 0.0
    return progress.penalty
