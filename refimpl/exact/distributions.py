"""Tails and quantiles of Student's t and Fisher's F, as balls with full relative accuracy."""

import math
from functools import lru_cache, singledispatch

from flint import acb, arb, ctx, fmpq

from refimpl.exact.arithmetic import Number, each, precision
from refimpl.exact.surd import Surd, ball

_GUARD_BITS = 24
_MAX_TERMS = 1 << 26


@singledispatch
def f_tail(f: Number, df1: int, df2: int) -> Number:
    """P(F > f). R: `pf(f, df1, df2, lower.tail = FALSE)`."""
    return each(lambda value: _f_tail(value, df1, df2), f)


@singledispatch
def t_two_tails(t: Number, df: float) -> Number:
    """P(|T| > |t|). R: `2 * pt(-abs(t), df)`."""
    return f_tail(t * t, 1, int(df))


@singledispatch
def t_tail(t: Number, df: float) -> Number:
    """P(T > t) for a scalar t. R: `pt(t, df, lower.tail = FALSE)`."""
    half = t_two_tails(t, df) / 2
    size = t.value if isinstance(t, Surd) else t
    if size < 0:
        return 1 - half
    return half if size >= 0 or isinstance(t, Surd) else arb.nan()


def t_critical(level: fmpq, df: int) -> Number:
    """The q with P(|T| < q) = level. R: `qt((1 + level) / 2, df)`."""
    return _t_critical(level, df, ctx.prec) if df > 0 else Surd(math.nan)


@lru_cache(maxsize=512)
def _t_critical(level: fmpq, df: int, bits: int) -> arb:
    from scipy.special import stdtrit

    alpha = 1 - level
    a, b = df / 2, 0.5
    with precision(bits + 2 * _GUARD_BITS + alpha.height_bits()):
        q = arb(float(-stdtrit(df, float(arb(alpha)) / 2))).max(arb(level) / 2).mid()
        for _ in range(bits.bit_length() + 8):
            step = (_beta_tail(q * q / df, a, b) - alpha) * q / (2 * _kernel(q * q / df, a, b))
            q = (q + step).mid()
            if abs(step) < q * arb((1, -bits - 2)):
                break
        # Newton's method only proposes; the tail at each end proves the enclosure.
        enclosure = q * arb(1, (1, -bits))
        low, high = enclosure.lower(), enclosure.upper()
        proved = _beta_tail(low * low / df, a, b) > alpha > _beta_tail(high * high / df, a, b)
    return enclosure if proved else arb.nan()


def _f_tail(f: Number, df1: int, df2: int) -> Number:
    if df1 <= 0 or df2 <= 0:
        return Surd(math.nan)
    if isinstance(f, Surd):
        if not f.is_finite():
            return Surd.of(0) if f.value > 0 else f
        if f == 0:
            return Surd.of(1)
        if (closed_form := _algebraic_tail(f * df1 / df2, df1, df2)) is not None:
            return closed_form
    return _beta_tail(ball(f) * df1 / df2, df2 / 2, df1 / 2)


def _algebraic_tail(odds: Surd, df1: int, df2: int) -> Number | None:
    """With an even df the tail is a finite sum. It can be rational, and so an exact tie."""
    x = 1 / (1 + odds)
    if df1 + df2 > 200 or (df1 % 2 and df2 % 2):
        return None
    if df1 % 2:
        other_tail = _algebraic_tail(1 / odds, df2, df1)
        return None if other_tail is None else 1 - other_tail
    term, total = x.sqrt() ** df2, Surd.of(0)
    for k in range(df1 // 2):
        total += term
        term *= (1 - x) * (df2 + 2 * k) / (2 * k + 2)
    return total if isinstance(total, Surd) and not total.root else None


def _beta_tail(odds: arb, a: float, b: float) -> arb:
    """The regularised incomplete beta function I_x(a, b) at x = 1 / (1 + odds).

    flint's own function takes up to 100 ms at large df. Both series below have positive terms; the
    shorter is summed, with extra bits where it is subtracted from 1.
    """
    if not (odds > 0 and odds.is_finite()):
        return arb.nan()
    # Summed at the midpoint, so that the subtraction does not magnify the radius of the odds.
    point, drift = odds.mid(), odds.rad() / odds
    if not drift * (a + b) < 0.25:  # then the kernel varies by less than a factor of 2
        return arb.nan()
    log_x, log_rest = -float(point.log1p()), -float((1 / point).log1p())
    bits, cancelled = ctx.prec, 0
    if log_x < math.log(a / (a + b)):
        log_tail = a * log_x + b * log_rest - _log_beta(a, b) - math.log(a)
        cancelled = max(0, math.ceil(-log_tail / math.log(2)))
    direct = _terms_needed(a, b, log_x, bits)
    complement = _terms_needed(b, a, log_rest, bits + cancelled) if direct > 100 else _MAX_TERMS
    subtract = complement * (1 + cancelled / bits) < direct
    with precision(bits + _GUARD_BITS + cancelled * subtract):
        kernel = _kernel(point, a, b)
        if subtract:
            tail = 1 - kernel * _series(b, a, point / (1 + point), complement)
        else:
            tail = kernel * _series(a, b, 1 / (1 + point), direct)
    return tail + arb(0, (2 * kernel * drift).abs_upper())


def _kernel(odds: arb, a: float, b: float) -> arb:
    """x^a (1 - x)^b / B(a, b), which is minus the tail's derivative by log(odds)."""
    return (b * odds.log() - (a + b) * odds.log1p() - _log_beta_ball(a, b, ctx.prec)).exp()


def _series(a: float, b: float, x: arb, terms: int) -> arb:
    """2F1(a + b, 1; a + 1; x) / a. flint bounds the terms that are left off."""
    return acb(x).hypgeom([a + b, 1], [a + 1], n=terms).real / a


def _terms_needed(a: float, b: float, log_x: float, bits: int) -> int:
    """A length of `_series` that leaves off less than 2^-bits; it affects only the radius."""
    if b <= 1 and log_x < -1e-9:  # each term is at most x times the last
        geometric = (bits * math.log(2) - math.log(-math.expm1(log_x))) / -log_x
        return min(_MAX_TERMS, 2 + math.ceil(max(geometric, -2 / log_x)))
    log_first = math.lgamma(a + b) - math.lgamma(a + 1)
    terms = 16
    while terms < _MAX_TERMS:
        log_term = (
            math.lgamma(a + b + terms) - math.lgamma(a + 1 + terms) - log_first + terms * log_x
        )
        log_ratio = math.log1p(abs(b - 1) / (a + 1 + terms)) + log_x
        if log_ratio < 0 and log_term - math.log(-math.expm1(log_ratio)) < -bits * math.log(2):
            break
        terms += terms // 2
    return terms


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


@lru_cache(maxsize=512)
def _log_beta_ball(a: float, b: float, bits: int) -> arb:
    with precision(bits + _GUARD_BITS):
        return arb(a).lgamma() + arb(b).lgamma() - arb(a + b).lgamma()
