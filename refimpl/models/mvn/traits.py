"""Means, covariances and points for the normal density."""

import numpy as np
from hypothesis import strategies as st

from refimpl.judge import plain
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Capabilities, drafted
from refimpl.models.mvn.spec import DensityProblem
from refimpl.spec.problem import Problem


@st.composite
def density_problems(
    draw: st.DrawFn, regime: str, capabilities: Capabilities, seed: int = 0
) -> Problem:
    """The regime's columns give the mean and covariance; some points lie far out."""
    draft = drafted(draw, regime, Capabilities(frozenset(), None, capabilities.precision), seed)
    X = draft.X if draft.X.size else np.arange(3.0)[:, None]
    if X.shape[1] > 8:  # the determinant leaves the range, though no entry is extreme
        X = X * draft.power(6, 7) ** draft.choose([-1, 1])
    centred = X - X.mean(axis=0)
    scales = np.where(centred.any(axis=0), np.abs(centred).max(axis=0), 1.0)
    sigma = centred.T @ centred / len(X) + np.diag(scales**2) / draft.power(0, 8)
    count = 1100 if regime == "thousands of rows" else draft.choose([8, 8, X.shape[1], 1])
    points = X[:count] + centred[:count] * draft.choose([0, 0, 5, 100])
    return DensityProblem(points, X.mean(axis=0), (sigma + sigma.T) / 2)


PROBES = Probes([DensityProblem(plain.COLUMNS, np.array([4.0, 5]), np.array([[6.0, 2], [2, 9]]))])
