"""Elastic nets with one fault each."""

from functools import cached_property as step

import numpy as np

from tests.libraries import triggers
from tests.libraries.steps import centred, norms, units_of
from tests.models.elastic_net.sound import LeastDistanceNet


class NetRidgeNotHalved(LeastDistanceNet):
    """The penalty on squares lacks its factor of a half."""

    @step
    def l2(self):
        return 2 * super().l2


class NetWeightsNotNormalised(LeastDistanceNet):
    """The loss is divided by the number of rows, not by the sum of the weights."""

    @step
    def shares(self):
        return self.weights / len(self.weights)


class NetScalesIgnoreWeights(LeastDistanceNet):
    """Columns are standardised by their unweighted standard deviations."""

    @step
    def scales(self):
        if not self.standardize:
            return super().scales
        return units_of(centred(self.X)) / np.sqrt(len(self.X))


class NetSlopesLeftStandardised(LeastDistanceNet):
    """The slopes are not brought back to the data's units."""

    @step
    def coef(self):
        return np.append([self.constant] * self.intercept, self.slopes * self.scales)


class NetInterceptShrunk(LeastDistanceNet):
    """The intercept is shrunk like a ridge coefficient."""

    @step
    def constant(self):
        return super().constant / (1 + self.penalty * (1 - self.l1_ratio))


class NetThresholdsLeastSquares(LeastDistanceNet):
    """Soft-thresholds the least-squares fit, which is right only for orthogonal columns."""

    def lasso(self, A, z, thresholds):
        b = super().lasso(A, z, 0 * thresholds)
        return np.sign(b) * np.maximum(np.abs(b) - thresholds, 0)


class NetScreensColumns(LeastDistanceNet):
    """A column that does not pull hard enough at the start is never looked at again."""

    def lasso(self, A, z, thresholds):
        return super().lasso(A, z, np.where(np.abs(z @ A) < thresholds, 2, thresholds))


class NetDropsColumnsPastTheRows(LeastDistanceNet):
    """With more columns than rows, the last slopes are left at zero."""

    @step
    def slopes(self):
        return super().slopes * (np.arange(self.X.shape[1]) < len(self.X))


class SmallSlopesZapped(LeastDistanceNet):
    """A slope below 1e-10 is taken for one that the penalty removed."""

    trigger = triggers.line(x_unit=1e12, penalty=0.1, l1_ratio=0.5)

    @step
    def slopes(self):
        slopes = LeastDistanceNet.slopes.func(self)
        return np.where(np.abs(slopes) < 1e-10, 0, slopes)


class ActiveSetNoLargerThanRows(LeastDistanceNet):
    """Keeps at most n slopes, which is right for the lasso alone."""

    trigger = triggers.line(5, 12, penalty=0.1, l1_ratio=0.1)

    @step
    def slopes(self):
        slopes = LeastDistanceNet.slopes.func(self)
        slopes[np.argsort(-np.abs(slopes) * norms(self.X))[len(self.X) :]] = 0
        return slopes


class ScreeningUnchecked(LeastDistanceNet):
    """Columns are screened by their marginal fit and never looked at again."""

    trigger = triggers.suppressed() | {"penalty": 0.2, "l1_ratio": 1.0}

    def lasso(self, A, z, thresholds):
        if not thresholds.all():
            return super().lasso(A, z, thresholds)
        kept, coef = np.abs(z @ A) >= thresholds, np.zeros(A.shape[1])
        if kept.any():
            coef[kept] = super().lasso(A[:, kept], z, thresholds[kept])
        return coef
