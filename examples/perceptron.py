"""A perceptron separates setosa from versicolor, and then stops changing."""

import matplotlib.pyplot as plt
from iris import LENGTHS

from linclass import Perceptron
from linclass.plot import plot_cost, plot_decision_boundary, plot_decision_regions

X, y = LENGTHS.X, LENGTHS.y
model = Perceptron(eta=0.1, n_iter=10).fit(X, y)

figure, panels = plt.subplot_mosaic(
    [["plane", "close-up"], ["plane", "errors"]], figsize=(10, 5.4), layout="constrained"
)
for ax in panels["plane"], panels["close-up"]:
    plot_decision_regions(X, y, model, resolution=0.1, ax=ax)
    plot_decision_boundary(X, y, model, ax=ax)
    LENGTHS.name_axes(ax)
panels["plane"].set_title("Regions and the exact boundary")
panels["close-up"].set(title="Close up: the 0.1 cm grid", xlim=(4.4, 5.6), ylim=(1.75, 2.4))
panels["close-up"].get_legend().remove()
plot_cost(model, ax=panels["errors"]).set_title("Errors per epoch")

if __name__ == "__main__":
    plt.show()
