"""M-estimation. u is the weighted residual over the scale."""

from typing import Any

import numpy as np

from refimpl.vocabulary import (
    Claims,
    Data,
    Fit,
    Number,
    assume,
    equal,
    identity,
    problems,
    relation,
    sqrt,
)

SHORT = problems(max_rows=200)


def least_squares(problem: Data) -> Any:
    """The exact fit from which the reweighting starts."""
    return problem.exact.whitened.linear


def mad(fit: Fit, problem: Data) -> Number:
    return problem.definitions.mad(sqrt(problem.weights) * fit.residuals)


def standardised(fit: Fit, problem: Data) -> Number:
    scale = fit.scale if fit.offers("scale") else mad(fit, problem)
    return sqrt(problem.weights) * fit.residuals / scale


@identity("rlm.estimating-equation-holds")
def estimating_equation_holds(fit: Fit, problem: Data) -> Claims:
    """X' sqrt(W) psi(u) = 0."""
    pulls = sqrt(problem.weights) * problem.definitions.psi(standardised(fit, problem))
    yield equal("X' sqrt(W) psi(u)", pulls @ problem.design, 0)


@identity("rlm.scale-is-the-mad")
def scale_is_the_mad(fit: Fit, problem: Data) -> Claims:
    """The scale is the median size of the weighted residuals, over 0.6745."""
    yield equal("scale", fit.scale, mad(fit, problem))


@identity("rlm.weights-are-psi-over-u")
def weights_are_psi_over_u(fit: Fit, problem: Data) -> Claims:
    """The robust weight of a row is psi(u) / u."""
    u = standardised(fit, problem)
    yield equal("robust_weights * u", fit.robust_weights * u, problem.definitions.psi(u))


@relation("rlm.units-of-y-carry-through", over=SHORT)
def units_of_y_carry_through(fit: Fit, problem: Data) -> Claims:
    """Multiplying y by c multiplies the coefficients by c, and the scale and errors by |c|."""
    c = problem.pick((-1.0, 2.0**20, -(2.0**-20), 8.0))
    other = fit.refit(y=problem.y * c)
    for name, new, old in fit.shared(other, "coef fitted scale se"):
        yield equal(name, new, old * (abs(c) if name in ("scale", "se") else c))


@relation("rlm.a-linear-shift-carries-through", over=problems(ordinary=True, max_rows=200))
def a_linear_shift_carries_through(fit: Fit, problem: Data) -> Claims:
    """Adding X g to y adds g to the coefficients, and changes no residual."""
    shift = least_squares(problem).coef * problem.pick((1, -3))
    other = fit.refit(y=problem.y + problem.design @ shift)
    yield equal("coef", other.coef, fit.coef + shift)
    yield from fit.unchanged_in(other, "residuals scale se robust_weights")


@relation("rlm.row-order-does-not-matter", over=SHORT)
def row_order_does_not_matter(fit: Fit, problem: Data) -> Claims:
    """Shuffling the rows changes no estimate."""
    other = fit.refit(rows=problem.random().permutation(problem.rows))
    yield from fit.unchanged_in(other, "coef scale se")


@relation("rlm.a-far-outlier-has-bounded-effect", over=problems(ordinary=True, max_rows=200))
def a_far_outlier_has_bounded_effect(fit: Fit, problem: Data) -> Claims:
    """Once a response is beyond the last knot of psi, moving it further changes nothing."""
    exact, y = problem.exact, problem.y.value
    row = least_squares(problem).hat.argmin()
    unit = problem.pick((1, -1)) * exact.scale / np.sqrt(problem.weights.value[row])
    far, farther = (
        fit.refit(y=np.where(np.arange(problem.rows) == row, exact.fitted + k * unit, y))
        for k in (30, 1000)
    )
    # From starts so far apart, even the exact iteration may reach two different solutions.
    first, second = far.problem, farther.problem
    assume(first.solvable and second.solvable)
    assume(abs(first.exact.search.scale / second.exact.search.scale - 1) < 1e-9)
    yield from far.unchanged_in(farther, "coef scale se")
