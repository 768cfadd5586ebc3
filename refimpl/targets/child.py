"""A child process that answers a line with a line, and cannot hang or outlive its parent."""

import atexit
import contextlib
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence

HUNG = "hung"
MAX_LINE_BYTES = 64 << 20
_STDERR_TAIL_BYTES = 2000
_CHUNK = 1 << 16

# A command to run, or a function to run in a fork of this process.
Program = Sequence[str] | Callable[[], None]


class Broken(Exception):
    """The child hung, died or answered nonsense."""


class Child:
    def __init__(self, program: Program) -> None:
        (their_input, self._input), (self._output, their_output), (self._errors, their_errors) = (
            os.pipe() for _ in range(3)
        )
        theirs, self._ours = (
            (their_input, their_output, their_errors),
            [self._input, self._output, self._errors],
        )
        self._unread, self._stderr = bytearray(), b""
        self._process: subprocess.Popen[bytes] | None = None
        self._ending: str | None = None
        try:
            if callable(program):
                self._pid = self._fork(program, theirs)
            else:
                # In a session of its own, so that its children can be killed with it.
                self._process = subprocess.Popen(
                    program,
                    stdin=their_input,
                    stdout=their_output,
                    stderr=their_errors,
                    start_new_session=True,
                )
                self._pid = self._process.pid
        except OSError:
            self._close(self._ours)
            raise
        finally:
            self._close(list(theirs))
        for descriptor in self._ours:
            os.set_blocking(descriptor, False)
        atexit.register(self.end)

    def _fork(self, function: Callable[[], None], descriptors: Sequence[int]) -> int:
        pid = os.fork()
        if pid == 0:
            try:
                os.setsid()
                for standard, descriptor in enumerate(descriptors):
                    os.dup2(descriptor, standard)
                self._close([*self._ours, *descriptors])
                sys.stdout = sys.stderr = open(2, "w", buffering=1, closefd=False)  # noqa: SIM115
                function()
            finally:
                os._exit(0)
        return pid

    @property
    def stderr(self) -> str:
        """The end of what it has written there."""
        return self._stderr.decode(errors="replace").strip()

    def exchange(self, line: bytes, timeout: float) -> bytes:
        unsent, deadline = memoryview(line + b"\n"), time.monotonic() + timeout
        searched = 0
        with selectors.PollSelector() as selector:
            selector.register(self._input, selectors.EVENT_WRITE)
            selector.register(self._output, selectors.EVENT_READ)
            selector.register(self._errors, selectors.EVENT_READ)
            while (end := self._unread.find(b"\n", searched)) < 0:
                searched = len(self._unread)
                if searched > MAX_LINE_BYTES:
                    raise Broken(
                        f"flooded its output with over {MAX_LINE_BYTES >> 20} MB on one line"
                    )
                if (left := deadline - time.monotonic()) <= 0:
                    raise Broken(f"{HUNG}: no answer within {timeout:g} s")
                for key, _ in selector.select(left):
                    if key.fd == self._input:
                        unsent = self._send(unsent)
                        finished = not unsent
                    else:
                        finished = not self._receive(key.fd)
                    if finished and key.fd == self._output:
                        raise Broken(self.end())
                    if finished:
                        selector.unregister(key.fd)
        answer = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return answer

    def _send(self, unsent: memoryview) -> memoryview:
        try:
            return unsent[os.write(self._input, unsent[:_CHUNK]) :]
        except BrokenPipeError:  # its output is about to close too, and that is reported
            return unsent[:0]

    def _receive(self, descriptor: int) -> bool:
        chunk = os.read(descriptor, _CHUNK)
        if descriptor == self._output:
            self._unread += chunk
        else:
            self._stderr = (self._stderr + chunk)[-_STDERR_TAIL_BYTES:]
        return bool(chunk)

    def end(self, grace: float = 0.5) -> str:
        """Close its input, then kill whatever is left of its session. Says how it ended."""
        if self._ending is None:
            atexit.unregister(self.end)
            self._close([self._input])
            deadline = time.monotonic() + grace
            # Not reaped before the kill, so that its number cannot pass to another process.
            flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
            while (
                not (ended := os.waitid(os.P_PID, self._pid, flags)) and time.monotonic() < deadline
            ):
                time.sleep(0.005)
            for kill in (os.killpg, os.kill):
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    kill(self._pid, signal.SIGKILL)
            code = (
                self._process.wait()
                if self._process
                else os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
            )
            with contextlib.suppress(BlockingIOError):
                self._receive(self._errors)
            self._close([self._output, self._errors])
            how = (
                f"died of {signal.strsignal(-code)}".lower()
                if code < 0
                else f"exited with status {code}"
            )
            self._ending = how if ended else "closed its output"
        return self._ending

    @staticmethod
    def _close(descriptors: list[int]) -> None:
        for descriptor in descriptors:
            os.close(descriptor)
