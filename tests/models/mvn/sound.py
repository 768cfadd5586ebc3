"""An honest multivariate normal density."""

from functools import cached_property as step

import numpy as np
from scipy import linalg

from tests.libraries.steps import Library


class CholeskyMvn(Library):
    """Whitens by the Cholesky factor, and works with logarithms."""

    def mvn(self, y, mean, sigma):
        given = {"given_y": y, "mean": self.array(mean), "sigma": self.array(sigma)}
        return self.answer(("log_density", "density"), **given)

    def validate(self):
        if self.y.shape[1:] != self.mean.shape or self.sigma.shape != 2 * self.mean.shape:
            raise ValueError("y, mean and sigma must have the same dimension")
        if (self.sigma != self.sigma.T).any():
            raise ValueError("sigma must be symmetric")

    @step
    def root(self):
        return np.linalg.cholesky(self.sigma)

    def whitened(self, deviations):
        return linalg.solve_triangular(self.root, deviations, lower=True)

    @step
    def log_determinant(self):
        return 2 * np.log(self.root.diagonal()).sum()

    @step
    def log_density(self):
        distances = np.sum(self.whitened((self.y - self.mean).T) ** 2, axis=0)
        return -(distances + self.log_determinant + len(self.mean) * np.log(2 * np.pi)) / 2

    @step
    def density(self):
        return np.exp(self.log_density)
