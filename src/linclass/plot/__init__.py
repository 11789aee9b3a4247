"""Pictures of classifiers and of how they learn.

Each plot draws on the axes it is given and returns them. Nothing here calls ``show``.
"""

try:
    import matplotlib  # noqa: F401
    import narwhals  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f'linclass.plot needs {error.name}. In a clone of linclass, run: pip install ".[plot]"',
        name=error.name,
    ) from error

from linclass.plot._animation import animate_training
from linclass.plot._boundary import plot_decision_boundary
from linclass.plot._cost import plot_cost
from linclass.plot._regions import plot_decision_regions
from linclass.plot._surface import plot_cost_surface
from linclass.plot._sweeps import plot_batch_sizes, plot_learning_rates

__all__ = [
    "animate_training",
    "plot_batch_sizes",
    "plot_cost",
    "plot_cost_surface",
    "plot_decision_boundary",
    "plot_decision_regions",
    "plot_learning_rates",
]
