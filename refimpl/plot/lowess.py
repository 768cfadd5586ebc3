"""Cleveland's robust locally weighted line, with the defaults of R's `lowess`."""

import numpy as np

from refimpl.estimation.rowwise import Indices
from refimpl.exact.columns import Doubles

SPAN = 2 / 3
# Up to this many rows, each has its own kernel weight. Beyond it, close neighbours share one.
EXACT_ROWS = 4000


def lowess(x: Doubles, y: Doubles, iterations: int = 3) -> tuple[Doubles, Doubles]:
    """The corners of the smooth, from left to right. It is straight between them.

    >>> lowess(np.arange(4.0), np.arange(4.0) * 2)[1].round(9).tolist()
    [0.0, 2.0, 4.0, 6.0]
    """
    order = np.argsort(x)
    x, y = x[order], y[order]
    corners = _corners(x)
    # In these units no square overflows, and the range of x is 1.
    size = np.abs(y).max() or 1.0
    u, v = (x - x[0]) / (x[-1] - x[0] or 1.0), y / size
    starts = _runs(u)
    centres = np.add.reduceat(u, starts) / np.diff(starts, append=len(u))
    within = u - np.repeat(centres, np.diff(starts, append=len(u)))
    distances = centres - u[corners, None]
    radii = _radii(u, u[corners])[:, None]
    kernel = _taper(np.abs(distances), radii, 3)

    weights = np.ones(len(u))
    for remaining in range(iterations, -1, -1):
        moments = (1, within, within**2, v, within * v)
        sums = [np.add.reduceat(weights * moment, starts) for moment in moments]
        smooth = _local_lines(kernel, distances, *sums)
        smooth = np.where(np.isnan(smooth), v[corners], smooth)
        if not remaining:
            break
        misses = np.abs(v - np.interp(u, u[corners], smooth))
        cutoff = 6 * np.median(misses)
        if cutoff <= 1e-7 * misses.mean():
            break
        weights = _taper(misses, cutoff, 2)
    return x[corners], smooth * size


def _corners(x: Doubles) -> Indices:
    """Rows at most a hundredth of the range apart, where the data allow."""
    step, corners = (x[-1] - x[0]) / 100, [0]
    while x[corners[-1]] < x[-1]:
        past_ties, past_step = np.searchsorted(x, x[corners[-1]] + np.array([0, step]), "right")
        corners.append(max(past_ties, past_step - 1))
    return np.array(corners)


def _runs(u: Doubles) -> Indices:
    """Where each run of neighbours starts. A run is both short and narrow."""
    if len(u) <= EXACT_ROWS:
        return np.arange(len(u))
    marks = np.linspace(0, 1, EXACT_ROWS // 2, endpoint=False)
    edges = np.concatenate([marks * u[-1], u[(marks * len(u)).astype(int)]])
    return np.unique(np.searchsorted(u, edges))


def _radii(u: Doubles, at: Doubles) -> Doubles:
    """The distance that takes in the nearest SPAN of the rows."""
    count = min(max(int(SPAN * len(u) + 1e-7), 2), len(u))
    left, right = u[: len(u) - count + 1], u[count - 1 :]
    after = np.searchsorted(left + right, 2 * at)
    windows = np.clip([after - 1, after], 0, len(left) - 1)
    return np.asarray(np.maximum(at - left[windows], right[windows] - at).min(axis=0))


def _taper(distance: Doubles, radius: Doubles | float, power: int) -> Doubles:
    """The tricube or the bisquare, flat within a thousandth of either end."""
    with np.errstate(all="ignore"):
        inside = (1 - (distance / radius) ** power) ** power
    return np.where(distance <= 0.001 * radius, 1, np.where(distance <= 0.999 * radius, inside, 0))


def _local_lines(
    kernel: Doubles, d: Doubles, w: Doubles, wx: Doubles, wxx: Doubles, wy: Doubles, wxy: Doubles
) -> Doubles:
    """Each line's height at its corner, from sums about the centre of each run, `d` away."""
    with np.errstate(all="ignore"):
        share = kernel / (kernel @ w)[:, None]
        mean_x, mean_y = (share * (wx + d * w)).sum(axis=1), share @ wy
        d = d - mean_x[:, None]
        variance = (share * (wxx + 2 * d * wx + d**2 * w)).sum(axis=1)
        covariance = (share * (wxy + d * wy)).sum(axis=1)
        return np.asarray(mean_y - mean_x * np.where(variance > 1e-6, covariance / variance, 0))
