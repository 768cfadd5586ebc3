"""Stepwise searches with one fault each."""

import numpy as np

from tests.libraries import triggers
from tests.models.step.sound import QrStep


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


class StepReportsFullModel(QrStep):
    """The coefficients are those of the model with every column."""

    @property
    def coef(self):
        return self.solve(list(range(self.p)))[0]


class DroppedColumnsNeverReturn(QrStep):
    """A search in both directions only drops."""

    trigger = triggers.digits(
        "05288610", "09936370", "19187078", "07959315", "18366560", y="71155527"
    )

    def neighbours(self, model):
        moves = super().neighbours(model)
        return [m for m in moves if len(m) < len(model)] if self.direction == "both" else moves


class TakesFirstGain(QrStep):
    """It takes the first move that improves the criterion, and not the best."""

    trigger = triggers.correlated(40, 8, 0.2, direction="forward")

    def better(self, model):
        score = self.score(model)
        return next((other for other in self.neighbours(model) if self.score(other) < score), model)


class VarianceFloorInCriterion(QrStep):
    """1e-12 is added to the variance before its logarithm is taken."""

    trigger = triggers.line(y_unit=1e-8)

    def score(self, model):
        return self.n * np.log(self.solve(model)[1] / self.n + 1e-12) + self.k * len(model)


class TwentyMoves(QrStep):
    """The search stops silently after twenty moves."""

    trigger = triggers.line(120, 30, direction="forward")

    def search(self):
        model = [0] if self.direction == "forward" else list(range(self.p))
        for _ in range(20):
            model, before = self.better(model), model
            if model == before:
                break
        return model
