"""Figures, axes and text in one style, which is set on each artist and never in rcParams."""

import io
import math
import textwrap
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from refimpl.spec.errors import UsageError, printable

INK, MUTED, FAINT = "#222222", "#666666", "#e9e9e9"
POINTS, ACCENT = "#2f6ea5", "#d1401f"
# Okabe and Ito's colours, which stay apart under colour blindness; then three more.
PALETTE = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00",
    "#56b4e9", "#444444", "#882255", "#999933", "#332288",
)  # fmt: skip
# Names come from users' data, so a dollar sign is a dollar sign.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
WORDS: dict[str, Any] = {"color": INK, **LITERAL}
GUIDE: dict[str, Any] = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 2.5}
SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
PANEL_INCHES = (4.0, 3.2)
SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
_LETTERS_PER_INCH = 12


class Plot(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()


def require_format(path: str) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise UsageError(f"cannot draw to {path!r}: its name must end in {', '.join(SUFFIXES)}")


def grid(
    count: int,
    columns: int,
    heading: str = "",
    notes: Sequence[str] = (),
    inches: tuple[float, float] = PANEL_INCHES,
) -> tuple[Figure, list[Axes]]:
    """`count` panels of the given size, between a heading and footnotes."""
    columns = min(count, columns)
    rows, width = math.ceil(count / columns), inches[0] * columns
    heading = _wrapped(heading, int(width * _LETTERS_PER_INCH * 0.9), 2)
    footer = _wrapped(" ".join(notes), int(width * _LETTERS_PER_INCH * 1.35), 4)
    height = inches[1] * rows + 0.2 * len(heading.splitlines() + footer.splitlines())
    layout = ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.06)
    figure = Plot(figsize=(width, height), dpi=150, layout=layout, facecolor="white")
    if heading:
        figure.suptitle(heading, fontsize=10.5, **WORDS)
    if footer:
        figure.supxlabel(footer, fontsize=8, color=MUTED, **LITERAL)
    return figure, [_styled(figure.add_subplot(rows, columns, k + 1)) for k in range(count)]


def _styled(axes: Axes) -> Axes:
    axes.set_facecolor("white")
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(MUTED)
    axes.tick_params(labelsize=8, color=MUTED, labelcolor=INK, length=3)
    axes.grid(color=FAINT, linewidth=0.6)
    axes.set_axisbelow(True)
    axes.locator_params(nbins=7, steps=[1, 2, 5, 10])
    for axis in (axes.xaxis, axes.yaxis):
        axis.get_offset_text().set(fontsize=8, color=INK)
    return axes


def _wrapped(text: str, width: int, lines: int) -> str:
    return textwrap.fill(printable(text), width, max_lines=lines, placeholder=" …")


def shortened(text: object, width: int = 24) -> str:
    line = printable(" ".join(str(text).split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def describe(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set_title(shortened(title, 44), loc="left", fontsize=9.5, fontweight="bold", **WORDS)
    axes.set_xlabel(_wrapped(x, 48, 2), fontsize=9, **WORDS)
    axes.set_ylabel(_wrapped(y, 40, 2), fontsize=9, **WORDS)


def say_empty(axes: Axes, why: str) -> None:
    axes.set(xticks=[], yticks=[])
    axes.text(0.5, 0.5, why, transform=axes.transAxes, ha="center", fontsize=9, color=MUTED)


def legend(axes: Axes, keys: Any, names: Collection[str], title: str = "", **place: Any) -> None:
    """In a fixed place: matplotlib's search for the best one visits every point."""
    place.setdefault("loc", "upper left")
    # The names are set afterwards, since a leading underscore would hide an entry.
    box = axes.legend(keys, ["-"] * len(names), fontsize=8, frameon=False, **place)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=shortened(name, 30), **WORDS)
    box.set_title(shortened(title))
    box.get_title().set(fontsize=8.5, fontweight="bold", **WORDS)


def level_ticks(axes: Axes, levels: Sequence[str]) -> None:
    """Names at 0, 1, 2 and so on; only some of them, if there are very many."""
    places = range(0, len(levels), math.ceil(len(levels) / 25))
    names = [shortened(levels[k], 18) for k in places]
    crowded = len(names) * max(map(len, names)) > 42
    axes.set_xticks(places, names, **(SLANTED if crowded else {}), **LITERAL)
    axes.set_xlim(-0.6, len(levels) - 0.4)
    axes.grid(False, axis="x")


def row_ticks(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter("{x:,.0f}")


def log_axis(axes: Axes, which: str, low: float, high: float) -> None:
    """A logarithmic axis, marked with plain numbers."""
    axes.set(**{f"{which}scale": "log"})
    axis = axes.xaxis if which == "x" else axes.yaxis
    if high < 1000 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)) if high > 8 * low else MaxNLocator(6))
    axis.set_major_formatter(lambda value, _: f"{value:,.7g}")
    axis.set_minor_formatter(NullFormatter())


def date_ticks(axes: Axes) -> None:
    locator = AutoDateLocator(maxticks=7)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
