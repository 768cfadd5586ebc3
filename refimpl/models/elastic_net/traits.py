"""Penalized problems: the regimes of least squares, with a penalty that matters in their units."""

from collections.abc import Iterator

import numpy as np
from hypothesis import strategies as st

from refimpl.judge import plain
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Capabilities, drafted
from refimpl.models.elastic_net.spec import PenalizedProblem
from refimpl.spec.problem import Problem

# Shares of the penalty at which the lasso has no slope left.
_STRENGTHS = (0.1, 0.5, 0.3, 0.02, 0.9, 1e-3, 1.5)


@st.composite
def penalized_problems(
    draw: st.DrawFn, regime: str, capabilities: Capabilities, seed: int = 0
) -> Problem:
    draft = drafted(draw, regime, capabilities, seed)
    X, y, weights = draft.X, draft.response(), draft.weights
    l1_ratio = draft.choose([1.0, 0.0, 0.5, 1.0, 0.9, 0.25])
    standardize = draft.uses("standardize")

    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    centred = X - shares @ X
    spreads = np.sqrt(shares @ centred**2)
    columns = centred if draft.intercept else X
    if standardize:
        columns = columns / np.where(spreads, spreads, 1)
    # A lasso penalty competes with a column's product with y, a ridge penalty with its square.
    partner = (y - draft.intercept * (shares @ y))[:, None]
    sizes = np.abs(shares @ (columns * (partner if l1_ratio else columns)))
    size = (sizes[draft.column()] if sizes.size else 0) or 1
    penalty = float(f"{size * draft.choose(_STRENGTHS):.2g}")
    return PenalizedProblem(X, y, penalty, l1_ratio, weights, draft.intercept, standardize)


def _stopping_probes(capabilities: Capabilities) -> Iterator[Problem]:
    for X, signal, noise, _ in plain.stopping_designs(capabilities.max_predictors):
        for l1_ratio in (1.0, 0.5, 0.0):
            yield PenalizedProblem(X, 4 * (signal + noise), 0.08, l1_ratio)


PROBES = Probes(
    [
        PenalizedProblem(plain.COLUMNS, plain.Y, 4.0, l1_ratio, weights)
        for weights in (None, plain.WEIGHTS)
        for l1_ratio in (0.5, 1.0, 0.0)
    ],
    stopping=_stopping_probes,
)
