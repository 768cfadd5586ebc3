"""The search and the proof serve an objective that is no GLM: nonlinear least squares."""

from functools import cached_property

import mpmath
import numpy as np
import pytest

from refimpl.estimation.maximum import Maximum, Objective
from refimpl.estimation.newton import Point
from refimpl.estimation.precise_newton import Evaluation
from refimpl.exact.arithmetic import Arithmetic, exp
from refimpl.exact.rounding import TO_DOUBLE

X, Y = np.array([1.0, 2, 3, 5, 8]), np.array([2.0, 3.5, 4, 5.25, 5.5])


class Saturation(Point, Evaluation):
    """y = a (1 - exp(-b x)), in doubles or in balls."""

    def __init__(self, coef):
        self.coef, (a, b) = coef, coef
        decay = exp(X * -b)
        self.residuals = Y - (1 - decay) * a
        self.slopes = np.array([1 - decay, X * decay * a])
        self.bends = np.array([[0 * decay, X * decay], [X * decay, -X * X * decay * a]])

    def at(self, coef):
        return Saturation(coef)

    def information(self, observed):
        return self.observed_information if observed else self.expected_information

    deviance = cached_property(lambda self: self.residuals @ self.residuals)
    log_lik = cached_property(lambda self: -self.deviance / 2)
    score = cached_property(lambda self: self.slopes @ self.residuals)
    expected_information = cached_property(lambda self: self.slopes @ self.slopes.T)
    observed_information = cached_property(
        lambda self: self.expected_information - self.bends @ self.residuals
    )


class LeastSquares(Objective):
    from_search = Arithmetic(64).array(np.eye(2))

    def at(self, coef, arithmetic):
        return Saturation(coef)


def rss(a, b):
    return sum(
        (y - a * (1 - mpmath.exp(-b * x))) ** 2 for x, y in zip(X.tolist(), Y.tolist(), strict=True)
    )


def slope(order):
    return lambda a, b: mpmath.diff(rss, (a, b), order)


@pytest.mark.parametrize("steps_in_doubles", [50, 0])
def test_the_minimum_and_a_profile_limit_are_correctly_rounded(steps_in_doubles):
    maximum = Maximum(LeastSquares(), *Saturation(np.array([4.0, 1.0])).climbed(steps_in_doubles))
    coef = TO_DOUBLE.settle(lambda arithmetic: maximum.at(arithmetic).coef)
    end = TO_DOUBLE.settle(lambda arithmetic: maximum.profile_end(0, 1, 0.25, arithmetic))
    with mpmath.workdps(50):
        best = mpmath.findroot([slope((1, 0)), slope((0, 1))], (5.7, 0.4))
        limit = mpmath.findroot(
            [lambda a, b: rss(a, b) - rss(*best) - 0.25, slope((0, 1))], (6.3, 0.35)
        )
    assert coef.tolist() == [float(value) for value in best]
    assert end == float(limit[0])
