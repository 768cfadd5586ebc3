"""Faults that show only on some inputs. Each has a `witness`: arguments on which it is wrong."""

import numpy as np
from scipy import special

from .families import Mean
from .sound import HouseholderQr, PivotedQr, TwoPassCor, centred, norms, per, step
from .sound_anova import QrAnova
from .sound_glm import GlmIrls
from .sound_mvn import CholeskyMvn
from .sound_penalized import LeastDistanceNet
from .sound_rlm import ReweightedRlm
from .sound_search import EveryModel, EverySubset
from .sound_step import QrStep


def _noise(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def _line(n=30, p=2, x_unit=1, y_unit=1, noise=1, **others):
    X = _noise(n, p)
    return {"X": X * x_unit, "y": (1 + X.sum(axis=1) + noise * _noise(n)) * y_unit} | others


def _counts(n=30, level=5, family="poisson", link="log", **others):
    X = _noise(n, 1)
    y = np.round(level * np.exp(0.3 * X[:, 0] + 0.2 * _noise(n)))
    return {"X": X, "y": y, "family": family, "link": link} | others


def _shares(link, trials=20, level=0.4):
    given = _counts(level=trials * level, family="binomial", link=link)
    return given | {"y": np.minimum(given["y"] / trials, 1), "weights": np.full(30, 1.0 * trials)}


def _pair(n=30, unit=1, noise=1, **others):
    given = _line(n, 1, unit, unit, noise)
    return {"x": given["X"][:, 0], "y": given["y"]} | others


def _layout(n, groups, blocks=None, unit=1, **others):
    rows = np.arange(n)
    block = {} if blocks is None else {"block": rows // groups % blocks}
    return {"y": unit * _noise(n), "group": rows % groups} | block | others


def _digits(*columns, y):
    table = np.array([list(column) for column in (y, *columns)], dtype=float)
    return {"X": table[1:].T, "y": table[0]}


_WEIGHTS = 1.0 + np.arange(30) % 4


# lm


class LastPartialChunkDropped(HouseholderQr):
    """Sums the squared residuals in chunks of 1024 rows, and forgets the remainder."""

    witness = _line(1500)

    @step
    def rss(self):
        rows = len(self.y)
        return np.sum(self.scaled_residuals[: rows - rows % 1024 or rows] ** 2)


class WideDesignsGetRidge(HouseholderQr):
    """Past 32 columns it takes a damped solver."""

    witness = _line(60, 40)

    @step
    def solution(self):
        exact = self.factors.root @ (self.factors.basis.T @ self.scaled_response)
        if self.X.shape[1] <= 32:
            return exact
        a = self.scaled / self.units
        damped = a.T @ a + 1e-4 * np.eye(a.shape[1])
        return np.linalg.solve(damped, a.T @ self.scaled_response) / self.units


class NormalQuantilePastThousandDf(HouseholderQr):
    """Its table of t quantiles ends at 1000 degrees of freedom."""

    witness = _line(1100, noise=50)

    @step
    def critical_value(self):
        df = self.df_residual
        return float(special.ndtri(0.975) if df > 1000 else special.stdtrit(df, 0.975))


class IntegerOffsetTruncated(HouseholderQr):
    """Allocates y - offset with the dtype of y."""

    witness = _line(y=np.arange(30) % 7, offset=_noise(30))

    @step
    def response(self):
        return (self.y - self.offset).astype(np.asarray(self.given_y).dtype).astype(float)


class NewRowsReadInMemoryOrder(HouseholderQr):
    """Hands the buffer of the new rows to code that takes it for row-major."""

    witness = _line(new_X=np.asfortranarray(_noise(4, 2)))

    @step
    def predicted(self):
        rows = np.asarray(self.given_new_X)
        self.new_design  # noqa: B018
        return self.with_intercept(self.array(rows.ravel("K").reshape(rows.shape))) @ self.solution


class TinyWeightsTakenForZero(HouseholderQr):
    """Drops rows whose weight is below 1e-12, unless that leaves none."""

    witness = _line(weights=_WEIGHTS * 4e-13)

    @step
    def used(self):
        return self.w > (1e-12 if (self.w > 1e-12).any() else 0)


class ClusterCodesInOneByte(HouseholderQr):
    """Cluster 256 is cluster 0."""

    witness = _line(600, cluster=np.arange(600) // 2)

    @step
    def clusters(self):
        return np.unique(self.array(self.given_cluster)[self.used] % 256, return_inverse=True)[1]


class WeightlessClustersCounted(HouseholderQr):
    """G / (G - 1) counts clusters whose rows all have weight zero."""

    witness = _line(cluster=np.arange(30) // 6, weights=1.0 * (np.arange(30) >= 6))

    def cluster_correction(self, count):
        return super().cluster_correction(len(np.unique(self.given_cluster)))


class Hc3LeverageCapped(HouseholderQr):
    """Caps leverages at 0.9999 to keep HC3 finite."""

    witness = _line(X=np.vstack([_noise(29, 2), [1e4, 0]]))

    def scores(self, kind):
        if kind != 3:
            return super().scores(kind)
        return self.scaled_residuals / np.maximum(self.slack, 1e-4)


class LogOfProductOfWeights(HouseholderQr):
    """The product of the weights overflows before its logarithm is taken."""

    witness = _line(weights=_WEIGHTS * 1e12)

    @step
    def log_weights(self):
        return np.log(np.prod(self.w[self.used]))


class Hc1CountsAliasedColumns(PivotedQr):
    """HC1 takes n / (n - columns) for n / (n - rank)."""

    witness = _line(X=_noise(30, 2)[:, [0, 1, 1]])

    def scores(self, kind):
        if kind != 1:
            return super().scores(kind)
        return self.scaled_residuals * per(self.n, self.n - self.design.shape[1]) ** 0.5


class PValuesFlushedPastSinglePrecision(HouseholderQr):
    """Its t distribution returns 0 below the smallest normal float32."""

    witness = _line(noise=0.01)

    def tail(self, t):
        tail = super().tail(t)
        return np.where(tail < 1.2e-38, 0, tail)


class UncentredTssKeepsWeightedOffset(HouseholderQr):
    """With weights and no intercept, the total sum of squares keeps the offset."""

    witness = _line(weights=_WEIGHTS, offset=_noise(30), intercept=False)

    @step
    def tss(self):
        kept = self.given_weights is not None and not self.intercept
        return self.squares(self.y if kept else self.response, self.intercept)


# glm


class LogFactorialByStirling(GlmIrls):
    """Past 170, where the factorial overflows, log y! is y log y - y."""

    witness = _counts(level=300)

    def saturated(self, dispersion):
        if self.family_name != "poisson":
            return super().saturated(dispersion)
        peaks = self.family.saturated(self.y, self.w, dispersion)
        return np.where(self.y > 170, 0, peaks)[self.used].sum()


class CountsHeldInInt32(GlmIrls):
    """A Poisson count saturates at 2^31 - 1."""

    witness = _counts(level=3e9)

    @step
    def y(self):
        y = self.array(self.given_y)
        return np.minimum(y, 2**31 - 1) if self.family_name == "poisson" else y


class CloglogInformationOfLogit(GlmIrls):
    """The covariance of a cloglog fit takes the canonical weights."""

    witness = _shares("cloglog")

    @step
    def factors(self):
        point = self.point
        if self.link_name == "cloglog":
            point = point._replace(root_w=np.sqrt(self.w) * self.family.spread(point.mean))
        return self.factors_at(point)


class InverseSquareWorkingResidualsHalved(GlmIrls):
    """The derivative of 1 / mu^2 lacks its 2."""

    witness = _counts(family="inverse_gaussian", link="1/mu^2")

    @step
    def working_residuals(self):
        return self.point.errors / self.point.mean.slope / (1 + (self.link_name == "1/mu^2"))


class NullFitWithOffsetLosesWeights(GlmIrls):
    """The refit that an offset calls for is not given the weights."""

    witness = _counts(weights=_WEIGHTS, offset=_noise(30) / 5)

    @step
    def null_deviance(self):
        return self.null_fit(**{} if self.given_offset is None else {"given_weights": None})


class ProbitFittedClipped(GlmIrls):
    """Probit means are reported within [1e-8, 1 - 1e-8]."""

    witness = _shares("probit") | {"offset": -9.0 * (np.arange(30) == 0)}
    witness["y"][0] = 0

    @step
    def fitted(self):
        mu = self.point.mean.mu
        return np.clip(mu, 1e-8, 1 - 1e-8) if self.link_name == "probit" else mu


class DispersionFloored(GlmIrls):
    """An estimated dispersion is at least machine epsilon."""

    witness = _line(y_unit=1e-10, family="gaussian", link="identity")

    @step
    def dispersion(self):
        return np.maximum(self.variance, 2.2e-16) if self.estimates_dispersion else 1.0


class QuasiNeverUnderdispersed(GlmIrls):
    """A quasi family's dispersion is at least 1."""

    witness = _counts(family="quasipoisson")

    @step
    def dispersion(self):
        estimate = self.variance if self.estimates_dispersion else 1.0
        return np.maximum(estimate, 1) if self.quasi else estimate


class LogLinkCappedAtThirty(GlmIrls):
    """The reported mean is exp(min(eta, 30))."""

    witness = _counts(level=1e15, family="gamma")

    @step
    def fitted(self):
        mu = self.point.mean.mu
        return np.minimum(mu, np.exp(30)) if self.link_name == "log" else mu


class GlmBicCountsTrials(GlmIrls):
    """A binomial BIC takes the logarithm of the number of trials."""

    witness = _shares("logit")

    @step
    def bic(self):
        n = self.w.sum() if self.family_name == "binomial" else self.n
        return np.log(n) * self.parameters - 2 * self.log_lik


class SqrtLinkSlopeFloored(GlmIrls):
    """The slope of the square-root link is at least 1e-4."""

    witness = _counts(family="quasipoisson", link="sqrt")
    witness["y"] *= 1e-11

    def mean(self, eta):
        mu, rest, slope, bend = super().mean(eta)
        return Mean(mu, rest, np.maximum(slope, 1e-4) if self.link_name == "sqrt" else slope, bend)


# cor


class NearValuesTie(TwoPassCor):
    """Values that agree to 12 digits share a rank."""

    witness = _pair(method="spearman", x=1 + 1e-13 * _noise(30))

    def ranks(self, values):
        fraction, exponent = np.frexp(values)
        return super().ranks(np.ldexp(np.round(fraction, 12), exponent))


class SpearmanCubeOverflows(TwoPassCor):
    """Without ties it takes 1 - 6 D / (n^3 - n), with the cube in 32 bits."""

    witness = _pair(1400, method="spearman")

    def correlate(self, x, y):
        n = len(x)
        if self.method != "spearman" or n < 3 or min(len(np.unique(v)) for v in (x, y)) < n:
            return super().correlate(x, y)
        return 1 - 6 * np.sum((x - y) ** 2) / ((n**3 - n + 2**31) % 2**32 - 2**31)


class LowerTailByComplement(TwoPassCor):
    """The p-value for "less" is 1 minus that for "greater"."""

    witness = _pair(alternative="less", x=-_pair(noise=0.05)["x"], noise=0.05)

    @step
    def p_value(self):
        t = self.statistic
        tails = {"less": 1 - self.tail(t), "greater": self.tail(t)}
        return tails.get(self.alternative, 2 * self.tail(abs(t)))


class RootOfProductOfSquares(TwoPassCor):
    """sqrt(Sxx Syy) overflows long before either sum does."""

    witness = _pair(unit=1e80)

    def correlate(self, x, y):
        x, y = centred(x), centred(y)
        return np.sum(x * y) / np.sqrt(np.sum(x * x) * np.sum(y * y))


# anova


class LevelsSortedAsText(QrAnova):
    """One-way means are in numerical order and their counts in the order of text: 1, 10, 2."""

    witness = _layout(41, 12)

    def explained(self, j):
        if len(self.factors) > 1:
            return super().explained(j)
        group = np.asarray(self.factors[0]).astype(int)
        means = np.array([self.response[group == level].mean() for level in np.unique(group)])
        return np.unique(group.astype(str), return_counts=True)[1] @ means**2


class EqualMarginsTakenForBalance(QrAnova):
    """Takes sequential sums of squares whenever each factor's levels are equally frequent."""

    witness = {"y": _noise(12), "group": np.arange(12) // 6, "ss_type": 3}  # noqa: RUF012
    witness["block"] = np.array([0, 0, 0, 0, 1, 1, 0, 0, 1, 1, 1, 1])

    def adjusted_for(self, j):
        even = all(np.ptp(np.unique(f, return_counts=True)[1]) == 0 for f in self.factors)
        return self.terms[:j] if even else super().adjusted_for(j)


class SmallSumsOfSquaresZapped(QrAnova):
    """A sum of squares below 1e-15 is reported as 0."""

    witness = _layout(20, 3, unit=1e-9)

    def explained(self, j):
        explained = super().explained(j)
        return explained * (explained > 1e-15)


# rlm


class HampelSlopeNeverNegative(ReweightedRlm):
    """The descending part of Hampel's psi is given a slope of 0."""

    witness = _line(psi="hampel")
    witness["y"][:2] += 6

    def slope(self, u):
        slopes = super().slope(u)
        return np.maximum(slopes, 0) if self.psi == "hampel" else slopes


class RobustScaleFloored(ReweightedRlm):
    """The scale is at least 1e-10."""

    witness = _line(y_unit=1e-12)

    def mad(self, residuals):
        return max(super().mad(residuals), 1e-10)


class MadOfFirstRows(ReweightedRlm):
    """The scale is estimated from the first 500 rows."""

    witness = _line(900)

    def mad(self, residuals):
        return super().mad(residuals[:500])


# elastic_net


class SmallSlopesZapped(LeastDistanceNet):
    """A slope below 1e-10 is taken for one that the penalty removed."""

    witness = _line(x_unit=1e12, penalty=0.1, l1_ratio=0.5)

    @step
    def slopes(self):
        slopes = LeastDistanceNet.slopes.func(self)
        return np.where(np.abs(slopes) < 1e-10, 0, slopes)


class ActiveSetNoLargerThanRows(LeastDistanceNet):
    """Keeps at most n slopes, which is right for the lasso alone."""

    witness = _line(5, 12, penalty=0.1, l1_ratio=0.1)

    @step
    def slopes(self):
        slopes = LeastDistanceNet.slopes.func(self)
        slopes[np.argsort(-np.abs(slopes) * norms(self.X))[len(self.X) :]] = 0
        return slopes


# The rest


class DeterminantBeforeLogarithm(CholeskyMvn):
    """The determinant underflows in many dimensions or small units."""

    witness = {"y": _noise(3, 40) * 1e-5, "mean": np.zeros(40), "sigma": np.eye(40) * 1e-10}  # noqa: RUF012

    @step
    def log_determinant(self):
        return 2 * np.log(np.sqrt(np.prod(self.root.diagonal() ** 2)))


class ExhaustiveTurnsGreedy(EverySubset):
    """Past 8 columns the exhaustive search is a forward one."""

    witness = _line(12, 9, noise=5)

    def exhaustive(self):
        return self.forward() if self.p > 8 else super().exhaustive()


class OddsOfUnshiftedBic(EveryModel):
    """exp(-BIC / 2) overflows from about 300 rows."""

    witness = _line(400, family="gaussian")

    @step
    def chances(self):
        odds = np.exp(-self.bics / 2) * self.kept
        return odds / odds.sum()


class DroppedColumnsNeverReturn(QrStep):
    """A search in both directions only drops."""

    witness = _digits("05288610", "09936370", "19187078", "07959315", "18366560", y="71155527")

    def neighbours(self, model):
        moves = super().neighbours(model)
        return [m for m in moves if len(m) < len(model)] if self.direction == "both" else moves
