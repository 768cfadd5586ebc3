"""A whole run: every selected check, its findings, and whether the gate is green."""

import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from refimpl.gate.baseline import Baseline, Entry, Pinned
from refimpl.gate.budget import spend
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
# Of each sweep. It is the same for any number of processes, and so is the report.
_PARTS = 8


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
    searched: float | None = None  # under a budget: how many times the profile's examples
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
    budget: float | None = None,
    progress: Callable[[Check, int], None] = lambda check, total: None,
) -> Run:
    """Against a baseline, any new finding fails the run, an imprecise one included.

    With `digits`, correct digits are counted while the exact answers are at hand. With `record`, the
    problems and the answers are kept for a baseline. A `budget` is in seconds.
    """
    gated = baseline is not None
    start, outcome = time.perf_counter(), Run(session, strict or gated, gated)
    gate, todo = Gate(baseline, session) if baseline else None, offered(session, checks, baseline)
    recorder = Recorder(session) if record else None
    transcripts: dict[str, Transcript] = {}
    results: dict[str, Result] = {}
    finished: set[str] = set()
    try:
        if budget:
            results = {check.id: Result(check) for check in todo}
            session.deadline = time.monotonic() + budget
            spend(session, list(results.values()), budget, partial(setattr, outcome, "searched"))
        else:
            # A baseline is compared, and written, check by check.
            queues = _tasks(todo, split=not (gate or recorder))
            total = sum(map(len, queues))
            work = partial(_judged, session, gate, recorder, digits)
            # The worker that first hears of a lost target need not be the one that saw it crash.
            with closing(
                spread(session, work, queues, jobs, todo, lambda: outcome.stopped)
            ) as done:
                for task, (parts, transcript, behaviour, lost) in done:
                    for part in parts:  # what a lost target has judged is kept
                        if behaviour:
                            session.adopt(part, behaviour)
                        if part.counts or not lost:
                            _merge(results, part, whole=task.part is None)
                    outcome.stopped = str(lost) if lost else outcome.stopped
                    if task.part is None:
                        transcripts[task.checks[0].id] = transcript
                        finished |= set() if lost else {task.checks[0].id}
                    progress(task.checks[0], total)
    except KeyboardInterrupt:
        outcome.stopped = INTERRUPTED
    except TargetLost as lost:
        outcome.stopped = str(lost)
    if budget and (outcome.searched or 0) == 0:
        results = {id: result for id, result in results.items() if result.counts}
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


class _Task(NamedTuple):
    """One check, or a part of the sweep for all of a model's checks."""

    checks: Sequence[Check]
    part: int | None = None


def _tasks(checks: Sequence[Check], split: bool) -> list[list[_Task]]:
    queues = []
    for _, some in groupby(checks, attrgetter("model")):
        own = list(some)
        sweeping = [check for check in own if check.every and split]
        queues.append([_Task([check]) for check in own])
        queues[-1] += [_Task(sweeping, part) for part in range(_PARTS) if sweeping]
    return queues


def _merge(results: dict[str, Result], part: Result, whole: bool) -> None:
    """The result that is not of the sweep has the fields that only it can fill."""
    if other := results.get(part.check.id):
        part, other = (part, other) if whole else (other, part)
        part.absorb(other)
    results[part.check.id] = part


def _judged(
    session: Session, gate: Gate | None, recorder: Recorder | None, digits: bool, task: _Task
) -> tuple[list[Result], Transcript, Behaviour | None, TargetLost | None]:
    results, transcript, behaviour, lost = list(map(Result, task.checks)), Transcript(), None, None
    check, result = task.checks[0], results[0]
    try:
        if check.model in session.target.models:
            behaviour = session.behaviour(check.model)
        if gate:
            gate.judge(check, result)
        elif recorder:
            recorder.judge(check, result, transcript)
        elif task.part is None:
            deque(session.verdicts(check, result, sweep=False), 0)
        else:
            session.sweep(results, task.part, _PARTS)
    except TargetLost as error:
        lost = error
    if digits and task.part is None:
        session.digits(result, gate.pinned_examples(check.model) if gate and behaviour else None)
    return results, transcript, behaviour, lost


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
