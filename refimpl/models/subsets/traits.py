"""Problems for searches over sub-models, on the designs of the linear model's regimes."""

import numpy as np
from hypothesis import strategies as st

from refimpl.judge.traits import Capabilities, drafted
from refimpl.models.glm.traits import glm_problems
from refimpl.spec.problem import (
    AVERAGED_FAMILIES,
    SEARCHES,
    Array,
    AveragingProblem,
    Problem,
    SubsetsProblem,
)

# Every model is a certified fit, so few have rows enough for exp(-BIC / 2) to leave the range.
_MAX_AVERAGED_ROWS = {"thousands of rows": 400}


@st.composite
def subsets_problems(
    draw: st.DrawFn, regime: str, capabilities: Capabilities, seed: int = 0
) -> Problem:
    """A proxy for the whole signal is the best single column, and leads a greedy search astray."""
    # A library may turn to a greedy search once there are many subsets.
    widest = 11 if regime == "over 32 columns" else 8
    limit = min(capabilities.max_predictors or widest, widest)
    narrow = Capabilities(capabilities.options, min(limit, widest - 2), capabilities.precision)
    draft = drafted(draw, regime, narrow, seed)
    y, X = draft.response(), draft.X
    signal = draft.linear_signal()
    for _ in range(2 if widest > 8 else draft.choose([1, 2, 1, 0]) or not X.size):
        if not X.size or X.shape[1] < min(limit, len(y) - 3):
            proxy = signal + (signal.std() or 1) * draft.rng.normal(size=len(y)) / 3
            X = _inserted(X, proxy, draft.rng)
    weights = draft.weights
    if weights is not None:
        weights = np.where(weights, weights, weights.max())
    method = "exhaustive"
    if "method" in capabilities.options and widest == 8:
        method = draft.choose(("exhaustive", *SEARCHES))
    return SubsetsProblem(X, y, weights, draft.intercept, method)


@st.composite
def averaging_problems(
    draw: st.DrawFn, regime: str, capabilities: Capabilities, seed: int = 0
) -> Problem:
    """A column of noise keeps more than one model in the window."""
    limit = min(capabilities.max_predictors or 3, 3)
    families = tuple(AVERAGED_FAMILIES.items())
    narrow = Capabilities(frozenset(), max(1, limit - 1), capabilities.precision, families)
    drawn = vars(
        draw(glm_problems(regime, narrow, seed)).take(slice(_MAX_AVERAGED_ROWS.get(regime, 60)))
    )
    X, rng = drawn["X"], np.random.default_rng([seed, draw(st.integers(0, 99))])
    if X.shape[1] < limit:
        X = _inserted(X, rng.normal(size=len(X)), rng)
    odds_ratio = draw(st.sampled_from([20, 4, 90])) if "odds_ratio" in capabilities.options else 20
    return AveragingProblem(X, drawn["y"], drawn["family"], odds_ratio)


def _inserted(X: Array, column: Array, rng: np.random.Generator) -> Array:
    return np.insert(X, rng.integers(X.shape[1] + 1), column, axis=1)
