"""The geometry of least squares, and the sums of squares that follow from it."""

from refimpl.vocabulary import (
    Claims,
    Data,
    Fit,
    assume,
    at_most,
    equal,
    identity,
    problems,
    relation,
    sqrt,
)

WITH_INTERCEPT = problems(intercept=True)
SIMPLE = problems(intercept=True, predictors=1, full_rank=True)


@identity("lm.residuals-sum-to-zero", over=WITH_INTERCEPT)
def residuals_sum_to_zero(fit: Fit, problem: Data) -> Claims:
    """With an intercept, the weighted residuals sum to zero."""
    yield equal("sum of residuals", problem.total(fit.residuals), 0)


@identity("lm.residuals-are-orthogonal-to-x", over=problems(min_predictors=1))
def residuals_are_orthogonal_to_x(fit: Fit, problem: Data) -> Claims:
    """X'We = 0."""
    yield equal("X'We", problem.X.T @ (problem.weights * fit.residuals), 0)


@identity("lm.residuals-are-orthogonal-to-fitted")
def residuals_are_orthogonal_to_fitted(fit: Fit, problem: Data) -> Claims:
    """The residuals are orthogonal to the fitted values, less any offset."""
    yield equal("fitted'We", problem.total((fit.fitted - problem.offset) * fit.residuals), 0)


@identity("lm.fitted-plus-residuals-is-y")
def fitted_plus_residuals_is_y(fit: Fit, problem: Data) -> Claims:
    """Fitted values and residuals add up to the response."""
    if fit.offers("fitted") and fit.offers("residuals"):
        yield equal("fitted + residuals", fit.fitted + fit.residuals, problem.y)


@identity("lm.fitted-is-x-times-coef")
def fitted_is_x_times_coef(fit: Fit, problem: Data) -> Claims:
    """The fitted values are X b plus the offset."""
    if fit.offers("fitted"):
        yield equal("fitted", fit.fitted, fit.from_coef())


@identity("lm.fit-passes-through-the-means", over=problems(intercept=True, full_rank=True))
def fit_passes_through_the_means(fit: Fit, problem: Data) -> Claims:
    """At the means of the predictors, the fit is the mean of the response."""
    yield equal(
        "fit at the means", problem.mean(problem.design) @ fit.coef, problem.mean(problem.response)
    )


@identity("lm.slope-is-r-sy-over-sx", over=SIMPLE)
def slope_is_r_sy_over_sx(fit: Fit, problem: Data) -> Claims:
    """With one predictor, the slope is r sy / sx."""
    x, y = problem.X[:, 0], problem.response
    sx, sy = sqrt(problem.covariation(x, x)), sqrt(problem.covariation(y, y))
    r = problem.covariation(x, y) / (sx * sy)
    yield equal("slope", fit.coef[1], r * sy / sx)


@relation("lm.reversed-slopes-multiply-to-r-squared", over=SIMPLE)
def reversed_slopes_multiply_to_r_squared(fit: Fit, problem: Data) -> Claims:
    """The slope of y on x, times the slope of x on y, is r squared."""
    x, y = problem.X[:, 0], problem.response
    reverse = fit.refit(X=y[:, None], y=x, offset=None)
    yield equal("product of slopes", fit.coef[1] * reverse.coef[1], problem.correlation(x, y) ** 2)


@identity("lm.rss-is-the-sum-of-squared-residuals")
def rss_is_the_sum_of_squared_residuals(fit: Fit, problem: Data) -> Claims:
    """RSS is the weighted sum of the squared residuals."""
    yield equal("rss", fit.rss, problem.total(fit.residuals**2))


@identity("lm.sums-of-squares-add-up", over=WITH_INTERCEPT)
def sums_of_squares_add_up(fit: Fit, problem: Data) -> Claims:
    """SSR + SSM = SST."""
    y, explained = problem.response, fit.fitted - problem.offset
    ssr = fit.rss if fit.offers("rss") else problem.total(fit.residuals**2)
    ssm = problem.total((explained - problem.mean(y)) ** 2)
    yield equal("SSR + SSM", ssr + ssm, problem.covariation(y, y))


@identity("lm.r-squared-is-r-squared", over=SIMPLE)
def r_squared_is_r_squared(fit: Fit, problem: Data) -> Claims:
    """With one predictor, R squared is the square of its correlation with the response."""
    yield equal(
        "r_squared", fit.r_squared, problem.correlation(problem.X[:, 0], problem.response) ** 2
    )


@identity("lm.r-squared-is-a-ratio-of-variances", over=WITH_INTERCEPT)
def r_squared_is_a_ratio_of_variances(fit: Fit, problem: Data) -> Claims:
    """R squared = var(fitted) / var(y) = 1 - var(residuals) / var(y)."""
    total, explained = (
        problem.covariation(problem.response, problem.response),
        fit.fitted - problem.offset,
    )
    yield equal("r_squared", fit.r_squared, problem.covariation(explained, explained) / total)
    yield equal(
        "r_squared", fit.r_squared, 1 - problem.covariation(fit.residuals, fit.residuals) / total
    )


@identity("lm.r-squared-is-uncentred-without-intercept", over=problems(intercept=False))
def r_squared_is_uncentred_without_intercept(fit: Fit, problem: Data) -> Claims:
    """Without an intercept, R squared = 1 - RSS / sum(w y^2)."""
    assume(not problem.definitions.centred)
    yield equal(
        "r_squared",
        fit.r_squared,
        1 - problem.total(fit.residuals**2) / problem.total(problem.response**2),
    )


@identity("lm.r-squared-is-between-0-and-1", over=WITH_INTERCEPT)
def r_squared_is_between_0_and_1(fit: Fit, problem: Data) -> Claims:
    """0 <= R squared <= 1."""
    yield at_most("-r_squared", -fit.r_squared, 0)
    yield at_most("r_squared", fit.r_squared, 1)


@identity("lm.adjusted-r-squared")
def adjusted_r_squared(fit: Fit, problem: Data) -> Claims:
    """1 - adjusted R squared = (1 - R squared) (n - 1) / (n - p), with n for n - 1 if no intercept."""
    df = problem.definitions
    assume(df.df_residual > 0)
    yield equal(
        "adj_r_squared",
        fit.adj_r_squared,
        1 - (1 - fit.r_squared) * (df.n - df.intercept) / df.df_residual,
    )
