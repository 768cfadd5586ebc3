"""Sums along a sequence, in any arithmetic."""

from collections.abc import Sequence
from functools import singledispatch
from typing import Any

import numpy as np

from refimpl.exact.arithmetic import Number
from refimpl.exact.doubledouble import DoubleDouble, fields, two_sum
from refimpl.exact.threads import serial_blas

_TILE = 64  # lags that one matrix product serves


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
