"""Fitting and predicting on Dask arrays and frames, whose partitions stay on the workers."""

try:
    import dask  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'linclass.dask needs Dask. In a clone of linclass, run: pip install ".[dask]"',
        name=error.name,
    ) from error

from linclass.dask._fit import fit
from linclass.dask._predict import decision_function, predict, predict_proba

__all__ = ["decision_function", "fit", "predict", "predict_proba"]
