"""Cuts doubles into small integers whose products floating-point arithmetic sums exactly."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from refimpl.exact.columns import Doubles

LIMB_BITS = 21
_BASE = float(1 << LIMB_BITS)
_LOWEST_PLACE, _HIGHEST_PLACE = -1074, 1024

Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Layout:
    """Limbs are stored level by level, from the most significant.

    The parts with the most limbs come first, so those that reach a level are a prefix of `order`.
    """

    order: NDArray[np.intp]
    counts: list[int]  # of the parts that reach each level
    highest: Integers  # the binary place of each part's first limb

    def times(self, factor: "Layout") -> "Layout":
        """The layout of the product with a single part."""
        counts = self.counts[:1] * len(factor.counts) + self.counts
        return Layout(self.order, counts, self.highest + factor.highest[0] + LIMB_BITS)


class Grid:
    """For each part, the window of binary places that its limbs cover.

    On long data the windows are fitted to the bulk of a sample. A rare tiny or huge value then
    costs its own row a second pass, rather than costing every row more limbs.
    """

    def __init__(self, parts: Doubles, sample_size: int) -> None:
        sample = parts[:, :: -(-parts.shape[1] // sample_size)]
        mantissas, tops = np.frexp(sample)
        integers = (mantissas * 2.0**53).astype(np.int64)
        lowest_bits = (integers & -integers).astype(np.float64)
        bottoms = tops + (lowest_bits.view(np.int64) >> 52).astype(np.intc) - (1023 + 53)
        zero = integers == 0
        tops[zero], bottoms[zero] = _LOWEST_PLACE, _HIGHEST_PLACE
        top, bottom = tops.max(axis=1).astype(np.int64), bottoms.min(axis=1).astype(np.int64)
        sampled = parts.shape[1] > sample_size
        if sampled:
            outliers = sample.shape[1] // (4 * len(parts) + 4)
            high, low = np.sort(tops)[:, -1 - outliers], np.sort(bottoms)[:, outliers]
            # A sparse column has no bulk, and keeps the window of all that it holds.
            top, bottom = np.where(high > low, high, top), np.where(high > low, low, bottom)
        bottom[top <= bottom] = 0
        depth = np.maximum(-((bottom - top) // LIMB_BITS), 1)
        if sampled:
            spare = depth * LIMB_BITS - np.maximum(top - bottom, 1)
            bottom = np.maximum(bottom - (2 * spare + 2) // 3, _LOWEST_PLACE)

        order, highest = np.argsort(-depth, kind="stable"), bottom + LIMB_BITS * (depth - 1)
        levels = np.arange(depth.max())[:, None]
        self.layout = Layout(order, (depth > levels).sum(axis=1).tolist(), highest)
        places = np.maximum(highest[order] - LIMB_BITS * levels, _LOWEST_PLACE)
        self._units = np.ldexp(1.0, places.astype(np.intc))[:, :, None]

    def cut(self, block: Doubles) -> tuple[Doubles, NDArray[np.bool_]]:
        """The limbs of a block, and which of its rows they do not hold."""
        rest = block[self.layout.order]
        limbs = np.empty((sum(self.layout.counts), block.shape[1]))
        scratch = np.empty_like(rest)
        start = 0
        for units, count in zip(self._units, self.layout.counts, strict=True):
            limb, unit = limbs[start : start + count], units[:count]
            np.trunc(np.divide(rest[:count], unit, out=limb), out=limb)
            rest[:count] -= np.multiply(limb, unit, out=scratch[:count])
            start += count
        too_large = np.abs(limbs[: len(rest)], out=scratch) >= _BASE
        return limbs, (too_large | (rest != 0)).any(axis=0)


def multiply(layout: Layout, limbs: Doubles, factor: Doubles) -> Doubles:
    """Long multiplication of every part by one more, laid out as `Layout.times` says."""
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
