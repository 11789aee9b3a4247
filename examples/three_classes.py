"""Three classes have three scores, and a boundary wherever the best two tie."""

import matplotlib.pyplot as plt
from iris import PETALS

from linclass import AdalineGD
from linclass.plot import plot_decision_boundary, plot_decision_regions

X, y = PETALS.X, PETALS.y
models = {
    "One against the rest": AdalineGD(multiclass="ovr"),
    "Jointly, the default": AdalineGD(),
}

figure, panels = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
for panel, (name, model) in zip(panels, models.items(), strict=True):
    model.fit(X, y)
    plot_decision_regions(X, y, model, ax=panel)
    plot_decision_boundary(X, y, model, ax=panel)
    PETALS.name_axes(panel)
    panel.set_title(f"{name}: {model.score(X, y):.0%} correct")

if __name__ == "__main__":
    plt.show()
