"""Judges one check on one example, and traces a failure to its cause."""

import re
from collections.abc import Collection
from dataclasses import replace

from refimpl.contract.conventions import TOPICS, Conventions
from refimpl.contract.errors import InputError, NotCertified
from refimpl.contract.glossary import GLOSSARY, ancestors
from refimpl.judge.check import Check, Kind
from refimpl.judge.claim import Discrepancy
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
            if isinstance(without, Breach) and not _excused(check, inquiry, without):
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
    if _excused(check, inquiry, verdict):
        trials = {trial for trial, _ in inquiry.reads}
        warned = check.may_refuse and any(t.warnings and t.truth.degenerate for t in trials)
        return Acquittal(Status.PASS if warned else Status.INCONCLUSIVE)
    verdict = _traced(check, inquiry, verdict)
    if verdict.cause.mechanism is Mechanism.DROPPED_COLUMN:
        return verdict
    normwise = _try(check, inquiry, Standard(conventions, normwise=True))
    if isinstance(normwise, Breach) and normwise.status is Status.FAIL:
        return _traced(check, inquiry, normwise)
    return replace(verdict, status=Status.IMPRECISE)


def _excused(check: Check, inquiry: Inquiry, breach: Breach) -> bool:
    return (
        breach.status is Status.FAIL
        and any(trial.excused for trial, _ in inquiry.reads)
        and not _vouched_for(check, inquiry)
    )


def _vouched_for(check: Check, inquiry: Inquiry) -> bool:
    """On a stored case, a library may drop a column or a row, unless its counts say it has not."""
    trial, count = inquiry.base, {"lm": "rank", "rlm": "df_residual"}.get(check.model, "")
    return (
        check.kind is Kind.GOLDEN
        and count in trial.answer.values
        and trial.truth.first_order
        and not (trial.warnings or trial.truth.singular)
        and bool(trial.answer.values[count] == getattr(trial.truth.exact, count))
    )


def _try(check: Check, inquiry: Inquiry, standard: Standard) -> Verdict | None:
    inquiry.start(standard)
    shares = []
    try:
        fit = Fit(inquiry, inquiry.base)
        for claim in check.body(fit, fit.problem):
            share, discrepancy = claim.assess()
            if discrepancy:
                return _breach(check, inquiry, discrepancy)
            shares.append(share)
    except NotApplicable:
        return None
    except NotOffered:
        pass
    except Refused as refusal:
        return _of_refusal(check, inquiry, refusal)
    if not shares:
        return Acquittal(Status.UNSUPPORTED)
    judged = [share for share in shares if share is not None]
    if judged and all(trial.truth.first_order for trial, _ in inquiry.reads):
        return Acquittal(Status.PASS, max(judged))
    return Acquittal(Status.INCONCLUSIVE)


def _breach(check: Check, inquiry: Inquiry, discrepancy: Discrepancy) -> Breach:
    """Blamed on the check itself, until it is traced to a wrong quantity."""
    refits = [trial for trial, _ in inquiry.reads if trial is not inquiry.base]
    shown = (
        refits[-1]
        if refits and check.kind is Kind.CONDUCT and discrepancy.allowed is not None
        else inquiry.base
    )
    return Breach(
        Status.FAIL, Cause(Mechanism.CONDUCT, check.cause or check.id), discrepancy, shown
    )


def _of_refusal(check: Check, inquiry: Inquiry, refusal: Refused) -> Verdict | None:
    trial = refusal.trial
    wording = re.sub(r"\d[\d.e+-]*", "#", refusal.message.partition("\n")[0])[:120]
    if trial.answer.fatal:  # the problem may be an invalid one, which has no truth
        discrepancy = Discrepancy(refusal.message, given=trial.problem)
        return Breach(Status.ERROR, Cause(Mechanism.CRASH, wording), discrepancy, inquiry.base)
    if trial.has_zero_weights and inquiry.standard.conventions.of("zero_weights") == "refused":
        return Acquittal(Status.UNSUPPORTED, by_convention=True)
    if trial.refused and trial.truth.degenerate:
        return Acquittal(Status.PASS) if check.may_refuse else None
    if trial.refused and not trial.truth.ordinary:
        return Acquittal(Status.INCONCLUSIVE)
    return Breach(
        Status.ERROR, Cause(Mechanism.REFUSAL, wording), Discrepancy(refusal.message), trial
    )


def _traced(check: Check, inquiry: Inquiry, breach: Breach) -> Breach:
    """Blame the earliest wrong quantity among those that the check rests on."""
    reads = list(inquiry.reads)
    for trial in dict.fromkeys(trial for trial, _ in reads):
        if check.kind is Kind.CONDUCT and trial is not inquiry.base:
            continue
        model, fit, values = trial.problem.model, Fit(inquiry, trial), trial.answer.values
        read = {name for source, name in reads if source is trial}
        suspects = read.union(*(ancestors(model, name) for name in read)) & values.keys()
        for name in filter(suspects.__contains__, GLOSSARY[model]):
            if any(claim.assess()[1] for claim in fit.exactness(name)):
                dropped = name in ("coef", "rank", "fitted") and trial.truth.dropped_a_column(
                    values
                )
                mechanism = Mechanism.DROPPED_COLUMN if dropped else Mechanism.WRONG_VALUE
                return replace(breach, cause=Cause(mechanism, name), culprit=trial)
    return breach
