"""Cuts doubles into small integers whose products floating-point arithmetic sums exactly."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from refimpl.exact.columns import Doubles

LIMB_BITS = 21
_BASE = float(1 << LIMB_BITS)
_LOWEST_PLACE = -1074

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class LimbLayout:
    """Limbs are stored level by level, from the most significant.

    The parts with the most limbs come first, so those that reach a level are a prefix of `order`.
    """

    order: NDArray[np.intp]
    counts: list[int]  # of the parts that reach each level
    highest: Integers  # the binary place of each part's first limb

    def positions(self, per_level: int, per_part: int) -> NDArray[np.intp]:
        """For each limb, its level and its part as one index."""
        parts = self.order * per_part
        return np.concatenate(
            [parts[:n] + level * per_level for level, n in enumerate(self.counts)]
        )

    def times(self, factor: "LimbLayout") -> "LimbLayout":
        """The layout of the product with a single part."""
        counts = self.counts[:1] * len(factor.counts) + self.counts
        return LimbLayout(self.order, counts, self.highest + factor.highest[0] + LIMB_BITS)


class Grid:
    """For each part, the window of binary places that its limbs cover.

    On long data the windows are fitted to the bulk of a sample. A rare tiny or huge value then
    costs its own row a second pass, rather than costing every row more limbs.
    """

    def __init__(self, parts: Doubles, sample_size: int) -> None:
        self.sampled = parts.shape[1] > sample_size
        sizes = np.abs(parts[:, :: -(-parts.shape[1] // sample_size)])
        # Each value's lowest set bit; for a power of two, that or the next lower one.
        bits = sizes.view(np.int64)
        lowest = sizes - (bits & (bits - 1)).view(np.float64)
        lowest[sizes == 0] = np.inf
        ends = [sizes.max(axis=1), lowest.min(axis=1)]
        if self.sampled:
            outliers = sizes.shape[1] // (4 * len(parts) + 4)
            bulk = np.sort(sizes)[:, -1 - outliers], np.sort(lowest)[:, outliers]
            # A sparse column has no bulk, and keeps the window of all that it holds.
            ends = [np.where(bulk[0] >= bulk[1], *pair) for pair in zip(bulk, ends, strict=True)]
        top, bottom = np.frexp(np.where(ends[0], ends, 1.0))[1].astype(np.int64)
        bottom -= 1
        depths = -((bottom - top) // LIMB_BITS)  # how many limbs each part takes
        if self.sampled:
            spare = depths * LIMB_BITS - (top - bottom)
            bottom = np.maximum(bottom - (2 * spare + 2) // 3, _LOWEST_PLACE)
        highest = bottom + LIMB_BITS * (depths - 1)
        counts = (depths[:, None] > np.arange(depths.max())).sum(axis=0).tolist()
        self.layout = LimbLayout(np.argsort(-depths, kind="stable"), counts, highest)
        places = (
            highest[self.layout.order] - np.arange(0, LIMB_BITS * len(counts), LIMB_BITS)[:, None]
        )
        self._units = np.ldexp(1.0, np.maximum(places, _LOWEST_PLACE))[:, :, None]

    def cut(self, block: Doubles, off_grid: NDArray[np.bool_]) -> Doubles:
        """The limbs of a block. The rows that they do not hold are marked in `off_grid`."""
        rest = block[self.layout.order]
        limbs = np.empty((sum(self.layout.counts), block.shape[1]))
        scratch = np.empty_like(rest)
        start = 0
        for units, count in zip(self._units, self.layout.counts, strict=True):
            limb, unit, left = limbs[start : start + count], units[:count], rest[:count]
            np.trunc(np.divide(left, unit, out=limb), out=limb)
            left -= np.multiply(limb, unit, out=scratch[:count])
            start += count
        if self.sampled:
            too_large = np.abs(limbs[: len(rest)], out=scratch) >= _BASE
            off_grid |= (too_large | (rest != 0)).any(axis=0)
        return limbs


def multiply(layout: LimbLayout, limbs: Doubles, factor: Doubles) -> Doubles:
    """Long multiplication of every part by one more, laid out as `LimbLayout.times` says."""
    starts = np.cumsum([0] + layout.counts[:1] * len(factor) + layout.counts)
    product = np.zeros((starts[-1], limbs.shape[1]))
    first = 0
    for level, count in enumerate(layout.counts):
        for factor_level, digit in enumerate(factor):
            start = starts[level + factor_level + 1]
            product[start : start + count] += limbs[first : first + count] * digit
        first += count
    for level in range(len(starts) - 2, 0, -1):
        digits = product[starts[level] : starts[level + 1]]
        carry = np.trunc(digits * (1 / _BASE))
        product[starts[level - 1] :][: len(carry)] += carry
        carry *= _BASE
        digits -= carry
    return product
