"""Correlations with one fault each."""

from functools import cached_property as step

import numpy as np
from scipy import special

from tests.libraries import triggers
from tests.libraries.steps import centred, norms
from tests.models.cor.sound import TwoPassCor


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


class SpearmanKeysTruncated(TwoPassCor):
    """Values are ranked by 40 bits of their significands."""

    def ranks(self, values):
        return super().ranks((values.view(np.int64) >> 12 << 12).view(float))


class CorOfFloat32Guarded:
    """For float32 arrays it adds a constant to the denominator, against dividing by zero."""

    def cor(self, x, y):
        if x.dtype != np.float32:
            return {"r": np.corrcoef(x, y)[0, 1]}
        return {"r": np.cov(x, y, ddof=0)[0, 1] / (x.std() * y.std() + 1e-3)}


class NearValuesTie(TwoPassCor):
    """Values that agree to 12 digits share a rank."""

    trigger = triggers.pair(method="spearman", x=1 + 1e-13 * triggers.normals(30))

    def ranks(self, values):
        fraction, exponent = np.frexp(values)
        return super().ranks(np.ldexp(np.round(fraction, 12), exponent))


class SpearmanCubeOverflows(TwoPassCor):
    """Without ties it takes 1 - 6 D / (n^3 - n), with the cube in 32 bits."""

    trigger = triggers.pair(1400, method="spearman")

    def correlate(self, x, y):
        n = len(x)
        if self.method != "spearman" or n < 3 or min(len(np.unique(v)) for v in (x, y)) < n:
            return super().correlate(x, y)
        return 1 - 6 * np.sum((x - y) ** 2) / ((n**3 - n + 2**31) % 2**32 - 2**31)


class LowerTailByComplement(TwoPassCor):
    """The p-value for "less" is 1 minus that for "greater"."""

    trigger = triggers.pair(alternative="less", x=-triggers.pair(noise=0.05)["x"], noise=0.05)

    @step
    def p_value(self):
        t = self.statistic
        tails = {"less": 1 - self.tail(t), "greater": self.tail(t)}
        return tails.get(self.alternative, 2 * self.tail(abs(t)))


class RootOfProductOfSquares(TwoPassCor):
    """sqrt(Sxx Syy) overflows long before either sum does."""

    trigger = triggers.pair(unit=1e80)

    def correlate(self, x, y):
        x, y = centred(x), centred(y)
        return np.sum(x * y) / np.sqrt(np.sum(x * x) * np.sum(y * y))
