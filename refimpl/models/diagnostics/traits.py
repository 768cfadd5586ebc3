"""Problems for the tests of assumptions: some meet them, and some break one."""

import numpy as np
from hypothesis import strategies as st

from refimpl.judge import plain
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Capabilities, drafted
from refimpl.models.diagnostics.spec import DiagnosticsProblem
from refimpl.spec.problem import Problem

_MAX_PREDICTORS, _MAX_ROWS = 5, 150  # libraries run the recursion row by row


@st.composite
def diagnostics_problems(
    draw: st.DrawFn, regime: str, capabilities: Capabilities, seed: int = 0
) -> Problem:
    limit = min(capabilities.max_predictors or _MAX_PREDICTORS, _MAX_PREDICTORS)
    draft = drafted(
        draw, regime, Capabilities(frozenset(), limit, capabilities.precision), seed, row_factor=2
    )
    X, y, rng = draft.X[:_MAX_ROWS], draft.response()[:_MAX_ROWS], draft.rng
    if len(y) < X.shape[1] + 4 or not X.size:
        X = rng.normal(size=(X.shape[1] + 5, max(X.shape[1], 1)))
        y = rng.normal(size=len(X)) * draft.y_unit
    n = len(y)
    departures = {
        "none": np.zeros(n),
        "bend": np.linspace(-3, 3, n) ** 2,
        "drift": np.cumsum(rng.normal(size=n)) * 3,
        "outlier": (np.arange(n) == rng.integers(n)) * rng.choice([-40.0, 40.0]),
    }
    y = y + departures[draft.choose(list(departures))] * draft.noise * draft.y_unit
    lag = min(draft.choose([1, 2, 3, 10]), n - 1) if "lag" in capabilities.options else 1
    return DiagnosticsProblem(np.ascontiguousarray(X), y, lag)


PROBES = Probes([DiagnosticsProblem(plain.COLUMNS, plain.Y)])
