"""Outcomes and their predicted probabilities: smooth, tied, tiny, and at exactly 0 and 1."""

from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import strategies as st

from refimpl.judge import plain
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Capabilities, drafted
from refimpl.models.calibration.spec import BINNINGS, CalibrationProblem
from refimpl.spec.problem import Array, Problem

_PROBABILITIES: dict[str, Callable[[np.random.Generator, int], Array]] = {
    "uniform": lambda rng, n: rng.random(n),
    "short": lambda rng, n: rng.random(n).round(3),
    "rare": lambda rng, n: rng.random(n) ** 12,
    "confident": lambda rng, n: 1 / (1 + np.exp(rng.normal(0, 8, n))),
    "certain": lambda rng, n: rng.permutation(np.append([0.0, 1.0], rng.random(n))[:n]),
    "votes": lambda rng, n: rng.integers(0, 14, n) / 13,
}


@st.composite
def calibration_problems(
    draw: st.DrawFn, regime: str, capabilities: Capabilities, seed: int = 0
) -> Problem:
    """The regime sets the number of rows and the weights."""
    narrowed = Capabilities(capabilities.options & {"weights"}, 1, capabilities.precision)
    draft = drafted(draw, regime, narrowed, seed, row_factor=1 if regime == "few rows" else 4)
    rng, n = draft.rng, len(draft.X)
    probability = _PROBABILITIES[draft.choose(list(_PROBABILITIES))](rng, n)
    trials = 1 if draft.weights is None else draft.choose([1, 4])
    y = rng.binomial(trials, probability ** draft.choose([1, 0.25])) / trials
    choices: dict[str, Any] = {"bins": (5, 2, 10, 3, 7, 20, 1), "strategy": BINNINGS}
    options = {
        name: draft.choose(each) for name, each in choices.items() if name in capabilities.options
    }
    return CalibrationProblem(probability, y, draft.weights, **options)


PROBES = Probes(
    [
        CalibrationProblem(np.arange(1, 23) / 23, np.resize(plain.OUTCOMES, 22), strategy=strategy)
        for strategy in ("quantile", "ntile")
    ]
)
