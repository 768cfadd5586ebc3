"""Correlations with one fault each."""

import numpy as np
from scipy import special

from .sound import TwoPassCor, norms, step


class CorOnePass(TwoPassCor):
    """Sums of squares and products are corrected for the means afterwards."""

    def correlate(self, x, y):
        xy, xx, yy = (a @ b - a.sum() * b.mean() for a, b in ((x, y), (x, x), (y, y)))
        return xy / np.sqrt(xx) / np.sqrt(yy)


class CorMixedDivisors(TwoPassCor):
    """The covariance is over n and the variances over n - 1."""

    def correlate(self, x, y):
        return super().correlate(x, y) * (1 - 1 / len(x))


class CorEpsilonInNorm(TwoPassCor):
    """1e-12 is added to each norm."""

    def direction(self, values):
        deviations = self.deviations(values)
        return deviations / (norms(deviations) + 1e-12)


class CorNotClipped(TwoPassCor):
    """Rounding can take r past 1, and then the p-value is NaN."""

    @step
    def r(self):
        return self.correlate(*self.pair)


class CorOfConstantIsZero(TwoPassCor):
    """An undefined correlation is reported as 0."""

    @step
    def r(self):
        return np.nan_to_num(super().r)


class CorOfConstantIsNoise(TwoPassCor):
    """Rounding in the mean gives a constant vector a correlation."""

    def deviations(self, values):
        return values - values.mean()


class CorIntegerProductsOverflow(TwoPassCor):
    """Integer input is multiplied in its own dtype."""

    def correlate(self, x, y):
        a, b = np.asarray(self.given_x), np.asarray(self.given_y)
        if self.method == "spearman" or not a.dtype.kind == b.dtype.kind == "i":
            return super().correlate(x, y)
        xy, xx, yy = (len(u) * (u @ v) - u.sum() * v.sum() for u, v in ((a, b), (a, a), (b, b)))
        return xy / np.sqrt(xx) / np.sqrt(yy)


class CorCentresInPlace(TwoPassCor):
    """The caller's x is centred."""

    @step
    def r(self):
        r = super().r
        self.given_x[:] = self.deviations(self.x)
        return r


class CorNanReadAsZero(TwoPassCor):
    """NaN in the input becomes zero."""

    def array(self, values):
        return super().array(np.where(np.isnan(values), 0, values))


class CorLongerInputTruncated(TwoPassCor):
    """A y longer than x is cut to fit."""

    @step
    def y(self):
        return super().y[: len(self.x)]


class CovOverN(TwoPassCor):
    """The covariance is over n."""

    @step
    def cov(self):
        return super().cov * (1 - 1 / len(self.x))


class CorWrongDf(TwoPassCor):
    """The t test has n - 1 degrees of freedom."""

    @step
    def df(self):
        return len(self.x) - 1


class CorTailAsOneMinusCdf(TwoPassCor):
    """Small p-values are lost in 1 - cdf."""

    def tail(self, t):
        return 1 - special.stdtr(self.df, t)


class CorTailsSwappedWhenNegative(TwoPassCor):
    """One-sided tests take the wrong tail when r is negative."""

    @step
    def statistic(self):
        return abs(super().statistic)


class SpearmanTiesInOrder(TwoPassCor):
    """Ties are ranked in order of appearance."""

    def ranks(self, values):
        return values.argsort(kind="stable").argsort() + 1


class SpearmanNearValuesTied(TwoPassCor):
    """Values equal to 8 decimals count as ties."""

    def ranks(self, values):
        return super().ranks(values.round(8))


class SpearmanShortcutWithTies(TwoPassCor):
    """The formula 1 - 6 sum(d^2) / (n^3 - n) is used even with ties."""

    def correlate(self, x, y):
        if self.method == "pearson":
            return super().correlate(x, y)
        return 1 - 6 * np.sum((x - y) ** 2) / (len(x) ** 3 - len(x))


class SpearmanRanksOverflow(TwoPassCor):
    """Twice the rank is held in 16 bits, which wraps past 16,383 rows."""

    def ranks(self, values):
        return (2 * super().ranks(values)).astype(int).astype(np.int16) / 2
