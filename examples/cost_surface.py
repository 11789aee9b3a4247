"""Gradient descent is a walk down the cost's surface, whose shape decides how well it goes."""

import matplotlib.pyplot as plt
from iris import LENGTHS, WIDTHS

from linclass import AdalineGD, AdalineSGD, max_stable_eta
from linclass.plot import plot_cost_surface


def batch(data, share_of_limit, n_iter):
    eta = share_of_limit * max_stable_eta(data.X)
    return {f"batch, {n_iter} epochs": AdalineGD(eta, n_iter, init="zeros")}


widths, lengths = WIDTHS.standardized(), LENGTHS.standardized()
stochastic = {"stochastic, 2 epochs": AdalineSGD(0.1, 2, random_state=1, init="zeros")}
lessons = {
    "Raw features: a long valley": (WIDTHS, batch(WIDTHS, 0.6, 10)),
    "Standardized: a round bowl": (widths, batch(widths, 0.6, 10)),
    "A rate 5% above the limit": (lengths, batch(lengths, 1.05, 9)),
    "Batch against stochastic": (lengths, batch(lengths, 0.4, 30) | stochastic),
}

figure, panels = plt.subplots(2, 2, figsize=(11, 8.6), layout="compressed")
for panel, (title, (data, estimators)) in zip(panels.flat, lessons.items(), strict=True):
    plot_cost_surface(estimators, data.X, data.y, ax=panel)
    across, up = data.measurements
    panel.set(title=title, xlabel=f"weight of {across}", ylabel=f"weight of {up}")

if __name__ == "__main__":
    plt.show()
