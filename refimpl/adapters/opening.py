"""Starts a target the way that a run needs it: in another process, unless told otherwise."""

import os
from importlib import resources
from typing import Any

from refimpl.adapters import builtin
from refimpl.adapters.command import CommandTarget
from refimpl.adapters.isolated import IsolatedTarget
from refimpl.adapters.loading import load_target
from refimpl.adapters.remote import Timeouts
from refimpl.adapters.target import Target
from refimpl.contract.errors import UsageError


def open_target(
    source: Any = None,
    command: str | None = None,
    model: str | None = None,
    timeouts: Timeouts | None = None,
    isolate: bool = True,
) -> Target:
    if (source is None) == (command is None):
        raise UsageError("name one target, or give one command with --cmd")
    timeouts = timeouts or Timeouts()
    if command is not None:
        return CommandTarget(command, timeouts)
    source = os.fspath(source) if isinstance(source, os.PathLike) else source
    if isinstance(source, str) and source in ("r", "R"):
        return CommandTarget(
            ["Rscript", "--vanilla", str(resources.files(builtin) / "r.R")], timeouts, "r"
        )
    if not isolate or os.name != "posix":
        return load_target(source, model)
    return IsolatedTarget(
        source if isinstance(source, str) else load_target(source, model), model, timeouts
    )
