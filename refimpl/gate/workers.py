"""Spreads the judging over forked processes, which all ask the one target through their parent.

One target is enough, since most of the time goes on exact answers; and an adapter that writes a
fixed file, or listens on a fixed port, never meets a second copy of itself.
"""

import io
import multiprocessing
import os
import pickle
import signal
import traceback
from collections import deque
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from refimpl.judge.session import Session
from refimpl.spec.errors import RefimplError, UsageError
from refimpl.spec.problem import Problem
from refimpl.targets.target import Answer, Layout, Target

Item = TypeVar("Item")
Done = TypeVar("Done")

# Each worker repeats some of the others' exact answers, so more would gain little.
_MOST_BY_DEFAULT = 4


def usable_cores() -> int:
    """One where a fork is not safe: macOS's own libraries do not survive it."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    return min(cores, _MOST_BY_DEFAULT)


def spread(
    session: Session,
    work: Callable[[Item], Done],
    queues: Sequence[Sequence[Item]],
    jobs: int,
    common: Iterable[object] = (),
    stopped: Callable[[], object] = lambda: False,
) -> Generator[tuple[Item, Done]]:
    """Each item with its outcome, in any order. The items of a queue share cached work.

    The objects in `common` come back as themselves, and not as copies. Once `stopped()` is true, no
    item is begun, but those under way are finished.
    """
    items = [item for queue in queues for item in queue]
    if min(jobs, len(items)) <= 1:
        yield from ((item, work(item)) for item in items if not stopped())
        return
    known = {id(each): each for each in (*items, *common)}
    context = multiprocessing.get_context("fork")
    workers: dict[Connection, BaseProcess] = {}
    try:
        for _ in range(min(jobs, len(items))):
            ours, theirs = context.Pipe()
            inherited = [*workers, ours]
            workers[ours] = context.Process(
                target=_serve, args=(session, work, theirs, known, inherited)
            )
            workers[ours].start()
            theirs.close()
        yield from _direct(session.target, list(workers), _Agenda(queues, stopped), known)
    finally:
        for pipe, process in workers.items():
            pipe.close()
            if process.pid:
                process.kill()
                process.join()


class _Agenda:
    """A worker keeps to one queue; when none is left, it takes from the far end of another's."""

    def __init__(self, queues: Sequence[Sequence[Any]], stopped: Callable[[], object]) -> None:
        self._stopped = stopped
        self._unclaimed = deque(deque(queue) for queue in queues if queue)
        self._claimed: dict[object, deque[Any]] = {}

    def next_for(self, worker: object) -> list[Any]:
        """One item, or none."""
        if self._stopped():
            return []
        if not self._claimed.get(worker) and self._unclaimed:
            self._claimed[worker] = self._unclaimed.popleft()
        if own := self._claimed.get(worker):
            return [own.popleft()]
        longest = max(self._claimed.values(), key=len)
        return [longest.pop()] if longest else []


class _Crashes:
    """Workers meet the same examples. A crash on one must cost one restart, as it does in one process."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._seen: dict[Hashable, Answer] = {}

    def ask(self, problem: Problem, layout: Layout) -> Answer:
        seen = self._seen and self._seen.get((problem.key(), layout))
        answer = seen or self._target.ask(problem, layout)
        if answer.fatal:
            self._seen[problem.key(), layout] = answer
        return answer


def _direct(
    target: Target, pipes: Sequence[Connection], agenda: _Agenda, known: Mapping[int, object]
) -> Generator[tuple[Any, Any]]:
    busy: dict[Any, Any] = {}
    crashes = _Crashes(target)

    def assign(pipe: Any) -> None:
        for item in agenda.next_for(pipe):
            busy[pipe] = item
            pipe.send(id(item))

    for pipe in pipes:
        assign(pipe)
    holder = None
    turns: list[Any] = list(pipes)
    while busy:
        # In turns, unless one worker holds the target.
        ready: Any = holder or min(wait(busy), key=turns.index)
        turns.append(turns.pop(turns.index(ready)))
        kind, content = _receive(ready, known)
        if kind == "raised":
            raise content
        if kind == "done":
            item = busy.pop(ready)
            assign(ready)
            yield item, content
        elif kind == "hold":
            holder = ready if content else None
        else:
            try:
                ready.send(crashes.ask(*content))
            except RefimplError as error:
                ready.send(error)


class _Relay(Target):
    """The parent's target, as a worker sees it."""

    def __init__(self, target: Target, pipe: Connection) -> None:
        vars(self).update(vars(target))
        self._pipe = pipe

    def _ask(self, problem: Problem, layout: Layout) -> Answer:
        self._pipe.send(("ask", (problem, layout)))
        reply: Answer | RefimplError = self._pipe.recv()
        if isinstance(reply, RefimplError):
            raise reply
        return reply

    @contextmanager
    def undisturbed(self) -> Iterator[None]:
        self._pipe.send(("hold", True))
        try:
            yield
        finally:
            self._pipe.send(("hold", False))


def _serve(
    session: Session,
    work: Callable[[Any], Any],
    pipe: Connection,
    known: Mapping[int, object],
    inherited: Sequence[Connection],
) -> None:
    for interrupt in (signal.SIGINT, signal.SIGTERM):  # the parent decides what they mean
        signal.signal(interrupt, signal.SIG_IGN)
    for other in inherited:  # or the parent's death would not close this pipe
        other.close()
    session.target = _Relay(session.target, pipe)
    try:
        while True:
            pipe.send_bytes(_dumps(("done", work(known[pipe.recv()])), known))
    except (EOFError, ConnectionError):
        return
    except Exception as error:
        if not isinstance(error, RefimplError):
            error.add_note(traceback.format_exc())
        pipe.send(("raised", error))


def _dumps(message: object, known: Mapping[int, object]) -> bytes:
    """What existed before the fork has the same address on both sides, and is sent as that."""

    class Pickler(pickle.Pickler):
        def persistent_id(self, each: object) -> int | None:
            return id(each) if id(each) in known else None

    Pickler(buffer := io.BytesIO()).dump(message)
    return buffer.getvalue()


def _receive(pipe: Connection, known: Mapping[int, object]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, address: int) -> object:
            return known[address]

    try:
        return Unpickler(io.BytesIO(pipe.recv_bytes())).load()
    except (EOFError, ConnectionError):
        raise UsageError(
            "a process of refimpl was killed, perhaps for lack of memory; try --jobs 1"
        ) from None
