"""Exactness of searches and penalized fits on designs that defeat a greedy or truncated method.

Each check builds its own data.
"""

from typing import Any

import numpy as np
from scipy.linalg import hadamard

from refimpl.vocabulary import (
    Array,
    Claims,
    Data,
    Fit,
    assume,
    relation,
)

from ._own_data import ONCE, in_double_precision


def correlated(rng: np.random.Generator, rows: int, columns: int) -> tuple[Array, Array]:
    """Columns that share a factor, and a response with effects of either sign on them."""
    X = (rng.normal(size=(rows, columns)) + 1.5 * rng.normal(size=(rows, 1))).round(2)
    return X, (X @ rng.normal(size=columns) / 4 + rng.normal(size=rows)).round(2)


def variants(problem: Data, rows: int) -> list[dict[str, Any]]:
    """The ways to ask for this model. A library may take only some."""
    if problem.raw.model == "step":
        return [{"direction": direction} for direction in problem.choices("direction")]
    if problem.raw.model == "subsets":
        return [{"method": method} for method in problem.choices("method")]
    # The heavy rows are the first quarter, where a column may have another spread.
    weights = np.where(np.arange(rows) < rows / 4, 20.0, 1.0)
    options: tuple[dict[str, Any], ...] = ({}, {"weights": weights}, {"standardize": True})
    return [
        {"penalty": 0.5, "l1_ratio": l1_ratio} | each
        for l1_ratio in (1.0, 0.5)
        for each in (*options, options[1] | options[2])
    ]


@relation("step.a-suppressor-is-found", **ONCE)
@relation("subsets.a-suppressor-is-found", **ONCE)
@relation("elastic_net.a-suppressor-is-found", **ONCE)
def a_suppressor_is_found(fit: Fit, problem: Data) -> Claims:
    """A column that is uncorrelated with y counts, where it takes the noise out of another."""
    nuisance, other, noise = hadamard(32)[1:4]
    signal = np.arange(-15.5, 16) // 4 / 2
    uneven = other * np.where(np.arange(32) < 8, 1, 8)
    X = np.column_stack([signal + 2 * nuisance, nuisance, uneven])
    for variant in variants(problem, len(X)):
        data = problem.raw.optional() | {"X": X, "y": 3 * signal + uneven / 2 + noise / 4}
        yield from fit.exact_with(**data | variant)


@relation("step.correlated-columns-are-exact", **ONCE)
def correlated_columns_are_exact(fit: Fit, problem: Data) -> Claims:
    """The search is exact where columns stand in for one another, so that its path decides."""
    rng = problem.random()
    for _ in range(4):
        X, y = correlated(rng, 40, 8)
        for variant in variants(problem, len(X)):
            yield from fit.exact_with(X=X, y=y, k=2.0, **variant)


@relation("step.long-searches-are-exact", **ONCE)
def long_searches_are_exact(fit: Fit, problem: Data) -> Claims:
    """The search is exact when it must add 34 columns, or drop nearly as many."""
    rng = problem.random()
    X, noise = rng.integers(-9, 10, (100, 34)) * 1.0, rng.normal(size=100).round(2)
    yield from fit.exact_with(X=X, y=X.sum(axis=1) + noise, direction="forward", k=2.0)
    yield from fit.exact_with(X=X, y=noise, direction="both", k=10.0)


@relation("step.response-in-extreme-units-is-exact", **ONCE)
@relation("bma.response-in-extreme-units-is-exact", **ONCE)
def response_in_extreme_units_is_exact(fit: Fit, problem: Data) -> Claims:
    """The choice of model is exact for a response near 1e-12 or 1e12, beside plain columns."""
    assume(in_double_precision(problem))
    X, y = correlated(problem.random(), 30, 3)
    data = problem.raw.optional() | ({"family": "gaussian"} if problem.raw.model == "bma" else {})
    for unit in (1e-12, 1e12):
        yield from fit.exact_with(**data | {"X": X, "y": (y + 2 * X[:, 0]) * unit})


@relation("bma.a-crowded-window-is-exact", **ONCE)
def a_crowded_window_is_exact(fit: Fit, problem: Data) -> Claims:
    """The average is exact when each of 7 terms just earns its place, so all 128 models are kept."""
    columns = hadamard(32) * 1.0
    X, noise = columns[:, 1:8], columns[:, 8:].sum(axis=1)
    effects = np.sqrt(np.log(32)) * np.linspace(0.95, 1.05, 7)
    y = (X @ effects + noise).round(2)
    return fit.exact_with(**problem.raw.optional() | {"X": X, "y": y, "family": "gaussian"})
