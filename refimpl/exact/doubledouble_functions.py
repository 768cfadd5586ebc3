"""The functions of `arithmetic`, for double-doubles."""

from functools import cache
from typing import Any

import numpy as np
from flint import arb

from refimpl.exact.arithmetic import (
    exp,
    expm1,
    log,
    precision,
    side_by_side,
    signed_root,
    sqrt,
    sum_runs,
)
from refimpl.exact.distributions import normal_cdf
from refimpl.exact.doubledouble import ROUNDOFF, UNDERFLOW, DoubleDouble, fields, normalised

_STEPS = 1024  # of the table of powers of two


@sqrt.register(DoubleDouble)
def _(x: DoubleDouble) -> DoubleDouble:
    root = np.sqrt(np.where(x.radius <= x.high / 2, x.high, np.nan))
    remainder, divisor = x - DoubleDouble.of(root) * root, root + (root == 0)
    radius = remainder.radius / divisor + ROUNDOFF * root
    return normalised(root, remainder.high / (2 * divisor), radius)


@sum_runs.register
def _(x: DoubleDouble, starts: Any) -> DoubleDouble:
    """Pairwise within each run: every round adds to an entry the one that is `gap` after it."""
    x = DoubleDouble(*(np.array(field) for field in fields(x)))
    lengths = np.diff(starts, append=len(x.high))
    position = np.arange(len(x.high)) - np.repeat(starts, lengths)
    remaining = np.repeat(lengths, lengths) - position
    for gap in 1 << np.arange(int(lengths.max()).bit_length()):
        rows = np.flatnonzero((position % (2 * gap) == 0) & (remaining > gap))
        x[rows] += x[rows + gap]
    return x[starts]


@side_by_side.register
def _(left: DoubleDouble, right: DoubleDouble) -> DoubleDouble:
    return DoubleDouble(
        *(np.stack(pair, -1) for pair in zip(fields(left), fields(right), strict=True))
    )


@cache
def _exp_constants() -> tuple[DoubleDouble, DoubleDouble, DoubleDouble]:
    with precision(192):
        step = arb.const_log2() / _STEPS
        powers = np.array([(step * k).exp() for k in range(_STEPS)])
        return DoubleDouble.of(step), DoubleDouble.of(powers), DoubleDouble.of(1 / arb(6))


@exp.register(DoubleDouble)
def _(x: DoubleDouble) -> Any:
    """A tabulated power of two, times a short series in what is left."""
    step, powers, sixth = _exp_constants()
    usable = (np.abs(x.high) < 700) & (x.radius < 1e-6)
    steps = np.rint(np.where(usable, x.high, 0) / step.high)
    r = x - step * steps
    # From the fourth power on, the terms are so small that doubles serve.
    tail = r.high * (
        1 / 24 + r.high * (1 / 120 + r.high * (1 / 720 + r.high * (1 / 5040 + r.high / 40320)))
    )
    series = ((sixth + DoubleDouble(tail, 0 * tail, 2.0**-65 + r.radius)) * r + 0.5) * r * r + r + 1
    doublings, fraction = np.divmod(steps.astype(np.intc), _STEPS)
    high, low, radius = (np.ldexp(field, doublings) for field in fields(series * powers[fraction]))
    # Far below the range of doubles, the value is zero to within underflow.
    vanishes = x.high + x.radius < -699
    high, low = (np.where(vanishes, 0, np.where(usable, part, np.nan)) for part in (high, low))
    return DoubleDouble(high, low, np.where(vanishes, 0, radius) + UNDERFLOW)


@expm1.register(DoubleDouble)
def _(x: DoubleDouble) -> Any:
    return exp(x) - 1


@log.register(DoubleDouble)
def _(x: DoubleDouble) -> Any:
    """One step of correction to the logarithm in doubles."""
    guess = DoubleDouble.of(np.log(x.high))
    t = x * exp(-guess) - 1
    size = np.abs(t.high) + t.radius
    error = np.where(size < 1e-9, size * (t.radius + size * (2.0**-50 + size)), np.nan)
    return guess + t - DoubleDouble(t.high**2 / 2, 0 * size, error)


@signed_root.register(DoubleDouble)
def _(square: DoubleDouble, sign: DoubleDouble) -> Any:
    return sqrt(square) * np.where(np.abs(sign.high) > 2 * sign.radius, np.sign(sign.high), np.nan)


@normal_cdf.register(DoubleDouble)
def _(x: DoubleDouble) -> DoubleDouble:
    with precision(128):
        return DoubleDouble.of(normal_cdf(x.balls()))
