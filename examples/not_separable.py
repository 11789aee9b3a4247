"""Where no line separates the classes, Adaline converges and the perceptron does not."""

import matplotlib.pyplot as plt
from iris import SEPALS

from linclass import AdalineGD, Perceptron
from linclass.plot import plot_cost, plot_decision_boundary, plot_decision_regions

data = SEPALS.standardized()
adaline = AdalineGD(eta=0.01, n_iter=15).fit(data.X, data.y)
perceptron = Perceptron(eta=0.01, n_iter=15, shuffle=True).fit(data.X, data.y)

figure, panels = plt.subplot_mosaic(
    [["plane", "adaline"], ["plane", "perceptron"]], figsize=(10, 5), layout="constrained"
)
plane = plot_decision_regions(data.X, data.y, adaline, ax=panels["plane"])
plot_decision_boundary(data.X, data.y, adaline, ax=plane)
data.name_axes(plane)
plane.set_title(f"AdalineGD: {adaline.score(data.X, data.y):.0%} correct")
plot_cost(adaline, ax=panels["adaline"]).set_title("Adaline's cost settles")
plot_cost(perceptron, ax=panels["perceptron"]).set_title("The perceptron keeps updating")

if __name__ == "__main__":
    plt.show()
