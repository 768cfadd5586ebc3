"""Analyses of variance with one fault each."""

import numpy as np
from scipy import special

from .sound import step
from .sound_anova import QrAnova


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
