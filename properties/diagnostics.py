"""Tests of the assumptions of least squares."""

import numpy as np

from refimpl.vocabulary import (
    Claims,
    Data,
    Fit,
    assume,
    at_most,
    equal,
    exp,
    identity,
    problems,
    relation,
    sqrt,
)

FULL_RANK = problems(full_rank=True)
IN_UNITS = ("residuals", "recursive_residuals")
SIGNED = ("skewness", "cross_correlation", *IN_UNITS)
UNORDERED = (
    "skewness kurtosis jarque_bera breusch_pagan breusch_pagan_original outlier outlier_p_value"
)


@identity("diagnostics.jarque-bera-follows-from-the-moments")
def jarque_bera_follows_from_the_moments(fit: Fit, problem: Data) -> Claims:
    """JB = n (S^2 + (K - 3)^2 / 4) / 6."""
    distance = fit.skewness**2 + (fit.kurtosis - 3) ** 2 / 4
    yield equal("jarque_bera", fit.jarque_bera, distance * problem.rows / 6)


@identity("diagnostics.jarque-bera-has-two-degrees-of-freedom")
def jarque_bera_has_two_degrees_of_freedom(fit: Fit, problem: Data) -> Claims:
    """Its p-value is exp(-JB / 2)."""
    yield equal("jarque_bera_p_value", fit.jarque_bera_p_value, exp(-fit.jarque_bera / 2))


@identity("diagnostics.kurtosis-exceeds-squared-skewness")
def kurtosis_exceeds_squared_skewness(fit: Fit, problem: Data) -> Claims:
    """Pearson's inequality: K is at least S^2 + 1."""
    yield at_most("kurtosis", fit.skewness**2 + 1, fit.kurtosis)


@identity("diagnostics.studentizing-divides-by-the-kurtosis")
def studentizing_divides_by_the_kurtosis(fit: Fit, problem: Data) -> Claims:
    """The original Breusch-Pagan statistic is the studentized one times (K - 1) / 2."""
    expected = fit.breusch_pagan * (fit.kurtosis - 1) / 2
    yield equal("breusch_pagan_original", fit.breusch_pagan_original, expected)


@identity("diagnostics.durbin-watson-is-below-twice-one-less-r")
def durbin_watson_is_below_twice_one_less_r(fit: Fit, problem: Data) -> Claims:
    """d falls short of 2 (1 - r) by the first and last residuals' share of RSS, from 0 to 1."""
    assume(problem.lag == 1)
    yield at_most("durbin_watson", fit.durbin_watson, 2 * (1 - fit.autocorrelation))
    yield at_most("durbin_watson", 1 - 2 * fit.autocorrelation, fit.durbin_watson)


@identity("diagnostics.harvey-collier-is-a-t-test", over=FULL_RANK)
def harvey_collier_is_a_t_test(fit: Fit, problem: Data) -> Claims:
    """It tests the mean of the n - p recursive residuals."""
    values = fit.recursive_residuals[len(problem.names) :]
    count = len(values)
    mean = values.sum(axis=0) / count
    variance = ((values - mean) ** 2).sum(axis=0) / (count - 1)
    yield equal("harvey_collier", fit.harvey_collier, abs(mean) / sqrt(variance / count))


@identity("diagnostics.recursive-squares-add-up-to-rss", over=FULL_RANK)
def recursive_squares_add_up_to_rss(fit: Fit, problem: Data) -> Claims:
    """Recursive and ordinary residuals have the same sum of squares."""
    fit.raw("residuals")  # there are no fitted values to derive them from
    values = fit.recursive_residuals[len(problem.names) :]
    yield equal("sum of squares", values @ values, fit.residuals @ fit.residuals)


@relation("diagnostics.ljung-box-adds-a-term-for-each-lag")
def ljung_box_adds_a_term_for_each_lag(fit: Fit, problem: Data) -> Claims:
    """Lag k adds n (n + 2) r_k^2 / (n - k)."""
    n, lag = problem.rows, problem.lag
    before = fit.refit(lag=lag - 1).ljung_box if lag > 1 else 0
    term = fit.autocorrelation**2 * (n * (n + 2)) / (n - lag)
    yield equal("ljung_box", fit.ljung_box, term + before)


@relation("diagnostics.units-of-y-do-not-matter")
def units_of_y_do_not_matter(fit: Fit, problem: Data) -> Claims:
    """Rescaling y changes no test, and rescales both kinds of residual."""
    c = 2.0 ** problem.pick((-30, 20, -10))
    for name, new, old in fit.shared(fit.refit(y=problem.raw.y * c)):
        yield equal(name, new, old * c if name in IN_UNITS else old)


@relation("diagnostics.negating-y-changes-only-signs")
def negating_y_changes_only_signs(fit: Fit, problem: Data) -> Claims:
    """Skewness, cross-correlation and residuals change sign, and nothing else changes."""
    for name, new, old in fit.shared(fit.refit(y=-problem.raw.y)):
        yield equal(name, new, -old if name in SIGNED else old)


@relation("diagnostics.only-residuals-matter")
def only_residuals_matter(fit: Fit, problem: Data) -> Claims:
    """Adding a linear function of the predictors to y changes nothing."""
    x, y = problem.raw.X[:, -1], problem.raw.y
    assume(x.any())
    yield from fit.unchanged_in(fit.refit(y=y + (1 + x / np.abs(x).max()) * np.abs(y).max()))


@relation("diagnostics.time-may-run-backwards")
def time_may_run_backwards(fit: Fit, problem: Data) -> Claims:
    """Reversing the rows leaves the autocorrelations, and the tests of them, unchanged."""
    reversed_fit = fit.refit(rows=slice(None, None, -1))
    yield from fit.unchanged_in(reversed_fit, "durbin_watson autocorrelation ljung_box")


@relation("diagnostics.row-order-matters-only-to-serial-tests")
def row_order_matters_only_to_serial_tests(fit: Fit, problem: Data) -> Claims:
    """Shuffling the rows changes no test of normality, of variance or for outliers."""
    yield from fit.unchanged_in(
        fit.refit(rows=problem.random().permutation(problem.rows)), UNORDERED
    )


@relation("diagnostics.recursive-residuals-ignore-later-rows")
def recursive_residuals_ignore_later_rows(fit: Fit, problem: Data) -> Claims:
    """Dropping the last row changes no other recursive residual."""
    assume(problem.raw.take(slice(-1)).is_valid())
    earlier = fit.recursive_residuals[:-1]
    yield equal("recursive_residuals", fit.refit(rows=slice(-1)).recursive_residuals, earlier)
