"""Linear problems: a response for the design, with offsets, clusters and new rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from refimpl.judge import plain
from refimpl.judge.probing import Probes
from refimpl.judge.traits import TRAITS, VALUES, Capabilities, drafted
from refimpl.judge.trial import Trial
from refimpl.models.lm.spec import LinearProblem
from refimpl.spec.problem import Problem


@st.composite
def linear_problems(
    draw: st.DrawFn, regime: str, capabilities: Capabilities, seed: int = 0
) -> Problem:
    draft = drafted(draw, regime, capabilities, seed)
    y, offset = draft.response(), None
    # An offset leaves no room for new rows.
    crossed = regime in TRAITS and draft.rng.random() < 0.7
    if (
        not crossed
        and draft.uses("offset", 4)
        and (regime != "every option" or draft.choose([True, True, False]))
    ):
        offset = VALUES[draft.choose(["digits", "measured"])](draft.rng, len(y)) * draft.y_unit
        y = y + offset
    cluster = new_X = None
    if len(y) > 3 and draft.uses("cluster"):
        count = min(draft.choose([2, 3, 5, 12, 40]), len(y) - 1)
        if regime == "long, with every option":  # more labels than a byte holds
            count = 300
        uneven = count < 300 and draft.choose([False, True])
        cluster = draft.rng.permutation(np.arange(len(y)) ** (1 + uneven) % count)
        if draft.weights is not None and not draft.weights.all() and draft.choose([True, False]):
            cluster[draft.weights == 0] = count  # a cluster that takes no part in the fit
    if offset is None and draft.uses("new_X"):
        # Between, at and beyond pairs of observed rows.
        ends = draft.X[draft.rng.integers(len(y), size=(2, 3))]
        new_X = (ends[0] + np.array([[0.5], [0], [3]]) * (ends[1] - ends[0]))[
            : draft.choose([3, 1, 2])
        ]
    return LinearProblem(draft.X, y, draft.weights, offset, draft.intercept, cluster, new_X)


def refuses_zero_weights(trials: Sequence[Trial]) -> dict[str, str]:
    refused = (t.problem for t in trials if t.problem.row_weights is not None and t.refused)
    return {"zero_weights": "refused"} if {p.has_zero_weights for p in refused} == {True} else {}


_SIMPLE = LinearProblem(plain.A[:, None], plain.Y)
PROBES = Probes(
    [
        _SIMPLE,
        LinearProblem(plain.COLUMNS, plain.Y),
        replace(_SIMPLE, weights=plain.WEIGHTS),
        replace(_SIMPLE, weights=plain.SOME_ZERO),
        replace(_SIMPLE, intercept=False),
        LinearProblem(
            np.column_stack([plain.B > 4, plain.B <= 4, plain.A]), plain.Y, intercept=False
        ),
        LinearProblem(np.ones((8, 1)), plain.Y, intercept=False),
    ],
    evident=refuses_zero_weights,
)
