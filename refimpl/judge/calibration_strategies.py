"""Outcomes and their predicted probabilities: smooth, tied, tiny, and at exactly 0 and 1."""

from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import strategies as st

from refimpl.contract.problem import BINNINGS, Array, CalibrationProblem, Problem
from refimpl.judge.strategies import Reach, sketched

_PROBABILITIES: dict[str, Callable[[np.random.Generator, int], Array]] = {
    "uniform": lambda rng, n: rng.random(n),
    "short": lambda rng, n: rng.random(n).round(3),
    "rare": lambda rng, n: rng.random(n) ** 12,
    "confident": lambda rng, n: 1 / (1 + np.exp(rng.normal(0, 8, n))),
    "certain": lambda rng, n: rng.permutation(np.append([0.0, 1.0], rng.random(n))[:n]),
    "votes": lambda rng, n: rng.integers(0, 14, n) / 13,
}


@st.composite
def calibration_problems(draw: st.DrawFn, regime: str, reach: Reach, seed: int = 0) -> Problem:
    """The regime sets the number of rows and the weights."""
    narrowed = Reach(reach.options & {"weights"}, 1, reach.precision)
    sketch = sketched(draw, regime, narrowed, seed, row_factor=1 if regime == "few rows" else 4)
    rng, n = sketch.rng, len(sketch.X)
    probability = _PROBABILITIES[sketch.choose(list(_PROBABILITIES))](rng, n)
    trials = 1 if sketch.weights is None else sketch.choose([1, 4])
    y = rng.binomial(trials, probability ** sketch.choose([1, 0.25])) / trials
    choices: dict[str, Any] = {"bins": (5, 2, 10, 3, 7, 20, 1), "strategy": BINNINGS}
    options = {name: sketch.choose(each) for name, each in choices.items() if name in reach.options}
    return CalibrationProblem(probability, y, sketch.weights, **options)
