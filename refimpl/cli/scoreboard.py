"""The command that judges many targets side by side."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer
from rich.console import Console

from refimpl.cli import options as o
from refimpl.spec.errors import RefimplError, UsageError, printable

if TYPE_CHECKING:
    from refimpl.report.scoreboard import Scoreboard

_INTERRUPTED = 130


class Entrant(NamedTuple):
    name: str | None
    command: str | None = None

    def __str__(self) -> str:
        return self.name or self.command or ""


def scoreboard(
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TARGET]...", help="Default: every built-in that is installed."),
    ] = None,
    commands: Annotated[
        list[str] | None,
        o.option("--cmd", "COMMAND", "A program that speaks the protocol; may be repeated."),
    ] = None,
    everything: Annotated[
        bool, o.option("--all", None, "The built-in targets as well as those given.")
    ] = False,
    models: o.Models = None,
    only: o.Only = None,
    profile: o.Profile = None,
    seed: o.Seed = None,
    json_file: o.JsonFile = None,
    markdown: Annotated[str | None, o.option("--markdown", "FILE", "Write the table.")] = None,
    picture: Annotated[
        Path | None, o.option("--picture", "FILE", "Draw the correct digits: .png, .svg or .pdf.")
    ] = None,
    timeout: o.Timeout = 20,
    hello_timeout: o.HelloTimeout = 10,
    jobs: o.Jobs = None,
) -> None:
    """Judge libraries side by side. Exit 0, whatever is found. 2: a given one was not judged."""
    from refimpl.gate.run import INTERRUPTED, run
    from refimpl.gate.selection import select
    from refimpl.gate.workers import usable_cores
    from refimpl.judge.examples import require_settings
    from refimpl.judge.session import Session
    from refimpl.report import scoreboard as report
    from refimpl.report.terminal import progress_bar
    from refimpl.targets.remote import Timeouts

    # A bad option must end the command now, and not pass for a reason to skip every target.
    board = report.Scoreboard(profile or "ci", seed or 0)
    require_settings(board.profile, board.seed)
    Timeouts(timeout, hello_timeout)
    o.require_writable([json_file, markdown, picture], *(targets or ()))
    if picture:
        from refimpl.plot.output import require_format

        require_format(str(picture))
        from refimpl.report.scoreboard_picture import draw
    checks = select(models or (), only or ())

    given = [*map(Entrant, targets or ()), *(Entrant(None, each) for each in commands or ())]
    entrants = list(dict.fromkeys([*(_built_in() if everything or not given else ()), *given]))
    console, model, interrupted = Console(stderr=True), models[0] if models else None, False
    for position, entrant in enumerate(entrants, 1):
        if interrupted:
            board.skip(str(entrant), INTERRUPTED)
            continue
        print(printable(f"[{position}/{len(entrants)}] {entrant}"), file=sys.stderr)
        try:
            with o.opened(
                entrant.name, entrant.command, None, timeout, hello_timeout, model
            ) as target:
                session = Session(target, board.profile, board.seed)
                with progress_bar(console) as progress:
                    outcome = run(
                        session, checks, jobs=jobs or usable_cores(), digits=True, progress=progress
                    )
                interrupted = outcome.stopped == INTERRUPTED
                if outcome.examples:
                    board.add(outcome)
                else:
                    board.skip(str(entrant), outcome.stopped or "no selected check could use it")
        except RefimplError as error:
            board.skip(str(entrant), str(error))
        except KeyboardInterrupt:
            interrupted = True
            board.skip(str(entrant), INTERRUPTED)

    # Files first: printing fails if the output is a pipe that was closed.
    content = board.document()
    o.write(json_file, o.as_json(content))
    o.write(markdown, report.markdown(content))
    try:
        if picture and board.targets:
            draw(content, picture)
    finally:
        stream = sys.stderr if "-" in (json_file, markdown) else sys.stdout
        stream.write(report.plain(content))
    if interrupted:
        raise typer.Exit(_INTERRUPTED)
    _require_judged(board, given)


def _built_in() -> list[Entrant]:
    from refimpl.targets.loading import BUILTIN

    return [Entrant(name) for name in ("r", *BUILTIN) if name != "reference"]


def _require_judged(board: "Scoreboard", given: Sequence[Entrant]) -> None:
    skipped = {each["target"] for each in board.skipped}
    if missing := [str(entrant) for entrant in given if str(entrant) in skipped]:
        raise UsageError(f"could not judge {', '.join(missing)}")
    if not board.targets:
        raise UsageError("nothing was judged")
