"""Train the five learners on iris and digits, and time them against plain numpy."""

import argparse
import timeit
from pathlib import Path

import matplotlib.pyplot as plt
from iris import LENGTHS
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import linclass
from linclass import AdalineGD, AdalineSGD, LogisticGD, LogisticSGD, Perceptron
from linclass.plot import plot_cost, plot_decision_boundary, plot_decision_regions

LEARNERS = [
    Perceptron(),
    AdalineGD(),
    AdalineSGD(random_state=1),
    LogisticGD(),
    LogisticSGD(random_state=1),
]
ROW = "{:<8}{:<12}{:>10}{:>12}{:>12}{:>10}"


def seconds_to_fit(model, X, y):
    with threadpool_limits(1):
        return min(timeit.repeat(lambda: model.fit(X, y), number=1, repeat=3))


def compare(name, data):
    X, X_test, y, y_test = train_test_split(
        data.data, data.target, test_size=0.3, stratify=data.target, random_state=0
    )
    for learner in LEARNERS:
        model = clone(learner)
        compiled = seconds_to_fit(model, X, y)
        plain = seconds_to_fit(clone(learner).set_params(backend="numpy"), X, y)
        accuracy = f"{model.score(X_test, y_test):.1%}"
        times = f"{compiled * 1e3:.2f} ms", f"{plain * 1e3:.2f} ms", f"{plain / compiled:.1f}x"
        print(ROW.format(name, type(model).__name__, accuracy, *times))


def draw(path):
    """Each learner's regions and history, on two measurements of two species."""
    X, y = LENGTHS.X, LENGTHS.y
    figure, panels = plt.subplots(2, len(LEARNERS), figsize=(17, 7), layout="constrained")
    for learner, (plane, curve) in zip(LEARNERS, panels.T, strict=True):
        model = clone(learner).fit(X, y)
        shaded = hasattr(model, "predict_proba")
        plot_decision_regions(X, y, model, probability=shaded, ax=plane)
        plot_decision_boundary(X, y, model, ax=plane)
        LENGTHS.name_axes(plane)
        plane.legend(loc="lower right", fontsize="small")
        plane.set_title(type(model).__name__)
        plot_cost(model, ax=curve)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("build/demo.png"))
    picture = parser.parse_args().output

    linclass.show_config()
    print("\nDefaults on raw features. Accuracy on a held-out 30%; best of 3 fits on one thread.\n")
    print(ROW.format("data", "learner", "accuracy", "compiled", "numpy", "speed-up"))
    compare("iris", load_iris())
    compare("digits", load_digits())
    print("\nThe GD learners have no loop over rows to remove: in numpy they are matrix products.")
    draw(picture)
    print(f"Saved a picture to {picture}")


if __name__ == "__main__":
    main()
