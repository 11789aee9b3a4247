"""`fit`: the local fit, with Dask as the source of its rows."""

from contextlib import suppress
from numbers import Integral
from typing import TypeVar

from linclass._base import LinearClassifier
from linclass._types import Data
from linclass.dask._partitions import Partitions
from linclass.dask._predict import check_estimator
from linclass.dask._reading import MetadataError
from linclass.dask._source import DaskSource

_FEW_VALUES = 1 << 20  # Up to here, scheduling the passes would cost more than making them.

Estimator = TypeVar("Estimator", bound=LinearClassifier)


def fit(
    estimator: Estimator,
    X: Data,
    y: Data,
    sample_weight: Data = None,
    *,
    n_lanes: int | None = None,
) -> Estimator:
    """Train an estimator on partitions of rows, with Dask's current scheduler.

    The batch learners get the weights of a local fit. The online learners train copies of the
    weights side by side, and average them after each round. The result depends on the seed and
    the partitions, and not on the workers.

    Parameters
    ----------
    estimator : any linclass estimator
    X : Dask array (dense or sparse blocks) or Dask frame of shape (n, d)
        Read again in each pass, unless you have persisted it.
    y : n labels: a Dask array or series, or any local kind
        Matched with the rows by position, however they are chunked.
    sample_weight : n numbers of the same kinds, optional
    n_lanes : int, optional
        How many partitions can be in training at once. By default it follows from the size of the
        data. More can use more cores, but an online learner then learns less per epoch.

    Returns
    -------
    estimator
        The one passed, fitted. If the call raises or is interrupted, it stays as it was.
    """
    check_estimator(estimator)
    settings = estimator._settings()
    if n_lanes is not None and (not isinstance(n_lanes, Integral) or n_lanes < 1):
        raise ValueError(f"n_lanes must be None or a whole number above 0, not {n_lanes!r}.")
    if settings.threads > 1 and not settings.online:
        raise ValueError(
            f"Cannot use n_jobs with {type(estimator).__name__} on Dask: its threads share out the "
            "rows, which Dask's own threads do here. Leave n_jobs at None."
        )
    # Trusting the metadata saves passes over X, and every task checks it.
    for measure in (False, True):
        with suppress(MetadataError):
            warm = estimator._warm_model(settings)
            partitions = Partitions(X, y, sample_weight, n_lanes, measure)
            source = DaskSource(partitions, settings, warm.columns if warm else None, measure)
            is_small = n_lanes is None and source.n_values <= _FEW_VALUES
            return estimator._fit(settings, warm, source.collected() if is_small else source)
    raise ValueError(
        "The partitions of X or y change in length each time they are computed. Persist them, or "
        "seed whatever is random in them."
    )
