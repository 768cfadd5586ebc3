"""Honest calibration tables."""

from functools import cached_property as step

import numpy as np

from tests.libraries.steps import Library

QUANTITIES = (
    *("bin_weight", "bin_observed", "bin_predicted"),
    *("cumulative_observed", "cumulative_predicted"),
)


class CountingCalibration(Library):
    """Labels each row by the breaks, and sums by label."""

    side = "left"

    def calibration(self, probability, y, weights=None, bins=10, strategy="quantile"):
        p = self.array(probability)
        w = self.array(np.ones(len(p)) if weights is None else weights)
        return self.answer(QUANTITIES, given_y=y, p=p, w=w, bins=bins, strategy=strategy)

    def validate(self):
        if self.y.shape != self.p.shape or (self.w < 0).any():
            raise ValueError("the lengths must agree, and no weight may be negative")

    @step
    def kept(self):
        return self.w > 0

    @step
    def breaks(self):
        steps = np.linspace(0, 1, self.bins + 1, dtype=self.precision)[1:-1]
        return steps if self.strategy == "uniform" else np.quantile(self.p[self.kept], steps)

    @step
    def labels(self):
        p = self.p[self.kept]
        if self.strategy != "ntile":
            return np.searchsorted(self.breaks, p, self.side)
        sizes = [len(part) for part in np.array_split(p, self.bins)]
        return np.repeat(np.arange(self.bins), sizes)[p.argsort().argsort()]

    def sums(self, values):
        values = values[self.kept]
        return np.array([values[self.labels == label].sum() for label in np.unique(self.labels)])

    def padded(self, values):
        return np.pad(values, (0, self.bins - len(values)))

    def means(self, values):
        return self.padded(self.sums(self.w * values) / self.sums(self.w))

    def running(self, values):
        order = self.p.argsort()
        return np.cumsum((self.w * values)[order])[self.p[order].searchsorted(self.p, "right") - 1]

    bin_weight = step(lambda self: self.padded(self.sums(self.w)))
    bin_observed = step(lambda self: self.means(self.y))
    bin_predicted = step(lambda self: self.means(self.p))
    cumulative_observed = step(lambda self: self.running(self.y))
    cumulative_predicted = step(lambda self: self.running(self.p))


class LeftClosedCalibration(CountingCalibration):
    """Works in single precision, and puts a row on a break into the upper bin."""

    side, precision = "right", "float32"
