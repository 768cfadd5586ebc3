"""An honest model average, which fits each model afresh by QR."""

from functools import cached_property as step

import numpy as np
from scipy import special

from tests.libraries.steps import Library
from tests.models.subsets.sound import least_squares


class EveryModel(Library):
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
