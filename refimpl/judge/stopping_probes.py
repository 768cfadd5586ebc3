"""Plain problems on which an iterative library shows how early it stops.

They have enough terms to tell an early stop from the optimum of another objective, and columns that
are skewed and correlated, so that no solver ends early by symmetry.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from refimpl.judge.traits import Capabilities
from refimpl.models.glm.links import LINKS
from refimpl.models.rlm.psi import DEFAULT_TUNING
from refimpl.spec.problem import Array, GlmProblem, PenalizedProblem, Problem, RlmProblem

_ROWS, _COLUMNS, _EACH = 64, 8, 3


@cache
def stopping_probes(model: str, capabilities: Capabilities) -> list[Problem]:
    probes: list[Problem] = []
    for seed in range(_EACH):
        rng = np.random.default_rng(seed)
        X = rng.gamma(4, 0.5, (_ROWS, _COLUMNS)) + rng.normal(-2, 0.6, (_ROWS, 1))
        X = X[:, : capabilities.max_predictors].round(2)
        signal = X @ np.resize([1, -0.9, 0.7, -0.6, -1.1, 0.8], X.shape[1])
        probes += _problems(model, capabilities, X, signal / np.abs(signal).max(), rng)
    return probes


def _problems(
    model: str, capabilities: Capabilities, X: Array, signal: Array, rng: np.random.Generator
) -> Iterator[Problem]:
    noise = rng.standard_t(3, len(X)) / 20
    if model == "elastic_net":
        for l1_ratio in (1.0, 0.5, 0.0):
            yield PenalizedProblem(X, 4 * (signal + noise), 0.08, l1_ratio)
    if model == "rlm":
        for psi in DEFAULT_TUNING:
            yield RlmProblem(X, 4 * (signal + noise), psi)
    for family, link in dict.fromkeys(capabilities.distributions if model == "glm" else ()):
        kind = family.removeprefix("quasi")
        low, high = LINKS[link].forward(np.array([0.25, 0.55] if kind == "binomial" else [3.0, 9]))
        mu = LINKS[link].mean(low + (high - low) * (1 + signal) / 2).mu
        if kind == "binomial":  # each row twice, so that a maximum exists under every link
            y = rng.binomial(1, np.tile(mu, 2)).astype(np.float64)
            yield GlmProblem(np.vstack([X, X]), y, family, link)
        else:
            drawn = rng.poisson(mu) if kind == "poisson" else mu * rng.gamma(16, 1 / 16, len(X))
            yield GlmProblem(X, np.asarray(drawn, np.float64), family, link)
