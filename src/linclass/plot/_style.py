"""The look that all the plots share: colours, markers, legends and notes."""

from matplotlib.axes import Axes
from matplotlib.text import Text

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
_NOTE_MARGIN = 3  # points


def color(index: int) -> str:
    return _COLORS[index % len(_COLORS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def verbatim(label: object) -> str:
    """Escape a name: matplotlib reads $...$ as a formula and hides labels that start with _."""
    text = str(label).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def draw_legend(ax: Axes, small: bool = False) -> None:
    """List each label on the axes once, however many calls drew it."""
    handles, labels = ax.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    columns = 1 + (len(entries) - 1) // _LEGEND_ROWS
    ax.legend(
        entries.values(),
        entries.keys(),
        loc="best",
        ncols=columns,
        fontsize="small" if small or columns > 1 else None,
        framealpha=0.9,
        handlelength=1.4,
        handletextpad=0.5,
        columnspacing=0.8,
    )


def add_note(ax: Axes, note: str) -> None:
    """Say in a corner what the picture alone would hide. Notes gather in one box."""
    box = _notes(ax) or ax.annotate(
        note,
        (1, 0),
        xycoords="axes fraction",
        xytext=(-_NOTE_MARGIN, _NOTE_MARGIN),
        textcoords="offset points",
        horizontalalignment="right",
        verticalalignment="bottom",
        fontsize="small",
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1},
        gid=_NOTES,
        zorder=1.5,  # Under the samples and curves.
        in_layout=False,
    )
    if note not in box.get_text().splitlines():
        box.set_text(f"{box.get_text()}\n{note}")


def share_for_notes(ax: Axes) -> float:
    """The share of the axes' height that its notes take."""
    if (box := _notes(ax)) is None:
        return 0.0
    points = 1.2 * float(box.get_fontsize()) * len(box.get_text().splitlines()) + 1.5 * _NOTE_MARGIN
    return float(min(points / 72 * ax.figure.dpi / ax.bbox.height, 0.5))


def _notes(ax: Axes) -> Text | None:
    return next((text for text in ax.texts if text.get_gid() == _NOTES), None)
