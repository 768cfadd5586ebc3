"""Problems for the tests of assumptions: some meet them, and some break one."""

import numpy as np
from hypothesis import strategies as st

from refimpl.contract.problem import DiagnosticsProblem, Problem
from refimpl.judge.strategies import Reach, sketched

_MAX_PREDICTORS, _MAX_ROWS = 5, 150  # libraries run the recursion row by row


@st.composite
def diagnostics_problems(draw: st.DrawFn, regime: str, reach: Reach, seed: int = 0) -> Problem:
    limit = min(reach.max_predictors or _MAX_PREDICTORS, _MAX_PREDICTORS)
    sketch = sketched(draw, regime, Reach(frozenset(), limit, reach.precision), seed, row_factor=2)
    X, y, rng = sketch.X[:_MAX_ROWS], sketch.response()[:_MAX_ROWS], sketch.rng
    if len(y) < X.shape[1] + 4 or not X.size:
        X = rng.normal(size=(X.shape[1] + 5, max(X.shape[1], 1)))
        y = rng.normal(size=len(X)) * sketch.y_unit
    n = len(y)
    departures = {
        "none": np.zeros(n),
        "bend": np.linspace(-3, 3, n) ** 2,
        "drift": np.cumsum(rng.normal(size=n)) * 3,
        "outlier": (np.arange(n) == rng.integers(n)) * rng.choice([-40.0, 40.0]),
    }
    y = y + departures[sketch.choose(list(departures))] * sketch.noise * sketch.y_unit
    lag = min(sketch.choose([1, 2, 3, 10]), n - 1) if "lag" in reach.options else 1
    return DiagnosticsProblem(np.ascontiguousarray(X), y, lag)
