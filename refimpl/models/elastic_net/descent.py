"""An active-set method for the minimum of b'Hb / 2 - c'b + sum t_j |b_j|, in floats or rationals."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpq_mat
from numpy.typing import NDArray

from refimpl.exact.arithmetic import each, entries, precision
from refimpl.exact.gram import Rationals
from refimpl.exact.surd import Surd

Array = NDArray[Any]

# Rounding can make the method cycle, which it cannot do in rationals.
_FLOAT_STEPS_PER_COLUMN = 10


def solve(matrix: Array, right: Array) -> Array:
    if not len(right):
        return right
    if matrix.dtype != object:
        return np.linalg.solve(matrix, right)
    columns = fmpq_mat(right.reshape(len(right), -1).tolist())
    return np.reshape(entries(fmpq_mat(matrix.tolist()).solve(columns)), right.shape)


def guess(H: Rationals, c: Rationals, t: Rationals) -> Rationals:
    """As far as doubles get. Nothing but speed depends on it."""
    with precision(64):
        H, c, t = (each(arb, part).astype(np.float64) for part in (H, c, t))
    b = np.zeros(len(c))
    with np.errstate(all="ignore"), suppress(np.linalg.LinAlgError, ValueError):
        for _ in islice(steps(H, c, t, b), _FLOAT_STEPS_PER_COLUMN * len(b)):
            pass
    return np.array([Surd.of(v).value if np.isfinite(v) else fmpq(0) for v in b.tolist()])


def steps(H: Array, c: Array, t: Array, b: Array) -> Iterator[None]:
    """Moves b in place, and ends at the minimum. The columns where b is not 0 must be independent.

    They stay so. Every step lowers the objective, so no pattern of signs is solved for twice.
    """
    while True:
        yield
        active, direction = np.flatnonzero(b), b * 0
        block = H[np.ix_(active, active)]
        direction[active] = solve(block, (c - t * np.sign(b))[active]) - b[active]
        if not _advance(b, direction, 1):
            continue
        active, gradient = np.flatnonzero(b), c - H @ b
        excess = np.abs(gradient) - t
        entering = np.flatnonzero((b == 0) & (excess > 0))
        if not len(entering):
            return
        j = entering[np.argmax(excess[entering] ** 2 / H.diagonal()[entering])]
        direction = b * 0
        direction[active] = -solve(H[np.ix_(active, active)], H[active, j])
        direction[j] += 1
        # With no curvature, column j depends on the active ones and takes the place of one.
        curvature = H[j] @ direction
        length = excess[j] / curvature if curvature > 0 else None
        _advance(b, direction * np.sign(gradient[j]), length)


def _advance(b: Array, direction: Array, length: Any) -> bool:
    """Go so far, or until a coefficient reaches zero. Whether it went the whole way."""
    falling = np.flatnonzero(b * direction < 0)
    limits = -b[falling] / direction[falling]
    step = min(limits.tolist() + ([] if length is None else [length]))
    b += step * direction
    b[falling[limits == step]] *= 0
    return length is not None and bool(step == length)
