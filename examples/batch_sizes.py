"""Small batches fall fast, large ones settle, and a growing size does both."""

import matplotlib.pyplot as plt
from iris import LENGTHS

from linclass import AdalineSGD
from linclass.plot import plot_batch_sizes

data = LENGTHS.standardized()
estimator = AdalineSGD(eta=0.01, n_iter=15, random_state=1, init="zeros")
sizes = [1, 5, 10, 20, 50, 100, (1, 100), (5, 20, 100)]

figure, panels = plt.subplots(2, 4, figsize=(11, 5.6), layout="constrained")
plot_batch_sizes(estimator, data.X, data.y, sizes, ax=panels)
for panel in panels.flat:
    panel.label_outer()

if __name__ == "__main__":
    plt.show()
