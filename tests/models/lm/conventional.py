"""Sound libraries that each follow one definition other than R's."""

from functools import cached_property as step

import numpy as np
from scipy import special

from tests.libraries.steps import norms
from tests.models.lm.sound import PivotedQr


class AicCountsCoefficients(PivotedQr):
    """AIC and BIC do not count the variance as a parameter."""

    @step
    def parameters(self):
        return self.rank


class LikelihoodAtUnbiasedVariance(PivotedQr):
    """The likelihood is evaluated at RSS / (n - p)."""

    @step
    def log_lik(self):
        return self.log_lik_at(self.df_residual)


class LikelihoodAtSampleVariance(PivotedQr):
    """The likelihood is evaluated at RSS / (n - 1)."""

    @step
    def log_lik(self):
        return self.log_lik_at(self.n - 1)


class ZeroWeightsCounted(PivotedQr):
    """Rows of weight zero count in n, and so in the degrees of freedom."""

    @step
    def n(self):
        return len(self.y)


class ZeroWeightsRefused(PivotedQr):
    """Weights must be positive."""

    def check_weights(self):
        if (self.w <= 0).any():
            raise ValueError("weights must be positive")


class AlwaysCentred(PivotedQr):
    """R squared, its adjustment and F compare with the mean, even without an intercept."""

    has_mean = True

    @step
    def tss(self):
        return self.squares(self.response, self.has_mean)

    @step
    def df_model(self):
        return self.rank - self.has_mean


class CentredIfConstantSpanned(AlwaysCentred):
    """They compare with the mean whenever the columns span a constant."""

    @step
    def has_mean(self):
        augmented = np.column_stack([self.scaled / self.units, self.root_w / norms(self.root_w)])
        return self.intercept or self.factorise(augmented).basis.shape[1] == self.rank


class FrequencyWeights(PivotedQr):
    """A row stands for w copies of itself; its influence measures are those of one copy."""

    log_weights = 0

    @step
    def n(self):
        return self.w.sum()

    @step
    def hat(self):
        return super().hat / np.where(self.used, self.w, 1)

    @step
    def scaled_residuals(self):
        return self.residuals * self.used

    @step
    def rss(self):
        return self.squares(self.residuals, False)

    @step
    def dfbeta(self):
        return super().dfbeta / np.where(self.used, self.w, 1)[:, None]


class Hc0ByDefault(PivotedQr):
    """The covariance, and with it standard errors, t tests and intervals, is the sandwich HC0."""

    kind = 0

    @step
    def vcov_root(self):
        return self.sandwich_root(self.kind)


class Hc1ByDefault(Hc0ByDefault):
    """The same with HC1."""

    kind = 1


class NormalTests(PivotedQr):
    """Tests and intervals for coefficients use the normal distribution."""

    critical_value = special.ndtri(0.975)

    def tail(self, t):
        return special.ndtr(-t)
