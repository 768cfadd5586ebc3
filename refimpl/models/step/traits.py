"""Problems for stepwise selection, in which some columns matter, some barely do, and some do not."""

from typing import Any

import numpy as np
from hypothesis import strategies as st

from refimpl.judge import plain
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Capabilities, drafted
from refimpl.models.step.spec import DIRECTIONS, StepProblem
from refimpl.spec.problem import Problem

_MAX_FROM_REGIME = 6


@st.composite
def step_problems(
    draw: st.DrawFn, regime: str, capabilities: Capabilities, seed: int = 0
) -> Problem:
    limit = 99 if capabilities.max_predictors is None else capabilities.max_predictors
    narrowed = Capabilities(frozenset(), min(limit, _MAX_FROM_REGIME), capabilities.precision)
    draft = drafted(draw, regime, narrowed, seed, row_factor=1 if regime == "few rows" else 2)
    rng, (n, p) = draft.rng, draft.X.shape
    y = draft.response()
    # Weak effects put steps near the threshold. A proxy enters early, and should leave later.
    count = min(draft.choose([3, 2, 4]), limit - p, max(0, n - p - 3))
    extra = rng.normal(size=(n, count))
    y = y + extra @ rng.choice([0, 1, 2, 10], count) * draft.noise * draft.y_unit * 4 / np.sqrt(n)
    if count > 2 and draft.choose([True, True, False]):
        y = y + (4 * extra[:, 1] + 3 * extra[:, 2]) * 30 * draft.noise * draft.y_unit
        extra[:, 0] = extra[:, 1] + extra[:, 2] + extra[:, 0] / 2
    if regime == "uniform units":
        extra *= draft.y_unit
    X = np.column_stack([draft.X, extra])[:, rng.permutation(p + count)]
    choices: dict[str, Any] = {
        "direction": DIRECTIONS,
        "k": (2.0, 2.0, float(np.log(n)), 4.0, 0.5, 10.0),
    }
    options = {
        name: draft.choose(each) for name, each in choices.items() if name in capabilities.options
    }
    return StepProblem(np.ascontiguousarray(X), y, **options)


PROBES = Probes([StepProblem(plain.COLUMNS, plain.Y)])
