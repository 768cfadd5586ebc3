"""Model averages with one fault each."""

from functools import cached_property as step

import numpy as np

from tests.libraries import triggers
from tests.models.bma.sound import EveryModel


class BmaHalfWindow(EveryModel):
    """The window is log(odds_ratio) wide, not twice that."""

    @step
    def kept(self):
        return self.bics - self.best_bic <= np.log(self.odds_ratio)


class BmaWithinModelsOnly(EveryModel):
    """The standard deviations leave out the spread between models."""

    def spread(self, variances, deviations):
        return variances * self.dispersion


class BmaNotRenormalised(EveryModel):
    """Probabilities are shares of all models, not of those in the window."""

    @step
    def chances(self):
        odds = np.exp((self.best_bic - self.bics) / 2)
        return odds * self.kept / odds.sum()


class OddsOfUnshiftedBic(EveryModel):
    """exp(-BIC / 2) overflows from about 300 rows."""

    trigger = triggers.line(400, family="gaussian")

    @step
    def chances(self):
        odds = np.exp(-self.bics / 2) * self.kept
        return odds / odds.sum()


class TenModelsOfEachSize(EveryModel):
    """Only the ten best models of a size reach the window."""

    trigger = triggers.correlated(30, 9, 0.1, family="gaussian", odds_ratio=1000)

    @step
    def kept(self):
        kept, sizes = super().kept.copy(), self.models.sum(axis=1)
        for size in np.unique(sizes):
            rivals = np.flatnonzero(sizes == size)
            kept[rivals[self.bics[rivals].argsort()[10:]]] = False
        return kept
