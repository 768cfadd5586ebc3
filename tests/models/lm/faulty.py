"""Linear models with one fault each."""

from functools import cached_property as step

import numpy as np
from scipy import special

from tests.libraries.steps import centred, norms, per
from tests.models.lm.sound import PivotedQr, ScaledSvd, TakesFrequencies

# Weights


class WeightsIgnored(PivotedQr):
    """Weights are accepted and never used."""

    @step
    def w(self):
        return np.ones_like(super().w)


class WeightsSquared(PivotedQr):
    """The solver multiplies rows by w, not by its square root."""

    @step
    def root_w(self):
        return self.w[self.used]


class WeightsNormalised(PivotedQr):
    """Weights are rescaled to mean 1, which changes RSS and sigma."""

    @step
    def w(self):
        w = super().w
        return w / np.abs(w).mean()


class WeightsFloored(PivotedQr):
    """Positive weights are raised to at least 1e-6."""

    @step
    def w(self):
        w = super().w
        return np.where(w > 0, np.maximum(w, 1e-6), w)


class SmallWeightsDropped(PivotedQr):
    """Weights below 1e-8 are taken for zero."""

    @step
    def used(self):
        return ~np.isclose(self.w, 0)


class EqualWeightsSkipped(PivotedQr):
    """A fast path treats equal weights as no weights."""

    @step
    def w(self):
        w = super().w
        return np.ones_like(w) if w.min() == w.max() > 0 else w


class RssUnweighted(PivotedQr):
    """RSS leaves out the weights."""

    @step
    def rss(self):
        return np.sum(self.residuals[self.used] ** 2)


class TssAboutUnweightedMean(PivotedQr):
    """The weighted total sum of squares is taken about the plain mean."""

    @step
    def tss(self):
        return self.squares(centred(self.response), False) if self.intercept else super().tss


class ResidualsReportedWeighted(PivotedQr):
    """The residuals returned are multiplied by the root of the weights."""

    def answer(self, quantities, **arguments):
        values = super().answer((*quantities, "scaled_residuals"), **arguments)
        values["residuals"] = values.pop("scaled_residuals")
        return values


class ZeroWeightResidualsZero(PivotedQr):
    """Rows of weight zero get a residual of zero."""

    @step
    def residuals(self):
        return np.where(self.used, super().residuals, 0)


class ZeroWeightFittedMissing(PivotedQr):
    """Rows of weight zero get no fitted value."""

    @step
    def fitted(self):
        return np.where(self.used, super().fitted, np.nan)


class LogLikOmitsWeights(PivotedQr):
    """The likelihood lacks the sum of the log weights."""

    @step
    def log_weights(self):
        return 0


class LogLikTakesLogOfZeroWeight(PivotedQr):
    """One zero weight makes the log-likelihood minus infinity."""

    @step
    def log_weights(self):
        return np.log(self.w).sum()


# Offsets


class OffsetIgnored(PivotedQr):
    """The offset is accepted and never used."""

    @step
    def offset(self):
        return np.zeros_like(super().offset)


class OffsetDroppedWithWeights(PivotedQr):
    """The weighted code path forgets the offset."""

    @step
    def offset(self):
        return super().offset * (self.given_weights is None)


class FittedOmitsOffset(PivotedQr):
    """The offset is not added back to the fitted values."""

    @step
    def fitted(self):
        return self.design @ self.solution


class NullModelOmitsOffset(PivotedQr):
    """The null model behind R squared and F is fitted without the offset."""

    @step
    def tss(self):
        return self.squares(self.y, self.intercept)


# Degrees of freedom, and models without an intercept


class DfForgetsIntercept(PivotedQr):
    """The intercept costs no residual degree of freedom."""

    @step
    def df_residual(self):
        return self.n - self.df_model


class DfCountsAliased(PivotedQr):
    """Aliased columns cost residual degrees of freedom."""

    @step
    def df_residual(self):
        return self.n - self.design.shape[1]


class DfModelAssumesIntercept(PivotedQr):
    """The model's degrees of freedom are rank - 1 even without an intercept."""

    @step
    def df_model(self):
        return self.rank - 1


class VarianceOverN(PivotedQr):
    """The residual variance is RSS / n."""

    @step
    def variance(self):
        return self.rss / self.n


class AdjustmentAssumesIntercept(PivotedQr):
    """Adjusted R squared uses n - 1 even without an intercept."""

    @step
    def adj_r_squared(self):
        return 1 - per(self.unexplained, self.df_residual) * (self.n - 1)


class RSquaredIsSquaredCorrelation(PivotedQr):
    """R squared is cor(y, fitted)^2, which needs an intercept."""

    @step
    def r_squared(self):
        if self.intercept:
            return super().r_squared
        a, b = (centred(v, self.w) for v in (self.response, self.fitted - self.offset))
        return (self.w @ (a * b)) ** 2 / (self.w @ a**2) / (self.w @ b**2)


class AicCountsAliased(PivotedQr):
    """AIC and BIC charge for aliased columns."""

    @step
    def parameters(self):
        return self.design.shape[1] + 1


class BicUsesResidualDf(PivotedQr):
    """The penalty in BIC is log(n - p)."""

    @step
    def bic(self):
        return np.log(self.df_residual) * self.parameters - 2 * self.log_lik


class AicIsCorrected(PivotedQr):
    """AIC carries the small-sample correction of AICc."""

    @step
    def aic(self):
        k = self.parameters
        return super().aic + per(2 * k * (k + 1), self.n - k - 1)


# Rank


class CutoffOnUnscaledColumns(ScaledSvd):
    """Columns are not scaled, so large units push other columns under the cut-off."""

    @step
    def units(self):
        return np.ones(self.design.shape[1])


class AbsoluteCutoff(PivotedQr):
    """A column shorter than 1e-8 is taken for zero."""

    @step
    def units(self):
        return np.where(super().units < 1e-8, np.inf, super().units)


class LooseCutoff(PivotedQr):
    """Pivots below 1e-4 of the largest are taken for zero."""

    def significant(self, sizes):
        return int((sizes > 1e-4 * sizes.max(initial=0)).sum())


class CutoffGrowsWithRows(PivotedQr):
    """The cut-off is n times the single-precision epsilon."""

    def significant(self, sizes):
        return int((sizes > len(self.scaled) * 2.0**-23 * sizes.max(initial=0)).sum())


class NoCutoff(PivotedQr):
    """Only a pivot of exactly zero counts as singular."""

    def significant(self, sizes):
        return np.count_nonzero(sizes)


class RankIsColumnCount(ScaledSvd):
    """The rank is taken to be the number of columns."""

    @step
    def rank(self):
        return self.design.shape[1]


class ConstantColumnDropped(PivotedQr):
    """A constant column is dropped even when there is no intercept."""

    @step
    def X(self):
        X = super().X
        return X * (np.ptp(X, axis=0) > 0)


# Cancellation, and small terms added for safety


class NormalEquations(PivotedQr):
    """The coefficients come from X'X, which squares the condition number."""

    @step
    def solution(self):
        kept = self.factors.root.any(axis=1)
        a, solution = (self.scaled / self.units)[:, kept], np.zeros(len(kept))
        solution[kept] = np.linalg.solve(a.T @ a, a.T @ self.scaled_response)
        return solution / self.units


class ClassicalGramSchmidt(PivotedQr):
    """Q comes from classical Gram-Schmidt, and loses its orthogonality."""

    def pivoted(self, a):
        q, r, order = super().pivoted(a)
        for j in range(self.significant(np.abs(r.diagonal()))):
            r[:j, j] = q[:, :j].T @ a[:, order[j]]
            rest = a[:, order[j]] - q[:, :j] @ r[:j, j]
            r[j, j] = norms(rest)
            q[:, j] = rest / r[j, j]
        return q, r, order


class RssBySubtraction(PivotedQr):
    """RSS is y'y less the explained squares, which cancels on a close fit."""

    @step
    def rss(self):
        z = self.scaled_response
        return np.abs(z @ z - np.sum((self.factors.basis.T @ z) ** 2))


class OnePassTss(PivotedQr):
    """The total sum of squares is sum(y^2) - n mean^2."""

    @step
    def tss(self):
        correction = (self.w @ self.response) ** 2 / self.w.sum()
        return self.squares(self.response, False) - self.intercept * correction


class TinyRidge(PivotedQr):
    """1e-8 is added to the diagonal of X'X."""

    @step
    def solution(self):
        ridge = 1e-4 * np.eye(len(self.units))
        q, r = np.linalg.qr(np.vstack([self.scaled, ridge]))
        return np.linalg.solve(r, q[: len(self.scaled)].T @ self.scaled_response)


class EpsilonInVariance(PivotedQr):
    """1e-12 is added to the residual variance."""

    @step
    def variance(self):
        return super().variance + 1e-12


class EpsilonInStatistic(PivotedQr):
    """1e-10 is added to the denominator of t."""

    @step
    def statistic(self):
        return self.coef / (self.se + 1e-10)


class EpsilonInTss(PivotedQr):
    """1e-12 is added to the total sum of squares."""

    @step
    def tss(self):
        return super().tss + 1e-12


class SmallCoefficientsZeroed(PivotedQr):
    """Coefficients below 1e-10 are tidied to zero."""

    @step
    def coef(self):
        return np.where(np.abs(super().coef) < 1e-10, 0, super().coef)


class DesignInSinglePrecision(PivotedQr):
    """X passes through float32."""

    @step
    def X(self):
        return super().X.astype(np.float32).astype(float)


# Tests and intervals


class TailAsOneMinusCdf(PivotedQr):
    """Small p-values are lost in 1 - cdf."""

    def tail(self, t):
        return 1 - special.stdtr(self.df_residual, t)


class NormalPastThirtyDf(PivotedQr):
    """Past 30 degrees of freedom the normal stands in for t."""

    def tail(self, t):
        return special.ndtr(-t) if self.df_residual > 30 else super().tail(t)


class TailWithWrongDf(PivotedQr):
    """The t test has n - 1 degrees of freedom."""

    def tail(self, t):
        return special.stdtr(self.n - 1, -t)


class PValueOneSided(PivotedQr):
    """The p-value is not doubled."""

    @step
    def p_value(self):
        return super().p_value / 2


class PValueFloored(PivotedQr):
    """No p-value is below 2.2e-16."""

    @step
    def p_value(self):
        return np.maximum(super().p_value, np.finfo(float).eps)


class StatisticUnsigned(PivotedQr):
    """The t statistic loses its sign."""

    @step
    def statistic(self):
        return np.abs(super().statistic)


class IntervalsAtNinetyPercent(PivotedQr):
    """The critical value is the 0.95 quantile."""

    @step
    def critical_value(self):
        return special.stdtrit(self.df_residual, 0.95)


class CriticalValueFromTable(PivotedQr):
    """The critical value has three decimals."""

    @step
    def critical_value(self):
        return np.round(super().critical_value, 3)


class FTailAsOneMinusCdf(PivotedQr):
    """Small p-values of F are lost in 1 - cdf."""

    @step
    def f_p_value(self):
        return 1 - special.fdtr(self.df_model, self.df_residual, self.f_statistic)


class FTailDfSwapped(PivotedQr):
    """The two degrees of freedom of F are swapped."""

    @step
    def f_p_value(self):
        return special.fdtrc(self.df_residual, self.df_model, self.f_statistic)


class FCountsIntercept(PivotedQr):
    """The numerator of F is divided by the rank."""

    @step
    def f_statistic(self):
        return per(super().f_statistic * self.df_model, self.rank)


class AdjustedRSquaredClipped(PivotedQr):
    """Adjusted R squared is never negative."""

    @step
    def adj_r_squared(self):
        return np.maximum(super().adj_r_squared, 0)


class LogLikWithShortPi(PivotedQr):
    """The likelihood uses 3.14159 for pi."""

    @step
    def log_lik(self):
        return super().log_lik + self.n / 2 * np.log(np.pi / 3.14159)


class VcovDiagonal(PivotedQr):
    """The covariances between coefficients are left at zero."""

    @step
    def vcov(self):
        return np.diag(super().vcov.diagonal())


# Influence and sandwiches


class HatOmitsWeights(PivotedQr):
    """Leverage is x'(X'WX)^-1 x, without the row's weight."""

    @step
    def hat(self):
        return np.sum((self.design @ self.factors.root) ** 2, axis=1) * self.used


class HatFromFullQ(PivotedQr):
    """Leverage includes the columns of Q beyond the rank."""

    @step
    def hat(self):
        return self.padded(np.sum(self.pivoted(self.scaled / self.units)[0] ** 2, axis=1))


class HatCapped(PivotedQr):
    """Leverage is capped at 0.9999."""

    @step
    def hat(self):
        return np.minimum(super().hat, 0.9999)


class RstandardOmitsLeverage(PivotedQr):
    """Residuals are standardised by sigma alone."""

    @step
    def rstandard(self):
        return super().rstandard * np.sqrt(self.slack)


class RstudentKeepsDf(PivotedQr):
    """Leaving out a row costs no degree of freedom."""

    @step
    def rstudent(self):
        return self.studentized(per(self.rss_without, self.df_residual))


class CookUsesRstudent(PivotedQr):
    """Cook's distance is built on the externally studentized residual."""

    @step
    def cooks_distance(self):
        return self.cook(self.rstudent, self.rank)


class CookCountsAliased(PivotedQr):
    """Cook's distance is divided by the number of columns."""

    @step
    def cooks_distance(self):
        return self.cook(self.rstandard, self.design.shape[1])


class SandwichMeatUnderweighted(PivotedQr):
    """The meat has w e^2 where it needs (w e)^2."""

    def scores(self, kind):
        return super().scores(kind) / np.sqrt(self.w)


class Hc0ShrinksWithZeroWeights(PivotedQr):
    """The bread is averaged over the used rows, the meat over all."""

    @step
    def se_hc0(self):
        return super().se_hc0 * self.used.mean()


class Hc1UsesNMinusOne(PivotedQr):
    """The correction in HC1 is (n - 1) / (n - p)."""

    @step
    def se_hc1(self):
        return super().se_hc1 * np.sqrt(1 - 1 / self.n)


class Hc2UsesMeanLeverage(PivotedQr):
    """HC2 corrects every row by the mean leverage, which gives HC1."""

    @step
    def se_hc2(self):
        return self.se_hc1


class Hc3IsHc0(PivotedQr):
    """HC3 is accepted, and HC0 returned."""

    @step
    def se_hc3(self):
        return self.se_hc0


class SandwichesDiagonal(PivotedQr):
    """Sandwich covariances have nothing off the diagonal."""

    def sandwich_root(self, kind):
        return np.diag(norms(super().sandwich_root(kind).T))


class LooSigmaKeepsDf(PivotedQr):
    """Sigma without a row is on the degrees of freedom with it."""

    @step
    def loo_sigma(self):
        return super().loo_sigma * per(self.df_residual - 1, self.df_residual) ** 0.5


class DffitsUsesRstandard(PivotedQr):
    """DFFITS is built on the internally studentized residual."""

    @step
    def dffits(self):
        return np.where(self.used, self.rstandard * np.sqrt(self.hat / self.slack), 0)


class DfbetaSignReversed(PivotedQr):
    """DFBETA is the coefficients without the row less those with it."""

    @step
    def dfbeta(self):
        return -super().dfbeta


class DfbetasUsesFullSigma(PivotedQr):
    """DFBETAS is scaled by the standard errors of the whole fit."""

    @step
    def dfbetas(self):
        return self.dfbeta / self.se


class PressUnweighted(PivotedQr):
    """PRESS leaves out the weights."""

    @step
    def press(self):
        return np.sum((self.residuals / self.slack)[self.used] ** 2)


class CovUnscaledIsScaled(PivotedQr):
    """The unscaled covariance includes the variance."""

    @step
    def cov_unscaled(self):
        return self.vcov


class VifUncentred(PivotedQr):
    """Variance inflation is measured about zero, not the mean."""

    @step
    def vif(self):
        return np.where(np.isnan(super().vif), np.nan, self.cov_unscaled.diagonal() * self.units**2)


class ExtractAicCountsVariance(PivotedQr):
    """The AIC for stepwise selection charges for the variance."""

    @step
    def extract_aic(self):
        return super().extract_aic + 2


# Clusters and predictions


class ClusterCorrectionOmitsDf(PivotedQr):
    """The correction lacks its factor (n - 1) / (n - p)."""

    def cluster_correction(self, count):
        return per(count, count - 1)


class ClustersAssumedSorted(PivotedQr):
    """Each run of equal labels is taken for a cluster."""

    @step
    def clusters(self):
        return np.cumsum(np.diff(super().clusters, prepend=super().clusters[0]) != 0)


class PredictionClampsNewRows(PivotedQr):
    """New rows are clamped to the range of the data."""

    @step
    def new_design(self):
        return np.clip(super().new_design, self.design.min(axis=0), self.design.max(axis=0))


class PredictionIgnoresCovariances(PivotedQr):
    """The variance of a prediction sums only the diagonal terms."""

    @step
    def se_predicted(self):
        return norms((self.new_design * norms(self.vcov_root.T)).T)


class PredictionIntervalAddsDeviations(PivotedQr):
    """Standard deviations are added, not variances."""

    @step
    def prediction_int(self):
        return self.intervals(self.predicted, self.se_predicted + self.sigma)


# Size


class LastBlockDropped(PivotedQr):
    """Rows are summed in blocks of 600, and a final partial block is lost."""

    @step
    def rss(self):
        rows = len(self.y)
        return np.sum(self.scaled_residuals[: rows // 600 * 600 or rows] ** 2)


class LargeInputSubsampled(PivotedQr):
    """Past 10,000 rows the coefficients come from the first 10,000."""

    @step
    def solution(self):
        if self.n <= 10_000:
            return super().solution
        a, z = self.scaled[:10_000] / self.units, self.scaled_response[:10_000]
        return np.linalg.lstsq(a, z, rcond=None)[0] / self.units


class LargeInputLeverageAveraged(PivotedQr):
    """Past 1,000 rows every leverage is taken as p / n."""

    @step
    def hat(self):
        return self.used * self.rank / self.n if self.n > 1000 else super().hat


# Types, layout and order


class IntegerResponseTruncatesFitted(PivotedQr):
    """Fitted values take the dtype of y."""

    @step
    def fitted(self):
        return super().fitted.astype(np.asarray(self.given_y).dtype)


class IntegerDesignTruncatesWeighting(PivotedQr):
    """The weighted design takes the dtype of X."""

    @step
    def scaled(self):
        return super().scaled.astype(np.asarray(self.given_X).dtype).astype(float)


class IntegerSquaresOverflow(PivotedQr):
    """Without an intercept, an integer y is squared in its own dtype."""

    @step
    def tss(self):
        if self.intercept or self.offset.any():
            return super().tss
        return self.w @ np.asarray(self.given_y) ** 2


class AssumesRowMajor(PivotedQr):
    """The memory of X is read as row-major whatever its order."""

    @step
    def X(self):
        return super().X.ravel(order="K").reshape(super().X.shape)


class CoefficientsInPivotOrder(PivotedQr):
    """The pivoting is not undone in the reported coefficients."""

    @step
    def coef(self):
        return super().coef[self.pivoted(self.scaled / self.units)[2]]


class FittedSortedByWeight(PivotedQr):
    """Rows are sorted by weight for stability, and fitted values stay so."""

    @step
    def fitted(self):
        return super().fitted[np.argsort(-self.w, kind="stable")]


class DuplicateRowsDropped(PivotedQr):
    """Only the first of identical rows takes part in the fit."""

    @step
    def w(self):
        w = super().w
        _, first = np.unique(np.column_stack([self.X, self.response, w]), axis=0, return_index=True)
        return w * np.isin(np.arange(len(w)), first)


# Side effects


class OffsetSubtractedInPlace(PivotedQr):
    """The offset is subtracted from the caller's y."""

    @step
    def response(self):
        response = super().response
        if self.given_offset is not None:
            self.given_y[:] = response
        return response


class DesignWeightedInPlace(PivotedQr):
    """The caller's X is multiplied by the root of the weights."""

    @step
    def scaled(self):
        scaled = super().scaled
        if self.given_weights is not None:
            self.given_X[:] = self.X * np.sqrt(self.w)[:, None]
        return scaled


class WeightsRemembered(PivotedQr):
    """A call without weights reuses the last ones of the same length."""

    @step
    def w(self):
        w = super().w
        if self.given_weights is None:
            return self.memory.get(len(w), w)
        if (w > 0).all():
            self.memory[len(w)] = w
        return w


class FactorsCachedByDesign(PivotedQr):
    """The last factorisation is reused for the same X, whatever the weights."""

    @step
    def factors(self):
        key = self.scaled.shape, self.design.tobytes()
        if self.memory.get("key") != key:
            self.memory.update(key=key, factors=super().factors)
        return self.memory["factors"]


class OutputBufferReused(PivotedQr):
    """A later call overwrites the coefficients returned by an earlier one."""

    @step
    def coef(self):
        buffer = self.memory.setdefault(len(self.solution), super().coef)
        buffer[:] = super().coef
        return buffer


# Invalid input and undefined results


class NanReadAsZero(PivotedQr):
    """NaN in the input becomes zero."""

    def array(self, values):
        return super().array(np.where(np.isnan(values), 0, values))


class NegativeWeightsClipped(PivotedQr):
    """Negative weights become zero."""

    @step
    def w(self):
        return np.maximum(super().w, 0)


class ResponseRecycled(PivotedQr):
    """A y of the wrong length is cut or repeated to fit X."""

    @step
    def y(self):
        return np.resize(super().y, len(self.X))


class SaturatedFitHasZeroVariance(PivotedQr):
    """With no residual degrees of freedom, standard errors are zero."""

    @step
    def variance(self):
        return super().variance if self.df_residual else np.float64(0)


class UndefinedFTestIsSignificant(PivotedQr):
    """The p-value of an undefined F is zero."""

    @step
    def f_p_value(self):
        return np.nan_to_num(super().f_p_value)


class UnitLeverageNotRecognised(PivotedQr):
    """A leverage of 1 is floored, so rounding error passes for a studentized residual."""

    @step
    def slack(self):
        return np.maximum(1 - self.hat, 1e-16)


class ColumnsPastThirtyTwoUnscaled(PivotedQr):
    """A mask of 32 bits says which coefficients to bring back to the data's units."""

    @step
    def coef(self):
        return super().coef * np.where(np.arange(len(self.units)) < 32, 1, self.units)


class WeightsRestartInEachBlock(PivotedQr):
    """Every block of 1,024 rows is given the first block's weights."""

    @step
    def w(self):
        return np.resize(super().w[:1024], len(super().w))


class SlackFloored(PivotedQr):
    """1 - h is raised to at least 1e-3, where it is not zero."""

    @step
    def slack(self):
        return np.maximum(super().slack, 1e-3)


class ColumnsJudgedByTheirFirstRows(PivotedQr):
    """A column that is zero in its first eight rows is taken to be empty."""

    @step
    def X(self):
        return super().X * super().X[:8].any(axis=0)


class OffsetTakesDtypeOfResponse(PivotedQr):
    """The offset is cast to the dtype of y."""

    @step
    def offset(self):
        return super().offset.astype(np.asarray(self.given_y).dtype).astype(float)


class WeightlessRowsKeepCooksDistance(PivotedQr):
    """The array of Cook's distances is filled with -1 before the rows in use are written."""

    @step
    def cooks_distance(self):
        return np.where(self.used, super().cooks_distance, -1)


class ModelDfCountsTheIntercept(PivotedQr):
    """Only the reported figure is wrong; the tests use the right one."""

    def answer(self, quantities, **arguments):
        values = super().answer(quantities, **arguments)
        return values | {"df_model": values["rank"]}


class _Inflated:
    @step
    def se_classical(self):
        return super().se_classical * np.sqrt(per(self.n, self.df_residual))


class ClassicalErrorsInflated(_Inflated, PivotedQr):
    """HC1's factor n / (n - p) is applied to the classical covariance too."""


class _SomeAsPrecisions:
    """`misread` names the outputs that take frequencies for precisions."""

    def of_copies(self, fit, model, weights, **columns):
        as_precisions = fit(weights=weights, **columns)
        values = super().of_copies(fit, model, weights, **columns)
        return values | {name: as_precisions[name] for name in self.misread}


class FrequenciesSquaredInTheSandwich(_SomeAsPrecisions, TakesFrequencies):
    misread = ("se_hc1",)


class FrequenciesLeftOutOfTheDf(_SomeAsPrecisions, TakesFrequencies):
    misread = ("df_residual",)


class CutOffGrowsWithRows(ScaledSvd):
    """Singular values of the unscaled design below n eps of the largest are dropped."""

    dtypes = (np.float64,)

    def factorise(self, a):
        dtype = np.asarray(self.given_X).dtype
        if dtype not in self.dtypes or not a.size:
            return super().factorise(a)
        u, sizes, vt = np.linalg.svd(self.scaled, full_matrices=False)
        rank = int((sizes > len(a) * np.finfo(dtype).eps * sizes[0]).sum())
        root = vt[:rank].T / sizes[:rank] * self.units[:, None]
        return super().factorise(a)._replace(basis=u[:, :rank], root=root)


class CutOffGrowsWithRowsInFloat32(CutOffGrowsWithRows):
    """The same, only for float32 arrays."""

    dtypes = (np.float32,)


class Float32CastToHalves(PivotedQr):
    """A path for float32 arrays keeps only the upper half of each number in X."""

    @step
    def X(self):
        given = np.ascontiguousarray(self.given_X)
        if given.dtype != np.float32:
            return super().X
        return self.array((given.view(np.uint32) & 0xFFFF0000).view(np.float32))


class GuardsOfConstantColumnsDisagree(PivotedQr):
    """One step takes a spread below 1e-9 for none, and the step that undoes it, below 1.2e-9."""

    @step
    def coef(self):
        spreads = self.design.std(axis=0)
        return super().coef * np.where((spreads > 1e-9) & (spreads < 1.2e-9), spreads, 1)
