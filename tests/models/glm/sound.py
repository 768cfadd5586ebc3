"""Honest generalised linear models, cut into small steps so that a subclass can replace one."""

import warnings
from functools import cached_property as step
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from tests.libraries.steps import inverse, norms, units_of
from tests.models.glm.families import FAMILIES, LINKS, Mean
from tests.models.lm.sound import SANDWICHES, PivotedQr, _Copying, _Factors

GLM_QUANTITIES = (
    *("coef", "rank", "df_residual", "linear_predictor", "fitted", "residuals"),
    *("working_residuals", "pearson_residuals", "deviance_residuals", "deviance"),
    *("null_deviance", "df_null", "dispersion", "vcov", "se", "statistic", "p_value"),
    *("log_lik", "aic", "bic", "hat", "rstandard", "cooks_distance", *SANDWICHES),
    *("df_model", "se_classical", "null_log_lik"),
)

EPSILON = np.finfo(float).eps


class _Point(NamedTuple):
    """Everything about the rows at one value of the linear predictor."""

    coef: np.ndarray | None  # None until the linear predictor lies in the model
    eta: np.ndarray
    mean: Mean
    errors: np.ndarray  # y - mu
    pearson: np.ndarray
    root_w: np.ndarray  # of the working weights, with the sign of the link's slope
    deviances: np.ndarray

    @property
    def deviance(self):
        return self.deviances.sum()


class _Path(NamedTuple):
    previous: _Point
    last: _Point
    converged: bool


class GlmIrls(PivotedQr):
    """Fisher scoring by QR, until only rounding is left.

    Inference is that of the last weighted least-squares problem, and so is inherited.
    """

    lm = None
    quantities = GLM_QUANTITIES
    max_iterations = 300

    def glm(self, X, y, family, link, weights=None, offset=None, intercept=True):
        given = {"given_X": X, "given_y": y, "given_weights": weights, "given_offset": offset}
        names = {"family_name": family, "link_name": link}
        return self.answer(self.quantities, intercept=bool(intercept), **given, **names)

    def validate(self):
        super().validate()
        self.check_response()

    def check_response(self):
        low, high = self.family.low, self.family.high
        if ((self.y < low) | (self.y > high) | (self.at_ends & (not self.family.discrete))).any():
            raise ValueError(f"the response is out of range for the {self.family_name} family")

    family = step(lambda self: FAMILIES[self.family_name.removeprefix("quasi")])
    link = step(lambda self: LINKS[self.link_name])
    quasi = step(lambda self: self.family_name.startswith("quasi"))
    estimates_dispersion = step(lambda self: self.quasi or not self.family.discrete)
    at_ends = step(lambda self: (self.y == self.family.low) | (self.y == self.family.high))

    # The search

    def mean(self, eta):
        return self.link.mean(eta)

    def unit_deviances(self, mean, errors):
        return np.maximum(self.family.deviance(self.y, mean, errors), 0)

    def evaluate(self, eta, coef=None):
        y, mean = self.y, self.mean(eta)
        errors = y * mean.rest - (1 - y) * mean.mu if self.family.high == 1 else y - mean.mu
        gain = np.sqrt(self.w) / self.family.spread(mean)
        weighted = errors * gain, mean.slope * gain, self.w * self.unit_deviances(mean, errors)
        return _Point(coef, eta, mean, errors, *np.where(self.used, weighted, 0))

    def at(self, coef):
        return self.evaluate(self.design @ coef + self.offset, coef)

    def is_valid(self, point):
        inside = (point.mean.mu > self.family.low) & (point.mean.rest > 1 - self.family.high)
        return inside[self.used].all() and np.isfinite(point.deviance + point.root_w.sum())

    def independent(self, rows):
        """The columns that are not aliased in these rows."""
        a = self.design[rows] * np.sqrt(self.w[rows, None])
        return np.delete(np.arange(a.shape[1]), self.factorise(a / units_of(a)).aliased)

    kept = step(lambda self: self.independent(self.used))
    aliased = step(lambda self: np.delete(np.arange(self.design.shape[1]), self.kept))

    def factors_at(self, point):
        a = (self.design * point.root_w[:, None])[self.used][:, self.kept]
        q, r = np.linalg.qr(a)
        root = np.zeros((self.design.shape[1], len(self.kept)))
        root[self.kept] = inverse(r)
        return _Factors(q, root, self.aliased)

    def curvatures(self, point):
        """Each row's observed information over its expected information."""
        mean = point.mean
        twist = mean.bend / mean.slope - self.family.growth(mean)
        return np.where(self.used, 1 - point.errors * twist, 0)

    def observed_root(self, point, basis):
        """The Cholesky factor of the observed information, where the expected one is I."""
        return np.linalg.cholesky(basis.T * self.curvatures(point)[self.used] @ basis)

    def start(self):
        """Regress from means near y, and creep towards the model while it is out of range."""
        y = np.abs(self.y) if self.link_name in ("log", "sqrt", "1/mu^2") else self.y
        centre = 0.5 if self.family.high == 1 else np.average(y, weights=self.w) or 1
        point = self.evaluate(self.link.eta((y + centre) / 2))
        for _ in range(100):
            basis, root, _ = self.factors_at(point)
            target = point.root_w * np.where(self.used, point.eta - self.offset, 0) + point.pearson
            goal = self.at(root @ (target[self.used] @ basis))
            if self.is_valid(goal):
                return goal
            nearer = (
                self.evaluate(point.eta + (goal.eta - point.eta) / 2**k) for k in range(1, 50)
            )
            point = next(filter(self.is_valid, nearer), point)
        raise ValueError("found no coefficients that give valid means")

    def rounding(self, point, root):
        """What rounding alone can leave of the score, in the units of a Pearson residual."""
        mean = point.mean
        sizes = np.minimum(np.abs(mean.mu), np.abs(mean.rest)) if self.family.high == 1 else mean.mu
        etas = np.abs(self.design) @ np.abs(point.coef) + np.abs(self.offset)
        size = norms((point.root_w * (etas + np.abs(sizes / mean.slope)))[self.used])
        condition = 1 + np.abs(root).sum(axis=1) @ norms(self.design * point.root_w[:, None])
        return 4 * EPSILON * (size + condition * norms(point.pearson))

    def direction(self, point, basis, score):
        return score

    def advance(self, point, change, rounding):
        """Halve the step until it is valid, raises no deviance and does not overshoot far."""
        moves = self.design @ change
        slope = moves @ (point.root_w * point.pearson)
        ceiling = point.deviance * (1 + 1e-9) + 4 * rounding * norms(point.pearson)
        for k in range(50):
            trial = self.at(point.coef + change / 2**k)
            overshoot = -moves @ (trial.root_w * trial.pearson)
            if self.is_valid(trial) and trial.deviance <= ceiling and overshoot <= slope / 2:
                return trial
        return None

    def stops(self, previous, point):
        """Whether to stop before the score is down to rounding."""
        return False

    @step
    def path(self):
        previous = point = self.start()
        for _ in range(self.max_iterations):
            basis, root, _ = self.factors_at(point)
            score, rounding = point.pearson[self.used] @ basis, self.rounding(point, root)
            if norms(score) <= rounding:
                return _Path(point, point, True)
            trial = self.advance(point, root @ self.direction(point, basis, score), rounding)
            if trial is None:
                break
            previous, point = point, trial
            if self.stops(previous, point):
                return _Path(previous, point, True)
        return _Path(previous, point, False)

    point = step(lambda self: self.path.last)

    @step
    def has_maximum(self):
        """Not if rows fitted at an end of the range lie on a boundary, or alone fix a term."""
        point, ends = self.point, self.at_ends & self.used
        negligible = (point.deviances < 1e-6 * point.deviance) | ~self.y[self.used].any()
        pinned = ends & (negligible | (np.abs(point.errors) < 1e-12 * self.y.max()))
        if np.isfinite(self.link.eta(self.y[pinned])).any():
            return False
        return not pinned.any() or len(self.independent(self.used & ~pinned)) == len(self.kept)

    def announce(self):
        if not self.has_maximum:
            warnings.warn("separation, or a maximum on the boundary", stacklevel=1)
        elif not self.path.converged:
            warnings.warn("the fit did not converge", stacklevel=1)

    # The results

    @step
    def solution(self):
        self.announce()
        return self.point.coef

    linear_predictor = step(lambda self: self.point.eta)
    fitted = step(lambda self: self.point.mean.mu)
    residuals = step(lambda self: self.point.errors)
    working_residuals = step(lambda self: self.point.errors / self.point.mean.slope)
    pearson_residuals = step(lambda self: self.point.pearson)
    deviance = step(lambda self: self.point.deviance)
    factors = step(lambda self: self.factors_at(self.point))
    scaled_residuals = step(lambda self: self.point.pearson)
    sigma = step(lambda self: np.sqrt(self.dispersion))
    parameters = step(lambda self: self.rank + self.estimates_dispersion)
    null_has_intercept = step(lambda self: self.intercept)
    df_null = step(lambda self: self.n - self.null_has_intercept)

    @step
    def deviance_residuals(self):
        return np.sign(self.point.errors) * np.sqrt(self.point.deviances)

    def null_fit(self, **changes):
        names = "given_y", "given_weights", "given_offset", "family_name", "link_name"
        arguments = {name: getattr(self, name) for name in names}
        arguments |= {"given_X": self.X[:, :0], "intercept": self.null_has_intercept} | changes
        try:
            return type(self)().answer(["deviance"], **arguments)["deviance"]
        except ValueError:
            return np.nan

    @step
    def null_deviance(self):
        return self.null_fit()

    @step
    def dispersion(self):
        return self.variance if self.estimates_dispersion else 1.0

    def tail(self, t):
        return super().tail(t) if self.estimates_dispersion else special.ndtr(-t)

    @step
    def likelihood_dispersion(self):
        """As in R, only the Gaussian likelihood takes weights for precisions."""
        return self.deviance / (self.n if self.family_name == "gaussian" else self.w.sum())

    def saturated(self, dispersion):
        return self.family.saturated(self.y[self.used], self.w[self.used], dispersion).sum()

    @step
    def log_lik(self):
        dispersion = self.likelihood_dispersion if self.estimates_dispersion else 1
        return np.nan if self.quasi else self.saturated(dispersion) - self.deviance / dispersion / 2

    @step
    def null_dispersion(self):
        return self.null_deviance / (self.n if self.family_name == "gaussian" else self.w.sum())

    @step
    def null_log_lik(self):
        dispersion = self.null_dispersion if self.estimates_dispersion else 1
        log_lik = self.saturated(dispersion) - self.null_deviance / dispersion / 2
        return np.nan if self.quasi else log_lik

    def standardized(self, residuals):
        return np.where(self.used, residuals / np.sqrt(self.dispersion * self.slack), np.nan)

    @step
    def rstandard(self):
        return self.standardized(self.deviance_residuals)

    @step
    def cooks_distance(self):
        return self.cook(self.standardized(self.pearson_residuals), self.rank)


class GlmNewton(GlmIrls):
    """Steps by the observed information wherever it is positive definite."""

    def direction(self, point, basis, score):
        try:
            return linalg.cho_solve((self.observed_root(point, basis), True), score)
        except (np.linalg.LinAlgError, ValueError):
            return score


class GlmStopsAsR(GlmIrls):
    """Stops at a relative change in deviance of 1e-8, with the weights one iteration behind."""

    def stops(self, previous, point):
        return abs(previous.deviance - point.deviance) < 1e-8 * point.deviance

    @step
    def factors(self):
        return self.factors_at(self.path.previous)

    @step
    def scaled_residuals(self):
        return np.where(self.used, self.path.previous.root_w * self.working_residuals, 0)


class GlmTakesFrequencies(_Copying, GlmIrls):
    """The same for a GLM."""

    def glm(
        self, X, y, family, link, weights=None, offset=None, intercept=True, weight_type="precision"
    ):
        def fit(**columns):
            return GlmIrls.glm(self, family=family, link=link, intercept=intercept, **columns)

        columns = {"X": X, "y": y, "weights": weights, "offset": offset}
        return (
            self.of_copies(fit, "glm", **columns) if weight_type == "frequency" else fit(**columns)
        )
