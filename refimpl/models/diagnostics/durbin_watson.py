"""The distribution of Durbin and Watson's d = e'Ae / e'e under independent normal errors.

A is the matrix of second differences, and M projects on the residuals. Then d is a mean of the
eigenvalues of MAM, weighted by independent chi-squared variables.
"""

import math

import numpy as np

from refimpl.estimation.rowwise import Indices
from refimpl.exact.arithmetic import Arithmetic, Number, precision, sqrt, square
from refimpl.exact.columns import Doubles
from refimpl.exact.distributions import normal_cdf, t_two_tails
from refimpl.exact.rounding import FINE
from refimpl.exact.sequences import as_balls, total
from refimpl.exact.surd import Surd
from refimpl.exact.threads import serial_blas
from refimpl.models.diagnostics.basis import Basis

_STEP, _REACH = 1 / 16, 90  # of the trapezoid rule; the integrand falls at least as exp(-v / 2)
_SAME_EIGENVALUE = 1e-12


def normal_p_value(
    d: Number, basis: Basis | None, rows: Indices, alternative: str, arithmetic: Arithmetic
) -> Number:
    """By the normal distribution that has the exact mean and variance of d."""
    n, df = len(rows), len(rows) - (basis.rank if basis else 0)
    first, second = arithmetic.number(2 * n - 2), arithmetic.number(6 * n - 8)  # tr A and tr AA
    if basis:
        cross: Number = 0
        lengths: Number = 0
        padded = np.pad(rows, 1, mode="edge")
        with serial_blas():
            for block in basis.blocks(n):
                columns = basis.at(padded[block.start : block.stop + 2], arithmetic)
                steps = columns[1:] - columns[:-1]
                bends = steps[:-1] - steps[1:]
                cross += as_balls(columns[1:-1].T @ bends)
                lengths += total(square(bends))
        squares = basis.squares(arithmetic)
        shares = cross / squares
        first -= shares.diagonal().sum()
        second += (shares * shares.T).sum() - 2 * (lengths / squares).sum()
    z = (d - first / df) / sqrt((second - square(first) / df) * 2 / (df * (df + 2)))
    if isinstance(z, Surd) and not z.is_finite():
        return Surd(math.nan)
    if alternative == "two.sided":
        return t_two_tails(z, math.inf)
    return normal_cdf(z if alternative == "greater" else -z)


def exact_p_value(d: float, basis: Basis | None, rows: Indices, alternative: str) -> float:
    """By the exact distribution, evaluated in doubles."""
    complement = np.eye(len(rows))
    if basis:
        # Made orthonormal before they are rounded, so the design's conditioning costs no digits.
        with precision(FINE.bits):
            columns = (basis.at(rows, FINE) / sqrt(basis.squares(FINE))).astype(np.float64)
        complement = np.linalg.qr(columns, mode="complete")[0][:, basis.rank :]
    steps = np.diff(complement, axis=0)
    excess = np.linalg.eigvalsh(steps.T @ steps) - d
    if np.ptp(excess) < _SAME_EIGENVALUE:  # d cannot vary
        return math.nan
    lower, upper = probability_below_zero(excess), probability_below_zero(-excess)
    return min(1.0, {"greater": lower, "less": upper}.get(alternative, 2 * min(lower, upper)))


def probability_below_zero(weights: Doubles) -> float:
    """For a weighted sum of independent chi-squared variables on 1 df.

    The moment generating function is inverted along the line through its saddle point, where the
    integrand does not cancel, so a tiny tail keeps its relative accuracy.

    >>> round(probability_below_zero(np.array([-1.0, -1, 3, 3])), 14)
    0.25
    """
    from scipy.optimize import brentq

    if weights.min() >= 0:
        return 0.0
    scaled = weights / -weights.min()  # the generating function is prod(1 + s scaled)^(-1/2)
    saddle = brentq(lambda s: (scaled / (1 + s * scaled)).sum() / 2 + 1 / s, 1e-9, 1 - 1e-9)
    pulls = scaled / (1 + saddle * scaled)
    width = 1 / math.sqrt(pulls @ pulls / 2 + 1 / saddle**2)
    v = np.arange(0, _REACH, _STEP)
    rise = 1j * width * np.sinh(v)
    heights = np.exp(-np.log(1 + np.outer(rise, pulls)).sum(axis=1) / 2) / (saddle + rise)
    terms = heights.real * width * np.cosh(v)
    area = (terms.sum() - terms[0] / 2) * _STEP
    return float(np.exp(-np.log1p(saddle * scaled).sum() / 2) * area / math.pi)
