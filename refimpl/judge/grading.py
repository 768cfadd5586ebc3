"""Judges one check on one example, and traces a failure to its cause."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from refimpl.contract.conventions import TOPICS, Conventions
from refimpl.contract.errors import InputError, NotCertified
from refimpl.contract.glossary import GLOSSARY, ancestors
from refimpl.judge import policy
from refimpl.judge.check import Check, Kind
from refimpl.judge.claim import Claim, Comparison, Discrepancy, Unanswered
from refimpl.judge.trial import Trial
from refimpl.judge.truth import Standard
from refimpl.judge.verdict import Acquittal, Breach, Cause, Mechanism, Status, Verdict
from refimpl.judge.views import Fit, Inquiry, NotApplicable, NotOffered, Refused


def judge(check: Check, inquiry: Inquiry, shown: Collection[str]) -> Verdict | None:
    """None: the check does not apply. `shown` holds conventions that need no further example."""
    try:
        applies = not inquiry.base.answer.unsupported and check.over.contains(inquiry.base)
        return _by_conventions(check, inquiry, shown) if applies else None
    except (InputError, NotCertified):  # the reference has no answer to judge by
        return Acquittal(Status.INCONCLUSIVE)


def _by_conventions(check: Check, inquiry: Inquiry, shown: Collection[str]) -> Verdict | None:
    declared, assumed = inquiry.target.conventions, inquiry.base.habits.conventions
    verdict = _grade(check, inquiry, assumed)
    if assumed == declared or verdict is None:
        return verdict
    if verdict.status in (Status.FAIL, Status.ERROR):
        # Nobody is accused for following R on an example, whatever they do elsewhere.
        by_declared = _try(check, inquiry, Standard(declared))
        return by_declared if by_declared and by_declared.status is Status.PASS else verdict
    if check.kind is Kind.CONDUCT and inquiry.reads:  # it compares the target only with itself
        return verdict
    refused = isinstance(verdict, Acquittal) and verdict.by_convention
    reads = [read for read in inquiry.reads if read[0].truth.redefined(read[1], Standard(assumed))]
    for topic, choice in sorted(assumed.departures - declared.departures):
        cause, as_in_r = (
            Cause(Mechanism.CONVENTION, f"{topic}={choice}"),
            assumed.updated({topic: TOPICS[topic].default}),
        )
        if cause.subject in shown:
            continue
        if refused or any(
            trial.truth.differs(name, Standard(assumed), as_in_r) for trial, name in reads
        ):
            # A difference that would be only imprecise does not show the convention.
            without = _try(check, inquiry, Standard(as_in_r, normwise=True))
            if isinstance(without, Breach) and (refused or without.status.fails_run(False)):
                read = [trial for trial, _ in inquiry.reads]
                # A check that builds its own data has said nothing about the example's.
                elsewhere = read and without.culprit is inquiry.base and inquiry.base not in read
                culprit = read[-1] if elsewhere else without.culprit
                return Breach(Status.CONVENTION, cause, without.discrepancy, culprit)
    return verdict


def _grade(check: Check, inquiry: Inquiry, conventions: Conventions) -> Verdict | None:
    verdict = _try(check, inquiry, Standard(conventions))
    if not isinstance(verdict, Breach) or verdict.status is not Status.FAIL:
        return verdict
    if verdict.cause.mechanism is Mechanism.DROPPED_COLUMN:
        return verdict
    normwise = _try(check, inquiry, Standard(conventions, normwise=True))
    if normwise and normwise.status.fails_run(strict=False):
        return normwise
    return replace(verdict, status=Status.IMPRECISE)


def _try(check: Check, inquiry: Inquiry, standard: Standard) -> Verdict | None:
    """The worst verdict on any claim. One problem of a check excuses none of its others."""
    inquiry.start(standard)
    shares: list[float | None] = []
    honest: Verdict | None = None
    try:
        fit = Fit(inquiry, inquiry.base)
        for claim in check.body(fit, fit.problem):
            share, discrepancy = claim.assess()
            if discrepancy is None:
                shares.append(share)
                continue
            verdict = _ruled(check, inquiry, claim, discrepancy)
            if verdict and verdict.status.fails_run(strict=False):
                return verdict
            subject = (
                claim.trial if isinstance(claim, Unanswered) else getattr(claim, "about", None)
            )
            if isinstance(verdict, Breach) or subject in (None, inquiry.base):
                honest = honest if isinstance(honest, Breach) else verdict
            if subject is None:  # the later claims rest on the same fits
                break
    except NotApplicable:
        return honest
    except NotOffered:
        pass
    except Refused as refusal:
        return _of_refusal(check, inquiry, refusal.trial, refusal.message)
    if honest or not shares:
        return honest or Acquittal(Status.UNSUPPORTED)
    judged = [share for share in shares if share is not None]
    return Acquittal(Status.PASS, max(judged)) if judged else Acquittal(Status.INCONCLUSIVE)


def _ruled(
    check: Check, inquiry: Inquiry, claim: Claim, discrepancy: Discrepancy
) -> Verdict | None:
    if isinstance(claim, Unanswered):
        return _of_refusal(check, inquiry, claim.trial, discrepancy.label)
    about = claim.about if isinstance(claim, Comparison) else None
    trials = [about] if about else list(dict.fromkeys(trial for trial, _ in inquiry.reads))
    standard, is_nan = inquiry.standard, math.isnan(discrepancy.got or 0)
    suspects = [
        trial for trial in trials if check.kind is not Kind.CONDUCT or trial is inquiry.base
    ]
    breaches = [
        Breach(policy.on_wrong_number(trial, standard, is_nan), cause, discrepancy, trial)
        for trial in suspects
        for cause in islice(_wrong_outputs(inquiry, trial), 1)
    ]
    if not breaches:  # it is blamed on the check itself
        refits = [trial for trial in trials if trial is not inquiry.base]
        shown = refits and check.kind is Kind.CONDUCT and discrepancy.allowed is not None
        status = policy.on_disagreement(trials, standard, is_nan)
        cause = Cause(Mechanism.CONDUCT, check.cause or check.id)
        breaches = [Breach(status, cause, discrepancy, refits[-1] if shown else inquiry.base)]
    breach = min(breaches, key=lambda breach: breach.status.precedence)
    if breach.status is Status.REFUSED:
        warned = next(t for t in (breach.culprit, *trials) if policy.own_warnings(t.warnings))
        warning = policy.wording(policy.own_warnings(warned.warnings)[0])
        return replace(breach, cause=Cause(Mechanism.WARNING, warning), culprit=warned)
    if breach.status is Status.FAIL:
        return breach
    return Acquittal(breach.status if check.may_refuse else Status.INCONCLUSIVE)


def _wrong_outputs(inquiry: Inquiry, trial: Trial) -> Iterator[Cause]:
    """Among the quantities that the check rests on, the earliest first."""
    model, values = trial.problem.model, trial.answer.values
    read = {name for source, name in inquiry.reads if source is trial}
    suspects = read.union(*(ancestors(model, name) for name in read)) & values.keys()
    for name in filter(suspects.__contains__, GLOSSARY[model]):
        if not trial.is_right(name, inquiry.standard):
            dropped = name in ("coef", "rank", "fitted") and trial.truth.dropped_a_column(values)
            yield Cause(Mechanism.DROPPED_COLUMN if dropped else Mechanism.WRONG_VALUE, name)


def _of_refusal(check: Check, inquiry: Inquiry, trial: Trial, message: str) -> Verdict | None:
    wording = policy.wording(message)
    if trial.answer.fatal:  # the problem may be an invalid one, which has no truth
        discrepancy = Discrepancy(message, given=trial.problem)
        return Breach(Status.ERROR, Cause(Mechanism.CRASH, wording), discrepancy, inquiry.base)
    if trial.has_zero_weights and inquiry.standard.conventions.of("zero_weights") == "refused":
        return Acquittal(Status.UNSUPPORTED, by_convention=True)
    # An output of the wrong shape is no refusal.
    status = policy.on_refusal(trial) if trial.refused else Status.ERROR
    if status is Status.PASS:
        return Acquittal(status) if check.may_refuse else None
    return Breach(status, Cause(Mechanism.REFUSAL, wording), Discrepancy(message), trial)
