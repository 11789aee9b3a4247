"""`fit`: the steps of a local fit, with every pass over the data made of tasks."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, TypeVar

from linclass._estimator.base import LinearClassifier
from linclass._inputs.features import refuse_empty
from linclass._inputs.weights import class_totals
from linclass._model.model import Model, Trail
from linclass._model.state import Keep, State
from linclass._settings import Settings
from linclass._training.batch import batch_descent
from linclass._training.epochs import Descent
from linclass._training.fit import check_weighted_classes, starting_model, train
from linclass._training.least_squares import FromMoments, FromPasses, Objective, moments_pay
from linclass._training.randomness import Randomness, state_of
from linclass._training.scaling import forget_statistics, rescale
from linclass._training.start import class_weights
from linclass._training.stopping import Referee
from linclass._types import Data, Floats
from linclass.dask._blocks import Blocks, check_estimator, outline
from linclass.dask._dealing import Dealer
from linclass.dask._mixing import MixedDescent, lanes_for
from linclass.dask._narrow import Columns, columns_to_keep, narrow_state
from linclass.dask._predict import accuracy_on
from linclass.dask._reading import Block, LengthError, Reader
from linclass.dask._survey import Census, Survey, take_census, take_survey

Estimator = TypeVar("Estimator", bound=LinearClassifier)


def fit(
    estimator: Estimator,
    X: Data,
    y: Data,
    sample_weight: Data = None,
    *,
    n_lanes: int | None = None,
) -> Estimator:
    """Train an estimator on blocks of rows, with Dask's current scheduler.

    `AdalineGD` gets the weights of a local fit. The online learners train copies of the weights
    side by side, and average them after each round. The result depends on the seed and the
    blocks, and not on the workers.

    Parameters
    ----------
    estimator : Perceptron, AdalineGD, AdalineSGD or LogisticSGD
    X : Dask array (dense or sparse blocks) or Dask frame of shape (n, d)
        Read again in each pass, unless you have persisted it.
    y : n labels: a Dask array or series, or any local kind
        Matched with the rows by position, however they are chunked.
    sample_weight : n numbers of the same kinds, optional
    n_lanes : int, optional
        How many blocks can be in training at once. By default it follows from the size of the
        data. More lanes can use more cores, but an online learner then learns less per epoch.

    Returns
    -------
    estimator
        The one passed, fitted. If the call raises or is interrupted, it stays as it was.
    """
    check_estimator(estimator)
    settings = estimator._training_settings()
    if n_lanes is not None and (not isinstance(n_lanes, Integral) or n_lanes < 1):
        raise ValueError(f"n_lanes must be None or a whole number above 0, not {n_lanes!r}.")
    if settings.threads > 1 and not settings.online:
        raise ValueError(
            "Cannot use n_jobs with AdalineGD on Dask: its threads share out the rows, which "
            "Dask's own threads do here. Leave n_jobs at None."
        )

    for measure in (False, True):
        with suppress(LengthError):
            blocks = Blocks(X, y, sample_weight, n_lanes, measure)
            estimator._adopt(_fit(settings, estimator._warm_model(settings), blocks))
            return estimator
    raise ValueError(
        "The partitions of X or y change in length each time they are computed. Persist them, or "
        "seed whatever is random in them."
    )


def _fit(settings: Settings, warm: Model | None, blocks: Blocks) -> Model:
    census = take_census(blocks)
    blocks.locate(census.lengths.tolist())
    like = outline(blocks.X, int(census.lengths.sum()))
    refuse_empty(like)
    randomness = Randomness(settings, warm.trail if warm else None)
    model, pocketed = starting_model(settings, warm, like, census.found, randomness)
    reader = Reader(
        settings,
        like,
        model.classes,
        _class_weights(model, census, settings),
        _split(randomness) if settings.validation_fraction else None,
    )

    with_moments = not settings.online and moments_pay(model.state, reader.n_dense_bytes, settings)
    survey = take_survey(blocks, reader, with_moments)
    check_weighted_classes(survey.class_totals, settings)
    _check_batches(settings, census)
    if survey.sparse != like.sparse:  # An array's blocks need not be what its metadata says.
        model.state = model.state.copy(survey.sparse)
    reader = replace(reader, as_sparse=survey.sparse)
    referee = Referee(model, settings, partial(accuracy_on, blocks, reader, held_out=True))

    def prepare() -> Descent:
        state = model.state
        if pocketed:
            referee.start_with(pocketed)
        if state.scaling:
            forget_statistics(state)
            state.scaling.table[:4, survey.sums.columns] = survey.sums.table
            state.progress.observed = survey.sums.observed
            rescale(state, settings, Keep.FUNCTION if warm else Keep.STANDARDIZED)
        columns = columns_to_keep(state, survey.sums.columns)
        narrow = replace(reader, columns=columns)
        if not settings.online:
            objective = _objective(blocks, narrow, survey, state, columns)
            return batch_descent(state, objective, settings, survey.n_weighted, survey.weight)
        n_lanes = blocks.n_lanes or lanes_for(survey.n_weighted, len(survey.sums.columns))
        dealer = Dealer(blocks, narrow, census, survey.n_bytes, n_lanes)
        return MixedDescent(model, columns, dealer, randomness)

    def refuse_non_finite(huge_too: bool) -> None:
        blocks.total("check", partial(reader.refuse_non_finite, huge_too))

    return train(model, prepare, referee, randomness, refuse_non_finite)


def _class_weights(model: Model, census: Census, settings: Settings) -> Floats | None:
    labels = model.classes.recode(census.found, census.label)  # Refuses one new to a warm model.
    if settings.class_weight is None:
        return None
    model.class_totals = class_totals(labels, census.weight, len(model.classes))
    return class_weights(model, settings)


def _split(randomness: Randomness) -> Trail:
    seed = randomness.split_seed()
    return Trail(state_of(randomness.generator), seed)


def _check_batches(settings: Settings, census: Census) -> None:
    n_rows, longest = census.lengths.sum(), census.lengths.max()
    for epoch, size in enumerate(settings.batch_sizes):
        if settings.batch_size_at(epoch, n_rows) > longest:
            raise ValueError(
                f"Cannot use batch_size={size} on these blocks: a batch lies within one, and the "
                f"longest has {longest:,} rows. For steps over all rows, use AdalineGD."
            )


def _objective(
    blocks: Blocks, reader: Reader, survey: Survey, state: State, columns: Columns
) -> Objective:
    # Asked again, because the answer depends on the scaling, which is known by now.
    if survey.moments and moments_pay(state, reader.n_dense_bytes, reader.settings):
        return FromMoments(survey.moments, state, reader.settings.fit_intercept)

    def total(gradient_of: Any, probe: State, _: Settings, __: Columns, labelled: bool) -> Any:
        probe = narrow_state(probe, columns)
        ask = partial(_gradient, gradient_of, reader, probe, labelled)
        return blocks.total("gradient", ask, probe.stored.nbytes)

    return FromPasses(total, state, reader.settings, columns)


def _gradient(gradient_of: Any, reader: Reader, probe: State, labelled: bool, block: Block) -> Any:
    examples = reader.narrow_examples(block)
    if not len(examples):
        return 0.0
    # Pickling loses the layout that the kernels expect, and a copy restores it.
    return gradient_of(examples, probe.copy(), reader.settings, slice(None), labelled)
