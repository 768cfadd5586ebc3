"""Faults that need a size, a pattern or a dtype that plain random data lack."""

import numpy as np

from .sound import PivotedQr, TwoPassCor, step
from .sound_anova import QrAnova
from .sound_glm import GlmIrls
from .sound_mvn import CholeskyMvn
from .sound_penalized import LeastDistanceNet
from .sound_search import EverySubset
from .sound_step import QrStep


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


class SpearmanKeysTruncated(TwoPassCor):
    """Values are ranked by 40 bits of their significands."""

    def ranks(self, values):
        return super().ranks((values.view(np.int64) >> 12 << 12).view(float))


class AnovaTenLevelsAtMost(QrAnova):
    """Levels past the tenth get no column of their own."""

    def contrasts(self, indicators):
        return super().contrasts(indicators)[:, :9]


class MvnLogOfDeterminant(CholeskyMvn):
    """The determinant is formed first, and leaves the range in many dimensions."""

    @step
    def log_determinant(self):
        return np.log(np.prod(self.root.diagonal() ** 2))


class NetDropsColumnsPastTheRows(LeastDistanceNet):
    """With more columns than rows, the last slopes are left at zero."""

    @step
    def slopes(self):
        return super().slopes * (np.arange(self.X.shape[1]) < len(self.X))


class SubsetsMaskReversed(EverySubset):
    """The bits that mark the chosen columns are read from the wrong end."""

    @step
    def which(self):
        return np.fliplr(super().which)


class StepReportsFullModel(QrStep):
    """The coefficients are those of the model with every column."""

    @property
    def coef(self):
        return self.solve(list(range(self.p)))[0]
