"""A whole run: every selected check, its findings, and whether the gate is green."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from operator import attrgetter

from refimpl.gate.baseline import Baseline, Entry, Pinned
from refimpl.gate.recording import Recorder, Transcript
from refimpl.gate.review import Gate
from refimpl.gate.workers import spread
from refimpl.judge.behaviour import Behaviour
from refimpl.judge.catalog import catalog
from refimpl.judge.check import Check
from refimpl.judge.findings import Finding, finding, group
from refimpl.judge.session import Result, Session
from refimpl.judge.verdict import Mechanism, Status
from refimpl.spec.errors import UsageError
from refimpl.targets.remote import TargetLost

INTERRUPTED = "interrupted"


@dataclass
class Run:
    session: Session
    strict: bool
    gated: bool  # by a baseline
    results: list[Result] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    # Not in the baseline, though nothing shows that the library changed. They never fail the run.
    advisory: list[Finding] = field(default_factory=list)
    known: list[Entry] = field(default_factory=list)
    fixed: list[Entry] = field(default_factory=list)
    # Checks that the baseline judged, and this run could not.
    lost: list[str] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)
    stopped: str | None = None  # why it ended early
    seconds: float = 0.0
    pinned: dict[str, Pinned] = field(default_factory=dict)  # if the answers were recorded
    old_schema: bool = False  # of the baseline
    recorded: bool = False  # its findings were accepted into a baseline

    @property
    def counts(self) -> Counter[Status]:
        return Counter(result.status for result in self.results)

    @property
    def examples(self) -> int:
        return sum(result.examples for result in self.results)

    @property
    def refused_everything(self) -> bool:
        """Refusing singular problems is right, but shows nothing if the rest are refused too."""
        must_answer = [result for result in self.results if not result.check.may_refuse]
        refusals = sum(result.counts[Status.REFUSED] for result in must_answer)
        return 0 < refusals == sum(result.examples for result in must_answer)

    @property
    def judged_anything(self) -> bool:
        return bool(self.examples) and not self.refused_everything

    def baseline(self, old: Baseline | None = None) -> Baseline:
        """Of a run that recorded its answers."""
        return Baseline.of(self.session, self.results, self.findings, self.pinned, old)

    @property
    def failing(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status.fails_run(self.strict)]

    @property
    def exit_code(self) -> int:
        """0: clean. 1: findings. 2: nothing was judged. 130: interrupted."""
        if self.stopped == INTERRUPTED:
            return 130
        if (self.failing and not self.recorded) or self.lost or self.stopped:
            return 1
        return 0 if self.judged_anything else 2


def run(
    session: Session,
    checks: Sequence[Check],
    strict: bool = False,
    baseline: Baseline | None = None,
    *,
    jobs: int = 1,
    digits: bool = False,
    record: bool = False,
    progress: Callable[[Check, int], None] = lambda check, total: None,
) -> Run:
    """Against a baseline, any new finding fails the run, an imprecise one included.

    With `digits`, correct digits are counted while the exact answers are at hand. With `record`, the
    problems and the answers are kept for a baseline.
    """
    gated = baseline is not None
    start, outcome = time.perf_counter(), Run(session, strict or gated, gated)
    gate, todo = Gate(baseline, session) if baseline else None, offered(session, checks, baseline)
    recorder = Recorder(session) if record else None
    transcripts: dict[str, Transcript] = {}
    by_model = [list(queue) for _, queue in groupby(todo, attrgetter("model"))]
    results: dict[str, Result] = {}
    finished: set[str] = set()
    # The worker that first hears of a lost target need not be the one that saw it crash.
    work = partial(_judged, session, gate, recorder, digits)
    judged = spread(session, work, by_model, jobs, stopped=lambda: outcome.stopped)
    try:
        with closing(judged):
            for check, (result, transcripts[check.id], behaviour, lost) in judged:
                if behaviour:
                    session.adopt(result, behaviour)
                if lost:  # what it has judged is kept
                    outcome.stopped = str(lost)
                else:
                    finished.add(check.id)
                if result.counts or check.id in finished:
                    results[check.id] = result
                progress(check, len(todo))
    except KeyboardInterrupt:
        outcome.stopped = INTERRUPTED
    outcome.results = [results[check.id] for check in todo if check.id in results]
    outcome.not_run = [check.id for check in todo if check.id not in results]
    _add_findings(outcome, gate, jobs)
    if recorder and not outcome.stopped:
        for model, some in groupby(sorted(outcome.results, key=_model), _model):
            outcome.pinned[model] = recorder.pinned(
                model, [(r, transcripts[r.check.id]) for r in some]
            )
    if gate:
        outcome.old_schema = gate.baseline.pinned is None
        outcome.known, outcome.fixed = gate.known_and_fixed(outcome.results, finished)
        outcome.lost = [result.check.id for result in outcome.results if result.lost]
    outcome.seconds = time.perf_counter() - start
    return outcome


def _model(result: Result) -> str:
    return result.check.model


def _judged(
    session: Session, gate: Gate | None, recorder: Recorder | None, digits: bool, check: Check
) -> tuple[Result, Transcript, Behaviour | None, TargetLost | None]:
    result, transcript, behaviour, lost = Result(check), Transcript(), None, None
    try:
        if check.model in session.target.models:
            behaviour = session.behaviour(check.model)
        if gate:
            gate.judge(check, result)
        elif recorder:
            recorder.judge(check, result, transcript)
        else:
            session.run(check, result)
    except TargetLost as error:
        lost = error
    if digits:
        session.digits(result, gate.pinned_examples(check.model) if gate and behaviour else None)
    return result, transcript, behaviour, lost


def _add_findings(outcome: Run, gate: Gate | None, jobs: int) -> None:
    session = outcome.session
    binding, advisory = group(outcome.results), group(outcome.results, advisory=True)
    groups = [] if outcome.stopped == INTERRUPTED else [*binding, *advisory]
    if any(each.cause.mechanism is Mechanism.CRASH for each in groups):
        jobs = 1  # only this process can spare restarts of the target
    queues = [[each] for each in groups]
    common = [part for result in outcome.results for part in (result.check, *result.failures)]
    common += catalog().values()
    shrunk: dict[int, Finding] = {}
    try:
        work = partial(finding, session, review=gate.still_worse if gate else None)
        for each, found in spread(session, work, queues, jobs, common):
            shrunk[id(each)] = found
    except KeyboardInterrupt:
        outcome.stopped = INTERRUPTED
    outcome.findings, outcome.advisory = (
        [shrunk.get(id(each)) or finding(session, each, shrink=False) for each in kind]
        for kind in (binding, advisory)
    )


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
