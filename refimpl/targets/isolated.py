"""A Python target in a process of its own, so that a hang or a segfault is only a finding."""

import faulthandler
import os
import pickle
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, cast

from threadpoolctl import threadpool_limits

from refimpl.spec.errors import UsageError
from refimpl.spec.problem import Problem
from refimpl.targets.child import Broken, Child, Program
from refimpl.targets.loading import declare_models, load_target, own_models
from refimpl.targets.remote import RemoteTarget, Timeouts
from refimpl.targets.target import Answer, Layout, Target
from refimpl.targets.tracing import Trace

# Importing a library can take far longer than starting a program.
_IMPORT_SECONDS = 120.0
# It moves an array between its own memory and the pipe with no copy.
_PROTOCOL = 5
# Tracing gets this share of a timeout, so that it does not cause one. Sending the trace, which a
# crash would lose, gets this share of the run.
_TRACING_SHARE = 0.05


class IsolatedTarget(RemoteTarget):
    def __init__(self, source: str | Target, model: str | None, timeouts: Timeouts) -> None:
        """A name is loaded by a fresh interpreter. A live object can only be reached by a fork."""
        self._source = (source, model, sys.path, own_models()) if isinstance(source, str) else None
        program: Program = [sys.executable, "-P", "-m", __name__]
        if not isinstance(source, str):
            program = partial(serve, lambda _: source)
        self._idle = False  # an interrupt or a crash leaves it in mid-call
        name = source if isinstance(source, str) else source.name
        super().__init__(
            name, program, replace(timeouts, hello=max(timeouts.hello, _IMPORT_SECONDS))
        )

    def _call(self, child: Child, message: Any, timeout: float) -> Any:
        self._idle = False
        child.allow(timeout)
        pickle.dump(message, child, _PROTOCOL)
        try:
            reply = pickle.load(child.replies)
        except Broken:
            raise
        except Exception:
            raise Broken("wrote over the channel to refimpl") from None
        self._idle = True
        if isinstance(reply, UsageError):
            raise reply
        return reply

    def _greet(self, child: Child) -> tuple[Mapping[str, frozenset[str]], Mapping[str, Any]]:
        models, traits, self.callers, homes = self._call(child, self._source, self._timeouts.hello)
        declare_models(homes)
        return models, traits

    def _converse(self, child: Child, problem: Problem, layout: Layout) -> Answer:
        seconds = _TRACING_SHARE * self._timeouts.call if self.trace else 0
        answer, trace = self._call(child, (problem, layout, seconds), self._timeouts.call)
        if self.trace and trace:
            self.trace.add(trace)
        return cast(Answer, answer)

    def start_tracing(self) -> None:
        self.trace = Trace()

    def _failure(self, error: Exception) -> str:
        if self.trace:
            self.trace.partial = True
        return super()._failure(error)

    def close(self) -> None:
        if self.trace and self._child:
            rest = Trace(partial=True)
            with suppress(Broken, OSError):
                rest = self._call(self._child, None, self._timeouts.call) if self._idle else rest
            self.trace.add(rest)
        super().close()


def serve(load: Callable[[Any], Target]) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What the target prints or reads, from Python or from C, must not touch the channel.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable(2, all_threads=False)
    target, due = None, 0.0
    while requests.peek(1):
        message = pickle.load(requests)
        reply: Any
        try:
            if target is None:
                target = load(message)
                # Most problems are small; and after a fork, a pool's threads are gone.
                threadpool_limits(1)
                reply = target.models, target.traits(), target.callers, own_models()
            elif message is None:
                reply = target.tracer.trace()
            else:
                problem, layout, seconds = message
                target.tracer.enable(seconds)
                reply = target.ask(problem, layout), None
                if (now := time.monotonic()) > due:
                    reply = reply[0], target.tracer.trace()
                    due = now + (time.monotonic() - now) / _TRACING_SHARE
        except UsageError as error:
            reply = error
        pickle.dump(reply, replies, _PROTOCOL)
        replies.flush()


def _load_by_name(message: tuple[str, str | None, list[str], dict[str, str]]) -> Target:
    name, model, sys.path[:], homes = message
    declare_models(homes)
    return load_target(name, model)


if __name__ == "__main__":
    serve(_load_by_name)
