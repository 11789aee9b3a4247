"""`fit`: builds a model of its own, so that a failure cannot touch the estimator's."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from linclass._inputs.labels import warn_if_mostly_distinct
from linclass._inputs.rows import Examples
from linclass._inputs.weights import balanced, listed
from linclass._model.classes import Classes, classes_after
from linclass._model.model import Model
from linclass._model.state import Scaling, State, check_memory
from linclass._model.weights import conformed
from linclass._params import Settings
from linclass._solvers.batch import FixedSteps
from linclass._solvers.divergence import divergence_error, warn_of_divergence
from linclass._solvers.exact import ExactSolver
from linclass._solvers.online import OnlineSolver
from linclass._solvers.randomness import Randomness
from linclass._solvers.source import Preparation, Source
from linclass._solvers.stopping import EarlyStopping
from linclass._types import Array, Indices


class Solver(Protocol):
    """A way to train a state, epoch by epoch. Any method may raise OverflowError."""

    n_iter: int  # The most epochs to run.
    l2: float

    @property
    def converged(self) -> bool:
        """More epochs would change nothing."""

    def run(self, n_epochs: int) -> list[Any]:
        """Train for at least one epoch and at most these, and return an entry for each."""

    def store(self) -> None:
        """Bring the state up to date."""

    def finish(self) -> bool:
        """Did training diverge?"""

    def stable_eta(self) -> float: ...


def fit(settings: Settings, warm: Model | None, source: Source) -> Model:
    """`warm` is a copy of the model to carry on from."""
    classes = _classes(warm, source)
    settings = settings.for_classes(len(classes))
    randomness = Randomness(settings, warm.generator if warm else None)
    check_memory(classes.n_outputs, source.outline.shape[1])
    warn_if_mostly_distinct(len(source.found), len(source.outline))
    model, pocketed = _starting_model(settings, warm, classes, source, randomness)
    _prepare(source, model, settings, randomness)
    stopping = EarlyStopping(model, source, settings, pocketed)
    solver: Solver | None = None
    with np.errstate(all="ignore"):
        try:
            if settings.online:
                solver = OnlineSolver(model, source, settings, randomness, warm is not None)
            else:
                batch_solver = ExactSolver if settings.automatic else FixedSteps
                solver = batch_solver(model.state, source, settings, warm is not None)
            if solver.n_iter == 0:
                source.total(_refuse_non_finite, False)
            _run_epochs(model, solver, stopping, source.n_rows)
        except OverflowError:
            source.total(_refuse_non_finite, True)  # Blame X if possible, and otherwise eta.
            raise divergence_error(settings, solver.stable_eta() if solver else 0.0) from None
    model.l2, model.generator = solver.l2, randomness.state()
    return model


def new_state(
    n_outputs: int,
    n_features: int,
    sparse: bool,
    randomness: Randomness,
    columns: Indices | None = None,
) -> State:
    settings = randomness.settings
    state = State.zeros(n_outputs, n_features, sparse, bool(settings.average), columns)
    if settings.init == "normal":
        drawn = randomness.generator.normal(0.0, 0.01, (n_outputs, 1 + n_features))
        state.stored[:] = drawn[:, 1:]
        if settings.fit_intercept:
            state.bias[:] = drawn[:, 0]
    if settings.standardize:
        state.scaling = Scaling.identity(state.n_columns, settings.fit_intercept)
    return state


def _classes(warm: Model | None, source: Source) -> Classes:
    if len(source.found) < 2:
        raise ValueError(
            f"y holds only one class, {source.found.tolist()[0]!r}, and fit needs at least two. "
            "A stream can start with one: use partial_fit."
        )
    if warm is None:
        return Classes(source.found)
    return classes_after(warm.classes, source.found, None)


def _starting_model(
    settings: Settings, warm: Model | None, classes: Classes, source: Source, randomness: Randomness
) -> tuple[Model, State | None]:
    """The model to train, and the weights in its pocket."""
    rows, pocketed = source.outline, None
    if warm is None:
        # Which columns sparse rows use is not known yet, so start with none.
        empty = np.empty(0, np.int32) if _narrows(settings, classes, source) else None
        state = new_state(classes.n_outputs, rows.shape[1], rows.sparse, randomness, empty)
        model = Model(classes, source.columns, state, settings.loss)
    else:
        model = replace(warm, columns=source.columns)
        model.state = model.state.resized(rows.shape[1])
        model.latest = model.latest and model.latest.resized(rows.shape[1])
        if settings.pocket and model.latest:
            pocketed, model.state = model.state, model.latest
        model.state, model.latest = conformed(model.state, settings, rows.sparse), None
        model.classes, model.loss = classes, settings.loss
    if model.n_fitted_rows != len(rows):
        model.best_cost, model.n_stalls = math.inf, 0
    model.n_fitted_rows = len(rows)
    return model, pocketed


def _narrows(settings: Settings, classes: Classes, source: Source) -> bool:
    """Is it worth a pass to find the columns in use? Random first weights use them all."""
    one_light_table = settings.online and not settings.automatic and len(classes) == 2
    return (
        source.outline.sparse
        and settings.init == "zeros"
        and (source.remote or not one_light_table)
    )


def _prepare(source: Source, model: Model, settings: Settings, randomness: Randomness) -> None:
    classes, state, class_weights = model.classes, model.state, None
    if settings.class_weight == "balanced":
        codes = classes.recode(source.found, np.arange(len(source.found), dtype=np.int16))
        state.class_totals[:] = np.bincount(codes, source.label_totals(), len(classes))
        class_weights = balanced(state.class_totals)
    elif settings.class_weight is not None:
        class_weights = listed(settings.class_weight, classes.values, not classes.n_guessed)
    fraction = settings.validation_fraction
    seed = randomness.split_seed() if fraction else 0
    source.prepare(Preparation(classes, class_weights, fraction, seed))
    if (n_left := np.count_nonzero(source.class_totals)) < 2:
        raise ValueError(
            f"Without the rows that have a weight of zero{' or are held out' if fraction else ''}, "
            f"{'only one class' if n_left else 'no class'} is left, and fit needs at least two."
        )
    if _narrows(settings, classes, source):
        used = source.total(_columns_in_use)
        used[state.columns_in_use()] = used[0] = True
        columns = np.flatnonzero(used).astype(np.int32)
        model.state = state.arranged(True, columns)
        source.narrow(columns)


def _columns_in_use(examples: Examples) -> Array:
    return examples.rows.columns_in_use()


def _refuse_non_finite(examples: Examples, huge_too: bool) -> int:
    examples.rows.refuse_non_finite(huge_too)
    return 0


def _run_epochs(model: Model, solver: Solver, stopping: EarlyStopping, n_rows: int) -> None:
    settings, counters = stopping.settings, model.state.counters
    model.n_iter, start = 0, int(counters.rows)
    with (
        _progress_bar(solver.n_iter, n_rows, settings)
        if settings.verbose
        else nullcontext() as show
    ):
        while model.n_iter < solver.n_iter:
            entries = solver.run(1 if show or stopping.watches else solver.n_iter - model.n_iter)
            seen = [start + (model.n_iter + i + 1) * n_rows for i in range(len(entries))]
            model.history, counters.rows = model.history.extended(entries, seen), seen[-1]
            model.n_iter += len(entries)
            if show:
                show(entries[-1])
            if stopping.keeps_best:
                solver.store()
            if stopping.watches and stopping.has_stalled(entries[-1]):
                break
            if solver.converged and settings.n_iter is None:
                break
    model.stop_reason = "converged" if solver.converged or stopping.stopped else "n_iter"
    solver.store()
    if solver.finish():
        model.stop_reason = "diverged"
        warn_of_divergence(settings, solver.stable_eta())
    stopping.finish()


@contextmanager
def _progress_bar(
    n_iter: int, n_rows: int, settings: Settings
) -> Iterator[Callable[[float], None]]:
    from tqdm import tqdm

    start, name = time.perf_counter(), "cost" if settings.loss.smooth else "errors"
    with tqdm(total=n_iter, unit="epoch") as bar:

        def show(entry: float) -> None:
            rate = (bar.n + 1) * n_rows / (time.perf_counter() - start)
            bar.set_postfix_str(f"{name}={entry:.6g}, {rate:,.0f} rows/s", refresh=False)
            bar.update()

        yield show
