"""First contact: a few plain problems show whether a target works, and whose definitions it uses."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refimpl.adapters.target import Target
from refimpl.contract.conventions import TOPICS, Conventions
from refimpl.contract.errors import UsageError
from refimpl.contract.problem import (
    AnovaProblem,
    AveragingProblem,
    CorrelationProblem,
    DensityProblem,
    GlmProblem,
    LinearProblem,
    PenalizedProblem,
    Problem,
    RobustProblem,
    StepProblem,
    SubsetsProblem,
)
from refimpl.judge.claim import equal
from refimpl.judge.glm_strategies import DISTRIBUTIONS
from refimpl.judge.strategies import Reach
from refimpl.judge.trial import Trial
from refimpl.judge.truth import Standard

_A = np.array([1.0, 2, 3, 4, 5, 6, 7, 9])
_B = np.array([2.0, 7, 1, 8, 2, 8, 1, 5])
_Y = np.array([2.5, 3, 6.5, 5, 9.5, 8, 14, 11.5])
_SIMPLE = LinearProblem(_A[:, None], _Y)
_WEIGHTED = replace(_SIMPLE, weights=np.array([1.0, 3, 2, 1, 4, 2, 1, 5]))

_SOME_ZERO = np.array([1.0, 3, 0, 1, 4, 2, 1, 5])
_COUNTS = np.array([1.0, 0, 3, 2, 6, 4, 11, 7])
_WOBBLE = np.array([1, -1.1, -0.9, 1.2, 0.8, -1, -1.3, 1.1])
_OUTCOMES = np.array([0.0, 1, 0, 0, 1, 0, 1, 1])


def _glm(family: str, link: str, **options: Any) -> GlmProblem:
    y = {"binomial": _OUTCOMES, "poisson": _COUNTS}.get(family.removeprefix("quasi"), _Y)
    return GlmProblem(**{"X": _A[:, None] / 4, "y": y, "family": family, "link": link} | options)


# The first of each model is the plainest.
PROBES: dict[str, list[Problem]] = {
    "lm": [
        _SIMPLE,
        LinearProblem(np.column_stack([_A, _B]), _Y),
        _WEIGHTED,
        replace(_SIMPLE, weights=_SOME_ZERO),
        replace(_SIMPLE, intercept=False),
        LinearProblem(np.column_stack([_B > 4, _B <= 4, _A]), _Y, intercept=False),
        LinearProblem(np.ones((8, 1)), _Y, intercept=False),
    ],
    "glm": [
        *(
            _glm(*pair)
            for pair in (("poisson", "log"), ("binomial", "logit"), ("binomial", "probit"))
        ),
        *(
            _glm(*pair)
            for pair in (("gamma", "log"), ("gaussian", "identity"), ("gaussian", "log"))
        ),
        _glm("poisson", "log", weights=_WEIGHTED.weights),
        _glm("gaussian", "identity", weights=_WEIGHTED.weights),
        _glm("poisson", "log", weights=_SOME_ZERO),
        _glm("poisson", "log", intercept=False),
        _glm(
            "binomial", "logit", y=np.array([0, 2, 1, 0, 3, 1, 4, 3]) / 4, weights=np.full(8, 4.0)
        ),
    ],
    "cor": [CorrelationProblem(_A, _Y), CorrelationProblem(_A, _Y, "spearman")],
    "anova": [
        AnovaProblem(_Y, np.arange(8) % 3),
        AnovaProblem(_Y, np.arange(8) % 2, np.arange(8) // 5),
    ],
    "elastic_net": [
        PenalizedProblem(np.column_stack([_A, _B]), _Y, 4.0, l1_ratio, weights)
        for weights in (None, _WEIGHTED.weights)
        for l1_ratio in (0.5, 1.0, 0.0)
    ],
    "rlm": [
        # Their coefficients do not depend on the scale, so one convention cannot hide another.
        RobustProblem(_A[:, None], _A + _WOBBLE),
        RobustProblem(_A[:, None], _A + _WOBBLE + 40 * (_A == 4), "hampel"),
        RobustProblem(np.append(_A, [5, 5])[:, None], np.append(_A + _WOBBLE, [25, -15])),
    ],
    "mvn": [
        DensityProblem(np.column_stack([_A, _B]), np.array([4.0, 5]), np.array([[6.0, 2], [2, 9]]))
    ],
    "subsets": [SubsetsProblem(np.column_stack([_A, _B]), _Y)],
    "bma": [AveragingProblem(np.column_stack([_A, _B]) / 4, _COUNTS, "poisson")],
    "step": [StepProblem(np.column_stack([_A, _B]), _Y)],
}


@dataclass(frozen=True)
class Habits:
    conventions: Conventions  # declared or inferred
    routine_warnings: frozenset[str]
    reach: Reach


def probe(target: Target, model: str) -> Habits:
    trials = [Trial(target, problem) for problem in PROBES[model]]
    trials = [trial for trial in trials if not trial.answer.unsupported]
    for trial in trials[:2]:
        for complaint in trial.answer.misshapen.values():
            raise UsageError(complaint)

    topics = [t for t in TOPICS if model in TOPICS[t].models and t not in target.declared]
    conventions = target.conventions
    weighted = [trial for trial in trials if "weights" in trial.problem.options()]
    refuses_zeros = {t.has_zero_weights for t in weighted if t.refused} == {True}
    if "zero_weights" in topics and refuses_zeros:
        conventions = conventions.updated({"zero_weights": "refused"})
    while better := _improved(trials, conventions, topics):
        conventions = better
    routine = frozenset(trials[0].warnings if trials else ())
    reach = Reach(target.models[model], target.max_predictors, target.precision)
    if model == "glm":
        offered = {
            pair for pair in dict.fromkeys(DISTRIBUTIONS) if not target.ask(_glm(*pair)).unsupported
        }
        reach = replace(
            reach, distributions=tuple(filter(offered.__contains__, DISTRIBUTIONS)) or DISTRIBUTIONS
        )
    return Habits(conventions, routine, reach)


def _improved(trials: list[Trial], current: Conventions, topics: list[str]) -> Conventions | None:
    """The one change that makes the most wrong outputs right, and no right one wrong."""
    before = _agreement(trials, current)
    best, most = None, 0
    for topic in topics if any(right is False for _, right, _ in before) else ():
        for choice in TOPICS[topic].choices if current.of(topic) == TOPICS[topic].default else ():
            candidate = current.updated({topic: choice})
            after = _agreement(trials, candidate)
            changes = [
                (name, was_right, is_right)
                for (name, was_right, old), (_, is_right, new) in zip(before, after, strict=True)
                if old != new and None not in (was_right, is_right)
            ]
            # A plain fault can coincide with a convention on some probe, but not on the plainest.
            on_plainest = {
                name: is_right for name, was_right, is_right in reversed(changes) if not was_right
            }
            gain = sum(bool(now and not was and on_plainest[name]) for name, was, now in changes)
            if gain > most and not any(was and not now for _, was, now in changes):
                best, most = candidate, gain
    return best


def _agreement(
    trials: list[Trial], conventions: Conventions
) -> list[tuple[str, bool | None, bytes]]:
    """Each output's name, whether it is right (None if it cannot be judged), and what is expected."""
    outputs = []
    for trial in trials:
        standard = trial.fair(Standard(conventions, normwise=True))
        for name, value in trial.answer.values.items():
            expected = trial.truth.expected(name, standard)
            share, discrepancy = equal(name, value, expected).assess()
            outputs.append(
                (name, None if share is None else not discrepancy, expected.value.tobytes())
            )
    return outputs
