"""A run on the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.text import Text

from refimpl.judge.check import Check
from refimpl.judge.run import Run
from refimpl.judge.verdict import Status
from refimpl.report import text

_STYLES = {
    Status.FAIL: "bold red",
    Status.ERROR: "bold red",
    Status.CONVENTION: "bold yellow",
    Status.IMPRECISE: "bold cyan",
    Status.PASS: "green",
}


def show_run(run: Run, console: Console, verbose: bool) -> None:
    def show(*parts: str | tuple[str, str]) -> None:
        console.print(Text.assemble(*parts), soft_wrap=True)

    session, target = run.session, run.session.target
    name = text.printable(f"{target.name} {target.version}".strip())
    show((name, "bold"), f"   profile {session.profile}, seed {session.seed}\n")
    if verbose:
        for result in run.results:
            show(
                (f"{result.status:<13}", _STYLES.get(result.status, "dim")),
                f"{result.examples:>5}  {result.check.id}",
            )
        show()
    for finding in run.findings:
        show(
            (finding.status.upper(), _STYLES[finding.status]),
            "  ",
            (text.headline(finding), "bold"),
        )
        show(text.body(finding, session), "\n")
    show(text.tally(run))
    failing = sum(finding.status.fails_run(run.strict) for finding in run.findings)
    if failing:
        show((f"Failed: {failing} finding{'s' * (failing > 1)}.", "bold red"))
    elif run.exit_code == 0:
        show(
            ("Passed.", "bold green"),
            " Imprecise results fail only with --strict." * bool(run.findings),
        )


def with_progress(checks: Sequence[Check], console: Console) -> Iterator[Check]:
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=len(checks))
        for done, check in enumerate(checks):
            bar.update(task, completed=done, description=check.id)
            yield check


def listing(checks: Iterable[Check]) -> str:
    return "\n".join(f"{check.id:<46} {check.kind.value:<9} {check.statement}" for check in checks)
