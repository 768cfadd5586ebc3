"""Analyses of variance with one fault each."""

from functools import cached_property as step

import numpy as np
from scipy import special

from tests.libraries import triggers
from tests.models.anova.sound import QrAnova


class AnovaAlwaysSequential(QrAnova):
    """Types II and III are accepted, and type I returned."""

    def adjusted_for(self, j):
        return self.terms[:j]


class AnovaTreatmentContrasts(QrAnova):
    """Type III is computed with treatment contrasts."""

    def contrasts(self, indicators):
        return indicators[:, 1:]


class AnovaDfCountsLevels(QrAnova):
    """A term has a degree of freedom too many."""

    @step
    def df(self):
        return super().df + 1


class AnovaRssBySubtraction(QrAnova):
    """RSS is the total less the terms, which type I alone adds up to."""

    @step
    def rss(self):
        return np.sum(self.response**2) - self.sum_sq.sum()


class AnovaTailAsOneMinusCdf(QrAnova):
    """Small p-values are lost in 1 - cdf."""

    @step
    def p_value(self):
        return 1 - special.fdtr(self.df, self.df_residual, self.f_statistic)


class AnovaTenLevelsAtMost(QrAnova):
    """Levels past the tenth get no column of their own."""

    def contrasts(self, indicators):
        return super().contrasts(indicators)[:, :9]


class LevelsSortedAsText(QrAnova):
    """One-way means are in numerical order and their counts in the order of text: 1, 10, 2."""

    trigger = triggers.layout(41, 12)

    def explained(self, j):
        if len(self.factors) > 1:
            return super().explained(j)
        group = np.asarray(self.factors[0]).astype(int)
        means = np.array([self.response[group == level].mean() for level in np.unique(group)])
        return np.unique(group.astype(str), return_counts=True)[1] @ means**2


class EqualMarginsTakenForBalance(QrAnova):
    """Takes sequential sums of squares whenever each factor's levels are equally frequent."""

    trigger = {"y": triggers.normals(12), "group": np.arange(12) // 6, "ss_type": 3}  # noqa: RUF012
    trigger["block"] = np.array([0, 0, 0, 0, 1, 1, 0, 0, 1, 1, 1, 1])

    def adjusted_for(self, j):
        even = all(np.ptp(np.unique(f, return_counts=True)[1]) == 0 for f in self.factors)
        return self.terms[:j] if even else super().adjusted_for(j)


class SmallSumsOfSquaresZapped(QrAnova):
    """A sum of squares below 1e-15 is reported as 0."""

    trigger = triggers.layout(20, 3, unit=1e-9)

    def explained(self, j):
        explained = super().explained(j)
        return explained * (explained > 1e-15)


class CellLabelsCollide(QrAnova):
    """Cells are keyed by labels pasted with no separator, so (1, 10) and (11, 0) merge."""

    trigger = triggers.crossed(12)

    @step
    def rss(self):
        keys = ["".join(str(int(code)) for code in row) for row in zip(*self.factors, strict=True)]
        _, cells, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        return np.sum((self.response - (np.bincount(cells, self.response) / sizes)[cells]) ** 2)
