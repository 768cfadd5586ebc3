"""Calibration tables with one fault each."""

from functools import cached_property as step

import numpy as np

from tests.models.calibration.sound import CountingCalibration


class CalibrationLosesTheLowest(CountingCalibration):
    """The first bin is open at 0."""

    def sums(self, values):
        return super().sums(np.where((self.p == 0) & (self.p < self.p.max()), 0, values))


class CalibrationSpansTheData(CountingCalibration):
    """Uniform bins run from the least prediction to the greatest, not from 0 to 1."""

    @step
    def breaks(self):
        if self.strategy != "uniform":
            return super().breaks
        return np.linspace(self.p.min(), self.p.max(), self.bins + 1)[1:-1]


class CalibrationIgnoresWeights(CountingCalibration):
    """A bin's means are not weighted."""

    def means(self, values):
        return self.padded(self.sums(values) / self.sums(np.ones_like(values)))


class CalibrationGuardsTheDivision(CountingCalibration):
    """1e-10 is added to each bin's weight."""

    def means(self, values):
        return self.padded(self.sums(self.w * values) / (self.sums(self.w) + 1e-10))


class CalibrationForgetsToSort(CountingCalibration):
    """The running sums follow the order of the data."""

    def running(self, values):
        return np.cumsum(self.w * values)
