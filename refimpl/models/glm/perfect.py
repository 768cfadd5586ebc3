"""Proves that a model passes through every response. Balls cannot: they only show that it nearly does.

The link of each response is written as a rational combination of a few constants, such as the
logarithms of coprime integers. The fit is perfect if the design spans the multipliers of each one.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from flint import fmpq

from refimpl.estimation.maximum import Maximum
from refimpl.exact.arithmetic import entries, precision, rational_matrix
from refimpl.exact.columns import Columns
from refimpl.exact.gram import Rationals
from refimpl.exact.radicals import Radicals
from refimpl.exact.rounding import FINE
from refimpl.exact.surd import ball
from refimpl.models.glm.likelihood import Likelihood

_ONE = "one"
# The multiplier of each constant, by any label for it.
Combination = dict[object, fmpq | int]


def perfect_coefficients(likelihood: Likelihood, maximum: Maximum) -> Rationals | None:
    """Each coefficient as a row of multipliers of the constants; None unless the fit is perfect."""
    if not _nearly_perfect(likelihood, maximum):
        return None
    rows = likelihood.formulas(None, Columns.rationals, likelihood.rows)
    responses = list(set(rows.y))
    expand = _EXPANSIONS.get(rows.link.name, _unrelated)
    linked = dict(zip(responses, expand(responses), strict=True))
    constants = [_ONE, *{constant for terms in linked.values() for constant in terms} - {_ONE}]
    targets = np.array([[linked[y].get(c, 0) for c in constants] for y in rows.y], dtype=object)
    targets[:, 0] -= rows.offset
    design, wanted = rational_matrix(rows.design), rational_matrix(targets)
    coef = (design.transpose() * design).solve(design.transpose() * wanted)
    return entries(coef) if design * coef == wanted else None


def _nearly_perfect(likelihood: Likelihood, maximum: Maximum) -> bool:
    if not len(likelihood.rows) or not np.isnan(likelihood.data.edges[likelihood.rows]).all():
        return False
    with precision(FINE.bits), np.errstate(all="ignore"):
        point = likelihood.surface.at(maximum.top.coef if maximum.top else np.zeros(0))
        if not np.abs(point.rows.residuals).max() <= 1e-6 * np.abs(point.surface.y).max():
            return False
        pearson = ball(likelihood.at(maximum.at(FINE).coef, FINE).pearson)
        return pearson.is_finite() and not pearson > 0


def _coprime_base(numbers: list[int]) -> list[int]:
    """Coprime integers whose powers multiply to each of the numbers. It needs no factoring."""
    base: list[int] = []
    while numbers:
        number = numbers.pop()
        if shared := next((factor for factor in base if math.gcd(factor, number) > 1), None):
            common = math.gcd(shared, number)
            base.remove(shared)
            numbers += [common, shared // common, number // common]
        elif number > 1:
            base.append(number)
    return base


def _multiplicity(factor: int, number: int) -> int:
    count = 0
    while number % factor == 0:
        count, number = count + 1, number // factor
    return count


def _logarithms(values: Sequence[fmpq]) -> list[Combination]:
    ratios = [(int(value.p), int(value.q)) for value in values]
    base = _coprime_base([part for ratio in ratios for part in ratio])
    return [
        {factor: _multiplicity(factor, top) - _multiplicity(factor, bottom) for factor in base}
        for top, bottom in ratios
    ]


def _square_roots(values: Sequence[fmpq]) -> list[Combination]:
    return [{_ONE: ones, **dict(enumerate(others))} for ones, *others in Radicals(values).roots]


def _unrelated(values: Sequence[fmpq]) -> list[Combination]:
    """Sound for any link: equal responses have equal linear predictors."""
    return [{value: 1} for value in values]


_EXPANSIONS: dict[str, Callable[[Sequence[fmpq]], list[Combination]]] = {
    "identity": lambda ys: [{_ONE: y} for y in ys],
    "inverse": lambda ys: [{_ONE: 1 / y} for y in ys],
    "1/mu^2": lambda ys: [{_ONE: 1 / y**2} for y in ys],
    "sqrt": _square_roots,
    "log": _logarithms,
    "logit": lambda ys: _logarithms([y / (1 - y) for y in ys]),
    "probit": lambda ys: [{min(y, 1 - y): (2 * y > 1) - (2 * y < 1)} for y in ys],
}
