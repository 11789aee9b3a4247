"""A line can compute AND and OR. No line computes XOR, until it is given one more feature."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from linclass import Perceptron
from linclass.plot import plot_decision_regions

X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
a, b = X.T == 1
product = PolynomialFeatures(interaction_only=True, include_bias=False)
gates = {
    "AND": (a & b, Perceptron()),
    "OR": (a | b, Perceptron()),
    "XOR": (a ^ b, Perceptron()),
    "XOR with a·b": (a ^ b, make_pipeline(product, Perceptron())),
}

figure, panels = plt.subplots(1, 4, figsize=(11, 3.5), layout="constrained")
for panel, (name, (y, model)) in zip(panels, gates.items(), strict=True):
    model.fit(X, y)
    plot_decision_regions(X, y, model, ax=panel)
    right = np.count_nonzero(model.predict(X) == y)
    panel.set(title=f"{name}: {right} of 4", xlabel="a", ylabel="b", xticks=[0, 1], yticks=[0, 1])
    panel.get_legend().remove()
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)

if __name__ == "__main__":
    plt.show()
