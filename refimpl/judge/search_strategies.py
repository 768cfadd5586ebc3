"""Problems for searches over sub-models, on the designs of the linear model's regimes."""

import numpy as np
from hypothesis import strategies as st

from refimpl.contract.problem import (
    AVERAGED_FAMILIES,
    SEARCHES,
    Array,
    AveragingProblem,
    Problem,
    SubsetsProblem,
)
from refimpl.judge.glm_strategies import glm_problems
from refimpl.judge.strategies import Reach, sketched

# Every model is a certified fit, so few have rows enough for exp(-BIC / 2) to leave the range.
_MAX_AVERAGED_ROWS = {"thousands of rows": 400}


@st.composite
def subsets_problems(draw: st.DrawFn, regime: str, reach: Reach, seed: int = 0) -> Problem:
    """A proxy for the whole signal is the best single column, and leads a greedy search astray."""
    # A library may turn to a greedy search once there are many subsets.
    widest = 11 if regime == "over 32 columns" else 8
    limit = min(reach.max_predictors or widest, widest)
    narrow = Reach(reach.options, min(limit, widest - 2), reach.precision)
    sketch = sketched(draw, regime, narrow, seed)
    y, X = sketch.response(), sketch.X
    signal = sketch.linear_signal()
    for _ in range(2 if widest > 8 else sketch.choose([1, 2, 1, 0]) or not X.size):
        if not X.size or X.shape[1] < min(limit, len(y) - 3):
            proxy = signal + (signal.std() or 1) * sketch.rng.normal(size=len(y)) / 3
            X = _inserted(X, proxy, sketch.rng)
    weights = sketch.weights
    if weights is not None:
        weights = np.where(weights, weights, weights.max())
    method = "exhaustive"
    if "method" in reach.options and widest == 8:
        method = sketch.choose(("exhaustive", *SEARCHES))
    return SubsetsProblem(X, y, weights, sketch.intercept, method)


@st.composite
def averaging_problems(draw: st.DrawFn, regime: str, reach: Reach, seed: int = 0) -> Problem:
    """A column of noise keeps more than one model in the window."""
    limit = min(reach.max_predictors or 3, 3)
    families = tuple(AVERAGED_FAMILIES.items())
    narrow = Reach(frozenset(), max(1, limit - 1), reach.precision, families)
    drawn = vars(
        draw(glm_problems(regime, narrow, seed)).take(slice(_MAX_AVERAGED_ROWS.get(regime, 60)))
    )
    X, rng = drawn["X"], np.random.default_rng([seed, draw(st.integers(0, 99))])
    if X.shape[1] < limit:
        X = _inserted(X, rng.normal(size=len(X)), rng)
    odds_ratio = draw(st.sampled_from([20, 4, 90])) if "odds_ratio" in reach.options else 20
    return AveragingProblem(X, drawn["y"], drawn["family"], odds_ratio)


def _inserted(X: Array, column: Array, rng: np.random.Generator) -> Array:
    return np.insert(X, rng.integers(X.shape[1] + 1), column, axis=1)
