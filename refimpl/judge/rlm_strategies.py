"""Regression problems with outliers on every part of each psi function."""

import numpy as np
from hypothesis import strategies as st

from refimpl.contract.problem import Problem, RobustProblem
from refimpl.judge.strategies import Reach, sketched
from refimpl.models.psi import DEFAULT_TUNING

# These have no M-estimate to judge by, or one that takes long to prove.
_REPLACED = (
    *("singular", "few rows", "more columns than rows"),
    *("thousands of rows", "over 16,384 rows", "over 32 columns"),
)
_MAX_ROWS = {"long, with every option": 1100}


@st.composite
def robust_problems(draw: st.DrawFn, regime: str, reach: Reach, seed: int = 0) -> Problem:
    # With few rows for each coefficient, the MAD tends to zero.
    sketch = sketched(draw, "plain" if regime in _REPLACED else regime, reach, seed, row_factor=3)
    rng, y, weights = sketch.rng, sketch.response(), sketch.weights
    # Whole-number errors alone could put most rows on one plane.
    unit = (sketch.noise or 1e-3) * sketch.y_unit
    y = y + unit * rng.normal(size=len(y)).round(2)
    rows = rng.permutation(len(y))[: sketch.choose([1, 2, 0, 1 + len(y) // 8])]
    y[rows] += unit * rng.choice([-40, -9, -5, 6, 12, 25, 200], len(rows))
    if weights is not None:
        weights = np.where(weights > 0, weights, weights.max())
    psi = sketch.choose(list(DEFAULT_TUNING)) if "psi" in reach.options else "huber"
    return RobustProblem(sketch.X, y, psi, weights, sketch.intercept).take(
        slice(_MAX_ROWS.get(regime, 300))
    )
