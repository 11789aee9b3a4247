"""Pictures of classifiers and of how they learn.

Each function draws on the axes it is given and returns them. None calls ``show``.
"""

try:
    import matplotlib  # noqa: F401
    import narwhals  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f'linclass.plot needs {error.name}. In a clone of linclass, run: pip install ".[plot]"',
        name=error.name,
    ) from error

from ._boundary import plot_decision_boundary
from ._cost import plot_cost
from ._regions import plot_decision_regions
from ._sweeps import plot_batch_sizes, plot_learning_rates

__all__ = [
    "plot_batch_sizes",
    "plot_cost",
    "plot_decision_boundary",
    "plot_decision_regions",
    "plot_learning_rates",
]
