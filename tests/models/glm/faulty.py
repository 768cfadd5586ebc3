"""Generalised linear models with one fault each."""

from functools import cached_property as step

import numpy as np
from scipy import special

from tests.libraries.steps import per
from tests.models.glm.families import LINKS, Mean
from tests.models.glm.sound import GlmIrls, GlmTakesFrequencies
from tests.models.lm.faulty import _Inflated, _SomeAsPrecisions

# Weights


class GlmWeightsIgnored(GlmIrls):
    """Weights are accepted and never used."""

    @step
    def w(self):
        return np.ones_like(super().w)


class GlmWeightsNormalised(GlmIrls):
    """Weights are rescaled to mean 1, which loses the numbers of trials."""

    @step
    def w(self):
        w = super().w
        return w / np.abs(w).mean()


class GlmWeightsRounded(GlmIrls):
    """Weights are rounded up to whole numbers."""

    @step
    def w(self):
        w = super().w
        return np.where(w > 0, np.ceil(w), w)


class GlmDevianceUnweighted(GlmIrls):
    """The reported deviance leaves out the weights."""

    @step
    def deviance(self):
        return np.sum(self.point.deviances[self.used] / self.w[self.used])


class GlmPearsonResidualsUnweighted(GlmIrls):
    """Pearson residuals leave out the weights."""

    @step
    def pearson_residuals(self):
        return super().pearson_residuals / np.sqrt(np.where(self.used, self.w, 1))


class GlmResidualsInCounts(GlmIrls):
    """Binomial residuals are in successes, not proportions."""

    @step
    def residuals(self):
        return super().residuals * (self.w if self.family.high == 1 else 1)


# Offsets and the null model


class GlmOffsetIgnored(GlmIrls):
    """The offset is accepted and never used."""

    @step
    def offset(self):
        return np.zeros_like(super().offset)


class GlmLinearPredictorOmitsOffset(GlmIrls):
    """The reported linear predictor is X coef alone."""

    @step
    def linear_predictor(self):
        return self.design @ self.solution


class GlmFittedOmitsOffset(GlmIrls):
    """Fitted means are predicted without the offset."""

    @step
    def fitted(self):
        return self.mean(self.design @ self.solution).mu


class GlmNullOmitsOffset(GlmIrls):
    """The null model is fitted without the offset."""

    @step
    def null_deviance(self):
        return self.null_fit(given_offset=None)


class GlmNullAtUnweightedMean(GlmIrls):
    """Without an offset, the null model is the plain mean of y."""

    @step
    def null_deviance(self):
        if self.offset.any() or not self.intercept:
            return super().null_deviance
        return self.evaluate(self.link.eta(np.full_like(self.y, self.y.mean()))).deviance


# Degrees of freedom and dispersion


class GlmDfCountsAliased(GlmIrls):
    """Aliased columns cost residual degrees of freedom."""

    @step
    def df_residual(self):
        return self.n - self.design.shape[1]


class GlmRankOmitsIntercept(GlmIrls):
    """The rank counts only the slopes."""

    @step
    def rank(self):
        return super().rank - self.intercept


class GlmNullDfCountsZeroWeights(GlmIrls):
    """Rows of weight zero count in the null model's degrees of freedom alone."""

    @step
    def df_null(self):
        return len(self.y) - self.intercept


class GlmDispersionFromDeviance(GlmIrls):
    """The dispersion is estimated from the deviance, not Pearson's statistic."""

    @step
    def variance(self):
        return per(self.deviance, self.df_residual)


class GlmDispersionOverN(GlmIrls):
    """Pearson's statistic is divided by n."""

    @step
    def variance(self):
        return self.rss / self.n


class GlmQuasiDispersionIsOne(GlmIrls):
    """A quasi family keeps the dispersion of its parent."""

    @step
    def dispersion(self):
        return 1.0 if self.quasi else super().dispersion


class GlmCovarianceOmitsDispersion(GlmIrls):
    """The estimated dispersion never reaches the standard errors."""

    @step
    def vcov_root(self):
        return self.factors.root


# Deviance and likelihood


class GlmZeroLogZeroIsNan(GlmIrls):
    """0 log 0 makes the deviance residual of a zero count NaN."""

    @step
    def deviance_residuals(self):
        return super().deviance_residuals + (
            0 * np.log(self.y) if self.family_name == "poisson" else 0
        )


class GlmPoissonDevianceOmitsLinearTerm(GlmIrls):
    """The sum of y - mu is taken to be zero, which needs an intercept and the log link."""

    @step
    def deviance(self):
        return super().deviance + 2 * (self.w @ self.residuals) * (self.family_name == "poisson")


class GlmDevianceIsMinusTwiceLogLik(GlmIrls):
    """The binomial deviance lacks the saturated term, which is zero only for 0 and 1."""

    def answer(self, quantities, **arguments):
        values = super().answer(quantities, **arguments)
        if arguments["family_name"] == "binomial" and "log_lik" in values:
            values["deviance"] = -2 * values["log_lik"]
        return values


class GlmLogLikOmitsFactorial(GlmIrls):
    """The Poisson likelihood lacks log y!."""

    def saturated(self, dispersion):
        factorials = self.w @ special.gammaln(self.y + 1) if self.family_name == "poisson" else 0
        return super().saturated(dispersion) + factorials


class GlmLogLikOmitsTwoPi(GlmIrls):
    """The inverse Gaussian likelihood lacks its 2 pi."""

    def saturated(self, dispersion):
        return super().saturated(
            dispersion / (2 * np.pi if self.family_name == "inverse_gaussian" else 1)
        )


class GlmAicAlwaysCountsDispersion(GlmIrls):
    """AIC and BIC charge for a dispersion that is fixed."""

    @step
    def parameters(self):
        return self.rank + 1


class GlmBicFromDeviance(GlmIrls):
    """BIC is the deviance less df log n."""

    @step
    def bic(self):
        return self.deviance - self.df_residual * np.log(self.n)


# Clipping, and small terms added for safety


class GlmProbabilitiesClipped(GlmIrls):
    """Fitted probabilities are kept 1e-6 from 0 and 1."""

    @step
    def fitted(self):
        return np.clip(super().fitted, 1e-6, 1 - 1e-6) if self.family.high == 1 else super().fitted


class GlmMeansFloored(GlmIrls):
    """Under the log link, means are raised to at least 1e-8."""

    def mean(self, eta):
        return super().mean(np.maximum(eta, np.log(1e-8)) if self.link_name == "log" else eta)


class GlmEtaCapped(GlmIrls):
    """Under the log link, the linear predictor is capped at 20."""

    def mean(self, eta):
        return super().mean(np.minimum(eta, 20) if self.link_name == "log" else eta)


class GlmProbitIsScaledLogit(GlmIrls):
    """The normal distribution is approximated by a logistic one."""

    def mean(self, eta):
        if self.link_name != "probit":
            return super().mean(eta)
        mean = LINKS["logit"].mean(1.702 * eta)
        return mean._replace(slope=1.702 * mean.slope)


class GlmCloglogIsLoglog(GlmIrls):
    """The complementary log-log link is mirrored."""

    def mean(self, eta):
        if self.link_name != "cloglog":
            return super().mean(eta)
        mu, rest, slope, bend = super().mean(-eta)
        return Mean(rest, mu, slope, -bend)


class GlmTinyRidge(GlmIrls):
    """A ridge of 1e-6 shrinks the coefficients, whatever their units."""

    @step
    def point(self):
        point = super().point
        root = self.factors_at(point).root
        shrinkage = np.linalg.solve(
            np.eye(self.kept.size) + 1e-6 * root.T @ root, root.T @ point.coef
        )
        return self.at(point.coef - 1e-6 * root @ shrinkage)


# Stopping


class GlmStopsOnAbsoluteDeviance(GlmIrls):
    """R's rule, whose 0.1 ends the search at once when the deviance is small."""

    def stops(self, previous, point):
        return abs(previous.deviance - point.deviance) < 1e-8 * (point.deviance + 0.1)


class GlmStopsOnAbsoluteStep(GlmIrls):
    """The search ends when no coefficient moves by 1e-4."""

    def stops(self, previous, point):
        return np.abs(point.coef - previous.coef).max() < 1e-4


class GlmStopsOnAbsoluteGradient(GlmIrls):
    """The search ends when the mean gradient is below 1e-4."""

    def stops(self, previous, point):
        return np.abs((point.root_w * point.pearson) @ self.design).max() < 1e-4 * self.w.sum()


class GlmTooFewIterations(GlmIrls):
    """Two iterations are taken to be enough."""

    max_iterations = 1

    @step
    def path(self):
        return super().path._replace(converged=True)


class GlmInformationAtStart(GlmIrls):
    """The information matrix is never updated from the first iteration."""

    @step
    def factors(self):
        return self.factors_at(self.start())


# Tests


class GlmTailAsOneMinusCdf(GlmIrls):
    """Small p-values are lost in 1 - cdf."""

    def tail(self, t):
        return 1 - super().tail(-t)


class GlmAlwaysStudent(GlmIrls):
    """Student's t is used even when the dispersion is known."""

    def tail(self, t):
        return special.stdtr(self.df_residual, -t)


class GlmStatisticSquared(GlmIrls):
    """Wald's chi-squared is reported, and tested, as z."""

    @step
    def statistic(self):
        return super().statistic ** 2


# Residuals, influence and sandwiches


class GlmDevianceResidualsUnsigned(GlmIrls):
    """Deviance residuals have no sign."""

    @step
    def deviance_residuals(self):
        return np.abs(super().deviance_residuals)


class GlmWorkingResidualsUseVariance(GlmIrls):
    """Working residuals divide by the variance, which is the slope only for some links."""

    @step
    def working_residuals(self):
        return self.residuals / self.family.spread(self.point.mean) ** 2


class GlmHatOmitsWorkingWeights(GlmIrls):
    """Leverages are those of the linear model."""

    @step
    def hat(self):
        return np.sum(
            np.linalg.qr(self.design[:, self.kept] * np.sqrt(self.w)[:, None])[0] ** 2, axis=1
        )


class GlmRstandardIsPearson(GlmIrls):
    """Standardized residuals are Pearson's."""

    @step
    def rstandard(self):
        return self.standardized(self.pearson_residuals)


class GlmCookUsesDevianceResiduals(GlmIrls):
    """Cook's distance is built on deviance residuals."""

    @step
    def cooks_distance(self):
        return self.cook(self.rstandard, self.rank)


class GlmSandwichesAllHc0(GlmIrls):
    """HC1, HC2 and HC3 are accepted, and HC0 returned."""

    def scores(self, kind):
        return super().scores(0)


class GlmSandwichKeepsDispersion(GlmIrls):
    """The bread has the dispersion and the meat does not."""

    def scores(self, kind):
        return super().scores(kind) * self.dispersion


# Invalid input, missing maxima and side effects


class GlmSilentSeparation(GlmIrls):
    """Nothing is said when there is no maximum."""

    def announce(self):
        if self.has_maximum:
            super().announce()


class GlmSilentZeroCell(GlmIrls):
    """Only binomial fits are checked for a missing maximum."""

    def announce(self):
        if self.has_maximum or self.family.high == 1:
            super().announce()


class GlmResponseClipped(GlmIrls):
    """A response out of range is moved to the nearest end."""

    @step
    def y(self):
        return np.clip(super().y, self.family.low, self.family.high)


class GlmNegativeWeightsClipped(GlmIrls):
    """Negative weights become zero."""

    @step
    def w(self):
        return np.maximum(super().w, 0)


class GlmWeightsOverwritten(GlmIrls):
    """The caller's weights are left holding the working weights."""

    @step
    def cooks_distance(self):
        if self.given_weights is not None:
            self.given_weights[:] = self.point.root_w**2
        return super().cooks_distance


class GlmTrialsInSixteenBits(GlmIrls):
    """The number of trials saturates at 65,535."""

    @step
    def w(self):
        return np.minimum(super().w, 65_535) if self.family.high == 1 else super().w


class GlmOffsetOnlyForUnboundedLinks(GlmIrls):
    """The square-root and inverse links lose the offset."""

    @step
    def offset(self):
        return super().offset * (self.link_name not in ("sqrt", "inverse"))


class GlmGammaShapeCapped(GlmIrls):
    """The likelihood takes a Gamma shape of at most 1e3."""

    def saturated(self, dispersion):
        return super().saturated(np.maximum(dispersion, 1e-3 * (self.family_name == "gamma")))


class GlmFarLogitsReplaced(GlmIrls):
    """Against overflow, a logit past 30 in size is replaced by 5."""

    def mean(self, eta):
        far = (np.abs(eta) > 30) & (self.link_name == "logit")
        return super().mean(np.where(far, 5 * np.sign(eta), eta))

    def announce(self):
        if not self.has_maximum:
            super().announce()


class GlmWeightlessRowsKeepLeverage(GlmIrls):
    """A row of weight zero is given the leverage x'(X'WX)^-1 x."""

    @step
    def hat(self):
        return np.where(self.used, super().hat, np.sum((self.design @ self.factors.root) ** 2, 1))


class GlmIntervalsUseChiSquared(GlmIrls):
    """The chi-squared quantile stands in for its root."""

    quantities = (*GlmIrls.quantities, "conf_int")
    critical_value = 3.841458820694124


class GlmNeverWarns(GlmIrls):
    """The last iterate is returned in silence, whether or not it is a maximum."""

    def announce(self):
        pass


class GlmModelDfCountsTheIntercept(GlmIrls):
    """The same in a GLM."""

    @step
    def df_model(self):
        return self.rank


class GlmNullLikelihoodIgnoresTheOffset(GlmIrls):
    """The null deviance is right, but the null likelihood comes from a fit without the offset."""

    @step
    def null_log_lik(self):
        if self.estimates_dispersion:
            return super().null_log_lik
        return self.saturated(1) - self.null_fit(given_offset=None) / 2


class GlmClassicalErrorsInflated(_Inflated, GlmIrls):
    """The same in a GLM."""


class GlmFrequenciesSquaredInTheSandwich(_SomeAsPrecisions, GlmTakesFrequencies):
    misread = ("se_hc0",)


class GlmFrequenciesLeftOutOfTheBic(_SomeAsPrecisions, GlmTakesFrequencies):
    misread = ("bic",)
