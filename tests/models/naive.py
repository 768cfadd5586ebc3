"""What the naive oracles share: fractions and mpmath, and no code of the reference."""

from fractions import Fraction
from functools import cache
from math import inf, isqrt, nan
from typing import NamedTuple

import mpmath

mp = mpmath.MPContext()

# Enough for 1 - (1 - p) to keep 300 bits of the least subnormal p.
mp.prec = 1400


class Root(NamedTuple):
    """The square root of `square`, negated if `sign` is negative."""

    square: object
    sign: object = 1


def double(value):
    """The nearest double, of a value or of each in nested lists."""
    if isinstance(value, list):
        return [double(v) for v in value]
    if isinstance(value, Root):
        size = double(sqrt(value.square))
        return -size if value.sign < 0 else size
    try:
        return float(value)
    except OverflowError:
        return inf if value > 0 else -inf


def sqrt(q, bits=400):
    """The root, or the middle of the last-place interval that holds it, which rounds alike."""
    if isinstance(q, float):
        return q**0.5
    scale = Fraction(2) ** (bits - (q.numerator.bit_length() - q.denominator.bit_length()) // 2)
    floor, rest = divmod(q.numerator * scale**2, q.denominator)
    root = isqrt(floor)
    return (root if root**2 == floor and not rest else root + Fraction(1, 2)) / scale


def divide(a, b):
    if a != a or b != b or a == b == 0:
        return nan
    return Fraction(a) / b if b else inf if a > 0 else -inf


def times(a, b):
    return nan if a != a or b != b else a * b


def dot(*vectors):
    total = Fraction(0)
    for first, *others in zip(*vectors, strict=True):
        for other in others:
            first *= other
        total += first
    return total


def real(q):
    return mp.mpf(q.numerator) / q.denominator


def fraction(x):
    """Drops the last bits, which are noise, so that an exact tie is still one."""
    with mp.workprec(1300):
        x = +x
    return int(mp.sign(x)) * abs(int(x.man)) * Fraction(2) ** int(x.exp)


def beta_cdf(x, a, b):
    """The regularized incomplete beta function, by its series of positive terms."""
    if 2 * x > 1:
        return max(1 - beta_cdf(1 - x, b, a), mp.zero)
    series = mp.hyper([a + b, 1], [a + 1], real(x), maxterms=10**6)
    return real(x) ** a * real(1 - x) ** b * series / (a * mp.beta(a, b))


def f_tail(f, df1, df2):
    if f != f or f == inf:
        return nan if f != f else Fraction(0)
    tail = beta_cdf(Fraction(df2) / (df2 + df1 * f), mp.mpf(df2) / 2, mp.mpf(df1) / 2)
    # Far below any double; as a Fraction it could have millions of digits.
    return fraction(tail) if tail > mp.ldexp(1, -5000) else Fraction(0)


@cache
def t_quantile(df):
    """The t whose two tails hold 5/100, by Newton's method, which rises to it from the left."""
    t = mp.mpf(1.9)
    while True:
        density = (1 + t**2 / df) ** (-(df + 1) / 2) / (mp.sqrt(df) * mp.beta(df / 2, 0.5))
        step = real(f_tail(fraction(t**2), 1, df) - Fraction(5, 100)) / (2 * density)
        t += step
        if abs(step) < 1e-100:
            return fraction(t)


def invert(matrix):
    """Gauss-Jordan on a Gram matrix; None if it is singular."""
    p = len(matrix)
    rows = [row + [Fraction(i == j) for j in range(p)] for i, row in enumerate(matrix)]
    for k in range(p):
        if not rows[k][k]:
            return None
        pivot = [v / rows[k][k] for v in rows[k]]
        rows = [[v - row[k] * u for v, u in zip(row, pivot, strict=True)] for row in rows]
        rows[k] = pivot
    return [row[p:] for row in rows]


def total(terms):
    """Unlike denominators make the exact sum huge, so a long one is taken only near a tie."""
    if any(t != t for t in terms):
        return nan
    if len(terms) > 20:
        reals = [real(t) for t in terms]
        near, slack = fraction(mp.fsum(reals)), fraction(mp.fsum(reals, absolute=True)) / 2**1000
        low, high = ([v, Root(abs(v))] for v in (near - slack, near + slack))
        if double(low) == double(high):
            return near
    return sum(terms, Fraction(0))


def quotient_root(square, by, sign):
    """A deletion measure: NaN where it would be infinite."""
    return Root(square / by, sign) if by == by and by else nan
