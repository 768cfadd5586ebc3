"""The exact cross-product X'WX, computed by floating-point BLAS.

Each double is cut into integer limbs of 21 bits. A product of two limbs has 42 bits and a sum of
2,048 such products has 53, so BLAS multiplies a block of 2,048 rows without one rounding error, in
whatever order it adds. The blocks are then added as integers.
"""

from functools import reduce
from operator import iadd, mul
from typing import Any

import numpy as np
from flint import fmpq, fmpz, fmpz_mat
from numpy.typing import NDArray

from refimpl.exact.columns import Columns, Doubles
from refimpl.exact.limbs import LIMB_BITS, Grid, Integers, Layout, multiply
from refimpl.exact.threads import in_parallel, row_ranges

BLOCK_ROWS = 2048
_ROWS_PER_PASS = BLOCK_ROWS << 9  # so many blocks cannot overflow an int64
_SHARES = 12  # pieces into which a pass is cut for the threads
_ONE, _TWO = fmpz(1), fmpq(2)

Rationals = NDArray[Any]


def cross_product(columns: Columns, weights: Columns | None = None) -> Rationals:
    """X'WX as an array of `fmpq`, for the columns X and the single column of weights."""
    if weights is None:
        product = _product_of_parts(columns.parts, None)
    else:
        shares = (
            _product_of_parts(columns.parts, weights.parts[k]) * by for k, by in weights.recipes[0]
        )
        product = reduce(iadd, shares)
    if columns.plain_parts() == list(range(len(columns.parts))):
        return product
    for _ in ("rows", "columns"):
        mixed = [sum(product[part] * by for part, by in recipe) for recipe in columns.recipes]
        product = np.stack(mixed, axis=1)
    return product


def _product_of_parts(parts: Doubles, weights: Doubles | None) -> Rationals:
    upper = np.nonzero(np.tri(len(parts), dtype=bool).T)
    passes = []
    for rows in row_ranges(0, parts.shape[1], _ROWS_PER_PASS):
        rest, weights_of_rest = parts[:, rows], None if weights is None else weights[rows]
        while rest.size:
            sums, left, right, left_out = _one_pass(rest, weights_of_rest)
            passes.append(_assemble(sums, left, right, upper))
            rest = rest.take(left_out, axis=1)
            weights_of_rest = None if weights_of_rest is None else weights_of_rest[left_out]
    product = np.empty((len(parts), len(parts)), dtype=object)
    product[upper] = product.T[upper] = reduce(iadd, passes)
    return product


def _one_pass(
    parts: Doubles, weights: Doubles | None
) -> tuple[Integers, Layout, Layout, NDArray[np.intp]]:
    """Sums of products of limbs over the rows that fit one grid; and the rows that do not."""
    grid = Grid(parts, BLOCK_ROWS)
    weight_grid = None if weights is None else Grid(weights[None], BLOCK_ROWS)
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
            weighted = multiply(grid.layout, limbs, weight_limbs)
        return (weighted @ limbs.T).astype(np.int64)

    def of_blocks(rows: slice) -> Integers:
        return reduce(iadd, map(of_block, row_ranges(rows.start, rows.stop, BLOCK_ROWS)))

    share = BLOCK_ROWS * max(2, -(-len(misfits) // (_SHARES * BLOCK_ROWS)))
    sums = reduce(iadd, in_parallel(of_blocks, row_ranges(0, len(misfits), share)))
    left = grid.layout.times(weight_grid.layout) if weight_grid else grid.layout
    return sums, left, grid.layout, np.flatnonzero(misfits)


def _assemble(
    sums: Integers, left: Layout, right: Layout, pairs: tuple[NDArray[np.intp], ...]
) -> Rationals:
    """The sum of products for each pair of parts."""
    size, depth = len(right.order), len(right.counts)
    levels = np.repeat(np.arange(depth), right.counts)
    owners = np.concatenate([right.order[:count] for count in right.counts])
    # Each sum is split between three digits, so that none can overflow.
    places = len(left.counts) + depth - 1
    digits = np.zeros((places + 2 + places % 2, size, size), np.int64)
    first, start = len(digits) - places, 0
    for level, count in enumerate(left.counts):
        block = np.zeros((depth, size, size), np.int64)
        block[levels, left.order[:count, None], owners] = sums[start : start + count]
        digits[first + level :][:depth] += block & ((1 << LIMB_BITS) - 1)
        digits[first + level - 1 :][:depth] += (block >> LIMB_BITS) & ((1 << LIMB_BITS) - 1)
        digits[first + level - 2 :][:depth] += block >> (2 * LIMB_BITS)
        start += count
    digits = digits[:, pairs[0], pairs[1]]
    wide = (digits[::2] << LIMB_BITS) + digits[1::2]
    bases = fmpz_mat([[_ONE << (2 * LIMB_BITS * k) for k in reversed(range(len(wide)))]])
    integers = (bases * fmpz_mat(wide.tolist())).entries()
    exponents = (
        left.highest[pairs[0]] + right.highest[pairs[1]] - LIMB_BITS * (places - 1)
    ).tolist()
    powers = {exponent: _TWO**exponent for exponent in set(exponents)}
    return np.fromiter(map(mul, map(powers.get, exponents), integers), object, len(integers))
