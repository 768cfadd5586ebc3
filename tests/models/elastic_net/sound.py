"""An honest elastic net."""

from functools import cached_property as step

import numpy as np
from scipy import optimize

from tests.libraries.steps import Library, centred, norms, units_of


class LeastDistanceNet(Library):
    """The lasso's dual is a least-distance problem, which non-negative least squares solves."""

    def elastic_net(self, X, y, penalty, l1_ratio, weights=None, intercept=True, standardize=False):
        return self.answer(
            ("coef", "fitted", "residuals", "rss", "r_squared"),
            given_y=y,
            X=self.array(X),
            weights=self.array(np.ones(len(X)) if weights is None else weights),
            penalty=penalty,
            l1_ratio=l1_ratio,
            intercept=intercept,
            standardize=standardize,
        )

    def validate(self):
        if not len(self.X) == len(self.y) == len(self.weights) or self.weights.min() < 0:
            raise ValueError("lengths must agree, and weights must not be negative")

    @step
    def shares(self):
        return self.weights / self.weights.sum()

    def about_null(self, a):
        return centred(a, self.weights) if self.intercept else a

    @step
    def scales(self):
        if not self.standardize:
            return np.ones(self.X.shape[1])
        return units_of(np.sqrt(self.shares)[:, None] * centred(self.X, self.weights))

    @step
    def l1(self):
        return self.penalty * self.l1_ratio * self.scales

    @step
    def l2(self):
        return self.penalty * (1 - self.l1_ratio) * self.scales**2

    def lasso(self, A, z, thresholds):
        """Minimises |z - A b|^2 / 2 + thresholds @ |b|, where z and the columns have length 1."""
        if not thresholds.any():
            return np.linalg.lstsq(A, z, rcond=1e-13)[0]
        both = np.hstack([A, -A])
        excess = z @ both - np.tile(np.minimum(thresholds, 2), 2)
        target = np.append(np.zeros(len(A)), 1)
        parts = optimize.nnls(np.vstack([both, excess]), target, maxiter=100 * len(excess))[0]
        return np.subtract(*np.split(parts, 2)) / (1 - excess @ parts)

    @step
    def slopes(self):
        root = np.sqrt(self.shares)
        A = np.vstack([root[:, None] * self.about_null(self.X), np.diag(np.sqrt(self.l2))])
        z = np.append(root * self.about_null(self.y), np.zeros(A.shape[1]))
        units, size = units_of(A), norms(z)
        if not (size and len(units)):
            return np.zeros(len(units))
        return self.lasso(A / units, z / size, self.l1 / units / size) * size / units

    @step
    def constant(self):
        return self.intercept * np.average(self.y - self.X @ self.slopes, weights=self.weights)

    @step
    def coef(self):
        return np.append([self.constant] * self.intercept, self.slopes)

    @step
    def fitted(self):
        return self.constant + self.X @ self.slopes

    @step
    def residuals(self):
        return self.y - self.fitted

    @step
    def rss(self):
        return self.weights @ self.residuals**2

    @step
    def r_squared(self):
        return 1 - self.rss / (self.weights @ self.about_null(self.y) ** 2)
