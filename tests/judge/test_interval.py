"""Arithmetic on intervals encloses every result that its operands allow, and little more."""

import operator
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from refimpl.exact.arithmetic import exp, expm1, log, sqrt
from refimpl.exact.distributions import f_tail, normal_cdf, t_tail
from refimpl.judge.claim import at_most, equal
from refimpl.judge.interval import Interval

pytestmark = pytest.mark.filterwarnings("ignore")

VALUES = st.floats(1e-6, 1e6) | st.floats(-1e6, -1e-6) | st.just(0.0)
BANDS = st.builds(Interval, VALUES, st.just(0.0) | st.floats(1e-12, 10))
OPERATORS = [operator.add, operator.sub, operator.mul, operator.truediv]


def ends(band, number=Fraction):
    value, radius = number(float(band.value)), number(float(band.radius))
    return value - radius, value + radius


@pytest.mark.parametrize("operation", OPERATORS)
@given(BANDS, BANDS)
def test_the_radius_is_the_furthest_corner(operation, left, right):
    assume(operation is not operator.truediv or abs(right.value) > 2 * right.radius)
    result = operation(left, right)
    centre = Fraction(float(result.value))
    furthest = float(max(abs(operation(a, b) - centre) for a in ends(left) for b in ends(right)))
    assert furthest <= result.radius * (1 + 1e-14)
    assert result.radius <= furthest * (1 + 1e-14) + 5e-16 * abs(result.value)


def test_a_divisor_that_may_be_zero_leaves_nothing_known():
    assert equal("", Interval(1.0) / Interval(0.5, 0.5), 42).assess() == (None, None)


@pytest.mark.parametrize(
    ("function", "true"),
    [
        (sqrt, mpmath.sqrt),
        (log, mpmath.log),
        (exp, mpmath.exp),
        (expm1, mpmath.expm1),
        (normal_cdf, mpmath.ncdf),
        (lambda t: t_tail(t, 1), lambda t: mpmath.acot(t) / mpmath.pi),
        (lambda f: f_tail(f, 2, 2), lambda f: 1 / (1 + f)),
    ],
)
@given(st.floats(0.01, 5), st.floats(1e-6, 0.9))
def test_a_monotone_function_reaches_its_further_end(function, true, value, share):
    band = Interval(value, value * share)
    result = function(band)
    with mpmath.workdps(40):
        furthest = max(abs(true(end) - float(result.value)) for end in ends(band, mpmath.mpf))
    assert result.radius == pytest.approx(float(furthest), rel=1e-8, abs=1e-14)


@pytest.mark.parametrize("seed", range(5))
def test_products_and_sums_of_arrays_enclose_every_choice_of_ends(seed):
    rng = np.random.default_rng(seed)
    left, right = (Interval(rng.normal(size=s), rng.random(s) / 10) for s in ((2, 3), (3, 2)))
    product, total, used = left @ right, left.sum(axis=1), []
    for _ in range(2000):
        a, b = (x.value + x.radius * rng.choice([-1, 1], x.value.shape) for x in (left, right))
        shares = (
            abs(a @ b - product.value) / product.radius,
            abs(a.sum(1) - total.value) / total.radius,
        )
        used.append([share.max() for share in shares])
    assert 0.8 < np.max(used, axis=0).min() <= np.max(used) <= 1


def test_a_sum_allows_for_its_own_rounding():
    total = Interval([1e16, 1.0, -1e16]).sum()
    assert abs(total.value - 1) <= total.radius


def test_an_unknown_statistic_has_an_unknown_tail():
    assert (
        t_tail(Interval(2.0, np.inf), 5).radius
        == f_tail(Interval(2.0, np.inf), 1, 5).radius
        == np.inf
    )


@pytest.mark.parametrize(
    ("claim", "true"),
    [
        (equal("", Interval(1, 0.25), Interval(1.5, 0.25)), True),
        (equal("", Interval(1, 0.25), Interval(1.5, 0.24)), False),
        (equal("", Interval([1, np.nan], 0.25), 1), False),
        (equal("", Interval([1, np.nan], [0.25, np.inf]), 1), True),
        (at_most("", Interval(-9), 1), True),
        (at_most("", Interval(1.5, 0.25), 1), False),
    ],
)
def test_a_claim_holds_where_its_sides_overlap(claim, true):
    assert (claim.assess()[1] is None) is true
