"""`fit`: builds a model of its own, so that a failure cannot touch the estimator's."""

import math
from collections.abc import Callable

import numpy as np

from linclass._inputs.features import read_matrix
from linclass._inputs.labels import read_labels
from linclass._inputs.rows import Examples, Rows
from linclass._inputs.weights import class_totals, combine, read_weights
from linclass._model.classes import Classes, classes_after
from linclass._model.model import Model
from linclass._model.state import Keep, State
from linclass._model.weights import conform
from linclass._prediction import Scorer, accuracy
from linclass._settings import Settings
from linclass._training.batch import batch_descent
from linclass._training.divergence import divergence_error
from linclass._training.epochs import Descent, run_epochs
from linclass._training.least_squares import local_objective
from linclass._training.online import OnlineDescent
from linclass._training.randomness import Randomness
from linclass._training.scaling import forget_statistics, observe, rescale
from linclass._training.start import class_weights, new_model
from linclass._training.stopping import Referee
from linclass._types import Array, Codes, Data, Floats, Indices


def fit(settings: Settings, warm: Model | None, X: Data, y: Data, sample_weight: Data) -> Model:
    """`warm` is a detached model to carry on from."""
    rows = read_matrix(X)
    found, labels = read_labels(y, len(rows))
    weights = read_weights(sample_weight, len(rows))
    randomness = Randomness(settings, warm.trail if warm else None)
    model, pocketed = starting_model(settings, warm, rows, found, randomness)
    labels = model.classes.recode(found, labels) if warm else labels

    judged: Indices | slice = slice(None)
    if settings.validation_fraction is not None:
        judged = randomness.hold_out(labels, settings.validation_fraction)
    if settings.class_weight is not None:
        model.class_totals = class_totals(labels, weights, len(model.classes))
        weights = combine(weights, class_weights(model, settings), labels)
    referee = Referee(model, settings, _judge(rows, labels, weights, judged, settings))
    if not isinstance(judged, slice):
        if weights is None or settings.class_weight is None:  # Else `combine` has made a copy.
            weights = np.ones(len(rows)) if weights is None else weights.copy()
        weights[judged] = 0.0
    examples = Examples(rows, labels, weights)
    if weights is not None:
        check_weighted_classes(class_totals(labels, weights, len(model.classes)), settings)
    if settings.n_iter == 0 or examples.n_weighted < len(rows):
        rows.refuse_non_finite()  # No kernel will read those rows.

    def prepare() -> Descent:
        if pocketed:
            referee.start_with(pocketed)
        if model.state.scaling:
            forget_statistics(model.state)
            observe(model.state, examples, settings)
            rescale(model.state, settings, Keep.FUNCTION if warm else Keep.STANDARDIZED)
        return _descent(model, examples, settings, randomness)

    return train(model, prepare, referee, randomness, rows.refuse_non_finite)


def train(
    model: Model,
    prepare: Callable[[], Descent],
    referee: Referee,
    randomness: Randomness,
    refuse_non_finite: Callable[..., None],
) -> Model:
    """Run the epochs of what `prepare` returns. An overflow is blamed on X, or else on eta."""
    settings, descent = referee.settings, None
    with np.errstate(all="ignore"):
        try:
            descent = prepare()
            run_epochs(model, descent, referee, settings)
        except OverflowError:
            refuse_non_finite(huge_too=True)
            raise divergence_error(settings, descent.stable_eta() if descent else 0.0) from None
    model.trail, model.state.spare_gradient = randomness.leave_trail(), None
    return model


def starting_model(
    settings: Settings, warm: Model | None, rows: Rows, found: Array, randomness: Randomness
) -> tuple[Model, State | None]:
    """The model to train, and the weights in its pocket. `rows` gives only shape and names."""
    if len(found) < 2:
        raise ValueError(
            f"y holds only one class, {found.tolist()[0]!r}, and fit needs at least two. "
            "A stream can start with one: use partial_fit."
        )
    pocketed = None
    if warm is None:
        generator = randomness.generator
        model = new_model(Classes(found), rows.shape[1], rows.sparse, settings, generator)
    else:
        model = warm
        model.check_columns(rows)
        model.classes = classes_after(model.classes, found, None)
        if settings.pocket and model.unpocketed:
            pocketed, model.state = model.state, model.unpocketed
        model.state, model.unpocketed = conform(model.state, settings, rows.sparse), None
    if model.n_fitted_rows != len(rows):
        model.best_cost, model.n_stalls = math.inf, 0
    model.names, model.n_fitted_rows = rows.names or model.names, len(rows)
    return model, pocketed


def check_weighted_classes(totals: Floats, settings: Settings) -> None:
    n_left = np.count_nonzero(totals)
    if n_left < 2:
        left = "only one class" if n_left else "no class"
        held_out = " or are held out" if settings.validation_fraction else ""
        raise ValueError(
            f"Without the rows that have a weight of zero{held_out}, {left} is left, and fit "
            "needs at least two."
        )


def _descent(
    model: Model, examples: Examples, settings: Settings, randomness: Randomness
) -> Descent:
    if settings.online:
        return OnlineDescent(model, examples, settings, randomness)
    objective = local_objective(examples, model.state, settings)
    return batch_descent(
        model.state, objective, settings, examples.n_weighted, examples.total_weight
    )


def _judge(
    rows: Rows, labels: Codes, weights: Floats | None, judged: Indices | slice, settings: Settings
) -> Callable[[State], float]:
    """The accuracy of a state on the `judged` rows. Scoring all rows spares a copy of those."""
    truth, worth = labels[judged], None if weights is None else weights[judged]

    def score(state: State) -> float:
        codes = np.arange(state.n_outputs + 1, dtype=np.int16)
        chosen = Scorer.of(state, rows, settings.kernels, settings.threads).choose(codes)
        return accuracy(chosen[judged] == truth, worth)

    return score
