"""The learning rate that diverges on raw features converges on standardized ones."""

import warnings

import matplotlib.pyplot as plt
from iris import WIDTHS

from linclass import AdalineGD, DivergenceWarning, max_stable_eta
from linclass.plot import plot_cost, plot_decision_regions

versions = {"Raw": WIDTHS, "Standardized": WIDTHS.standardized()}

figure, rows = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")
for (plane, curve), (name, data) in zip(rows, versions.items(), strict=True):
    # The raw run diverges on purpose.
    with warnings.catch_warnings(action="ignore", category=DivergenceWarning):
        model = AdalineGD(eta=0.01, n_iter=15).fit(data.X, data.y)
    plot_decision_regions(data.X, data.y, model, ax=plane)
    data.name_axes(plane)
    plane.set_title(f"{name}: {model.score(data.X, data.y):.0%} correct")
    plot_cost(model, log=model.stop_reason_ == "diverged", ax=curve)
    curve.set_title(f"eta = {model.eta}, stable up to {max_stable_eta(data.X):.2g}")

if __name__ == "__main__":
    plt.show()
