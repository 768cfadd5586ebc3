"""Problems for a search over subsets, on the designs of the linear model's regimes."""

import numpy as np
from hypothesis import strategies as st

from refimpl.judge import plain
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Capabilities, drafted
from refimpl.models.subsets.spec import SEARCHES, SubsetsProblem
from refimpl.spec.problem import Array, Problem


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
            X = inserted(X, proxy, draft.rng)
    weights = draft.weights
    if weights is not None:
        weights = np.where(weights, weights, weights.max())
    method = "exhaustive"
    if "method" in capabilities.options and widest == 8:
        method = draft.choose(("exhaustive", *SEARCHES))
    return SubsetsProblem(X, y, weights, draft.intercept, method)


def inserted(X: Array, column: Array, rng: np.random.Generator) -> Array:
    return np.insert(X, rng.integers(X.shape[1] + 1), column, axis=1)


PROBES = Probes([SubsetsProblem(plain.COLUMNS, plain.Y)])
