"""M-estimators with one fault each."""

from functools import cached_property as step

import numpy as np

from tests.libraries import triggers
from tests.models.rlm.sound import ReweightedRlm


class RlmHampelSlopeSign(ReweightedRlm):
    """The derivative of Hampel's psi is positive where psi descends."""

    def slope(self, u):
        return np.abs(super().slope(u)) if self.psi == "hampel" else super().slope(u)


class RlmMadAboutTheMedian(ReweightedRlm):
    """The residuals are centred before their MAD is taken."""

    def mad(self, residuals):
        return super().mad(residuals - np.median(residuals))


class RlmWeightsSquared(ReweightedRlm):
    """Rows are multiplied by the robust weights, not by their roots."""

    def solve(self, weights):
        return super().solve(weights**2)


class RlmAbsoluteTolerance(ReweightedRlm):
    """It stops when the residuals move little, whatever their units."""

    def has_converged(self, change, residuals):
        return np.linalg.norm(change) < 1e-6


class RlmNoCorrection(ReweightedRlm):
    """Huber's correction for small samples is left out."""

    def correction(self, slopes):
        return 1


class RlmScaleIgnoresWeights(ReweightedRlm):
    """The reported scale comes from the unweighted residuals."""

    @step
    def scale(self):
        return self.mad(self.residuals)


class HampelSlopeNeverNegative(ReweightedRlm):
    """The descending part of Hampel's psi is given a slope of 0."""

    trigger = triggers.line(psi="hampel")
    trigger["y"][:2] += 6

    def slope(self, u):
        slopes = super().slope(u)
        return np.maximum(slopes, 0) if self.psi == "hampel" else slopes


class RobustScaleFloored(ReweightedRlm):
    """The scale is at least 1e-10."""

    trigger = triggers.line(y_unit=1e-12)

    def mad(self, residuals):
        return max(super().mad(residuals), 1e-10)


class MadOfFirstRows(ReweightedRlm):
    """The scale is estimated from the first 500 rows."""

    trigger = triggers.line(900)

    def mad(self, residuals):
        return super().mad(residuals[:500])
