"""Fisher scoring in doubles, stopped by R's rule. It shows what R prints short of the maximum."""

import math
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from refimpl.estimation import inputs
from refimpl.exact.columns import Doubles
from refimpl.models.glm.fit import GlmFit
from refimpl.models.glm.formulas import GlmRows
from refimpl.models.glm.surface import Surface
from refimpl.spec.errors import InputError


@dataclass(frozen=True)
class Scoring:
    """Where the iteration stopped. `coef` and `se` follow the fit's `names`."""

    iterations: int
    converged: bool
    deviance: float
    coef: Doubles
    se: Doubles


def fisher_scoring(fit: GlmFit, epsilon: float = 1e-8, maxit: int = 25) -> Scoring:
    """Refit from R's starting values until |change in deviance| < epsilon (deviance + 0.1).

    These numbers are not exact. As in R, `se` uses the weights of the last step, not of its result.

    >>> from refimpl import glm_fit
    >>> fisher_scoring(glm_fit([1, 2, 3, 4], [1, 3, 2, 9], "poisson")).iterations
    4
    """
    if not isinstance(fit, GlmFit):
        raise InputError(f"fisher_scoring takes a GLM, not {type(fit).__name__}")
    if not inputs.real("epsilon", epsilon) > 0 or not isinstance(maxit, Integral) or maxit < 1:
        raise InputError("epsilon must be positive, and maxit a whole number of at least 1")
    arrays = (array[fit.data.weighted_rows] for array in fit.glm.in_doubles(fit.kept))
    surface = Surface(fit.glm.family, fit.glm.link, *arrays)
    with np.errstate(all="ignore"):
        start = surface.family.starting_means(surface.y, surface.weights)
        rows = _valid_rows(surface, surface.link.forward(start), "start")
        iterations, converged = 0, False
        while iterations < maxit and not converged:
            iterations, previous = iterations + 1, rows
            root_weights = np.sqrt(rows.weights)
            working = rows.linear_predictor - surface.offset + rows.working_residuals
            q, r = np.linalg.qr(surface.design * root_weights[:, None])
            coef = np.linalg.solve(r, q.T @ (working * root_weights))
            rows = _valid_rows(
                surface, surface.design @ coef + surface.offset, f"step {iterations}"
            )
            deviance = float(rows.deviances.sum())
            converged = abs(deviance - previous.deviances.sum()) < epsilon * (abs(deviance) + 0.1)
        variances = np.square(np.linalg.inv(r)).sum(axis=1)
        if surface.family.estimates_dispersion:
            pearson = previous.weights @ np.square(rows.working_residuals)
            variances *= pearson / fit.df_residual if fit.df_residual else math.nan
    estimates = np.full((2, len(fit.names)), math.nan)
    estimates[:, ~fit.aliased] = coef, np.sqrt(variances)
    return Scoring(iterations, bool(converged), deviance, *estimates)


def _valid_rows(surface: Surface, eta: Doubles, where: str) -> GlmRows:
    low, high = surface.valid_range
    if not ((low < eta) & (eta < high)).all():
        raise InputError(
            f"Fisher scoring leaves the valid means at its {where}, "
            "where R halves the step or asks for starting values"
        )
    rows = surface.rows(eta)
    rows.ends = (surface.y == 0).astype(int), (surface.y == 1).astype(int)
    return rows
