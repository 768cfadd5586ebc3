"""Judges one check on one example, and traces a failure to its cause."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from refimpl.judge import policy
from refimpl.judge.check import Check, Kind
from refimpl.judge.claim import Claim, Comparison, Discrepancy, Unanswered
from refimpl.judge.error_model import Standard
from refimpl.judge.trial import Trial
from refimpl.judge.verdict import Cause, Mechanism, NoViolation, Status, Verdict, Violation
from refimpl.judge.views import CheckRun, Fit, NotApplicable, NotOffered, Refused
from refimpl.spec.conventions import Conventions
from refimpl.spec.errors import InputError, NotCertified
from refimpl.spec.model import MODELS


def judge(check: Check, check_run: CheckRun, shown: Collection[str]) -> Verdict | None:
    """None: the check does not apply. `shown` holds conventions that need no further example."""
    try:
        applies = not check_run.base.answer.unsupported and check.over.contains(check_run.base)
        return _by_conventions(check, check_run, shown) if applies else None
    except (InputError, NotCertified):  # the reference has no answer to judge by
        return NoViolation(Status.INCONCLUSIVE)


def _by_conventions(check: Check, check_run: CheckRun, shown: Collection[str]) -> Verdict | None:
    declared, assumed = check_run.target.conventions, check_run.base.behaviour.conventions
    verdict = _grade(check, check_run, assumed)
    if assumed == declared or verdict is None:
        return verdict
    if verdict.status in (Status.FAIL, Status.ERROR):
        # Nobody is accused for following R on an example, whatever they do elsewhere.
        by_declared = _try(check, check_run, Standard(declared))
        return by_declared if by_declared and by_declared.status is Status.PASS else verdict
    if check.kind is Kind.CONDUCT and check_run.reads:  # it compares the target only with itself
        return verdict
    undeclared = sorted(assumed.departures - declared.departures)
    if not (undeclared := [pair for pair in undeclared if "=".join(pair) not in shown]):
        return verdict
    refused = isinstance(verdict, NoViolation) and verdict.by_convention
    reads = [
        read for read in check_run.reads if read[0].bounds.redefined(read[1], Standard(assumed))
    ]
    for topic, choice in undeclared:
        cause, as_in_r = (
            Cause(Mechanism.CONVENTION, f"{topic}={choice}"),
            assumed.updated({topic: MODELS.topics[topic].default}),
        )
        if refused or any(
            trial.bounds.differs(name, Standard(assumed), as_in_r) for trial, name in reads
        ):
            # A difference that would be only imprecise does not show the convention.
            without = _try(check, check_run, Standard(as_in_r, normwise=True))
            if isinstance(without, Violation) and (refused or without.status.fails_run(False)):
                read = [trial for trial, _ in check_run.reads]
                # A check that builds its own data has said nothing about the example's.
                elsewhere = (
                    read and without.culprit is check_run.base and check_run.base not in read
                )
                culprit = read[-1] if elsewhere else without.culprit
                return Violation(Status.CONVENTION, cause, without.discrepancy, culprit)
    return verdict


def _grade(check: Check, check_run: CheckRun, conventions: Conventions) -> Verdict | None:
    verdict = _try(check, check_run, Standard(conventions))
    if not isinstance(verdict, Violation) or verdict.status is not Status.FAIL:
        return verdict
    if verdict.cause.mechanism is Mechanism.DROPPED_COLUMN:
        return verdict
    normwise = _try(check, check_run, Standard(conventions, normwise=True))
    if normwise and normwise.status.fails_run(strict=False):
        return normwise
    return replace(verdict, status=Status.IMPRECISE)


def _try(check: Check, check_run: CheckRun, standard: Standard) -> Verdict | None:
    """The worst verdict on any claim. One problem of a check excuses none of its others."""
    check_run.start(standard)
    shares: list[float | None] = []
    honest: Verdict | None = None
    try:
        fit = Fit(check_run, check_run.base)
        for claim in check.body(fit, fit.problem):
            share, discrepancy = claim.assess()
            if discrepancy is None:
                shares.append(share)
                continue
            verdict = _ruled(check, check_run, claim, discrepancy)
            if verdict and verdict.status.fails_run(strict=False):
                return verdict
            subject = (
                claim.trial if isinstance(claim, Unanswered) else getattr(claim, "about", None)
            )
            if isinstance(verdict, Violation) or subject in (None, check_run.base):
                honest = honest if isinstance(honest, Violation) else verdict
            if subject is None:  # the later claims rest on the same fits
                break
    except NotApplicable:
        return honest
    except NotOffered:
        pass
    except Refused as refusal:
        return _of_refusal(check, check_run, refusal.trial, refusal.message)
    if honest or not shares:
        return honest or NoViolation(Status.UNSUPPORTED)
    judged = [share for share in shares if share is not None]
    return NoViolation(Status.PASS, max(judged)) if judged else NoViolation(Status.INCONCLUSIVE)


def _ruled(
    check: Check, check_run: CheckRun, claim: Claim, discrepancy: Discrepancy
) -> Verdict | None:
    if isinstance(claim, Unanswered):
        return _of_refusal(check, check_run, claim.trial, discrepancy.label)
    about = claim.about if isinstance(claim, Comparison) else None
    trials = [about] if about else list(dict.fromkeys(trial for trial, _ in check_run.reads))
    standard, is_nan = check_run.standard, math.isnan(discrepancy.got or 0)
    suspects = [
        trial for trial in trials if check.kind is not Kind.CONDUCT or trial is check_run.base
    ]
    violations = [
        Violation(policy.on_wrong_number(trial, standard, is_nan), cause, discrepancy, trial)
        for trial in suspects
        for cause in islice(_wrong_outputs(check_run, trial), 1)
    ]
    if later := next((trial for trial in trials if trial.call_before), None):
        status = policy.on_disagreement(trials, standard, is_nan)
        violations = [
            Violation(status, Cause(Mechanism.CONDUCT, check.cause or check.id), discrepancy, later)
        ]
    if not violations:  # it is blamed on the check itself
        refits = [trial for trial in trials if trial is not check_run.base]
        shown = refits and check.kind is Kind.CONDUCT and discrepancy.allowed is not None
        status = policy.on_disagreement(trials, standard, is_nan)
        cause = Cause(Mechanism.CONDUCT, check.cause or check.id)
        violations = [
            Violation(status, cause, discrepancy, refits[-1] if shown else check_run.base)
        ]
    violation = min(violations, key=lambda violation: violation.status.precedence)
    if violation.status is Status.REFUSED:
        warned = next(t for t in (violation.culprit, *trials) if policy.own_warnings(t.warnings))
        warning = policy.wording(policy.own_warnings(warned.warnings)[0])
        return replace(violation, cause=Cause(Mechanism.WARNING, warning), culprit=warned)
    if violation.status is Status.FAIL:
        return violation
    return NoViolation(violation.status if check.may_refuse else Status.INCONCLUSIVE)


def _wrong_outputs(check_run: CheckRun, trial: Trial) -> Iterator[Cause]:
    """Among the quantities that the check rests on, the earliest first."""
    model, values = trial.problem.model, trial.answer.values
    read = {name for source, name in check_run.reads if source is trial}
    suspects = read.union(*(MODELS[model].ancestors(name) for name in read)) & values.keys()
    for name in filter(suspects.__contains__, MODELS[model].quantities):
        if not trial.is_right(name, check_run.standard):
            dropped = trial.bounds.dropped_a_column(name, values)
            yield Cause(Mechanism.DROPPED_COLUMN if dropped else Mechanism.WRONG_VALUE, name)


def _of_refusal(check: Check, check_run: CheckRun, trial: Trial, message: str) -> Verdict | None:
    wording = policy.wording(message)
    if trial.answer.fatal:  # the problem may be an invalid one, which has no bounds
        discrepancy = Discrepancy(message, given=trial.problem)
        return Violation(Status.ERROR, Cause(Mechanism.CRASH, wording), discrepancy, check_run.base)
    if trial.problem.is_refused_by(check_run.standard.conventions):
        return NoViolation(Status.UNSUPPORTED, by_convention=True)
    # An output of the wrong shape is no refusal.
    status = policy.on_refusal(trial) if trial.refused else Status.ERROR
    if status is Status.PASS:
        return NoViolation(status) if check.may_refuse else None
    return Violation(status, Cause(Mechanism.REFUSAL, wording), Discrepancy(message), trial)
