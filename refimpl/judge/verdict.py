"""Judges one check on one example, and traces a failure to its cause."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum

from refimpl.contract.conventions import TOPICS, Conventions
from refimpl.contract.glossary import GLOSSARY, ancestors
from refimpl.judge.check import Check, Kind
from refimpl.judge.claim import Discrepancy
from refimpl.judge.trial import Trial
from refimpl.judge.truth import Standard
from refimpl.judge.views import Fit, Inquiry, NotApplicable, NotOffered, Refused


class Status(StrEnum):
    """In order of precedence: a check takes the first status that any example gives it."""

    FAIL = "fail"
    ERROR = "error"
    CONVENTION = "convention"
    IMPRECISE = "imprecise"
    PASS = "pass"
    INCONCLUSIVE = "inconclusive"
    UNSUPPORTED = "unsupported"

    @property
    def precedence(self) -> int:
        return list(Status).index(self)

    @property
    def is_finding(self) -> bool:
        return self.precedence < Status.PASS.precedence

    def fails_run(self, strict: bool) -> bool:
        return self.is_finding and (strict or self is not Status.IMPRECISE)


class Mechanism(StrEnum):
    DROPPED_COLUMN = "dropped column"
    WRONG_VALUE = "wrong value"
    CONVENTION = "convention"
    REFUSAL = "refusal"
    CONDUCT = "conduct"


@dataclass(frozen=True)
class Cause:
    mechanism: Mechanism
    # The first wrong quantity, the topic of the convention, the error, or the check.
    subject: str


@dataclass(frozen=True)
class Verdict:
    status: Status
    share: float = 0.0  # of the allowance, where it passed
    cause: Cause | None = None
    discrepancy: Discrepancy | None = None
    culprit: Trial | None = None  # the fit that went wrong; for a relation, either of the two


def judge(check: Check, inquiry: Inquiry, assumed: Conventions) -> Verdict | None:
    """`assumed` holds the declared conventions and those inferred. None: the check does not apply."""
    declared = inquiry.target.conventions
    verdict = _grade(check, inquiry, assumed)
    if assumed == declared or (
        verdict and verdict.status is Status.UNSUPPORTED and not verdict.culprit
    ):
        return verdict
    if verdict and verdict.status.is_finding:
        # Nobody is accused for following R on an example, whatever they do elsewhere.
        by_declared = _try(check, inquiry, Standard(declared))
        return by_declared if by_declared and by_declared.status is Status.PASS else verdict

    standard = Standard(assumed)
    if (
        verdict
        and not verdict.culprit
        and not any(t.truth.redefined(n, standard) for t, n in inquiry.reads)
    ):
        return verdict
    for topic, choice in sorted(assumed.departures - declared.departures):
        without = _grade(check, inquiry, assumed.updated({topic: TOPICS[topic].default}))
        if without and without.status in (Status.FAIL, Status.ERROR):
            cause = Cause(Mechanism.CONVENTION, f"{topic}={choice}")
            return replace(without, status=Status.CONVENTION, cause=cause)
    return verdict


def _grade(check: Check, inquiry: Inquiry, conventions: Conventions) -> Verdict | None:
    tight, wide = Standard(conventions), Standard(conventions, normwise=True)
    verdict = _try(check, inquiry, tight)
    if verdict is None or verdict.status is not Status.FAIL:
        return verdict
    trials = {inquiry.base, *(trial for trial, _ in inquiry.reads)}
    if inquiry.reads and any(trial.excused for trial in trials):
        return Verdict(
            Status.PASS
            if check.may_refuse and any(t.warnings for t in trials)
            else Status.INCONCLUSIVE
        )
    verdict = _traced(check, inquiry, verdict)
    if verdict.cause and verdict.cause.mechanism is Mechanism.DROPPED_COLUMN:
        return verdict
    normwise = _try(check, inquiry, wide)
    if normwise is None or normwise.status is not Status.FAIL:
        return replace(verdict, status=Status.IMPRECISE)
    return _traced(check, inquiry, normwise)


def _try(check: Check, inquiry: Inquiry, standard: Standard) -> Verdict | None:
    inquiry.start(standard)
    shares = []
    try:
        fit = Fit(inquiry, inquiry.base)
        for claim in check.body(fit, fit.problem):
            share, discrepancy = claim.assess()
            if discrepancy:
                refitted = (
                    trial for trial, _ in reversed(inquiry.reads) if trial is not inquiry.base
                )
                culprit = (
                    next(refitted, inquiry.base) if check.kind is Kind.CONDUCT else inquiry.base
                )
                return Verdict(Status.FAIL, discrepancy=discrepancy, culprit=culprit)
            shares.append(share)
    except NotApplicable:
        return None
    except NotOffered:
        pass
    except Refused as refusal:
        return _of_refusal(check, refusal, standard)
    if not shares:
        return Verdict(Status.UNSUPPORTED)
    judged = [share for share in shares if share is not None]
    if judged and all(trial.truth.first_order for trial, _ in inquiry.reads):
        return Verdict(Status.PASS, max(judged))
    return Verdict(Status.INCONCLUSIVE)


def _of_refusal(check: Check, refusal: Refused, standard: Standard) -> Verdict | None:
    trial = refusal.trial
    if trial.has_zero_weights and standard.conventions["zero_weights"] == "refused":
        return Verdict(Status.UNSUPPORTED, culprit=trial)
    if trial.refused and trial.truth.degenerate:
        return Verdict(Status.PASS) if check.may_refuse else None
    if trial.refused and not trial.truth.ordinary:
        return Verdict(Status.INCONCLUSIVE)
    cause = Cause(
        Mechanism.REFUSAL, re.sub(r"\d[\d.e+-]*", "#", refusal.message.partition("\n")[0])
    )
    return Verdict(
        Status.ERROR, cause=cause, discrepancy=Discrepancy(refusal.message), culprit=trial
    )


def _traced(check: Check, inquiry: Inquiry, verdict: Verdict) -> Verdict:
    """Blame the earliest quantity that differs from its exact value, among those the check rests on."""
    reads = list(inquiry.reads)
    for trial in dict.fromkeys(trial for trial, _ in reads):
        if check.kind is Kind.CONDUCT and trial is not inquiry.base:
            continue
        model, fit = trial.problem.model, Fit(inquiry, trial)
        read = {name for source, name in reads if source is trial}
        suspects = read.union(*(ancestors(model, name) for name in read))
        for name in GLOSSARY[model]:
            if name in suspects and name in trial.answer.values and _is_wrong(fit, name):
                dropped = name in ("coef", "rank", "fitted") and trial.truth.dropped_a_column(
                    trial.answer.values
                )
                cause = Cause(Mechanism.DROPPED_COLUMN if dropped else Mechanism.WRONG_VALUE, name)
                return replace(verdict, cause=cause, culprit=trial)
    return replace(verdict, cause=Cause(Mechanism.CONDUCT, check.cause or check.id))


def _is_wrong(fit: Fit, name: str) -> bool:
    return any(claim.assess()[1] for claim in fit.exactness(name))
