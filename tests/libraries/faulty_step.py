"""Stepwise searches with one fault each."""

import numpy as np

from .sound_step import QrStep


class StepIgnoresK(QrStep):
    """The search always uses a penalty of 2."""

    def score(self, model):
        return super().score(model) + (2 - self.k) * len(model)


class StepUnbiasedVariance(QrStep):
    """The search divides RSS by n - p."""

    def score(self, model):
        return super().score(model) + self.n * np.log(self.n / max(1, self.n - len(model)))


class StepTakesFirstImprovement(QrStep):
    """It makes the first move that helps, not the best."""

    def better(self, model):
        return next((m for m in self.neighbours(model) if self.score(m) < self.score(model)), model)


class StepStopsEarly(QrStep):
    """A gain below 0.5 ends the search."""

    def better(self, model):
        best = super().better(model)
        return best if self.score(best) < self.score(model) - 0.5 else model


class StepForwardAlsoDrops(QrStep):
    """A forward search removes columns too."""

    def neighbours(self, model):
        if self.direction != "forward":
            return super().neighbours(model)
        return [sorted(set(model) ^ {j}) for j in range(1, self.p)]


class StepSkipsLastColumn(QrStep):
    """The last move is never tried."""

    def neighbours(self, model):
        return super().neighbours(model)[:-1]


class StepKeepsFullCoefficients(QrStep):
    """The chosen model is not fitted again."""

    @property
    def coef(self):
        return self.solve(list(range(self.p)))[0] * self.selected


class StepAicVariancePenaltyFixed(QrStep):
    """AIC charges 2 for the variance, whatever k is."""

    @property
    def aic(self):
        return super().aic - self.k + 2
