"""The loop over epochs, for every learner."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Protocol

from linclass._model.model import Model
from linclass._settings import Settings
from linclass._training.divergence import warn_of_divergence
from linclass._training.stopping import Referee


class Descent(Protocol):
    """A way to train a model for an epoch at a time. Any method may raise OverflowError."""

    def epoch(self) -> float:
        """Train, and return the entry for the history."""

    def store(self) -> None:
        """Bring the model's weights up to date."""

    def finish(self) -> bool:
        """Did training diverge?"""

    def stable_eta(self) -> float: ...


def run_epochs(model: Model, descent: Descent, referee: Referee, settings: Settings) -> None:
    model.n_iter, model.stop_reason = 0, "n_iter"
    with _progress_bar(model, settings) if settings.verbose else nullcontext() as show:
        while model.n_iter < settings.n_iter and model.stop_reason == "n_iter":
            entry = descent.epoch()
            model.record(entry)
            model.n_iter += 1
            if show:
                show(entry)
            if referee.keeps_best:
                descent.store()
            if (referee.keeps_best or settings.adaptive) and referee.is_converged(entry):
                model.stop_reason = "converged"
    descent.store()
    if descent.finish():
        model.stop_reason = "diverged"
        warn_of_divergence(settings, descent.stable_eta())
    referee.keep_best()


@contextmanager
def _progress_bar(model: Model, settings: Settings) -> Iterator[Callable[[float], None]]:
    from tqdm import tqdm

    start, rows_before = time.perf_counter(), model.state.progress.rows
    name = "cost" if settings.has_cost else "errors"
    with tqdm(total=settings.n_iter, unit="epoch") as bar:

        def show(entry: float) -> None:
            rate = (model.state.progress.rows - rows_before) / (time.perf_counter() - start)
            bar.set_postfix_str(f"{name}={entry:.6g}, {rate:,.0f} rows/s", refresh=False)
            bar.update()

        yield show
