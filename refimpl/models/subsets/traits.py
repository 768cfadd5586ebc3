"""Problems for a search over subsets, with candidates that lead a greedy search astray."""

import numpy as np

from refimpl.judge import designs, plain, responses
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Draft, Space, Trait, setting
from refimpl.models.subsets.spec import SEARCHES, SubsetsProblem
from refimpl.spec.problem import Array, Problem

METHOD = setting("method", list(SEARCHES), 0.5)
CANDIDATES = Trait(
    "further candidates", 0.8, {"weak effects": "weak", "a proxy for two columns": "proxy"}
)


def with_candidates(draft: Draft, X: Array, y: Array, most: int) -> tuple[Array, Array]:
    """Weak effects put a choice near its threshold. A proxy enters first, and should leave later."""
    rng, (n, p) = draft.rng, X.shape
    count = min(most, (draft.capabilities.max_predictors or p + most) - p, n - p - 3)
    count = max(count if draft[CANDIDATES] else 0, int(not p))
    extra = rng.normal(size=(n, count))
    unit = draft.milder(draft[responses.NOISE] * draft[responses.Y_UNITS])
    y = y + extra @ rng.uniform(0, 3.5, count) * unit / np.sqrt(n)
    if count > 2 and draft[CANDIDATES] == "proxy":
        y = y + (4 * extra[:, 1] + 3 * extra[:, 2]) * 30 * unit
        extra[:, 0] = extra[:, 1] + extra[:, 2] + extra[:, 0] / 2
    return np.column_stack([X, extra])[:, rng.permutation(p + count)], y


def _problem(draft: Draft) -> Problem:
    X, y, weights, intercept = responses.table(draft)
    return SubsetsProblem(*with_candidates(draft, X, y, 3), weights, intercept, draft[METHOD])


# Aliased columns and weights of zero are refused, as R's leaps warns of them.
_TRAITS = (*responses.REGRESSION, *responses.WEIGHTING[:2], responses.INTERCEPT, CANDIDATES, METHOD)
SPACE = Space(
    _problem, [t for t in _TRAITS if t is not designs.ALIASING], max_rows=5000, max_predictors=11
)
PROBES = Probes([SubsetsProblem(plain.COLUMNS, plain.Y)])
