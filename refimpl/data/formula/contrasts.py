"""The columns that stand for a factor. Each coding gives (name suffix, value at each level)."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

import numpy as np

from refimpl.data.formula.values import Array
from refimpl.spec.errors import InputError, unknown

ContrastColumns = Iterator[tuple[str, Array]]
MAX_POLY_LEVELS = 95  # as in R


def indicators(levels: Sequence[str]) -> ContrastColumns:
    return zip(levels, np.eye(len(levels), dtype=np.int8), strict=True)


def _treatment(levels: Sequence[str]) -> ContrastColumns:
    return zip(levels[1:], np.eye(len(levels), dtype=np.int8)[1:], strict=True)


def _sum(levels: Sequence[str]) -> ContrastColumns:
    identity = np.eye(len(levels), dtype=np.int8)
    return ((str(k + 1), row - identity[-1]) for k, row in enumerate(identity[:-1]))


def _helmert(levels: Sequence[str]) -> ContrastColumns:
    codes = np.arange(len(levels))
    return ((str(k), k * (codes == k) - (codes < k)) for k in range(1, len(levels)))


def _poly(levels: Sequence[str]) -> ContrastColumns:
    """The discrete Chebyshev polynomials, from their recurrence in rationals, with unit norm."""
    n = len(levels)
    if n > MAX_POLY_LEVELS:
        raise InputError(f"polynomial contrasts allow {MAX_POLY_LEVELS} levels, but there are {n}")
    x = np.array([Fraction(2 * i + 1 - n, 2) for i in range(n)])
    previous, current = np.ones(n, object), x
    for k in range(1, n):
        squared_norm = current @ current
        unit = [math.sqrt(p * p / squared_norm) * (-1 if p < 0 else 1) for p in current]
        yield {1: ".L", 2: ".Q", 3: ".C"}.get(k, f"^{k}"), np.array(unit)
        step = Fraction(k * k * (n * n - k * k), 4 * (4 * k * k - 1))
        previous, current = current, x * current - step * previous


CONTRASTS: dict[str, Callable[[Sequence[str]], ContrastColumns]] = {
    "treatment": _treatment,
    "sum": _sum,
    "helmert": _helmert,
    "poly": _poly,
}


def contrast_named(spelling: object) -> str:
    name = str(spelling).removeprefix("contr.")
    if name not in CONTRASTS:
        raise InputError(unknown("contrast", name, CONTRASTS))
    return name
