"""The look that all the plots share: colours, markers, legends and notes."""

from matplotlib.axes import Axes

# Okabe and Ito's colour-blind-safe palette without its faint yellow, then five from Paul Tol's.
_COLORS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#332288", "#882255", "#999933", "#44AA99", "#CC6677"),
)
# One more marker than colours, so that a pair comes round again as late as possible.
_MARKERS = "os^DvPX<>phd*"
DISTINCT_STYLES = len(_COLORS) * len(_MARKERS)

_LEGEND_ROWS = 6
_NOTES = "notes"


def color(index: int) -> str:
    return _COLORS[index % len(_COLORS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def verbatim(label: object) -> str:
    """Escape a name: matplotlib reads $...$ as a formula and hides labels that start with _."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def draw_legend(ax: Axes) -> None:
    """List each label on the axes once, however many calls drew it."""
    handles, labels = ax.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    columns = 1 + (len(entries) - 1) // _LEGEND_ROWS
    ax.legend(
        entries.values(),
        entries.keys(),
        loc="best",
        ncols=columns,
        fontsize="small" if columns > 1 else None,
        framealpha=0.9,
        handlelength=1.4,
        handletextpad=0.5,
        columnspacing=0.8,
    )


def add_note(ax: Axes, note: str) -> None:
    """Say in a corner what the picture alone would hide. Notes gather in one box."""
    for box in ax.texts:
        if box.get_gid() == _NOTES:
            if note not in box.get_text().splitlines():
                box.set_text(f"{box.get_text()}\n{note}")
            return
    ax.text(
        0.98,
        0.025,
        note,
        transform=ax.transAxes,
        horizontalalignment="right",
        verticalalignment="bottom",
        fontsize="small",
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 2},
        gid=_NOTES,
    )
