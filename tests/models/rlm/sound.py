"""An honest M-estimator."""

import warnings
from functools import cached_property as step

import numpy as np
from scipy import linalg

from tests.libraries.steps import Library, inverse

RLM_QUANTITIES = (
    *("coef", "df_residual", "fitted", "residuals", "scale", "robust_weights"),
    *("vcov", "se", "statistic"),
)


class ReweightedRlm(Library):
    """Reweights from least squares, by Householder QR, until the residuals stop moving."""

    tolerance, max_steps = 1e-10, 600
    huber_k, mad_constant = 1.345, 0.6745

    def rlm(self, X, y, psi="huber", weights=None, intercept=True):
        X = self.array(X)
        design = np.column_stack([np.ones(len(X)), X]) if intercept else X
        w = np.ones(len(X)) if weights is None else self.array(weights)
        return self.answer(RLM_QUANTITIES, design=design, given_y=y, psi=psi, w=w)

    def validate(self):
        if not len(self.design) == len(self.y) == len(self.w) or (self.w < 0).any():
            raise ValueError("each row needs a response, and a weight that is not negative")

    def weight(self, u):
        size = np.maximum(np.abs(u), 1e-300)
        if self.psi == "huber":
            return np.minimum(1, self.huber_k / size)
        if self.psi == "bisquare":
            return np.maximum(0, 1 - (size / 4.685) ** 2) ** 2
        return np.clip(np.minimum(size, (8 - size) / 2), 0, 2) / size

    def slope(self, u):
        size = np.abs(u)
        if self.psi == "huber":
            return 1.0 * (size <= self.huber_k)
        if self.psi == "bisquare":
            t = np.minimum(1, size / 4.685) ** 2
            return (1 - t) * (1 - 5 * t)
        return np.select([size <= 2, size <= 4, size <= 8], [1, 0, -0.5])

    def mad(self, residuals):
        return np.median(np.abs(residuals)) / self.mad_constant

    def weighted_residuals(self, coef):
        return np.sqrt(self.w) * (self.y - self.design @ coef)

    def solve(self, weights):
        roots = np.sqrt(self.w * weights)
        q, r = np.linalg.qr(self.design * roots[:, None])
        return linalg.solve_triangular(r, q.T @ (roots * self.y))

    def start(self):
        return self.solve(1)

    def has_converged(self, change, residuals):
        return np.linalg.norm(change) < self.tolerance * self.mad(residuals)

    @step
    def coef(self):
        coef = self.start()
        for _ in range(self.max_steps):
            before = self.weighted_residuals(coef)
            coef = self.solve(self.weight(before / self.mad(before)))
            if self.has_converged(self.weighted_residuals(coef) - before, before):
                break
        else:
            warnings.warn("the reweighting has not converged", stacklevel=1)
        return coef

    @step
    def df_residual(self):
        return len(self.y) - len(self.coef)

    @step
    def fitted(self):
        return self.design @ self.coef

    @step
    def residuals(self):
        return self.y - self.fitted

    @step
    def scale(self):
        return self.mad(self.weighted_residuals(self.coef))

    @step
    def u(self):
        return self.weighted_residuals(self.coef) / self.scale

    @step
    def robust_weights(self):
        return self.weight(self.u)

    def correction(self, slopes):
        return 1 + len(self.coef) * slopes.var(ddof=1) / (len(slopes) * slopes.mean() ** 2)

    @step
    def vcov(self):
        slopes = self.slope(self.u)
        spread = np.sum((self.robust_weights * self.u) ** 2) / self.df_residual
        root = inverse(np.linalg.qr(self.design * np.sqrt(self.w)[:, None], mode="r"))
        return root @ root.T * spread * (self.scale * self.correction(slopes) / slopes.mean()) ** 2

    @step
    def se(self):
        return np.sqrt(self.vcov.diagonal())

    @step
    def statistic(self):
        return self.coef / self.se
