"""Each mistake of the perceptron pushes the boundary, until none is left."""

import matplotlib.pyplot as plt
from iris import subset

from linclass import Perceptron
from linclass.plot import animate_training

data = subset(("setosa", "versicolor"), ("sepal length", "sepal width")).standardized()
estimator = Perceptron(eta=0.1, n_iter=10, random_state=4, shuffle=True)
animation = animate_training(estimator, data.X, data.y)
figure = plt.gcf()
data.name_axes(figure.axes[0])

if __name__ == "__main__":
    plt.show()
