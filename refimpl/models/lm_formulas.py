"""The definitions of the linear model's statistics, in no particular arithmetic.

The reference evaluates them in balls and surds. The suite evaluates the same formulas on values
with error bounds, which gives the error that it allows a floating-point library.
"""

from functools import cached_property

from flint import fmpq

from refimpl.exact.arithmetic import Number, log, side_by_side, sqrt
from refimpl.exact.distributions import f_tail, t_critical, t_two_tails

CONFIDENCE = fmpq(19, 20)


class LinearFormulas:
    """Statistics of the whole fit. Vectors and matrices cover the columns that are not aliased."""

    n: int  # rows of positive weight
    rank: int
    intercept: bool
    coef: Number
    cov_unscaled: Number  # (X'WX)^-1
    rss: Number
    tss: Number  # the residual sum of squares of the null model
    log_weights: Number  # the sum of the logarithms of the positive weights
    log_two_pi: Number

    @property
    def df_residual(self) -> int:
        return self.n - self.rank

    @property
    def df_model(self) -> int:
        return self.rank - self.intercept

    @property
    def parameters(self) -> int:
        return self.rank + 1

    @cached_property
    def variance(self) -> Number:
        return self.rss / self.df_residual

    @property
    def sigma(self) -> Number:
        return sqrt(self.variance)

    @property
    def vcov(self) -> Number:
        return self.cov_unscaled * self.variance

    @cached_property
    def se(self) -> Number:
        return sqrt(self.cov_unscaled.diagonal() * self.variance)

    @cached_property
    def statistic(self) -> Number:
        return self.coef / self.se

    @property
    def p_value(self) -> Number:
        return t_two_tails(self.statistic, self.df_residual)

    def critical_value(self, level: fmpq) -> Number:
        return t_critical(level, self.df_residual)

    def intervals(self, centre: Number, se: Number, level: fmpq) -> Number:
        half_width = se * self.critical_value(level)
        return side_by_side(centre - half_width, centre + half_width)

    @property
    def conf_int(self) -> Number:
        return self.intervals(self.coef, self.se, CONFIDENCE)

    @property
    def explained(self) -> Number:
        return self.tss - self.rss

    @property
    def r_squared(self) -> Number:
        return self.explained / self.tss

    @property
    def adj_r_squared(self) -> Number:
        return 1 - (1 - self.r_squared) * (self.df_model + self.df_residual) / self.df_residual

    @cached_property
    def f_statistic(self) -> Number:
        return self.explained / self.df_model / self.variance

    @property
    def f_p_value(self) -> Number:
        return f_tail(self.f_statistic, self.df_model, self.df_residual)

    def log_lik_at(self, divisor: int) -> Number:
        """The log-likelihood with the variance estimated as RSS / divisor."""
        return (
            self.log_weights - self.n * (self.log_two_pi + log(self.rss / divisor)) - divisor
        ) / 2

    @cached_property
    def log_lik(self) -> Number:
        return self.log_lik_at(self.n)

    @property
    def aic(self) -> Number:
        return 2 * self.parameters - 2 * self.log_lik

    @property
    def bic(self) -> Number:
        return log(self.n) * self.parameters - 2 * self.log_lik

    def sandwich_se(self, kind: int, total: Number) -> Number:
        """From the sum over all rows of `RowFormulas.sandwich_diagonal`."""
        return sqrt(total * self.n / self.df_residual if kind == 1 else total)


class RowFormulas:
    """Statistics with a value per row, for any subset of the rows."""

    def __init__(
        self, model: LinearFormulas, design: Number, y: Number, offset: Number, weights: Number
    ) -> None:
        self.model, self.design, self.y, self.offset, self.weights = (
            model,
            design,
            y,
            offset,
            weights,
        )

    @cached_property
    def fitted(self) -> Number:
        return self.design @ self.model.coef + self.offset

    @cached_property
    def residuals(self) -> Number:
        return self.y - self.fitted

    @cached_property
    def sensitivity(self) -> Number:
        """How the coefficients move with each weighted response."""
        return self.design @ self.model.cov_unscaled

    @cached_property
    def hat(self) -> Number:
        return (self.sensitivity * self.design).sum(axis=1) * self.weights

    def _studentized(self, variance: Number) -> Number:
        return self.residuals * sqrt(self.weights / ((1 - self.hat) * variance))

    @cached_property
    def _rss_removed(self) -> Number:
        """By how much RSS falls when the row is left out."""
        return self.residuals**2 * self.weights / (1 - self.hat)

    @cached_property
    def variance_without(self) -> Number:
        return (self.model.rss - self._rss_removed) / (self.model.df_residual - 1)

    @property
    def rstandard(self) -> Number:
        return self._studentized(self.model.variance)

    @property
    def rstudent(self) -> Number:
        return self._studentized(self.variance_without)

    @property
    def cooks_distance(self) -> Number:
        return (
            self._rss_removed
            * self.hat
            / ((1 - self.hat) * (self.model.variance * self.model.rank))
        )

    def meat(self, kind: int) -> Number:
        """Each row's share of the middle of the sandwich HC0, HC1, HC2 or HC3."""
        squared_score = (self.residuals * self.weights) ** 2
        return squared_score if kind < 2 else squared_score / (1 - self.hat) ** (kind - 1)

    def sandwich_diagonal(self, kind: int) -> Number:
        return (self.sensitivity**2 * self.meat(kind)[:, None]).sum(axis=0)
