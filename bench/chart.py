"""The picture of the `fit` suite."""

from importlib.metadata import version

from matplotlib.figure import Figure

from bench.report import cpu_name

COLOURS = {"Perceptron": "#0072B2", "AdalineSGD": "#E69F00"}
GREY = "#555555"
BAR_HEIGHT = 0.36


def draw_speed_ups(rows, epochs, path):
    """A bar for each row of the table against scikit-learn, grouped by data set."""
    bars = [(*row["case"].split(", ", 1), row) for row in rows]
    names = list(dict.fromkeys(name for _, name, _ in bars))
    figure = Figure(figsize=(9, 1.5 + 0.62 * len(names)), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.15, h_pad=0.1)
    ax = figure.subplots()
    legend = {}
    for learner, name, row in bars:
        place = names.index(name) + BAR_HEIGHT * (list(COLOURS).index(learner) - 0.5)
        speed_up = row["speed-up"].value
        legend[learner] = ax.barh(place, speed_up, 0.92 * BAR_HEIGHT, color=COLOURS[learner])
        label = {"xy": (speed_up, place), "textcoords": "offset points", "va": "center_baseline"}
        ax.annotate(f"{speed_up:.1f}×", xytext=(4, 0), weight="bold", **label)
        times = f"{row['linclass']} against {row['scikit-learn']}"
        ax.annotate(times, xytext=(44, 0), color=GREY, size=8.5, **label)
    legend["scikit-learn"] = ax.axvline(1, color="black", linestyle="--", linewidth=1)

    ax.set_yticks(range(len(names)), [n.replace(" x ", " × ").replace(", ", "\n") for n in names])
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.set_xlim(0, 1.45 * max(1, *(row["speed-up"].value for row in rows)))
    ax.locator_params(axis="x", integer=True, steps=[1, 2, 5, 10])
    ax.xaxis.set_major_formatter("{x:g}×")
    ax.tick_params(axis="y", length=0, pad=8)
    ax.spines[["top", "right", "left"]].set_visible(False)
    setting = f"Whole fit, {epochs} shuffled epochs, one thread of {cpu_name()}"
    ax.set_xlabel(f"{setting}; scikit-learn {version('scikit-learn')}", color=GREY, size=9)
    ax.legend(
        legend.values(), legend, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False
    )
    figure.suptitle("How many times faster linclass trains than scikit-learn", weight="bold")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=150)
