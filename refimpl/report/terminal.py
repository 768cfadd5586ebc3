"""A run on the terminal."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.text import Text

from refimpl.gate.review import OLD_SCHEMA
from refimpl.gate.run import Run
from refimpl.judge.check import Check
from refimpl.judge.findings import Finding
from refimpl.judge.verdict import Status
from refimpl.report import text
from refimpl.report.reach import place, reach, summary

_STYLES = {
    Status.FAIL: "bold red",
    Status.ERROR: "bold red",
    Status.CONVENTION: "bold yellow",
    Status.IMPRECISE: "bold cyan",
    Status.REFUSED: "bold cyan",
    Status.PASS: "green",
}
_LENIENT = {Status.IMPRECISE: "imprecise results", Status.REFUSED: "refusals"}
_NAMED = 8
_REFUSALS_IN_FULL = 3
_LARGEST_GAPS, _REASON_WIDTH = 3, 80


def show_run(
    run: Run,
    console: Console,
    directions: Mapping[Finding, Sequence[str]],
    verbose: bool,
    verdict: bool = True,
) -> None:
    def show(label: str = "", style: str = "", rest: str = "") -> None:
        line = Text.assemble((text.printable(label), style), text.printable(rest))
        console.print(line, soft_wrap=True)

    session, target = run.session, run.session.target
    show(target.title, "bold", f"   profile {session.profile}, seed {session.seed}\n")
    if verbose:
        for result in run.results:
            style = _STYLES.get(result.status, "dim")
            show(f"{result.status:<13}", style, f"{result.examples:>5}  {result.check.id}")
        show()
    findings = [*run.findings, *run.advisory]
    refusals = [finding for finding in findings if finding.status is Status.REFUSED]
    # Refusals come last, and in full only where they fail the run.
    told = [finding for finding in refusals if finding in run.failing][:_REFUSALS_IN_FULL]
    for finding in (*(each for each in findings if each not in refusals), *told):
        show(finding.status.upper(), _STYLES[finding.status], f"  {text.headline(finding)}")
        if finding in run.advisory:
            show(rest=f"  {text.ADVISORY}")
        show(rest=text.body(finding, directions.get(finding, ())) + "\n")
    brief = [finding for finding in refusals if finding not in told]
    for finding in brief if verbose else brief[:_NAMED]:
        show("REFUSED", _STYLES[Status.REFUSED], f"  {text.refusal(finding)}")
        for line in directions.get(finding, ())[:1]:
            show(f"  {line}", "dim")
    if len(brief) > _NAMED and not verbose:
        show(rest=f"... and {len(brief) - _NAMED} more kinds of refusal, which --verbose lists.")
    for label, style, entries in (("KNOWN", "dim", run.known), ("FIXED", "bold green", run.fixed)):
        for entry in entries:
            show(label, style, f"  {entry.check}   {entry.cause}   {entry.reason}".rstrip())
    if run.fixed and run.exit_code == 0:
        show(rest="Write the baseline again, so that what was fixed cannot come back unnoticed.")
    if run.lost:
        show("NO LONGER JUDGED", "bold red", f"  {_some(run.lost)}")
        show(rest="The adapter offers less than it did, or --properties or --cases is missing.")
    if added := [result.check.id for result in run.results if result.advisory]:
        advice = "They count in full once the baseline is written again."
        show("NEW CHECKS", "bold", f"  {_some(added)}. {advice}")
    if undrawn := max((result.undrawn for result in run.results), default=0):
        show(
            rest=f"{undrawn:,} problems that the baseline has no room to pin are drawn otherwise "
            "now, and were not compared. Write it again."
        )
    if run.advisory:
        show(
            rest="Nothing got worse, but this run found more than the baseline has. Write it again."
        )
    if run.old_schema and not any(OLD_SCHEMA in finding.note for finding in run.findings):
        show(
            rest="The baseline has schema 1, which can miss a known fault's growth. Write it again."
        )
    if reached := reach(target.trace):
        show("REACH", "bold", f"  {summary(reached)}")
        for gap in reached["gaps"][:_LARGEST_GAPS]:
            reason = textwrap.shorten(gap["reason"], _REASON_WIDTH, placeholder=" ...")
            show(f"  {place(gap)} in {gap['function']}", "dim", f"  {reason}")
        if len(reached["gaps"]) > _LARGEST_GAPS:
            show(f"  These are the largest of {len(reached['gaps'])} gaps; --html has all.", "dim")
    if run.searched is not None and run.not_run and not run.stopped:
        show("NOT RUN", "bold", f"  {_some(run.not_run)}")
    show(rest=text.tally(run))

    if run.stopped:
        left = f" {len(run.not_run)} checks were not run."
        show(f"Stopped early: {run.stopped}.", "bold red", left)
    elif verdict and run.exit_code == 1:
        counts = [(len(run.failing), "finding"), (len(run.lost), "lost check")]
        show(
            f"Failed: {' and '.join(f'{n} {what}' + 's' * (n > 1) for n, what in counts if n)}.",
            "bold red",
            " Fix it, or accept it with --write-baseline." * run.gated,
        )
    elif verdict and run.exit_code == 0:
        seen = {finding.status for finding in run.findings}
        lenient = [kind for status, kind in _LENIENT.items() if status in seen]
        refused = refusals or any(entry.status is Status.REFUSED for entry in run.known)
        show(
            "Passed, with refusals." if refused else "Passed.",
            "bold cyan" if refused else "bold green",
            f" {' and '.join(lenient).capitalize()} fail only with --strict." * bool(lenient),
        )


def _some(ids: Sequence[str]) -> str:
    return ", ".join(ids[:_NAMED]) + f" and {len(ids) - _NAMED} more" * (len(ids) > _NAMED)


@contextmanager
def progress_bar(console: Console) -> Iterator[Callable[[Check, int], None]]:
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
    # It refreshes without a thread, which the workers' forks could catch holding a lock.
    with Progress(
        *columns,
        console=console,
        auto_refresh=False,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda check, total: bar.update(
            task, advance=1, total=total, description=check.id, refresh=True
        )


def listing(checks: Iterable[Check]) -> str:
    return text.printable(
        "\n".join(f"{check.id:<50} {check.kind.value:<9} {check.statement}" for check in checks)
    )
