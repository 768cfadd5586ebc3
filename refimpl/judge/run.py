"""A whole run: every selected check, its findings, and whether the gate is green."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from refimpl.contract.errors import UsageError
from refimpl.judge.check import Check
from refimpl.judge.findings import Finding, finding, group
from refimpl.judge.session import Result, Session
from refimpl.judge.verdict import Status


@dataclass(frozen=True)
class Run:
    session: Session
    results: list[Result]
    findings: list[Finding]
    strict: bool
    seconds: float

    @property
    def counts(self) -> Counter[Status]:
        return Counter(result.status for result in self.results)

    @property
    def examples(self) -> int:
        return sum(result.examples for result in self.results)

    @property
    def exit_code(self) -> int:
        """0: clean. 1: findings. 2: nothing was judged."""
        if any(status.fails_run(self.strict) for status in self.counts):
            return 1
        return 0 if self.examples else 2


def run(
    session: Session,
    checks: Sequence[Check],
    strict: bool = False,
    track: Callable[[Sequence[Check]], Iterable[Check]] = iter,
) -> Run:
    start = time.perf_counter()
    results = [session.run(check) for check in track(offered(session, checks))]
    findings = [finding(session, each) for each in group(results)]
    return Run(session, results, findings, strict, time.perf_counter() - start)


def offered(session: Session, checks: Sequence[Check]) -> list[Check]:
    """The checks of the models that the target has."""
    target = session.target
    kept = [check for check in checks if check.model in target.models]
    if not kept:
        raise UsageError(
            f"no selected check applies: {target.name} offers only {', '.join(target.models)}"
        )
    return kept
