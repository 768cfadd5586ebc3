"""The problem that a fit from a formula puts to a target."""

from typing import Any

import numpy as np

from refimpl.estimation.regression import RegressionFit
from refimpl.models.glm.fit import GlmFit
from refimpl.models.glm.spec import GlmProblem
from refimpl.models.lm.spec import LinearProblem
from refimpl.spec.errors import UsageError
from refimpl.spec.problem import Problem


def problem_of_fit(fit: Any) -> Problem:
    """What a target is given to fit the same model: its model matrix, in doubles."""
    if not isinstance(fit, RegressionFit):
        raise UsageError("a target is compared on one response at a time")
    data = fit.data
    X = (
        np.array([data.columns.to_doubles(j) for j in range(1, len(data.names))])
        .reshape(-1, data.n_rows)
        .T
    )
    weights = None if data.weights is None else data.weights.to_doubles(0)
    offset = None if data.offset is None else data.columns.to_doubles(data.offset)
    if isinstance(fit, GlmFit):
        return GlmProblem(X, fit.glm.y, fit.family, fit.link, weights, offset, fit.intercept)
    return LinearProblem(X, data.columns.to_doubles(data.y), weights, offset, fit.intercept)
