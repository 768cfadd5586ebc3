"""Findings in words, for a terminal or a pytest failure."""

import shlex
import textwrap
from collections.abc import Iterator

import numpy as np

from refimpl.contract.conventions import TOPICS
from refimpl.contract.glossary import GLOSSARY
from refimpl.contract.problem import Problem
from refimpl.judge.check import Kind
from refimpl.judge.findings import Finding
from refimpl.judge.run import Run
from refimpl.judge.session import Session
from refimpl.judge.verdict import Breach, Mechanism, Status

_SHOWN_ROWS = 12
_WIDTH = 96


def number(value: float) -> str:
    """The shortest text that reads back as the same number.

    >>> [number(x) for x in (3.0, 2e6, 1700001500.0, 1.5e-13, 0.25)]
    ['3', '2e6', '1700001500', '1.5e-13', '0.25']
    """
    if not np.isfinite(value):
        return "NaN" if np.isnan(value) else f"{value:.0f}"
    plain = np.format_float_positional(value, trim="-")
    scientific = np.format_float_scientific(value, trim="-", exp_digits=1).replace("+", "")
    return plain if len(plain) <= len(scientific) + 2 and abs(value) < 1e16 else scientific


def printable(text: str) -> str:
    """A target's words must not move the cursor or recolour the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else repr(c)[1:-1] for c in text)


def headline(finding: Finding) -> str:
    others = len(finding.checks) - 1
    also = f"   and {others} more check{'s' * (others > 1)}, same cause" if others else ""
    rows, before = finding.problem.n_rows, finding.original_rows
    shrunk = f", shrunk from {before:,}" if before > rows else ""
    return f"{finding.checks[0].id}{also}   {rows:,} row{'s' * (rows > 1)}{shrunk}"


def explanation(finding: Finding) -> str:
    cause = finding.cause
    if cause.mechanism is Mechanism.CONVENTION:
        topic, _, choice = cause.subject.partition("=")
        choices = TOPICS[topic].choices
        return (
            f"A convention, not a bug: {choices[choice]}. In R, {choices[TOPICS[topic].default]}."
        )
    if cause.mechanism is Mechanism.DROPPED_COLUMN:
        return "A predictor was silently dropped: the answer is the best fit on fewer columns than X has."
    if cause.mechanism is Mechanism.REFUSAL:
        return "No usable answer to a valid problem."
    if finding.status is Status.IMPRECISE and cause.mechanism is Mechanism.WRONG_VALUE:
        if finding.problem.model == "glm":
            return f"{cause.subject} is near enough for inference, but the fit has not converged."
        return f"{cause.subject} is right in the normwise sense, but loses digits that QR keeps."
    return finding.checks[0].statement


def entry_label(breach: Breach) -> str:
    """Such as coef[x2] or hat[row 3]."""
    problem, discrepancy = breach.culprit.problem, breach.discrepancy
    quantity = GLOSSARY[problem.model].get(discrepancy.label)
    parts = [str(k + 1) for k in discrepancy.index]
    if quantity and len(parts) == len(quantity.shape.axes):
        labels = {"p": problem.names, "2": ["lower", "upper"]}
        parts = [
            labels[axis][k] if axis in labels else f"{'new ' * (axis == 'm')}row {k + 1}"
            for axis, k in zip(quantity.shape.axes, discrepancy.index, strict=True)
        ]
    return f"{discrepancy.label}[{', '.join(parts)}]" if parts else discrepancy.label


def data_table(problem: Problem) -> Iterator[str]:
    columns = [
        [name, *map(number, values[:_SHOWN_ROWS])] for name, values in problem.table().items()
    ]
    widths = [max(map(len, column)) for column in columns]
    for row in zip(*columns, strict=True):
        yield "   ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True))
    if problem.n_rows > _SHOWN_ROWS:
        yield f"... and {problem.n_rows - _SHOWN_ROWS:,} more rows; --json has them all"
    settings = {
        name: value
        for name, value in vars(problem).items()
        if name not in problem.arrays()
        and (name in problem.options() or name in problem.required())
    }
    settings |= {
        name: array.tolist() for name, array in problem.arrays().items() if name in problem.apart
    }
    if (dtype := problem.arrays()["y"].dtype) != np.float64:
        settings["dtype"] = dtype.name
    if settings:
        yield ", ".join(f"{name}={value!r}" for name, value in settings.items())


def evidence(finding: Finding) -> Iterator[str]:
    breach = finding.example.breach
    discrepancy, trial = breach.discrepancy, breach.culprit
    if discrepancy.got is None or discrepancy.expected is None:
        yield from textwrap.wrap(discrepancy.label, _WIDTH, max_lines=8)
        return
    label = entry_label(breach)
    sources = {Kind.ORACLE: "exact", Kind.GOLDEN: "stored"}
    against = (
        "at most"
        if discrepancy.relation == "<="
        else sources.get(finding.example.check.kind, "expected")
    )
    yield f"{label}   got       {number(discrepancy.got)}"
    yield f"{'':{len(label)}}   {against:<9} {number(discrepancy.expected)}"
    truth = trial.truth
    conditioning = (
        "aliased columns"
        if truth.singular
        else f"condition number {truth.condition:.2g} once scaled"
    )
    yield f"{'':{len(label)}}   allowed   {discrepancy.allowed:.1g} ({conditioning})"
    if finding.status is not Status.CONVENTION:
        yield (
            textwrap.shorten(f"It warned: {trial.warnings[0]}", _WIDTH)
            if trial.warnings
            else "No warning was raised."
        )


def declaration(finding: Finding) -> str | None:
    if finding.cause.mechanism is not Mechanism.CONVENTION:
        return None
    topic, _, choice = finding.cause.subject.partition("=")
    return f'conventions = {{"{topic}": "{choice}"}}'


def rerun_command(finding: Finding, session: Session) -> str:
    words = ["refimpl", "check", session.target.name, "--only", finding.checks[0].id]
    words += ["--profile", session.profile] * (session.profile != "ci")
    words += ["--seed", str(session.seed)] * (session.seed != 0)
    return shlex.join(words)


def body(finding: Finding, session: Session | None = None) -> str:
    """Everything below the headline. With a session, it ends with the command that repeats it."""
    lines = textwrap.wrap(explanation(finding), _WIDTH)
    lines += [f"    {line}" for line in (*data_table(finding.problem), "", *evidence(finding))]
    if line := declaration(finding):
        lines.append(f"Declare it in the adapter, and it is enforced:  {line}")
        lines += [f"or on the command line:  --convention {finding.cause.subject}"] * bool(session)
    elif session:
        lines.append(f"Rerun: {rerun_command(finding, session)}")
    return printable("\n".join(f"  {line}".rstrip() for line in lines))


def tally(run: Run) -> str:
    counts = ", ".join(f"{run.counts[status]} {status}" for status in Status if run.counts[status])
    effort = f"{run.examples:,} check-examples judged in {run.seconds:.1f} s"
    return f"{len(run.results)} checks: {counts}. {effort}."
