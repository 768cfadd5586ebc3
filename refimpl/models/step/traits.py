"""Problems for stepwise selection, in which some columns matter, some barely do, and some do not."""

import numpy as np

from refimpl.judge import plain, responses
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Draft, Space, Span, Trait, setting
from refimpl.models.step.spec import DIRECTIONS, StepProblem
from refimpl.models.subsets.traits import CANDIDATES, with_candidates
from refimpl.spec.problem import Problem

DIRECTION = setting("direction", list(DIRECTIONS))
K = Trait(
    "another penalty",
    0.6,
    {"the penalty of BIC": "bic", "any penalty": Span(0.5, 10)},
    2.0,
    needs="k",
)


def _problem(draft: Draft) -> Problem:
    X, y, _, _ = responses.table(draft, rows_per_column=2)
    X, y = with_candidates(draft, X, y, most=4)
    k = float(np.log(len(y))) if draft[K] == "bic" else round(draft[K], 1)
    return StepProblem(X, y, draft[DIRECTION], k)


SPACE = Space(
    _problem, (*responses.REGRESSION, CANDIDATES, DIRECTION, K), max_rows=20_000, max_predictors=40
)
PROBES = Probes([StepProblem(plain.COLUMNS, plain.Y)])
