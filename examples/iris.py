"""The parts of the iris data (Anderson and Fisher, 1936) that the gallery draws."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.datasets import load_iris


@dataclass(frozen=True)
class Subset:
    X: np.ndarray
    y: np.ndarray
    measurements: tuple[str, ...]
    unit: str = "cm"

    def standardized(self):
        X = (self.X - self.X.mean(axis=0)) / self.X.std(axis=0)
        return replace(self, X=X, unit="standardized")

    def name_axes(self, ax):
        across, up, *_ = self.measurements
        ax.set(xlabel=f"{across} ({self.unit})", ylabel=f"{up} ({self.unit})")


def subset(species, measurements):
    iris = load_iris()
    y = iris.target_names[iris.target]
    rows = np.isin(y, species)
    columns = [iris.feature_names.index(f"{name} (cm)") for name in measurements]
    return Subset(iris.data[rows][:, columns], y[rows], measurements)


LENGTHS = subset(("setosa", "versicolor"), ("sepal length", "petal length"))
WIDTHS = subset(("setosa", "virginica"), ("petal width", "sepal width"))
SEPALS = subset(("versicolor", "virginica"), ("sepal width", "sepal length"))
PETALS = subset(("setosa", "versicolor", "virginica"), ("petal length", "petal width"))
