"""How a linear fit follows changes of order, units and origin."""

import numpy as np

from refimpl.vocabulary import (
    Claims,
    Data,
    Fit,
    equal,
    log,
    problems,
    relation,
)

FULL_RANK = problems(full_rank=True, max_rows=200)
WITH_PREDICTORS = problems(full_rank=True, min_predictors=1, max_rows=200)
WITH_INTERCEPT = problems(intercept=True, full_rank=True, min_predictors=1, max_rows=200)
UNITS = (1000, 1e-3, 1e6, -2.54, 1e-7, 1e9, 1e-12, 60)


@relation("lm.row-order-does-not-matter", over=problems(max_rows=2000))
def row_order_does_not_matter(fit: Fit, problem: Data) -> Claims:
    """Shuffling the rows shuffles the fitted values and changes nothing else."""
    order = problem.random().permutation(problem.rows)
    shuffled = fit.refit(rows=order)
    yield from fit.unchanged_in(shuffled, "coef se rss r_squared log_lik se_hc3")
    for name, after, before in fit.shared(shuffled, "fitted hat"):
        yield equal(name, after[np.argsort(order)], before)


@relation("lm.column-order-does-not-matter", over=problems(min_predictors=2, max_rows=200))
def column_order_does_not_matter(fit: Fit, problem: Data) -> Claims:
    """Reversing the predictors reverses their coefficients and changes nothing else."""
    first = int(problem.intercept)
    order = [*range(first), *reversed(range(first, len(problem.names)))]
    reverse = fit.refit(X=problem.X[:, ::-1])
    yield from fit.unchanged_in(reverse, "fitted rank rss r_squared")
    for name, after, before in fit.shared(reverse, "coef se"):
        yield equal(name, after[order], before)


@relation("lm.units-do-not-matter", over=WITH_PREDICTORS)
def units_do_not_matter(fit: Fit, problem: Data) -> Claims:
    """Rescaling x1 rescales its coefficient, and must not change any other."""
    first = int(problem.intercept)
    factors = problem.number(
        [problem.pick(UNITS) if j == first else 1 for j in range(len(problem.names))]
    )
    rescaled = fit.refit(X=problem.X * factors[first:])
    for name, after, before in fit.shared(rescaled, "coef se"):
        yield equal(name, after * (factors if name == "coef" else abs(factors)), before)
    yield from fit.unchanged_in(rescaled, "fitted rank p_value r_squared")


@relation("lm.units-of-y-scale-the-fit", over=FULL_RANK)
def units_of_y_scale_the_fit(fit: Fit, problem: Data) -> Claims:
    """Rescaling y rescales the coefficients and standard errors, and leaves the tests alone."""
    factor = problem.number(abs(problem.pick(UNITS)))
    offset = None if problem.raw.offset is None else problem.offset * factor
    rescaled = fit.refit(y=problem.y * factor, offset=offset)
    for name, after, before in fit.shared(rescaled, "coef fitted se sigma"):
        yield equal(name, after / factor, before)
    yield from fit.unchanged_in(rescaled, "statistic r_squared f_statistic")


@relation("lm.units-of-y-shift-the-log-lik", over=FULL_RANK)
def units_of_y_shift_the_log_lik(fit: Fit, problem: Data) -> Claims:
    """Rescaling y by c lowers the log-likelihood by n log(c)."""
    factor, before = problem.number(abs(problem.pick(UNITS))), fit.log_lik
    rescaled = fit.refit(y=problem.response * factor, offset=None)
    yield equal("log_lik", rescaled.log_lik, before - log(factor) * problem.definitions.n)


@relation("lm.origin-of-x-moves-only-the-intercept", over=WITH_INTERCEPT)
def origin_of_x_moves_only_the_intercept(fit: Fit, problem: Data) -> Claims:
    """Adding c to x1 lowers the intercept by c times its slope, and changes nothing else."""
    shift = abs(problem.X[:, 0]).sum() / problem.rows * problem.pick((10, -1000, 100_000))
    shifted = fit.refit(X=problem.X + problem.number(np.eye(len(problem.names) - 1)[0]) * shift)
    yield from fit.unchanged_in(shifted, "fitted rss r_squared")
    for name, after, before in fit.shared(shifted, "coef se"):
        yield equal(f"{name} of the slopes", after[1:], before[1:])
    yield equal("intercept", shifted.coef[0], fit.coef[0] - shift * fit.coef[1])


@relation("lm.origin-of-y-moves-only-the-intercept", over=WITH_INTERCEPT)
def origin_of_y_moves_only_the_intercept(fit: Fit, problem: Data) -> Claims:
    """Adding c to y adds c to the intercept, and changes nothing else."""
    shift = abs(problem.y).sum() / problem.rows * problem.pick((10, -1000, 1_000_000))
    shifted = fit.refit(y=problem.y + shift)
    yield from fit.unchanged_in(shifted, "residuals se r_squared f_statistic")
    yield equal(
        "coef", shifted.coef, fit.coef + problem.number(np.eye(len(problem.names))[0]) * shift
    )


@relation("lm.adding-x-b-to-y-adds-b", over=WITH_PREDICTORS)
def adding_x_b_to_y_adds_b(fit: Fit, problem: Data) -> Claims:
    """Adding X b to y adds b to the coefficients, and leaves the residuals alone."""
    b = abs(problem.y).sum() / abs(problem.design).sum(axis=0) * problem.pick((1, -3, 50))
    shifted = fit.refit(y=problem.y + problem.design @ b)
    yield from fit.unchanged_in(shifted, "residuals sigma se")
    yield equal("coef", shifted.coef, fit.coef + b)


@relation("lm.offset-is-a-shifted-response", over=problems(max_rows=200))
def offset_is_a_shifted_response(fit: Fit, problem: Data) -> Claims:
    """Adding the same vector to y and to the offset changes only the fitted values."""
    extra = problem.y[::-1] * 2
    shifted = fit.refit(y=problem.y + extra, offset=problem.offset + extra)
    yield from fit.unchanged_in(shifted, "coef residuals se r_squared f_statistic log_lik")
    yield equal("fitted", shifted.fitted, fit.fitted + extra)


@relation("lm.intercept-is-a-column-of-ones", over=WITH_INTERCEPT)
def intercept_is_a_column_of_ones(fit: Fit, problem: Data) -> Claims:
    """A column of ones in place of the intercept gives the same fit."""
    yield from fit.unchanged_in(
        fit.refit(X=problem.design, intercept=False), "coef fitted se df_residual aic"
    )
