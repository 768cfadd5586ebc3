"""A scoreboard's correct digits as a picture. Importing this needs matplotlib."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from refimpl.judge.digits import ALL_DIGITS
from refimpl.report.text import one_line
from refimpl.spec.errors import UsageError

Fields = Mapping[str, Any]

_PANELS = {
    ("lm", "coef"): "Linear: coefficients",
    ("lm", "se"): "Linear: standard errors",
    ("glm", "coef"): "GLM: coefficients",
    ("cor", "r"): "Correlation",
}
_INK, _WORST, _FAINT = "#1f4e79", "#c8501e", "#d9dee3"
_ROW_INCHES, _MARGIN_INCHES, _WIDTH_INCHES = 0.27, 1.2, 12.0
_LONGEST_TITLE = 44


def draw(board: Fields, file: Path) -> None:
    generated = [target for target in board["targets"] if _panels([target])]
    certified = [target for target in board["targets"] if target["nist"]]
    parts = [(paint, rows) for paint, rows in ((_ranges, generated), (_grid, certified)) if rows]
    if not parts:
        raise UsageError(f"{file} was not drawn: no selected check measures correct digits")
    heights = [_MARGIN_INCHES + _ROW_INCHES * len(rows) for _, rows in parts]
    # A dollar sign in a target's name is not mathematics.
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        figure = Figure(figsize=(_WIDTH_INCHES, sum(heights)), layout="constrained")
        areas = figure.subfigures(len(parts), squeeze=False, height_ratios=heights)
        for area, (paint, rows) in zip(areas.flat, parts, strict=True):
            paint(area, rows)
        figure.savefig(file, dpi=110)


def _panels(targets: Sequence[Fields]) -> dict[str, dict[int, Fields]]:
    """For each panel that has any, the digits by the target's position."""
    panels = {
        title: {
            row: digits
            for row, target in enumerate(targets)
            for digits in target["run"]["digits"]
            if (digits["model"], digits["quantity"]) == key
        }
        for key, title in _PANELS.items()
    }
    return {title: rows for title, rows in panels.items() if rows}


def _ranges(area: SubFigure, targets: Sequence[Fields]) -> None:
    panels = _panels(targets)
    area.suptitle("Correct digits on generated problems", fontweight="bold", fontsize=11)
    plots = area.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    for axes, (title, by_row) in zip(plots, panels.items(), strict=True):
        rows = list(by_row)
        worst, median = ([each[key] for each in by_row.values()] for key in ("worst", "median"))
        axes.hlines(rows, worst, median, color=_INK, linewidth=1.2)
        axes.plot(worst, rows, "D", color=_WORST, markersize=4.5, label="worst example")
        axes.plot(median, rows, "o", color=_INK, markersize=6, label="median example")
        axes.set(xlim=(-0.7, ALL_DIGITS + 0.7), xticks=range(0, int(ALL_DIGITS) + 1, 4))
        axes.set_title(title, fontsize=10)
        axes.grid(color=_FAINT, linewidth=0.6)
        _name_rows(axes, targets)
    handles, labels = plots[0].get_legend_handles_labels()
    area.legend(handles, labels, loc="outside lower center", ncols=2, frameon=False)


def _grid(area: SubFigure, targets: Sequence[Fields]) -> None:
    names = sorted({score["data"] for target in targets for score in target["nist"]})
    area.suptitle(
        "Correct digits of the worst coefficient on NIST's linear data sets",
        fontweight="bold",
        fontsize=11,
    )
    axes, digits = area.subplots(), np.full((len(targets), len(names)), np.nan)
    for row, target in enumerate(targets):
        for score in target["nist"]:
            column, count = names.index(score["data"]), score["digits"]
            digits[row, column] = count  # None becomes NaN, which is left white
            label = "no answer" if count is None else f"{count:.1f}" + "*" * score["warned"]
            colour = "white" if (count or 0) > 0.6 * ALL_DIGITS else "black"
            axes.text(column, row, label, ha="center", va="center", color=colour)
    shades = matplotlib.colors.LinearSegmentedColormap.from_list(
        "digits", [(0, "#eb9c74"), (0.3, "#f4f1ea"), (0.6, "#6c9cc6"), (1, _INK)]
    )
    axes.imshow(digits, shades, vmin=0, vmax=ALL_DIGITS, aspect="auto")
    axes.set_xticks(range(len(names)), names)
    axes.xaxis.tick_top()
    axes.set_xlabel("*  with a warning.     Blank: the target does not offer the model.")
    _name_rows(axes, targets)


def _name_rows(axes: Axes, targets: Sequence[Fields]) -> None:
    titles = [one_line(target["title"])[:_LONGEST_TITLE] for target in targets]
    axes.set_yticks(range(len(titles)), titles)
    axes.set_ylim(len(titles) - 0.5, -0.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
