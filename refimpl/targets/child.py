"""A child process that is written to and read like a file, and cannot hang or outlive its parent."""

import atexit
import contextlib
import io
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from pickle import PickleBuffer
from typing import Any

if sys.platform == "linux":
    import fcntl
    import resource

HUNG = "hung"
_STDERR_TAIL_BYTES = 2000
_CHUNK = 1 << 16
_PIPE_BYTES = 1 << 20

# A command to run, or a function to run in a fork of this process.
Program = Sequence[str] | Callable[[], None]


class Broken(Exception):
    """The child hung, died or answered nonsense."""


class Child(io.RawIOBase):
    def __init__(self, program: Program) -> None:
        (their_input, self._input), (self._output, their_output), (self._errors, their_errors) = (
            os.pipe() for _ in range(3)
        )
        theirs, self._ours = (
            (their_input, their_output, their_errors),
            [self._input, self._output, self._errors],
        )
        self.replies, self._stderr = io.BufferedReader(self, _CHUNK), b""
        self._poll = select.poll()
        self._poll.register(self._errors, select.POLLIN)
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
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                # If memory runs out, the kernel is to kill this process before any of the user's.
                Path(f"/proc/{self._pid}/oom_score_adj").write_text("1000")
                for descriptor in (self._input, self._output):
                    fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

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

    def limit_memory(self) -> None:
        """To half the machine's more than it has. Address space that is only reserved is free."""
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                soft, hard = resource.prlimit(self._pid, resource.RLIMIT_DATA)
                if soft == resource.RLIM_INFINITY:
                    held = int(Path(f"/proc/{self._pid}/statm").read_text().split()[5])
                    soft = (held + os.sysconf("SC_PHYS_PAGES") // 2) * resource.getpagesize()
                    resource.prlimit(self._pid, resource.RLIMIT_DATA, (soft, hard))

    def allow(self, timeout: float) -> None:
        """For all the writing and reading that follows."""
        self._timeout, self._deadline = timeout, time.monotonic() + timeout

    def write(self, data: Any) -> int:
        unsent = whole = PickleBuffer(data).raw()  # unlike a memoryview, it flattens any array
        # Its output is then about to close too, and that is reported.
        with contextlib.suppress(BrokenPipeError):
            while unsent:
                self._wait(self._input, select.POLLOUT)
                unsent = unsent[os.write(self._input, unsent) :]
        return len(whole)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._wait(self._output, select.POLLIN)
        if count := os.readv(self._output, [buffer]):
            return count
        raise Broken(self.end())

    def _wait(self, descriptor: int, event: int) -> None:
        """Meanwhile stderr is drained, or the child would block on it."""
        self._poll.register(descriptor, event)
        ready: dict[int, int] = {}
        while descriptor not in ready:
            if (left := self._deadline - time.monotonic()) <= 0:
                raise Broken(f"{HUNG}: no answer within {self._timeout:g} s")
            ready = dict(self._poll.poll(1000 * left))
            if self._errors in ready and not self._read_stderr():
                self._poll.unregister(self._errors)
        self._poll.unregister(descriptor)

    def _read_stderr(self) -> bool:
        chunk = os.read(self._errors, _CHUNK)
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
                self._read_stderr()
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
