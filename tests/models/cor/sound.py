"""Honest correlations."""

from functools import cached_property as step

import numpy as np
from scipy import special

from tests.libraries.steps import Library, centred, norms, per


class TwoPassCor(Library):
    """Centres, scales, then multiplies."""

    def cor(self, x, y, method="pearson", alternative="two.sided"):
        options = {"method": method, "alternative": alternative}
        return self.answer(("r", "p_value", "cov"), given_x=x, given_y=y, **options)

    def validate(self):
        if self.x.ndim != 1 or self.x.shape != self.y.shape or not self.x.size:
            raise ValueError("x and y must be vectors of the same positive length")
        if self.method not in ("pearson", "spearman"):
            raise ValueError(f"unknown method {self.method!r}")
        if self.alternative not in ("two.sided", "less", "greater"):
            raise ValueError(f"unknown alternative {self.alternative!r}")

    @step
    def x(self):
        return self.array(self.given_x)

    def ranks(self, values):
        _, group, counts = np.unique(values, return_inverse=True, return_counts=True)
        return (np.cumsum(counts) - (counts - 1) / 2)[group]

    @step
    def pair(self):
        pair = self.x, self.y
        return [self.array(self.ranks(v)) for v in pair] if self.method == "spearman" else pair

    def deviations(self, values):
        return centred(values)

    def direction(self, values):
        deviations = self.deviations(values)
        return deviations / norms(deviations)

    def correlate(self, x, y):
        return np.sum(self.direction(x) * self.direction(y))

    @step
    def r(self):
        return np.clip(self.correlate(*self.pair), -1, 1)

    @step
    def cov(self):
        x, y = map(self.deviations, self.pair)
        return per(np.sum(x * y), len(x) - 1)

    @step
    def df(self):
        return len(self.x) - 2

    @step
    def statistic(self):
        r = np.float64(self.r)
        return r * np.sqrt(self.df / ((1 - r) * (1 + r)))

    def tail(self, t):
        return special.stdtr(self.df, -t)

    @step
    def p_value(self):
        if self.alternative == "two.sided":
            return 2 * self.tail(abs(self.statistic))
        return self.tail(self.statistic if self.alternative == "greater" else -self.statistic)


class Float32Cor(TwoPassCor):
    """The same in single precision."""

    precision = "float32"
