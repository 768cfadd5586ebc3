"""Runs checks against one target. Examples and their fits are made once and shared."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from refimpl.exact.threads import serial_blas
from refimpl.judge.behaviour import Behaviour
from refimpl.judge.check import Check, oracle_id
from refimpl.judge.digits import digits_by_example
from refimpl.judge.error_model import Standard
from refimpl.judge.examples import PROFILES, generate, require_settings
from refimpl.judge.grading import judge
from refimpl.judge.probing import probe
from refimpl.judge.trial import Trial
from refimpl.judge.verdict import Status, Verdict, Violation
from refimpl.judge.views import CheckRun
from refimpl.spec.errors import RefimplError, UsageError
from refimpl.spec.model import MODELS
from refimpl.spec.problem import Problem
from refimpl.targets.remote import TargetLost
from refimpl.targets.target import Target

_ENOUGH = 5

# Each problem with its variant, which fixes a check's own choices on it.
Examples = Sequence[tuple[int, Problem]]
# The fits that a verdict rests on, the example's own first, with the outputs that were read.
Calls = dict[Trial, set[str]]


@dataclass(frozen=True)
class Failure:
    check: Check
    problem: Problem
    variant: int
    violation: Violation
    note: str = ""  # why a baseline does not cover it
    advisory: bool = False  # nothing shows that the library changed, so it fails no gate
    before: Any = None  # for a regression, the gate's record of the earlier answers


@dataclass
class Result:
    check: Check
    counts: Counter[Status] = field(default_factory=Counter)
    failures: list[Failure] = field(default_factory=list)
    worst_share: float = 0.0  # of an allowance, among the examples that passed
    advisory: bool = False  # the check is newer than the baseline
    lost: bool = False  # the baseline judged it, and this run could not
    known: set[int] = field(default_factory=set)  # the baseline's entries that it showed
    digits: list[float] | None = None  # of `Session.digits`, if they have been counted

    def add(self, problem: Problem, variant: int, verdict: Verdict | None) -> None:
        if verdict:
            self.counts[verdict.status] += 1
        if isinstance(verdict, Violation):
            self.failures.append(Failure(self.check, problem, variant, verdict))
        elif verdict:
            self.worst_share = max(self.worst_share, verdict.share)

    @property
    def status(self) -> Status:
        if not self.examples and self.counts[Status.UNSUPPORTED]:
            return Status.UNSUPPORTED
        return min(self.counts, key=lambda status: status.precedence, default=Status.UNSUPPORTED)

    @property
    def shown(self) -> set[str]:
        """The conventions that enough examples have shown; showing one costs a second judgement."""
        if self.counts[Status.CONVENTION] < _ENOUGH:
            return set()
        subjects = Counter(failure.violation.cause.subject for failure in self.failures)
        return {subject for subject, count in subjects.items() if count >= _ENOUGH}

    @property
    def examples(self) -> int:
        """How many were judged."""
        return (
            self.counts.total() - self.counts[Status.INCONCLUSIVE] - self.counts[Status.UNSUPPORTED]
        )


class _LoggedInquiry(CheckRun):
    calls: Calls

    def trial(self, *arguments: Any, **options: Any) -> Trial:
        trial = super().trial(*arguments, **options)
        self.calls.setdefault(trial, set())
        return trial


class Session:
    def __init__(self, target: Target, profile: str = "ci", seed: int = 0) -> None:
        require_settings(profile, seed)
        self.target, self.profile, self.seed = target, profile, seed
        self._behaviour: dict[str, Behaviour] = {}
        self._trials: dict[Problem, Trial] = {}
        self._adopted: dict[Hashable, Trial] = {}

    def behaviour(self, model: str) -> Behaviour:
        if model not in self._behaviour:
            with np.errstate(all="ignore"):
                self._behaviour[model] = probe(self.target, model)
        return self._behaviour[model]

    def problems(self, model: str) -> list[Problem]:
        return [problem for _, problem in self.examples(model)]

    def examples(self, model: str, profile: str | None = None, seed: int | None = None) -> Examples:
        """By default the session's own."""
        seed = self.seed if seed is None else seed
        count = PROFILES[profile or self.profile].examples
        return list(
            enumerate(generate(model, self.behaviour(model).capabilities, count, seed), seed)
        )

    def trial(self, problem: Problem) -> Trial:
        return Trial(self.target, problem, behaviour=self.behaviour(problem.model))

    def trials(self, model: str) -> Iterator[Trial]:
        """The generated examples, each fitted when it is first wanted."""
        return map(self._shared_trial, self.problems(model))

    def _shared_trial(self, problem: Problem) -> Trial:
        if problem not in self._trials:
            self._trials[problem] = self.trial(problem)
        return self._trials[problem]

    def run(self, check: Check, result: Result | None = None) -> Result:
        result = result or Result(check)
        for _ in self.verdicts(check, result):
            pass
        return result

    def verdicts(
        self, check: Check, result: Result, examples: Examples | None = None
    ) -> Iterator[tuple[int, Verdict | None, Calls]]:
        """Each example's variant and verdict, once that is in the result."""
        if check.model not in self.target.models:
            return
        quota = PROFILES[self.profile].refits if check.refits else math.inf
        quota = min(quota, check.max_examples or quota) + result.counts.total()
        if examples is None:
            examples = [(self.seed, check.stored())] if check.stored else self.examples(check.model)
        with serial_blas():  # on such small products, threads only get in each other's way
            for variant, problem in examples:
                trial = self.trial(problem) if check.stored else self._shared_trial(problem)
                verdict, calls = self.examine(check, trial, variant, result.shown)
                result.add(trial.source, variant, verdict)
                yield variant, verdict, calls
                if result.counts.total() >= quota:
                    break

    def adopt(self, result: Result, behaviour: Behaviour) -> None:
        """Take in what a fork has judged. Grouping counts on one object for each example's fit."""
        self._behaviour.setdefault(result.check.model, behaviour)
        for k, failure in enumerate(result.failures):
            if not result.check.stored and failure.violation.culprit.source is failure.problem:
                key = failure.variant, failure.problem.key()
                trial = self._adopted.setdefault(key, failure.violation.culprit)
                violation = replace(failure.violation, culprit=trial)
                result.failures[k] = replace(failure, problem=trial.source, violation=violation)

    def digits(self, result: Result, examples: Examples | None = None) -> list[float]:
        """For an oracle check, the correct digits on each example where a wrong number would count."""
        if result.digits is None:
            model = result.check.model
            name = {oracle_id(model, each): each for each in MODELS[model].quantities}.get(
                result.check.id
            )
            result.digits = self._digits(model, name, examples) if name and result.examples else []
        return result.digits

    def _digits(self, model: str, name: str, examples: Examples | None) -> list[float]:
        trials: list[Trial] = []
        with suppress(TargetLost):  # those fitted before it was lost still count
            trials.extend(self._shared_trial(p) for _, p in examples or self.examples(model))
        return digits_by_example(trials, name, Standard(self.behaviour(model).conventions))

    def judge(
        self, check: Check, trial: Trial, variant: int, shown: Collection[str] = ()
    ) -> Verdict | None:
        return self.examine(check, trial, variant, shown)[0]

    def examine(
        self, check: Check, trial: Trial, variant: int, shown: Collection[str] = ()
    ) -> tuple[Verdict | None, Calls]:
        check_run = _LoggedInquiry(self.target, trial, variant)
        check_run.calls = {trial: set()}
        turn = self.target.undisturbed() if check.consecutive else nullcontext()
        try:
            with turn, np.errstate(all="ignore"):
                verdict = judge(check, check_run, shown)
        except Exception as error:
            if not check.own or isinstance(error, RefimplError):
                raise
            raise UsageError(
                f"the property {check.id}(fit, problem) raised {type(error).__name__}: {error}"
            ) from error
        for source, name in check_run.reads:
            check_run.calls.setdefault(source, set()).add(name)
        return verdict, check_run.calls
