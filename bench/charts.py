"""The pictures, each drawn from the rows of a table."""

from itertools import cycle

from matplotlib.figure import Figure

from bench.page import cpu_name

COLOURS = {"`Perceptron`": "#0072B2", "`AdalineSGD`": "#E69F00", "`LogisticSGD`": "#009E73"}
LINE_STYLES = [
    {"color": colour, "marker": marker}
    for colour, marker in zip(
        [
            "#009E73",
            "#0072B2",
            "#E69F00",
            "#D55E00",
            "#CC79A7",
            "#56B4E9",
            "k",
            "#999999",
            "#8C564B",
        ],
        "oos^vDPXp",
        strict=True,
    )
]
GREY = "#555555"
BAR_HEIGHT = 0.28


def canvas(title, height):
    figure = Figure(figsize=(9, height), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.15, h_pad=0.1)
    figure.suptitle(title, weight="bold")
    ax = figure.subplots()
    ax.spines[["top", "right"]].set_visible(False)
    return figure, ax


def speed_ups(rows):
    """A bar for each learner, grouped by data set."""
    title = "How many times as fast as scikit-learn's SGD a default fit is"
    figure, ax = canvas(title, 1.5 + 0.5 * len(rows))
    for i, (learner, colour) in enumerate(COLOURS.items()):
        places = [place + BAR_HEIGHT * (i - 1) for place in range(len(rows))]
        ratios = [row[learner].value for row in rows.values()]
        bars = ax.barh(places, ratios, 0.92 * BAR_HEIGHT, color=colour, label=learner.strip("`"))
        ax.bar_label(bars, fmt="{:.1f}×", padding=3, size=8)
    ax.axvline(1, color="black", linestyle="--", linewidth=1, label="scikit-learn")
    ax.set_yticks(range(len(rows)), [name.replace(" x ", " × ") for name in rows])
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.margins(x=0.08)
    ax.xaxis.set_major_formatter("{x:g}×")
    ax.tick_params(axis="y", length=0, pad=8)
    ax.set_xlabel(f"Whole fits of equal epochs, on one thread of {cpu_name()}", color=GREY, size=9)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=4, frameon=False)
    return figure


def loss_curves(rows):
    """A line for each solver, through its fits. linclass's are the bold ones."""
    figure, ax = canvas("Held-out log loss against the time of a fit", 5)
    for (name, row), style in zip(rows.items(), cycle(LINE_STYLES)):
        seconds, excess = zip(*row["points"], strict=True)
        width = 3 if name.startswith("`") else 1.2
        ax.plot(seconds, excess, linewidth=width, label=name.strip("`"), **style)
    ax.set_xscale("log")
    ax.set_yscale("symlog", linthresh=1e-3)
    ax.autoscale(axis="y")
    ax.xaxis.set_major_formatter("{x:g} s")
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.set_xlabel(f"A whole fit, on one thread of {cpu_name()}", color=GREY)
    ax.set_ylabel("Log loss above the optimum's", color=GREY)
    ax.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False)
    return figure
