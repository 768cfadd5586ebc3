"""Regression problems with outliers on every part of each psi function."""

from collections.abc import Iterator

import numpy as np
from hypothesis import strategies as st

from refimpl.judge import plain
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Capabilities, drafted
from refimpl.models.rlm.spec import DEFAULT_TUNING, RlmProblem
from refimpl.spec.problem import Problem

# These have no M-estimate to judge by, or one that takes long to prove.
_REPLACED = (
    *("singular", "few rows", "more columns than rows"),
    *("thousands of rows", "over 16,384 rows", "over 32 columns"),
)
_MAX_ROWS = {"long, with every option": 1100}


@st.composite
def rlm_problems(
    draw: st.DrawFn, regime: str, capabilities: Capabilities, seed: int = 0
) -> Problem:
    # With few rows for each coefficient, the MAD tends to zero.
    draft = drafted(
        draw, "plain" if regime in _REPLACED else regime, capabilities, seed, row_factor=3
    )
    rng, y, weights = draft.rng, draft.response(), draft.weights
    # Whole-number errors alone could put most rows on one plane.
    unit = (draft.noise or 1e-3) * draft.y_unit
    y = y + unit * rng.normal(size=len(y)).round(2)
    rows = rng.permutation(len(y))[: draft.choose([1, 2, 0, 1 + len(y) // 8])]
    y[rows] += unit * rng.choice([-40, -9, -5, 6, 12, 25, 200], len(rows))
    if weights is not None:
        weights = np.where(weights > 0, weights, weights.max())
    psi = draft.choose(list(DEFAULT_TUNING)) if "psi" in capabilities.options else "huber"
    return RlmProblem(draft.X, y, psi, weights, draft.intercept).take(
        slice(_MAX_ROWS.get(regime, 300))
    )


def _stopping_probes(capabilities: Capabilities) -> Iterator[Problem]:
    for X, signal, noise, _ in plain.stopping_designs(capabilities.max_predictors):
        for psi in DEFAULT_TUNING:
            yield RlmProblem(X, 4 * (signal + noise), psi)


_WOBBLE = np.array([1, -1.1, -0.9, 1.2, 0.8, -1, -1.3, 1.1])
PROBES = Probes(
    [
        # Their coefficients do not depend on the scale, so one convention cannot hide another.
        RlmProblem(plain.A[:, None], plain.A + _WOBBLE),
        RlmProblem(plain.A[:, None], plain.A + _WOBBLE + 40 * (plain.A == 4), "hampel"),
        RlmProblem(np.append(plain.A, [5, 5])[:, None], np.append(plain.A + _WOBBLE, [25, -15])),
    ],
    stopping=_stopping_probes,
)
