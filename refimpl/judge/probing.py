"""First contact: a few plain problems show whether a target works, and whose definitions it uses."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from refimpl.judge import policy
from refimpl.judge.behaviour import Behaviour
from refimpl.judge.claim import equal
from refimpl.judge.error_model import Standard
from refimpl.judge.iterative import IterativeErrorModel
from refimpl.judge.stopping_probes import stopping_probes
from refimpl.judge.traits import Capabilities
from refimpl.judge.trial import Trial
from refimpl.models.glm.traits import DISTRIBUTIONS
from refimpl.spec.conventions import TOPICS, Conventions
from refimpl.spec.errors import UsageError
from refimpl.spec.problem import (
    AnovaProblem,
    AveragingProblem,
    CalibrationProblem,
    CorrelationProblem,
    DensityProblem,
    DiagnosticsProblem,
    GlmProblem,
    LinearProblem,
    PenalizedProblem,
    Problem,
    RlmProblem,
    StepProblem,
    SubsetsProblem,
)
from refimpl.targets.target import Target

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
        RlmProblem(_A[:, None], _A + _WOBBLE),
        RlmProblem(_A[:, None], _A + _WOBBLE + 40 * (_A == 4), "hampel"),
        RlmProblem(np.append(_A, [5, 5])[:, None], np.append(_A + _WOBBLE, [25, -15])),
    ],
    "mvn": [
        DensityProblem(np.column_stack([_A, _B]), np.array([4.0, 5]), np.array([[6.0, 2], [2, 9]]))
    ],
    "calibration": [
        CalibrationProblem(np.arange(1, 23) / 23, np.resize(_OUTCOMES, 22), strategy=strategy)
        for strategy in ("quantile", "ntile")
    ],
    "subsets": [SubsetsProblem(np.column_stack([_A, _B]), _Y)],
    "bma": [AveragingProblem(np.column_stack([_A, _B]) / 4, _COUNTS, "poisson")],
    "step": [StepProblem(np.column_stack([_A, _B]), _Y)],
    "diagnostics": [DiagnosticsProblem(np.column_stack([_A, _B]), _Y)],
}


def probe(target: Target, model: str) -> Behaviour:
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
    if "glm_test_distribution" in topics and _tests_are_normal(trials):
        conventions = conventions.updated({"glm_test_distribution": "normal"})
    capabilities = Capabilities(target.models[model], target.max_predictors, target.precision)
    if model == "glm":
        offered = {
            pair for pair in dict.fromkeys(DISTRIBUTIONS) if not target.ask(_glm(*pair)).unsupported
        }
        capabilities = replace(
            capabilities,
            distributions=tuple(filter(offered.__contains__, DISTRIBUTIONS)) or DISTRIBUTIONS,
        )
    plain = (t for t in trials if t.refused and not t.has_zero_weights and t.bounds.ordinary)
    behaviour = Behaviour(
        conventions,
        capabilities,
        frozenset(trials[0].warnings if trials else ()),
        frozenset(policy.wording(trial.refusal) for trial in plain),
    )
    stops = policy.stops_shown(_stops_seen(target, model, behaviour), target.tolerance)
    return behaviour._replace(stops=stops, other_stop=policy.Stop(declared=target.tolerance))


def _stops_seen(
    target: Target, model: str, behaviour: Behaviour
) -> dict[Any, list[tuple[float, float]]]:
    seen = defaultdict(list)
    for problem in stopping_probes(model, behaviour.capabilities):
        trial = Trial(target, problem, behaviour=behaviour)
        if not trial.answer.values or not isinstance(bounds := trial.bounds, IterativeErrorModel):
            continue
        seen[bounds.solver].append(
            bounds.stop_shown(trial.answer.values, Standard(behaviour.conventions))
        )
    return seen


def _tests_are_normal(trials: list[Trial]) -> bool:
    """By the target's own statistics, since wrong standard errors would hide the convention."""
    tests = [
        (values["p_value"], 2 * special.ndtr(-np.abs(values["statistic"])))
        for trial in trials
        if {"statistic", "p_value"} <= (values := trial.answer.values).keys()
        and getattr(trial.problem, "family", "") in ("gaussian", "gamma")
    ]
    return bool(tests) and all(np.allclose(given, normal, 1e-6, 1e-12) for given, normal in tests)


def _improved(trials: list[Trial], current: Conventions, topics: list[str]) -> Conventions | None:
    """The one change that makes the most wrong outputs right, and no right one wrong."""
    before = {
        (trial, name): _agreement(trial, name, current)
        for trial in trials
        for name in trial.answer.values
    }
    wrong = {name for (_, name), (right, _) in before.items() if right is False}

    def changes(topic: str, choice: str, name: str) -> Iterator[tuple[bool, bool]]:
        """Whether an output was right, and is, on each probe where the choice redefines it."""
        for trial in trials:
            if (trial, name) in before and trial.bounds.may_change(name, topic):
                was, old = before[trial, name]
                now, new = _agreement(trial, name, current.updated({topic: choice}))
                if old != new and was is not None and now is not None:
                    yield was, now

    def gain(topic: str, choice: str, name: str) -> int:
        mended = (now for was, now in changes(topic, choice, name) if not was)
        # A plain fault can coincide with a convention on some probe, but not on the plainest.
        return 1 + sum(mended) if next(mended, False) else 0

    gains = {
        (topic, choice): sum(gain(topic, choice, name) for name in wrong)
        for topic in topics
        if current.of(topic) == TOPICS[topic].default
        for choice in list(TOPICS[topic].choices)[1:]
    }
    names = {name for _, name in before}
    for topic, choice in sorted(filter(gains.get, gains), key=lambda pair: -gains[pair]):
        if not any(was > now for name in names for was, now in changes(topic, choice, name)):
            return current.updated({topic: choice})
    return None


def _agreement(trial: Trial, name: str, conventions: Conventions) -> tuple[bool | None, bytes]:
    """Whether an output is right (None if it cannot be judged), and what is expected."""
    standard = trial.adapted(Standard(conventions, normwise=True))
    # The furthest lag would make a convention look right or wrong by chance.
    bounds, standard = trial.bounds, standard._replace(lag=trial.adapted(Standard(conventions)).lag)
    expected = (bounds.allowed if bounds.approximate else bounds.expected)(name, standard)
    share, discrepancy = equal(name, trial.answer.values[name], expected).assess()
    return None if share is None else not discrepancy, expected.value.tobytes()
