"""Means, covariances and points for the normal density."""

import numpy as np

from refimpl.judge import designs, plain, responses
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Draft, Space, Span, Trait
from refimpl.models.mvn.spec import DensityProblem
from refimpl.spec.problem import Problem

COVARIANCE = Trait(
    "a covariance of a special form",
    0.55,
    {
        "a diagonal covariance": lambda c, lag: lag == 0,
        "a nearly diagonal covariance": lambda c, lag: np.where(lag, c / 1000, 1),
        "equal correlations": lambda c, lag: np.where(lag, 0.6, 1),
        "correlations that decay": lambda c, lag: (-0.8) ** lag,
        "a covariance in blocks": lambda c, lag: (
            c * np.equal(*np.meshgrid(*[np.arange(len(c)) ** 0.5 // 1] * 2))
        ),
        "a banded covariance": lambda c, lag: np.select([lag == 0, lag == 1], [1, 0.4]),
    },
    lambda c, lag: c,
)
DIMENSIONS = Trait("many dimensions", 0.2, {"many dimensions": Span(8, 48)}, 1)
EQUAL_VARIANCES = Trait("equal variances", 0.15, {"equal variances": True})
DISTANCE = Trait(
    "points far out", 0.35, {"points far out": Span(2, 300), "points at the mean": 0.0}, 1.0, (5, 1)
)
POINTS = Trait(
    "a special number of points",
    0.15,
    {"one point": lambda d: 1, "as many points as dimensions": lambda d: d},
)


def _problem(draft: Draft) -> Problem:
    """A design gives the points, and its moments the mean and covariance."""
    X = designs.design(draft, *designs.shape(draft, least_columns=int(draft[DIMENSIONS])))
    mean, d = X.mean(axis=0), X.shape[1]
    centred = X - mean
    scales = np.where(np.ptp(X, axis=0), centred.std(axis=0), 1.0)
    correlation = (centred / scales).T @ (centred / scales) / len(X)
    np.fill_diagonal(correlation, 1 + draft.milder(10 ** -draft.rng.uniform(0, 8)))
    form = draft[COVARIANCE](correlation, np.abs(np.arange(d) - np.arange(d)[:, None]))
    spreads = np.full(d, scales[0]) if draft[EQUAL_VARIANCES] else scales
    sigma = form * np.outer(spreads, spreads)
    points = mean + draft[DISTANCE] * centred * (spreads / scales)
    return DensityProblem(points[: draft[POINTS] and draft[POINTS](d)], mean, (sigma + sigma.T) / 2)


SPACE = Space(
    _problem,
    (*designs.DESIGN, responses.COPIES, COVARIANCE, DIMENSIONS, EQUAL_VARIANCES, DISTANCE, POINTS),
    max_rows=50_000,
)
PROBES = Probes([DensityProblem(plain.COLUMNS, np.array([4.0, 5]), np.array([[6.0, 2], [2, 9]]))])
