"""Multivariate normal densities with one fault each."""

from functools import cached_property as step

import numpy as np
from scipy import linalg

from tests.libraries import triggers
from tests.models.mvn.sound import CholeskyMvn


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


class MvnLogOfDeterminant(CholeskyMvn):
    """The determinant is formed first, and leaves the range in many dimensions."""

    @step
    def log_determinant(self):
        return np.log(np.prod(self.root.diagonal() ** 2))


# The rest


class DeterminantBeforeLogarithm(CholeskyMvn):
    """The determinant underflows in many dimensions or small units."""

    trigger = {  # noqa: RUF012
        "y": triggers.normals(3, 40) * 1e-5,
        "mean": np.zeros(40),
        "sigma": np.eye(40) * 1e-10,
    }

    @step
    def log_determinant(self):
        return 2 * np.log(np.sqrt(np.prod(self.root.diagonal() ** 2)))
