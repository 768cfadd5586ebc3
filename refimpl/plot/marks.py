"""What is drawn on a panel: points of any number, their smoother, and the names of a few."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Bbox
from numpy.typing import NDArray

from refimpl.estimation.rowwise import Indices
from refimpl.exact.columns import Doubles
from refimpl.plot.canvas import ACCENT, INK, LITERAL, PALETTE, POINTS, shortened
from refimpl.plot.lowess import lowess

MAX_POINTS = 5000
_CELLS = 200  # along each axis; a cell is smaller than a marker
_FADING = ([20, 12, 6], [0.75, 0.55, 0.35])  # a marker's area and opacity, as the rows multiply
_LIFTS = (0, 9, -9, 18, -18, 27, -27)  # where a label may stand, in points above its mark
HALO: Any = [withStroke(linewidth=3, foreground="white", alpha=0.8)]
RAISED: dict[str, Any] = {"zorder": 3, "path_effects": HALO}


def points(
    axes: Axes, x: Doubles, y: Doubles, colour: str = POINTS, groups: Indices | None = None
) -> None:
    """Beyond MAX_POINTS, one row stands for all in its cell, and is darker the more they are.

    So every occupied spot is inked, and a lone outlier is always drawn where it lies.
    """
    shared: dict[str, Any] = {"linewidths": 0, "gid": "points", "zorder": 2}
    colours = to_rgba_array(colour if groups is None else PALETTE)[:, :3]
    if len(x) <= MAX_POINTS:
        size, alpha = (float(np.interp(len(x), [50, 500, MAX_POINTS], v)) for v in _FADING)
        shades = colours if groups is None else colours[groups]
        axes.scatter(x, y, size, color=shades, alpha=alpha, **shared)
        return
    rows, counts = thinned(axes, x, y)
    depth = (np.log(counts) / np.log(max(counts.max(), 50)))[:, None]
    own = colours if groups is None else colours[groups[rows]]
    light = own * 0.65 + 0.35
    # Groups keep one shade each, so that they and their curves can be told apart.
    shades = light + depth * (own * 0.45 - light) if groups is None else light
    axes.scatter(x[rows], y[rows], 7, color=shades, rasterized=True, **shared)


def thinned(axes: Axes, x: Doubles, y: Doubles) -> tuple[Indices, Indices]:
    """A row of each occupied cell, and the number in that cell; the fullest cells come last."""
    cells = _cells(axes.xaxis, x) * (_CELLS + 1) + _cells(axes.yaxis, y)
    counts = np.bincount(cells)
    # Chosen at random, so that in sorted data no group hides the others.
    shuffled = np.random.default_rng(0).permutation(len(x))
    chosen = np.zeros(len(counts), np.intp)
    chosen[cells[shuffled]] = shuffled
    occupied = np.flatnonzero(counts)
    occupied = occupied[np.argsort(counts[occupied], kind="stable")]
    return chosen[occupied], counts[occupied]


def _cells(axis: Any, values: Doubles) -> Indices:
    scaled = axis.get_transform().transform(values)
    return np.asarray((scaled - scaled.min()) / (np.ptp(scaled) or 1) * _CELLS, np.intp)


def smoother(axes: Axes, x: Doubles, y: Doubles, robust: bool = True, colour: str = ACCENT) -> None:
    """It does not widen the axes: beside a lone point, a local line can stray far."""
    scale = axes.xaxis.get_transform()
    across, up = lowess(scale.transform(x), y, 3 if robust else 0)
    style = {"color": colour, "linewidth": 1.5, **RAISED}
    axes.add_artist(Line2D(scale.inverted().transform(across), up, gid="smoother", **style))


def jittered(values: NDArray[Any], reach: float, seed: int = 0) -> Doubles:
    """Seeded, so that the same data give the same picture."""
    return np.asarray(values + np.random.default_rng(seed).uniform(-reach, reach, len(values)))


def largest(values: Doubles, count: int) -> Indices:
    """The places of the largest values, in falling order. The earlier of two equals is first."""
    count = min(count, len(values))
    if not count:
        return np.arange(0)
    contenders = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return contenders[np.argsort(-values[contenders], kind="stable")[:count]]


def label(axes: Axes, x: Doubles, y: Doubles, rows: Indices, name: Callable[[int], str]) -> None:
    """Name some points, each at the nearest spot that is free. The limits must be final."""
    axes.autoscale_view()
    # In typographic points, and a little small, since the layout is not settled yet.
    size = np.array(axes.bbox.size) * 72 / axes.figure.dpi * 0.95
    spots = axes.transLimits.transform(np.column_stack([x[rows], y[rows]])) * size
    taken = [Bbox([spot - 2, spot + 2]) for spot in spots]
    dots = [each.get_offsets() for each in axes.collections if each.get_gid() == "points"]
    others = axes.transLimits.transform(np.vstack([np.empty((0, 2)), *dots])) * size
    for row, spot in zip(rows, spots, strict=True):
        text = shortened(name(int(row)))
        width, inward = 4.9 * len(text), 1 if spot[0] < size[0] / 2 else -1
        shifts = [(4 * side, up) for up in _LIFTS for side in (inward, -inward)]
        boxes = [
            Bbox.from_bounds(spot[0] + dx - width * (dx < 0), spot[1] + dy - 4, width, 8)
            for dx, dy in shifts
        ]
        faults = [
            4 * box.count_overlaps(taken)
            + 4 * (min(box.min) < 0 or bool(np.any(box.max > size)))
            + min(box.count_contains(others), 3) / 2
            + abs(dy) / 20
            for box, (_, dy) in zip(boxes, shifts, strict=True)
        ]
        best = int(np.argmin(faults))
        taken.append(boxes[best])
        dx, dy = shifts[best]
        leader = {"arrowstyle": "-", "linewidth": 0.4, "color": INK, "shrinkA": 0, "shrinkB": 1}
        axes.annotate(
            text, (x[row], y[row]), (dx, dy), textcoords="offset points", fontsize=7.5, color=INK,
            ha="left" if dx > 0 else "right", va="center", path_effects=HALO, gid="label",
            zorder=5, arrowprops={**leader, "relpos": (dx < 0, 0.5)} if dy else None, **LITERAL,
        ).set_in_layout(False)  # fmt: skip
    axes.scatter(x[rows], y[rows], 20, "none", edgecolors=INK, linewidths=0.6, zorder=4)
