"""Problems for model averaging, from those of GLMs."""

import numpy as np
from hypothesis import strategies as st

from refimpl.judge import plain
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Capabilities
from refimpl.models.bma.spec import AVERAGED_FAMILIES, AveragingProblem
from refimpl.models.glm.traits import glm_problems
from refimpl.models.subsets.traits import inserted
from refimpl.spec.problem import Problem

# Every model is a certified fit, so few have rows enough for exp(-BIC / 2) to leave the range.
_MAX_AVERAGED_ROWS = {"thousands of rows": 400}


@st.composite
def averaging_problems(
    draw: st.DrawFn, regime: str, capabilities: Capabilities, seed: int = 0
) -> Problem:
    """A column of noise keeps more than one model in the window."""
    limit = min(capabilities.max_predictors or 3, 3)
    families = tuple(AVERAGED_FAMILIES.items())
    narrow = Capabilities(frozenset(), max(1, limit - 1), capabilities.precision, families)
    drawn = vars(
        draw(glm_problems(regime, narrow, seed)).take(slice(_MAX_AVERAGED_ROWS.get(regime, 60)))
    )
    X, rng = drawn["X"], np.random.default_rng([seed, draw(st.integers(0, 99))])
    if X.shape[1] < limit:
        X = inserted(X, rng.normal(size=len(X)), rng)
    odds_ratio = draw(st.sampled_from([20, 4, 90])) if "odds_ratio" in capabilities.options else 20
    return AveragingProblem(X, drawn["y"], drawn["family"], odds_ratio)


PROBES = Probes([AveragingProblem(plain.COLUMNS / 4, plain.COUNTS, "poisson")])
