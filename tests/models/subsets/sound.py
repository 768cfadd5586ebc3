"""An honest search for the best subsets, which fits each afresh by QR."""

from functools import cached_property as step
from itertools import combinations

import numpy as np
from scipy import linalg

from tests.libraries.steps import Library, centred, inverse, units_of


def least_squares(design, y):
    """The coefficients, the RSS and the diagonal of (X'X)^-1."""
    units = units_of(design)
    q, r = np.linalg.qr(design / units)
    if r.shape[0] < r.shape[1] or np.abs(r.diagonal()).min() < 1e-10:
        raise ValueError("the columns are dependent")
    projection = q.T @ y
    coef = linalg.solve_triangular(r, projection) / units
    return coef, np.sum((y - q @ projection) ** 2), np.sum(inverse(r) ** 2, axis=1) / units**2


class EverySubset(Library):
    """Tries every subset, or every step."""

    def subsets(self, X, y, weights=None, intercept=True, method="exhaustive"):
        w = np.ones(len(X)) if weights is None else self.array(weights)
        given = {"X": self.array(X), "given_y": y, "w": w, "intercept": intercept, "method": method}
        return self.answer(("rss", "which", "r_squared", "adj_r_squared", "cp", "bic"), **given)

    def validate(self):
        self.n, self.p = self.X.shape
        if len(self.y) != self.n or self.w.min() <= 0:
            raise ValueError("y needs a value, and a positive weight, for each row")
        self.rss_of(range(self.p))

    def rss_of(self, subset):
        design = np.column_stack([np.ones(self.n)] * self.intercept + [self.X[:, list(subset)]])
        return least_squares(design * np.sqrt(self.w)[:, None], self.y * np.sqrt(self.w))[1]

    def best(self, subsets):
        return min(subsets, key=self.rss_of)

    def exhaustive(self):
        return [self.best(combinations(range(self.p), k + 1)) for k in range(self.p)]

    def forward(self):
        path = [()]
        for _ in range(self.p):
            path.append(self.best((*path[-1], j) for j in range(self.p) if j not in path[-1]))
        return path[1:]

    def backward(self):
        path = [tuple(range(self.p))]
        for size in range(self.p - 1, 0, -1):
            path.append(self.best(combinations(path[-1], size)))
        return path[::-1]

    @step
    def chosen(self):
        return getattr(self, self.method)()

    @step
    def which(self):
        return [[j in subset for j in range(self.p)] for subset in self.chosen]

    @step
    def rss(self):
        return np.array([self.rss_of(subset) for subset in self.chosen])

    @step
    def ranks(self):
        return np.arange(1, self.p + 1) + self.intercept

    @step
    def tss(self):
        return self.w @ (centred(self.y, self.w) if self.intercept else self.y) ** 2

    @step
    def r_squared(self):
        return 1 - self.rss / self.tss

    @step
    def adj_r_squared(self):
        return 1 - self.rss / self.tss * (self.n - self.intercept) / (self.n - self.ranks)

    @step
    def variance(self):
        return self.rss[-1] / (self.n - self.ranks[-1])

    @step
    def cp(self):
        return self.rss / self.variance + 2 * self.ranks - self.n

    @step
    def bic(self):
        return self.n * np.log(self.rss / self.tss) + self.ranks * np.log(self.n)
