"""Searches for the best subsets with one fault each."""

from functools import cached_property as step

import numpy as np

from tests.libraries import triggers
from tests.models.subsets.sound import EverySubset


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


class SubsetsMaskReversed(EverySubset):
    """The bits that mark the chosen columns are read from the wrong end."""

    @step
    def which(self):
        return np.fliplr(super().which)


class ExhaustiveTurnsGreedy(EverySubset):
    """Past 8 columns the exhaustive search is a forward one."""

    trigger = triggers.line(12, 9, noise=5)

    def exhaustive(self):
        return self.forward() if self.p > 8 else super().exhaustive()
