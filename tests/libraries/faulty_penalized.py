"""Elastic nets with one fault each."""

import numpy as np

from .sound import centred, step, units_of
from .sound_penalized import LeastDistanceNet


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
