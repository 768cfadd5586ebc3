"""The exact cross-product X'WX, computed by floating-point BLAS.

Each double is cut into integer limbs of 21 bits. A product of two limbs has 42 bits and a sum of
2,048 such products has 53, so BLAS multiplies a block of 2,048 rows without one rounding error, in
whatever order it adds. The blocks are then added as integers.
"""

from functools import reduce
from operator import iadd

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat
from numpy.typing import NDArray

from refimpl.exact.columns import Columns, Doubles
from refimpl.exact.threads import in_parallel, row_ranges

LIMB_BITS = 21
BLOCK_ROWS = 2048
_BASE = float(1 << LIMB_BITS)
_SMALLEST_EXPONENT = -1074
_ROWS_PER_SUM = BLOCK_ROWS << 9  # so many blocks cannot overflow an int64
_SHARES = 12  # pieces into which a pass is cut for the threads

Integers = NDArray[np.int64]


def cross_product(columns: Columns, weights: Columns | None = None) -> fmpq_mat:
    """X'WX for the columns X and the single column of weights."""
    if weights is None:
        product = _product_of_parts(columns.parts, None)
    else:
        product = fmpq_mat(len(columns.parts), len(columns.parts))
        for part, multiplier in weights.recipes[0]:
            product += _product_of_parts(columns.parts, weights.parts[part]) * multiplier
    if columns.plain_parts() == list(range(len(columns.parts))):
        return product
    mix = fmpq_mat(len(columns.parts), len(columns))
    for column, recipe in enumerate(columns.recipes):
        for part, multiplier in recipe:
            mix[part, column] += multiplier
    return mix.transpose() * product * mix


class _Grid:
    """For each part, the window of binary places that its limbs cover.

    On long data the windows are fitted to the bulk of a sample. A rare tiny or huge value then
    costs its own row a second pass, rather than costing every row more limbs.
    """

    def __init__(self, parts: Doubles) -> None:
        sampled = parts.shape[1] > BLOCK_ROWS
        sample = parts[:, :: -(-parts.shape[1] // BLOCK_ROWS)]
        mantissas, tops = np.frexp(sample)
        integers = (mantissas * 2.0**53).astype(np.int64)
        bottoms = tops - 54 + np.frexp(integers & -integers)[1]
        zero = integers == 0
        tops[zero], bottoms[zero] = _SMALLEST_EXPONENT, 1024
        outliers = sample.shape[1] // (4 * len(parts) + 4) if sampled else 0
        top = np.sort(tops)[:, -1 - outliers].astype(np.int64)
        bottom = np.sort(bottoms)[:, outliers].astype(np.int64)
        # A sparse column has no bulk: its window spans whatever it holds.
        sparse = top <= bottom
        top[sparse], bottom[sparse] = tops[sparse].max(axis=1), bottoms[sparse].min(axis=1)
        top[top <= bottom], bottom[top <= bottom] = 1, 0
        depth = -((bottom - top) // LIMB_BITS)
        if sampled:
            spare = depth * LIMB_BITS - (top - bottom)
            bottom = np.maximum(bottom - (2 * spare + 2) // 3, _SMALLEST_EXPONENT)

        # With the deepest parts first, those that reach a given level are a prefix.
        self.order = np.argsort(-depth, kind="stable")
        highest = (bottom + LIMB_BITS * (depth - 1))[self.order]
        self.levels: list[Integers] = [
            highest[: np.count_nonzero(depth > level)] - LIMB_BITS * level
            for level in range(depth.max())
        ]
        self.units = [np.ldexp(1.0, level.astype(np.intc))[:, None] for level in self.levels]
        self.size = int(depth.sum())

    def cut(self, block: Doubles) -> tuple[Doubles, NDArray[np.bool_]]:
        """The limbs of a block, level by level, and which of its rows they do not hold."""
        rest = block[self.order]
        limbs = np.empty((self.size, block.shape[1]))
        scratch = np.empty_like(rest)
        start = 0
        for unit in self.units:
            count = len(unit)
            limb = limbs[start : start + count]
            np.trunc(np.divide(rest[:count], unit, out=limb), out=limb)
            rest[:count] -= np.multiply(limb, unit, out=scratch[:count])
            start += count
        too_large = np.abs(limbs[: len(rest)], out=scratch) >= _BASE
        return limbs, (too_large | (rest != 0)).any(axis=0)


def _product_of_parts(parts: Doubles, weights: Doubles | None) -> fmpq_mat:
    total = fmpq_mat(len(parts), len(parts))
    for rows in row_ranges(0, parts.shape[1], _ROWS_PER_SUM):
        rest, weights_of_rest = parts[:, rows], None if weights is None else weights[rows]
        while rest.size:
            product, left_out = _one_pass(rest, weights_of_rest)
            total += product
            rest = rest.take(left_out, axis=1)
            weights_of_rest = None if weights_of_rest is None else weights_of_rest[left_out]
    return total


def _one_pass(parts: Doubles, weights: Doubles | None) -> tuple[fmpq_mat, NDArray[np.intp]]:
    """The cross-product of the rows that fit one grid, and the rows that do not."""
    grid = _Grid(parts)
    weight_grid = None if weights is None else _Grid(weights[None])
    misfits = np.empty(parts.shape[1], dtype=bool)

    def of_block(rows: slice) -> Integers:
        limbs, misfits[rows] = grid.cut(parts[:, rows])
        if weights is not None and weight_grid:
            weight_limbs, weight_misfits = weight_grid.cut(weights[None, rows])
            misfits[rows] |= weight_misfits
        skipped = np.flatnonzero(misfits[rows])
        limbs[:, skipped] = 0
        weighted = limbs
        if weight_grid:
            weight_limbs[:, skipped] = 0
            weighted = _multiply(grid, limbs, weight_limbs)
        return (weighted @ limbs.T).astype(np.int64)

    def of_blocks(rows: slice) -> Integers:
        return reduce(iadd, map(of_block, row_ranges(rows.start, rows.stop, BLOCK_ROWS)))

    share = BLOCK_ROWS * max(2, -(-len(misfits) // (_SHARES * BLOCK_ROWS)))
    sums = reduce(iadd, in_parallel(of_blocks, row_ranges(0, len(misfits), share)))
    weighted_levels = _product_levels(grid, weight_grid) if weight_grid else grid.levels
    left, left_unit = _place_values(weighted_levels, grid.order)
    right, right_unit = _place_values(grid.levels, grid.order) if weight_grid else (left, left_unit)
    integers = left.transpose() * fmpz_mat(sums.tolist()) * right
    return fmpq_mat(integers) * (left_unit * right_unit), np.flatnonzero(misfits)


def _multiply(grid: _Grid, limbs: Doubles, weight_limbs: Doubles) -> Doubles:
    """Long multiplication: the limbs of weight times value, laid out by `_product_levels`."""
    depth = len(weight_limbs)
    counts = [len(level) for level in grid.levels]
    starts = np.cumsum([0] + counts[:1] * depth + counts)
    product = np.zeros((starts[-1], limbs.shape[1]))
    first = 0
    for level, count in enumerate(counts):
        for weight_level, weight in enumerate(weight_limbs):
            start = starts[level + weight_level + 1]
            product[start : start + count] += limbs[first : first + count] * weight
        first += count
    for level in range(len(starts) - 2, 0, -1):
        digits = product[starts[level] : starts[level + 1]]
        carry = np.trunc(digits * (1 / _BASE))
        product[starts[level - 1] :][: len(carry)] += carry
        carry *= _BASE
        digits -= carry
    return product


def _product_levels(grid: _Grid, weight_grid: _Grid) -> list[Integers]:
    depth, lowest = len(weight_grid.levels), weight_grid.levels[-1][0]
    above = [grid.levels[0] + LIMB_BITS * extra for extra in range(depth, 0, -1)]
    return [level + lowest for level in above + grid.levels]


def _place_values(levels: list[Integers], order: NDArray[np.intp]) -> tuple[fmpz_mat, fmpq]:
    """The matrix that sums limbs back into their parts, and a factor taken out of it."""
    exponents = np.concatenate(levels).tolist()
    owners = np.concatenate([order[: len(level)] for level in levels]).tolist()
    lowest = min(exponents)
    places = fmpz_mat(len(exponents), len(order))
    for limb, (owner, exponent) in enumerate(zip(owners, exponents, strict=True)):
        places[limb, owner] = 1 << (exponent - lowest)
    return places, fmpq(2) ** lowest
