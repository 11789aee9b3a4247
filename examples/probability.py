"""Logistic regression says how sure it is, and a slice shows what a third feature changes."""

import matplotlib.pyplot as plt
from iris import subset

from linclass import LogisticGD
from linclass.plot import plot_decision_regions

data = subset(("versicolor", "virginica"), ("petal length", "sepal length", "petal width"))
model = LogisticGD().fit(data.X, data.y)

figure, panels = plt.subplots(1, 2, figsize=(10, 4.4), layout="constrained")
for panel, width in zip(panels, [1.4, 1.9], strict=True):
    plot_decision_regions(data.X, data.y, model, held={2: width}, probability=True, ax=panel)
    data.name_axes(panel)
    panel.set_title(f"If the petal is {width} cm wide")

if __name__ == "__main__":
    plt.show()
