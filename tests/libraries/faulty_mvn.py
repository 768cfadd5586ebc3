"""Multivariate normal densities with one fault each."""

import numpy as np
from scipy import linalg

from .sound import step
from .sound_mvn import CholeskyMvn


class MvnFactorTransposed(CholeskyMvn):
    """Deviations are whitened by the wrong triangle."""

    def whitened(self, deviations):
        return linalg.solve_triangular(self.root.T, deviations)


class MvnJitter(CholeskyMvn):
    """1e-10 is added to the diagonal."""

    @step
    def root(self):
        return np.linalg.cholesky(self.sigma + 1e-10 * np.eye(len(self.sigma)))


class MvnLogOfDensity(CholeskyMvn):
    """The log density is the log of the density, which underflows."""

    @step
    def log_density(self):
        return np.log(np.exp(super().log_density))
