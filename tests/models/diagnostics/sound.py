"""Honest tests of the assumptions of least squares."""

from functools import cached_property as step

import numpy as np
from scipy import special

from tests.libraries.steps import Library, centred, norms

TESTS = ("ljung_box", "jarque_bera", "breusch_pagan", "breusch_pagan_original", "outlier")

QUANTITIES = (
    *("durbin_watson", "autocorrelation", "cross_correlation", "skewness", "kurtosis"),
    *("residuals", "recursive_residuals", "harvey_collier", "harvey_collier_p_value"),
    *TESTS,
    *(f"{test}_p_value" for test in TESTS),
)


class QrDiagnostics(Library):
    """Projects with Householder's Q, and finds recursive residuals by Givens rotations."""

    def diagnostics(self, X, y, lag=1):
        return self.answer(QUANTITIES, X=self.array(X), given_y=y, lag=lag, n=len(X))

    def validate(self):
        if len(self.y) != self.n:
            raise ValueError("X and y differ in length")
        if np.linalg.cond(self.design / np.maximum(norms(self.design), 1e-300)) > 1e12:
            raise ValueError("X is singular")

    @step
    def design(self):
        return np.column_stack([np.ones(self.n), self.X])

    @step
    def p(self):
        return self.design.shape[1]

    @step
    def q(self):
        return np.linalg.qr(self.design)[0]

    @step
    def e(self):
        return self.y - self.q @ (self.q.T @ self.y)

    @step
    def residuals(self):
        return self.e

    @step
    def durbin_watson(self):
        return np.sum(np.diff(self.e) ** 2) / (self.e @ self.e)

    def correlation(self, later, earlier, lag):
        later, earlier = centred(later), centred(earlier)
        return later[lag:] @ earlier[:-lag] / (norms(later) * norms(earlier))

    @step
    def autocorrelation(self):
        return self.correlation(self.e, self.e, self.lag)

    @step
    def cross_correlation(self):
        return self.correlation(self.e, self.X[:, 0], self.lag)

    @step
    def ljung_box(self):
        lags = range(1, self.lag + 1)
        terms = (self.correlation(self.e, self.e, k) ** 2 / (self.n - k) for k in lags)
        return self.n * (self.n + 2) * sum(terms)

    @step
    def ljung_box_p_value(self):
        return special.chdtrc(self.lag, self.ljung_box)

    @step
    def standardised(self):
        return centred(self.e) / self.e.std()

    @step
    def skewness(self):
        return np.mean(self.standardised**3)

    @step
    def kurtosis(self):
        return np.mean(self.standardised**4)

    @step
    def jarque_bera(self):
        return self.n * (self.skewness**2 / 6 + (self.kurtosis - 3) ** 2 / 24)

    @step
    def jarque_bera_p_value(self):
        return special.chdtrc(2, self.jarque_bera)

    @step
    def relative_squares(self):
        return self.e**2 / np.mean(self.e**2) - 1

    @step
    def explained(self):
        return np.sum((self.q.T @ self.relative_squares) ** 2)

    @step
    def breusch_pagan(self):
        return self.explained / np.mean(self.relative_squares**2)

    @step
    def breusch_pagan_original(self):
        return self.explained / 2

    @step
    def variance_df(self):
        return self.p - 1

    @step
    def breusch_pagan_p_value(self):
        return special.chdtrc(self.variance_df, self.breusch_pagan)

    @step
    def breusch_pagan_original_p_value(self):
        return special.chdtrc(self.variance_df, self.breusch_pagan_original)

    @step
    def recursive_residuals(self):
        triangle, values = np.zeros((self.p, self.p + 1)), []
        for row in np.column_stack([self.design, self.y]):
            for j in range(self.p):
                length = np.hypot(triangle[j, j], row[j])
                if length:
                    c, s = triangle[j, j] / length, row[j] / length
                    triangle[j], row = c * triangle[j] + s * row, c * row - s * triangle[j]
                    row[j] = 0
            values.append(row[-1])
        return np.append(np.full(self.p, np.nan), values[self.p :])

    @step
    def tested(self):
        return self.recursive_residuals[self.p :]

    @step
    def harvey_collier(self):
        return abs(self.tested.mean()) / self.tested.std(ddof=1) * np.sqrt(len(self.tested))

    @step
    def harvey_collier_p_value(self):
        return 2 * special.stdtr(len(self.tested) - 1, -self.harvey_collier)

    @step
    def rstudent(self):
        removed = self.e**2 / (1 - np.sum(self.q**2, axis=1))
        variances = (self.e @ self.e - removed) / (self.n - self.p - 1)
        return np.sign(self.e) * np.sqrt(removed / variances)

    @step
    def outlier(self):
        return np.abs(self.rstudent).max()

    @step
    def outlier_p_value(self):
        return np.minimum(1, 2 * self.n * special.stdtr(self.n - self.p - 1, -self.outlier))
