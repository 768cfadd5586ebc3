"""Groups failures by cause, and gives each cause one small counterexample."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from refimpl.contract.glossary import GLOSSARY, ancestors
from refimpl.contract.problem import Problem
from refimpl.judge.catalog import catalog
from refimpl.judge.check import Check, Kind
from refimpl.judge.claim import Discrepancy
from refimpl.judge.session import Failure, Result, Session
from refimpl.judge.shrink import shrink
from refimpl.judge.trial import Trial
from refimpl.judge.verdict import Cause, Mechanism, Status, Verdict

_NUMERICAL = (Mechanism.DROPPED_COLUMN, Mechanism.WRONG_VALUE)
# Shrinking must not trade a glaring error for one that is barely outside its allowance.
_CLEAR_EXCESS = 1000
_WELL_CONDITIONED = 1000
_FEW_ROWS = 6
_ATTEMPTS = 3


@dataclass(frozen=True)
class Counterexample:
    trial: Trial
    discrepancy: Discrepancy
    against: str  # what the expected value is: "exact", "expected" or "stored"
    original_rows: int


@dataclass(frozen=True)
class Finding:
    status: Status
    cause: Cause
    checks: tuple[Check, ...]  # the first is the one to name
    example: Counterexample


@dataclass
class Group:
    """Failures that have one cause. The first ones show it best."""

    status: Status
    model: str
    cause: Cause
    benign: bool
    failures: list[Failure]

    @cached_property
    def order(self) -> tuple[int, ...]:
        quantities = list(GLOSSARY[self.model])
        position = quantities.index(self.cause.subject) if self.cause.subject in quantities else 0
        return (
            self.status.precedence,
            not self.benign,
            list(Mechanism).index(self.cause.mechanism),
            position,
        )

    def explains(self, other: "Group") -> bool:
        """Lost digits surface in different quantities on different problems, but are one fault."""
        if self.model != other.model or self.cause == other.cause:
            return self.model == other.model
        if not {self.cause.mechanism, other.cause.mechanism} <= set(_NUMERICAL):
            return False
        if other.cause.mechanism is Mechanism.DROPPED_COLUMN:
            return self.cause.mechanism is Mechanism.DROPPED_COLUMN
        mine, theirs = self.cause.subject, other.cause.subject
        related = mine in ancestors(self.model, theirs) or theirs in ancestors(self.model, mine)
        both_rounding = not (self.benign or other.benign) and self.status is other.status
        return mine == theirs or (related and both_rounding)


def group(results: Iterable[Result]) -> list[Group]:
    by_key: dict[tuple[Status, str, Cause, bool], list[Failure]] = defaultdict(list)
    with np.errstate(all="ignore"):
        for failure in (failure for result in results for failure in result.failures):
            verdict = failure.verdict
            assert verdict.cause and verdict.culprit
            by_key[
                verdict.status, failure.check.model, verdict.cause, verdict.culprit.truth.benign
            ].append(failure)
        groups = [Group(*key, sorted(failures, key=_clarity)) for key, failures in by_key.items()]
    merged: list[Group] = []
    for candidate in sorted(groups, key=lambda group: group.order):
        if parent := next((group for group in merged if group.explains(candidate)), None):
            parent.failures += candidate.failures
        else:
            merged.append(candidate)
    return merged


def _clarity(failure: Failure) -> tuple[object, ...]:
    verdict = failure.verdict
    assert verdict.culprit and verdict.discrepancy
    truth = verdict.culprit.truth
    return (
        list(Kind).index(failure.check.kind),
        truth.degenerate,
        verdict.discrepancy.excess < _CLEAR_EXCESS,
        truth.condition > _WELL_CONDITIONED,
        len(truth.problem.names),
        truth.problem.n_rows,
    )


def finding(session: Session, group: Group) -> Finding:
    checks = list({failure.check.id: failure.check for failure in group.failures}.values())
    direct = catalog().get(_oracle_id(group.model, group.cause.subject))
    if direct in checks:
        checks.insert(0, checks.pop(checks.index(direct)))
    examples = []
    starts = {
        failure.verdict.culprit: failure
        for failure in reversed(group.failures)
        if failure.verdict.cause == group.cause
    }
    for failure in sorted(starts.values(), key=group.failures.index)[:_ATTEMPTS]:
        with np.errstate(all="ignore"):
            examples.append(_shrunk(session, failure, direct))
        rows = examples[-1].trial.problem.n_rows
        if not _FEW_ROWS < rows < 100:
            break
    return Finding(
        group.status,
        group.cause,
        tuple(checks),
        min(examples, key=lambda e: e.trial.problem.n_rows),
    )


def _oracle_id(model: str, quantity: str) -> str:
    return f"{model}.exact-{quantity.replace('_', '-')}"


def _shrunk(session: Session, failure: Failure, direct: Check | None) -> Counterexample:
    check, trial, verdict = failure.check, session.trial(failure.problem), failure.verdict
    assert verdict.culprit
    # One fit beside its exact value is easier to act on than two fits that disagree.
    if direct and _same(verdict, on_its_own := session.judge(direct, verdict.culprit, 0)):
        assert on_its_own
        check, trial, verdict = direct, verdict.culprit, on_its_own
    original, first = trial.truth, verdict
    assert first.discrepancy
    clear = min(_CLEAR_EXCESS, first.discrepancy.excess / 2)

    def still_fails(problem: Problem) -> bool:
        nonlocal verdict
        weights = problem.arrays().get("weights")
        if weights is not None and (weights.min() < 0 or not weights.any()):
            return False
        candidate = session.trial(problem)
        new = session.judge(check, candidate, failure.variant)
        if not (_same(first, new) and new and new.discrepancy and new.discrepancy.excess >= clear):
            return False
        truth = candidate.truth
        harder = truth.condition > 3 * max(original.condition, _WELL_CONDITIONED)
        if harder or truth.degenerate > original.degenerate or truth.benign < original.benign:
            return False
        verdict = new
        return True

    if not check.stored:
        shrink(trial.problem, still_fails)
    assert verdict.culprit and verdict.discrepancy
    against = {Kind.ORACLE: "exact", Kind.GOLDEN: "stored"}.get(check.kind, "expected")
    return Counterexample(verdict.culprit, verdict.discrepancy, against, trial.problem.n_rows)


def _same(first: Verdict, second: Verdict | None) -> bool:
    return second is not None and (first.status, first.cause) == (second.status, second.cause)
