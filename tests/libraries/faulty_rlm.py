"""M-estimators with one fault each."""

import numpy as np

from .sound import step
from .sound_rlm import ReweightedRlm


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
