"""Problems for model averaging, from those of GLMs."""

import numpy as np

from refimpl.judge import designs, plain, responses
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Draft, Space, Span, Trait
from refimpl.models.bma.spec import AVERAGED_FAMILIES, AveragingProblem
from refimpl.models.glm import traits as glm
from refimpl.models.subsets.traits import CANDIDATES, with_candidates
from refimpl.spec.problem import Problem

FAMILY = glm.distribution(list(AVERAGED_FAMILIES.items()))
ODDS_RATIO = Trait("another window", 0.6, {"another window": Span(2, 200)}, 20, needs="odds_ratio")
CROWD = Trait("many models in the window", 0.05, {"many models in the window": True})


def _problem(draft: Draft) -> Problem:
    """A column of noise keeps more than one model in the window."""
    if draft[CROWD]:  # each of these just earns its place
        n = min(200, designs.shape(draft)[0] + 30)
        X = np.linalg.qr(draft.rng.normal(size=(n, 8)))[0] * n**0.5
        y = X[:, 7] + X[:, :7] @ draft.rng.uniform(0.9, 1.1, 7) * np.sqrt(np.log(n) / n)
        return AveragingProblem(
            X[:, : draft.capabilities.max_predictors], y, "gaussian", round(draft[ODDS_RATIO])
        )
    drawn = glm.problem_under(draft, *draft[FAMILY])
    X, y = with_candidates(draft, drawn.X, drawn.y, draft.pick(1, 1, 2))
    # Every model is a certified fit, and only least squares is cheap enough for many.
    X, y = (X, y) if drawn.family == "gaussian" else (X[:, :3], drawn.y)
    return AveragingProblem(X, y, drawn.family, round(draft[ODDS_RATIO]))


_TRAITS = (*designs.DESIGN, *glm.RESPONSE, responses.EFFECTS, CANDIDATES, FAMILY, ODDS_RATIO, CROWD)
SPACE = Space(
    _problem, [t for t in _TRAITS if t is not designs.ALIASING], max_rows=2000, max_predictors=7
)
PROBES = Probes([AveragingProblem(plain.COLUMNS / 4, plain.COUNTS, "poisson")])
