"""Gradient descent diverges above one learning rate, and crawls far below it."""

import matplotlib.pyplot as plt
from iris import WIDTHS

from linclass import AdalineGD, max_stable_eta
from linclass.plot import plot_learning_rates

X, y = WIDTHS.X, WIDTHS.y
limit = max_stable_eta(X)
etas = [0.01, 0.0001]

figure, panels = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
plot_learning_rates(AdalineGD(n_iter=10), X, y, etas, ax=panels)
for panel, eta in zip(panels, etas, strict=True):
    panel.set_title(f"{panel.get_title()}\n{eta / limit:.2g} × the limit")
figure.suptitle(f"AdalineGD on raw widths: the limit is max_stable_eta(X) = {limit:.2g}")

if __name__ == "__main__":
    plt.show()
