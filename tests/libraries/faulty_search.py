"""Searches over sub-models with one fault each."""

import numpy as np

from .sound import step
from .sound_search import EveryModel, EverySubset


class SubsetsGreedy(EverySubset):
    """The exhaustive search is forward selection."""

    def exhaustive(self):
        return self.forward()


class SubsetsOwnVariance(EverySubset):
    """Cp takes each subset's own variance."""

    @step
    def variance(self):
        return self.rss / (self.n - self.ranks)


class SubsetsChosenUnweighted(EverySubset):
    """The weights enter the statistics, but not the search."""

    def best(self, subsets):
        weights, self.w = self.w, np.ones(self.n)
        chosen = super().best(subsets)
        self.w = weights
        return chosen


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
