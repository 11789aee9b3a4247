"""Stochastic gradient descent learns from a whole data set, or from rows as they arrive."""

import matplotlib.pyplot as plt
import numpy as np
from iris import WIDTHS

from linclass import AdalineSGD
from linclass.plot import plot_cost, plot_decision_boundary, plot_decision_regions

data = WIDTHS.standardized()
X, y = data.X, data.y
figure, (whole, online) = plt.subplots(2, 2, figsize=(10, 7), layout="constrained")

model = AdalineSGD(eta=0.01, n_iter=15, random_state=1).fit(X, y)
plot_decision_regions(X, y, model, ax=whole[0]).set_title("fit: 15 shuffled epochs")
plot_cost(model, ax=whole[1]).set(title="Average cost per epoch", ylabel="average cost")

stream = AdalineSGD(eta=0.01, random_state=1)
line_styles = {5: ":", 100: "--", 500: "-"}
for rows in np.random.RandomState(0).randint(len(y), size=(100, 5)):
    stream.partial_fit(X[rows], y[rows], classes=np.unique(y))
    if (seen := stream.samples_seen_[-1]) in line_styles:
        style = {"linestyle": line_styles[seen], "label": f"{seen} rows"}
        plot_decision_boundary(X, y, stream, ax=online[0], **style)
online[0].set(title="partial_fit: 5 random rows a call", xlim=(None, 3.4))
online[0].legend(loc="center right")
plot_cost(stream, x="samples", ax=online[1])
online[1].set(title="Average cost per call", ylabel="average cost")

data.name_axes(whole[0])
data.name_axes(online[0])

if __name__ == "__main__":
    plt.show()
