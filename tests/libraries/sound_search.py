"""Honest searches over sub-models, which fit each one afresh by QR."""

from itertools import combinations

import numpy as np
from scipy import linalg, special

from .sound import _Library, centred, inverse, step, units_of


def least_squares(design, y):
    """The coefficients, the RSS and the diagonal of (X'X)^-1."""
    units = units_of(design)
    q, r = np.linalg.qr(design / units)
    if r.shape[0] < r.shape[1] or np.abs(r.diagonal()).min() < 1e-10:
        raise ValueError("the columns are dependent")
    projection = q.T @ y
    coef = linalg.solve_triangular(r, projection) / units
    return coef, np.sum((y - q @ projection) ** 2), np.sum(inverse(r) ** 2, axis=1) / units**2


class EverySubset(_Library):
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


class EveryModel(_Library):
    """Fits every model by IRLS, and averages those in the window."""

    steps, tolerance = 40, 1e-11

    def bma(self, X, y, family, odds_ratio=20):
        given = {"X": self.array(X), "given_y": y, "family": family, "odds_ratio": odds_ratio}
        names = "dispersion best_bic n_models best_probability inclusion post_mean post_sd"
        return self.answer((*names.split(), "cond_mean", "cond_sd"), **given)

    def validate(self):
        self.n, self.p = self.X.shape
        if len(self.y) != self.n:
            raise ValueError("y needs a value for each row")

    def fit(self, within):
        """The deviance; and the coefficients and unscaled variances, with zeros where absent."""
        design, y = np.column_stack([np.ones(self.n), self.X])[:, within], self.y
        estimates = np.zeros((2, self.p + 1))
        if self.family == "gaussian":
            estimates[0, within], deviance, estimates[1, within] = least_squares(design, y)
            return deviance, *estimates
        binary = self.family == "binomial"
        mean = special.expit if binary else np.exp
        eta = special.logit((y + 0.5) / 2) if binary else np.log(y + 0.1)
        for _ in range(self.steps):
            mu = mean(eta)
            root = np.sqrt(mu * mean(-eta) if binary else mu)
            coef, _, variances = least_squares(design * root[:, None], root * eta + (y - mu) / root)
            eta, before = design @ coef, eta
            if np.abs(eta - before).max() < self.tolerance:
                break
        estimates[:, within] = coef, variances
        halves = special.kl_div(y, mean(eta)) + binary * special.kl_div(
            (1 - y) * binary, mean(-eta)
        )
        return 2 * halves.sum(), *estimates

    @step
    def models(self):
        return np.array([[1, *bits] for bits in np.ndindex((2,) * self.p)], dtype=bool)

    @step
    def fits(self):
        return [np.array(part) for part in zip(*map(self.fit, self.models), strict=True)]

    @step
    def dispersion(self):
        return self.fits[0][-1] / (self.n - self.p - 1) if self.family == "gaussian" else 1.0

    @step
    def bics(self):
        return self.fits[0] / self.dispersion - (self.n - self.models.sum(axis=1)) * np.log(self.n)

    @step
    def best_bic(self):
        return self.bics.min()

    @step
    def kept(self):
        return self.bics - self.best_bic <= 2 * np.log(self.odds_ratio)

    @step
    def n_models(self):
        return self.kept.sum()

    @step
    def chances(self):
        odds = np.exp((self.best_bic - self.bics) / 2) * self.kept
        return odds / odds.sum()

    @step
    def best_probability(self):
        return self.chances.max()

    @step
    def inclusion(self):
        return self.chances @ self.models

    def moments(self, weights):
        _, coef, variances = self.fits
        mean = np.sum(weights * coef, axis=0)
        return mean, np.sqrt(np.sum(weights * self.spread(variances, coef - mean), axis=0))

    def spread(self, variances, deviations):
        return variances * self.dispersion + deviations**2

    @step
    def given_inclusion(self):
        return self.chances[:, None] * self.models / np.where(self.inclusion, self.inclusion, 1)

    post_mean = property(lambda self: self.moments(self.chances[:, None])[0])
    post_sd = property(lambda self: self.moments(self.chances[:, None])[1])
    cond_mean = property(lambda self: self.moments(self.given_inclusion)[0])
    cond_sd = property(lambda self: self.moments(self.given_inclusion)[1])
