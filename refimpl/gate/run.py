"""A whole run: every selected check, its findings, and whether the gate is green."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from refimpl.adapters.remote import TargetLost
from refimpl.contract.errors import UsageError
from refimpl.gate.baseline import Baseline, Entry, Gate
from refimpl.judge.check import Check
from refimpl.judge.findings import Finding, finding, group
from refimpl.judge.session import Result, Session
from refimpl.judge.verdict import Status

INTERRUPTED = "interrupted"


@dataclass
class Run:
    session: Session
    strict: bool
    gated: bool  # by a baseline
    results: list[Result] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    # Of checks that are newer than the baseline. They never fail the run.
    advisory: list[Finding] = field(default_factory=list)
    known: list[Entry] = field(default_factory=list)
    fixed: list[Entry] = field(default_factory=list)
    # Checks that the baseline judged, and this run could not.
    lost: list[str] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)
    stopped: str | None = None  # why it ended early
    seconds: float = 0.0

    @property
    def counts(self) -> Counter[Status]:
        return Counter(result.status for result in self.results)

    @property
    def examples(self) -> int:
        return sum(result.examples for result in self.results)

    @property
    def failing(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status.fails_run(self.strict)]

    @property
    def exit_code(self) -> int:
        """0: clean. 1: findings. 2: nothing was judged. 130: interrupted."""
        if self.stopped == INTERRUPTED:
            return 130
        if self.failing or self.lost or self.stopped:
            return 1
        return 0 if self.examples else 2


def run(
    session: Session,
    checks: Sequence[Check],
    strict: bool = False,
    baseline: Baseline | None = None,
    track: Callable[[Sequence[Check]], Iterable[Check]] = iter,
) -> Run:
    """Against a baseline, any new finding fails the run, an imprecise one included."""
    gated = baseline is not None
    start, outcome = time.perf_counter(), Run(session, strict or gated, gated)
    gate, todo = baseline and Gate(baseline, session), offered(session, checks, baseline)
    try:
        for check in track(todo):
            # Listed first, so that what it has judged is kept if the run stops.
            outcome.results.append(result := Result(check))
            session.run(check, result)
            if gate:
                gate.review(result)
    except TargetLost as error:
        outcome.stopped = str(error)
    except KeyboardInterrupt:
        outcome.stopped = INTERRUPTED
        del outcome.results[-1:]
    outcome.not_run = [check.id for check in todo[len(outcome.results) :]]

    for findings, advisory in ((outcome.findings, False), (outcome.advisory, True)):
        for each in group(result for result in outcome.results if result.advisory is advisory):
            try:
                findings.append(finding(session, each, shrink=not outcome.stopped))
            except KeyboardInterrupt:
                outcome.stopped = INTERRUPTED
                findings.append(finding(session, each, shrink=False))
    if gate:
        complete = {result.check.id for result in outcome.results if result.examples}
        outcome.known = [entry for entry in gate.baseline.entries if entry in gate.seen]
        outcome.fixed = [
            e for e in gate.baseline.entries if e not in gate.seen and complete >= {*e.checks}
        ]
        outcome.lost = [result.check.id for result in outcome.results if result.lost]
    outcome.seconds = time.perf_counter() - start
    return outcome


def offered(
    session: Session, checks: Sequence[Check], baseline: Baseline | None = None
) -> list[Check]:
    """The checks of the models that the target has, or had."""
    target, required = session.target, set(baseline.judged if baseline else ())
    kept = [check for check in checks if check.model in target.models or check.id in required]
    if not kept:
        raise UsageError(
            f"no selected check applies: {target.name} offers only {', '.join(target.models)}"
        )
    return kept
