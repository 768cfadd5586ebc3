"""Sums along a sequence: in any arithmetic; by runs, exactly; and running, correctly rounded."""

from collections.abc import Sequence
from functools import singledispatch
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from flint import fmpq

from refimpl.exact.arithmetic import Number
from refimpl.exact.columns import Columns, Doubles
from refimpl.exact.doubledouble import UNDERFLOW, DoubleDouble, fields, two_sum
from refimpl.exact.gram import cross_product
from refimpl.exact.rounding import TO_DOUBLE
from refimpl.exact.threads import row_ranges, serial_blas

_TILE = 64  # lags that one matrix product serves
_BLOCK_ROWS = 1 << 14  # stays in cache


def as_balls(x: Number) -> Number:
    """For what is left after a sum: on a few numbers, balls are faster than double-doubles."""
    return x.balls() if isinstance(x, DoubleDouble) else x


def total(x: Number) -> Number:
    return as_balls(x.sum(axis=0))


@singledispatch
def sums_before(x: Number, start: Number = 0) -> Number:
    """For each row, `start` and the sum of the rows above it."""
    return np.cumsum(_moved_down(x, start), axis=0)


@sums_before.register
def _(x: DoubleDouble, start: Number = 0) -> DoubleDouble:
    """`cumsum` adds in order, so each of its rounding errors can be recovered and summed too."""
    high, low, radius = map(_moved_down, fields(x), fields(DoubleDouble.of(start)))
    sums = np.cumsum(high, axis=0)
    errors = two_sum(_moved_down(sums, 0), high)[1] + low
    corrections = np.cumsum(errors, axis=0)
    radius += 2.0**-52 * (np.abs(errors) + np.abs(corrections))
    return DoubleDouble(*two_sum(sums, corrections), np.cumsum(radius, axis=0))


def _moved_down(x: Any, first: Any) -> Any:
    moved = np.empty_like(x)
    moved[0], moved[1:] = first, x[:-1]
    return moved


@singledispatch
def lagged_products(later: Number, earlier: Number, lags: Sequence[int]) -> list[Number]:
    """The sum over t of later[t + k] * earlier[t], for each lag k from 0 to n - 1."""
    return [later[k:] @ earlier[: len(earlier) - k] for k in lags]


@lagged_products.register(DoubleDouble)
def _(later: DoubleDouble, earlier: DoubleDouble, lags: Sequence[int]) -> list[Number]:
    """With the sequences folded into matrices, each lag is a diagonal of one BLAS product."""
    height = -(-len(later.high) // _TILE)
    within = np.arange(_TILE)[:, None]

    def folded(x: DoubleDouble, width: int) -> DoubleDouble:
        padded = (np.pad(part, (0, (height + 1) * _TILE - len(part))) for part in fields(x))
        window = np.lib.stride_tricks.sliding_window_view
        return DoubleDouble(*(window(part, width)[::_TILE][:height] for part in padded))

    left, tiles = folded(earlier, _TILE), {}
    with serial_blas():
        for tile in {k // _TILE for k in lags}:
            right = folded(later[tile * _TILE :], 2 * _TILE)
            tiles[tile] = total((left.T @ right)[within, within + within.T])
    return [tiles[k // _TILE][k % _TILE] for k in lags]


def run_sums(values: Columns, weights: Columns, ends: Sequence[int]) -> list[fmpq]:
    """The sum of a column times its weights over each run of rows. The first run starts at 0."""
    both = values.beside(Columns.ones(values.n_rows))
    runs = [slice(start, end) for start, end in pairwise([0, *ends])]
    weighted = not _are_ones(weights)
    return [cross_product(both.take(r), weights.take(r) if weighted else None)[0, 1] for r in runs]


def running_sums(values: Columns, weights: Columns) -> Doubles:
    """R: `cumsum(weights * values)`, with each sum correctly rounded."""
    sums, certain = np.empty(values.n_rows), np.empty(values.n_rows, dtype=bool)
    high = low = radius = np.zeros(1)
    weighted = not _are_ones(weights)
    with np.errstate(all="ignore"):
        for rows in row_ranges(0, values.n_rows, _BLOCK_ROWS):
            terms = _terms(values.take(rows), weights.take(rows) if weighted else None)
            high, errors = _running(high[-1], terms.high)
            errors, lost = two_sum(errors, terms.low)
            low, also_lost = _running(low[-1], errors)
            doubt = np.abs(lost) + np.abs(also_lost) + terms.radius
            radius = radius[-1] + np.cumsum(doubt)
            sums[rows], decided = DoubleDouble(*two_sum(high, low), radius).nearest()
            # With no error at all, one addition rounds even a tie correctly.
            certain[rows] = decided | (radius == 0)
    doubtful = np.flatnonzero(~certain)
    exact = accumulate(run_sums(values, weights, (doubtful + 1).tolist()))
    sums[doubtful] = [TO_DOUBLE.of(total) for total in exact]
    return sums


def _terms(values: Columns, weights: Columns | None) -> DoubleDouble:
    terms = DoubleDouble.of_columns(values)[:, 0]
    if weights is not None:
        terms *= DoubleDouble.of_columns(weights)[:, 0]
        if values.plain_parts() and weights.plain_parts():  # exact, unless its low word underflows
            terms.radius = UNDERFLOW * (np.abs(terms.high) < 2.0**53 * UNDERFLOW)
    return DoubleDouble(terms.high, terms.low, terms.radius * values.parts.any(axis=0))


def _running(start: float, terms: Doubles) -> tuple[Doubles, Doubles]:
    """Running sums in doubles, and exactly what each addition lost."""
    sums = np.cumsum(np.concatenate([[start], terms]))
    return sums[1:], two_sum(sums[:-1], terms)[1]


def _are_ones(column: Columns) -> bool:
    return column.plain_parts() is not None and bool((column.parts == 1).all())
