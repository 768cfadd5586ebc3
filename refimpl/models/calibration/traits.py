"""Outcomes and their predicted probabilities: smooth, tied, tiny, and at exactly 0 and 1."""

import numpy as np

from refimpl.judge import designs, plain, responses
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Draft, Space, Span, Trait, setting
from refimpl.models.calibration.spec import BINNINGS, CalibrationProblem
from refimpl.spec.problem import Problem

PROBABILITIES = Trait(
    "probabilities of a special kind",
    0.8,
    {
        "rounded probabilities": lambda rng, n: rng.random(n).round(rng.integers(1, 4)),
        "tiny probabilities": lambda rng, n: rng.random(n) ** 12,
        "confident probabilities": lambda rng, n: 1 / (1 + np.exp(rng.normal(0, 8, n))),
        "probabilities of 0 and 1": lambda rng, n: rng.permutation(
            np.append([0.0, 1.0], rng.random(n))[:n]
        ),
        "shares of a few votes": lambda rng, n: (
            rng.integers(0, 1 + (k := rng.integers(4, 30)), n) / k
        ),
        "probabilities in a narrow range": lambda rng, n: (
            rng.uniform(0.1, 0.8) + rng.random(n) / 10
        ),
    },
    lambda rng, n: rng.random(n),
)
BINS = Trait(
    "another number of bins",
    0.8,
    {"a few bins": Span(1, 10), "many bins": Span(11, 300)},
    10,
    (2, 1),
    needs="bins",
)
STRATEGY = setting("strategy", list(BINNINGS))


def _problem(draft: Draft) -> Problem:
    n = designs.shape(draft, rows_per_column=4)[0]
    probability, weights = draft[PROBABILITIES](draft.rng, n), responses.weights(draft, n)
    trials = 1 if weights is None else draft.pick(1, 4)
    y = draft.rng.binomial(trials, probability ** draft.pick(1, 0.25)) / trials
    return CalibrationProblem(probability, y, weights, int(draft[BINS]), draft[STRATEGY])


SPACE = Space(
    _problem,
    (*designs.SIZE, *responses.WEIGHTING, *responses.ARRANGEMENT, PROBABILITIES, BINS, STRATEGY),
    long_share=1.5,
)
PROBES = Probes(
    [
        CalibrationProblem(np.arange(1, 23) / 23, np.resize(plain.OUTCOMES, 22), strategy=strategy)
        for strategy in ("quantile", "ntile")
    ]
)
