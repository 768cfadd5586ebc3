"""Shortcuts that go wrong, in libraries that take few options and return little but `coef`.

Each has a `witness`: arguments on which it is wrong.
"""

import numpy as np

from .faulty_rare import _counts, _line, _noise
from .sound import HouseholderQr, step
from .sound_glm import GlmIrls


class _Wls(HouseholderQr):
    def lm(self, X, y, weights=None):
        given = {"given_X": X, "given_y": y, "given_weights": weights, "given_offset": None}
        return self.answer(("coef",), intercept=True, **given)


class _Ols(_Wls):
    def lm(self, X, y):
        return super().lm(X, y)


class _OneGlm(GlmIrls):
    quantities = ("coef",)
    distribution = "binomial", "logit"

    def glm(self, X, y, family, link):
        return self.fit(X, y, family, link)

    def fit(self, X, y, family, link, offset=None):
        if (family, link) != self.distribution:
            raise NotImplementedError
        return super().glm(X, y, family, link, offset=offset)


class _Poisson(_OneGlm):
    distribution = "poisson", "log"

    def glm(self, X, y, family, link, offset=None):
        return self.fit(X, y, family, link, offset)


class _Probit(_OneGlm):
    distribution = "binomial", "probit"


class ShortLastBlockSkipped(_Ols):
    """Blocks of 256 rows are factorised apart, and one with fewer rows than columns is lost."""

    witness = _line(258, 3)

    @step
    def w(self):
        w = np.ones_like(self.y)
        n = len(w)
        if n > 256 and 0 < n % 256 < self.design.shape[1]:
            w[n - n % 256 :] = 0
        return w


class CompressedRowsAveragedWithoutWeights(_Wls):
    """Where it pays, equal rows of X are merged, with the plain mean of their responses."""

    witness = _line(60, X=np.sign(_noise(60, 2)), weights=_noise(60) ** 2)

    @step
    def response(self):
        if not self.X.shape[1]:
            return self.y
        group = np.unique(self.X, axis=0, return_inverse=True)[1].ravel()
        if group.max() + 1 > len(group) / 4 or len(group) < 50:
            return self.y
        counts = np.maximum(np.bincount(group, self.used), 1)
        return (np.bincount(group, self.y * self.used) / counts)[group]


class WeightsFlooredRelatively(_Wls):
    """No positive weight may be less than 1e-10 of the largest."""

    witness = _line(X=np.eye(30)[:, :2].sum(axis=1)[:, None], weights=np.r_[1e-11, 1e-13, [1] * 28])

    @step
    def root_w(self):
        return np.sqrt(np.maximum(self.w[self.used], 1e-10 * self.w.max()))


class SparsePathSkipsCentring(_Ols):
    """To keep a sparse X sparse, only y is centred."""

    witness = _line(300, X=1.0 * (_noise(300, 2) > 2))

    @step
    def solution(self):
        coef = super().solution
        if self.X.size and np.mean(self.X != 0) < 0.05:
            coef[1:] = np.linalg.lstsq(self.X, self.y - self.y.mean())[0]
            coef[0] = self.y.mean() - self.X.mean(axis=0) @ coef[1:]
        return coef


class MissingCodeDropped(_Ols):
    """A row that holds -999 is taken to be incomplete."""

    witness = _line(X=np.arange(-1005.0, -975)[:, None])

    @step
    def w(self):
        return 1.0 * ~((self.X == -999).any(axis=1) | (self.y == -999))


class WeightsOfMeanOneIgnored(_Wls):
    """Weights that add up to the number of rows are taken for the default."""

    witness = _line(weights=np.tile([0.5, 1.5], 15))

    @step
    def w(self):
        w = super().w
        return np.ones_like(w) if (w > 0).all() and np.isclose(w.sum(), len(w), rtol=1e-12) else w


class EvenSpacingJudgedFromTheEnds(_Ols):
    """An increasing x is taken for a grid if its first and last steps are equal."""

    witness = _line(X=np.r_[0.0:15, 20:35][:, None])

    @step
    def X(self):
        X = super().X
        if X.shape[1] == 1 and len(X) > 10:
            steps = np.diff(X[:, 0])
            if (steps > 0).all() and steps[0] == steps[-1]:
                X[:, 0] = X[0, 0] + steps[0] * np.arange(len(X))
        return X


class OffsetClipped(_Poisson):
    """A guard against overflow keeps the offset within 20 of zero."""

    witness = _counts(offset=21 + _noise(30))

    @step
    def offset(self):
        return np.clip(super().offset, -20, 20)


class RareEventsRebalanced(_OneGlm):
    """Events rarer than 1% are weighted up, and the intercept is not corrected."""

    witness = _counts(600, family="binomial", link="logit", y=1.0 * (np.arange(600) < 4))

    @step
    def w(self):
        rate = self.y.mean()
        return np.where(self.y == 1, 0.01 / rate, 1) if 0 < rate < 0.01 else np.ones_like(self.y)


class ProbitTailIgnored(_Probit):
    """A probability clipped at 1e-7 has no gradient, so a badly predicted row stops counting."""

    witness = _counts(
        family="binomial",
        link="probit",
        X=np.append(_noise(3000), 5)[:, None],
        y=np.append(3 * _noise(3000) > _noise(3000, 1)[:, 0], 0.0),
    )

    @step
    def solution(self):
        coef, far = super().solution, np.abs(self.point.errors) > 1 - 1e-7
        if far.any():
            return _Probit().glm(self.X[~far], self.y[~far], *self.distribution)["coef"]
        return coef
