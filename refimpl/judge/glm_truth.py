"""How hard a GLM is: the conditioning of its last least-squares step, and whether it has a maximum."""

import math
import warnings
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from refimpl.contract.conventions import Conventions
from refimpl.contract.glossary import GLOSSARY
from refimpl.contract.problem import Array, GlmProblem, LinearProblem
from refimpl.judge.band import Band
from refimpl.judge.glm_bounds import STOPPING_LIMIT, BoundedGlm
from refimpl.judge.glm_centre import Centre
from refimpl.judge.lm_truth import LinearTruth
from refimpl.judge.truth import Standard, Truth
from refimpl.models.generalised.glm import GlmFit, glm_fit

# Under these, any step of IRLS gives valid means, and there is only one maximum.
_SAFE = {
    "binomial": ("logit", "probit", "cloglog"),
    "poisson": ("log",),
    "gamma": ("log",),
    "gaussian": ("identity",),
}


class GlmTruth(Truth):
    problem: GlmProblem
    exact: GlmFit
    predictor = "linear_predictor"

    def __init__(self, problem: GlmProblem, roundoff: float) -> None:
        super().__init__(problem, roundoff, problem.n_rows + len(problem.names))
        with warnings.catch_warnings(action="ignore"):
            self.exact = exact = glm_fit(**problem.for_estimates())
        self.singular = bool(exact.aliased.any())
        self.centre = Centre(exact)
        data, self.rows, self.rough = exact.glm, self.centre.rows, self.centre.rough
        weights = np.where(data.weights, self.rows.weights, 0.0)
        working = np.where(
            data.weights, self.rows.linear_predictor + self.rows.working_residuals, 0.0
        )
        self.regular = (
            exact.exists
            and np.isfinite(weights + working).all()
            and (weights > 0).sum() == exact.data.n
        )
        if not self.regular:
            weights, working = data.weights, data.y
        self.step = LinearTruth(
            LinearProblem(problem.X, working, weights, self.rows.offset, problem.intercept),
            roundoff,
        )
        self.condition = self.step.condition
        self._models: dict[Standard, BoundedGlm] = {}

    def model(self, standard: Standard) -> BoundedGlm:
        if standard not in self._models:
            self._models[standard] = BoundedGlm(
                self.exact, self.centre, self.step, standard, self.problem.has_frequencies
            )
        return self._models[standard]

    @cached_property
    def fragile(self) -> bool:
        """Libraries clip means that come this near the end of their range."""
        mean, rows = self.rows.mean, self.exact.data.weighted_rows
        nearest = (
            np.minimum(mean.mu, mean.rest) if self.rows.family.range[1] == 1 else np.abs(mean.mu)
        )
        clipped = not self.exact.is_linear and not nearest[rows].min() > 1 / self.in_this_precision(
            1e10
        )
        return (
            clipped
            or not self.regular
            or self.step.fragile
            or self.step.exact.kept != self.exact.kept
        )

    @property
    def first_order(self) -> bool:
        return self.regular and super().first_order

    @property
    def degenerate(self) -> bool:
        return not self.regular or self.step.degenerate

    @cached_property
    def ordinary(self) -> bool:
        safe = self.problem.link in _SAFE.get(self.problem.family.removeprefix("quasi"), ())
        offset = self.rows.offset  # a solver's starting values may ignore it
        mild = self.exact.is_linear or (np.ptp(offset) < 5 and np.abs(offset).max() < 20)
        return safe and mild and self.benign and self.step.ordinary and not self.fragile

    @property
    def benign(self) -> bool:
        return self.regular and self.step.benign

    def fair(self, standard: Standard, values: Mapping[str, Array]) -> Standard:
        """A solver that stops early has its other outputs judged near its own coefficients."""
        if not (standard.normwise and self.regular):
            return standard
        distance = math.inf
        if "coef" in values:
            missed = (
                self.problem.design @ np.nan_to_num(values["coef"])
                - self.rows.design @ self.step.geometry.coef
            )
            distance = np.sqrt(self.step.geometry.weights @ missed**2) / self.centre.unit
        limit = STOPPING_LIMIT * math.sqrt(max(1, len(self.exact.kept)))
        return standard._replace(
            slack=2.0 ** np.ceil(np.log2(distance + 1e-6)) if distance < limit else limit
        )

    def mean(self, linear_predictor: Band) -> Band:
        return Band.of(self.rows.link.mean(linear_predictor).mu)

    def differs(self, name: str, standard: Standard, other: Conventions) -> bool:
        if name == "conf_int" and standard.conventions.of("glm_interval") != other.of(
            "glm_interval"
        ):
            return True  # without proving the profile limits only to find them unused
        return super().differs(name, standard, other)

    def comparable(self, standard: Standard) -> bool:
        return self.regular and not self.problem.has_frequencies

    def _bound(self, name: str, standard: Standard) -> Band:
        shape = GLOSSARY["glm"][name].shape
        if not self.regular or self.step.exact.kept != self.exact.kept:
            return self.unknown(name)
        return self.step.where_estimable(self.model(standard).quantity(name), shape)
