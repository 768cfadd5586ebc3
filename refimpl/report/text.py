"""Findings in words, for a terminal or a pytest failure."""

import shlex
import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from refimpl.gate.run import Run
from refimpl.judge.check import Kind
from refimpl.judge.error_model import ErrorModel
from refimpl.judge.findings import Finding
from refimpl.judge.verdict import Cause, Mechanism, Status, Violation
from refimpl.spec.errors import printable as printable
from refimpl.spec.model import MODELS
from refimpl.spec.problem import Problem
from refimpl.spec.quantities import Shape
from refimpl.spec.regression import PREDICTOR

_SHOWN_ROWS = 12
_WIDTH = 96
ADVISORY = "Nothing shows that the library changed, so it does not fail the run."
_MEANINGS = {
    Mechanism.DROPPED_COLUMN: "A predictor was silently dropped: "
    "the answer is the best fit on fewer columns than X has.",
    Mechanism.REFUSAL: "No usable answer to a valid problem.",
    Mechanism.WARNING: "Wrong numbers for a valid problem, under a warning of the library's own.",
    Mechanism.CRASH: "The target broke down, which is no answer to any problem.",
}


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


def one_line(words: str) -> str:
    return printable(" ".join(words.split()))


def aligned(rows: Sequence[Sequence[str]], alignments: str) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "   ".join(
            f"{cell:{side}{width}}"
            for cell, side, width in zip(row, alignments, widths, strict=True)
        ).rstrip()


def headline(finding: Finding) -> str:
    others = len(finding.checks) - 1
    also = f"   and {others} more check{'s' * (others > 1)}, same cause" if others else ""
    rows, before = finding.problem.n_rows, finding.original_rows
    shrunk = f", shrunk from {before:,}" if before > rows else ""
    return f"{finding.checks[0].id}{also}   {rows:,} row{'s' * (rows > 1)}{shrunk}"


def meaning(cause: Cause) -> str:
    """What a cause says by itself, if anything."""
    if cause.mechanism is Mechanism.CONVENTION:
        topic, _, choice = cause.subject.partition("=")
        choices = MODELS.topics[topic].choices
        return f"A convention, not a bug: {choices[choice]}. In R, {choices[MODELS.topics[topic].default]}."
    return _MEANINGS.get(cause.mechanism, "")


def explanation(finding: Finding) -> str:
    cause = finding.cause
    if meaning(cause):
        return meaning(cause)
    if finding.status is Status.IMPRECISE and cause.mechanism is Mechanism.WRONG_VALUE:
        if finding.problem.iterative:
            return f"{cause.subject} is near enough for inference, but the fit has not converged."
        method = "QR" if finding.problem.along("k") else "a stable method"
        return (
            f"{cause.subject} loses digits that {method} keeps, "
            "but is within the wider, normwise allowance."
        )
    return f"This does not hold: {finding.checks[0].statement}"


def entry(name: str, shape: Shape | None, index: Sequence[Any], terms: Sequence[str]) -> str:
    """Such as coef[x2] or hat[row 3]."""
    parts = [str(k + 1) for k in index]
    if shape and len(parts) == len(shape.axes):
        labels = {"p": terms, "2": ["lower", "upper"]}
        parts = [
            labels[axis][k] if axis in labels else f"{'new ' * (axis == 'm')}row {k + 1}"
            for axis, k in zip(shape.axes, index, strict=True)
        ]
    return f"{name}[{', '.join(parts)}]" if parts else name


def shape_of(violation: Violation) -> Shape | None:
    """Of the output in dispute; None if the entry is not the culprit's, but a larger refit's."""
    problem, index = violation.culprit.problem, violation.discrepancy.index
    quantity = problem.quantities.get(violation.discrepancy.label)
    if quantity is None:
        return None
    lengths = quantity.shape.dimensions(problem.sizes())
    within = len(index) == len(lengths) and np.less(index, lengths).all()
    return quantity.shape if within else None


def entry_label(violation: Violation) -> str:
    problem, discrepancy = violation.culprit.problem, violation.discrepancy
    if discrepancy.label == PREDICTOR:
        return f"row {discrepancy.index[0] + 1} of {PREDICTOR}"
    return entry(discrepancy.label, shape_of(violation), discrepancy.index, problem.names)


def conditioning(bounds: ErrorModel) -> str:
    return (
        "aliased columns"
        if bounds.singular
        else f"condition number {bounds.condition:.2g} once scaled"
    )


def data_table(problem: Problem) -> Iterator[str]:
    columns = [
        [name, *map(number, values[:_SHOWN_ROWS])] for name, values in problem.table().items()
    ]
    yield from aligned(list(zip_longest(*columns, fillvalue="")), ">" * len(columns))
    if problem.n_rows > _SHOWN_ROWS:
        yield f"... and {problem.n_rows - _SHOWN_ROWS:,} more rows; the replay file has them all"
    settings = {
        name: value
        for name, value in vars(problem).items()
        if name not in problem.arrays()
        and (name in problem.options() or name in problem.required())
    }
    settings |= {
        name: array.tolist()
        for name, array in problem.arrays().items()
        if name not in problem.along("n")
    }
    if (dtype := problem.arrays()["y"].dtype) != np.float64:
        settings["dtype"] = dtype.name
    if settings:
        yield ", ".join(f"{name}={value!r}" for name, value in settings.items())


def differences(problem: Problem, other: Problem) -> list[str]:
    return [k for k, v in vars(problem).items() if not np.array_equal(v, vars(other)[k])]


def evidence(finding: Finding) -> Iterator[str]:
    violation = finding.example.violation
    discrepancy, trial = violation.discrepancy, violation.culprit
    if discrepancy.got is None or discrepancy.expected is None:
        for line in discrepancy.label.splitlines()[:40]:
            yield from textwrap.wrap(line, _WIDTH, max_lines=5)
        return
    label = entry_label(violation)
    sources = {Kind.ORACLE: "exact", Kind.GOLDEN: "stored"}
    against = (
        "at most"
        if discrepancy.relation == "<="
        else sources.get(finding.example.check.kind, "expected")
    )
    yield f"{label}   got       {number(discrepancy.got)}"
    yield f"{'':{len(label)}}   {against:<9} {number(discrepancy.expected)}"
    yield f"{'':{len(label)}}   allowed   {discrepancy.allowed:.2g} ({conditioning(trial.bounds)})"
    if trial.call_before:
        yield f"The call before differed in: {', '.join(differences(trial.call_before, trial.source))}."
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


def body(finding: Finding, directions: Sequence[str] = ()) -> str:
    """Everything below the headline."""
    lines = textwrap.wrap(f"{explanation(finding)} {finding.note}", _WIDTH)
    lines += textwrap.wrap(f"It shows {finding.when}." * bool(finding.when), _WIDTH)
    lines += [f"    {line}" for line in (*data_table(finding.problem), "", *evidence(finding))]
    if line := declaration(finding):
        lines.append(f"Declare it in the adapter, and it is enforced:  {line}")
        directions = [f"or on the command line:  --convention {shlex.quote(finding.cause.subject)}"]
    return printable("\n".join(f"  {line}".rstrip() for line in (*lines, *directions)))


def refusal(finding: Finding) -> str:
    """On one line."""
    count = len({failure.violation.culprit for failure in finding.failures})
    how = "warned, and was wrong" if finding.cause.mechanism is Mechanism.WARNING else "refused"
    words = textwrap.shorten(one_line(finding.cause.subject), _WIDTH, placeholder=" ...")
    return f"{finding.problem.model} {how} on {count:,} problem{'s' * (count > 1)}: {words}"


def tally(run: Run) -> str:
    counts = ", ".join(f"{run.counts[status]} {status}" for status in Status if run.counts[status])
    effort = f"{run.examples:,} check-examples judged in {run.seconds:.1f} s"
    return (
        f"{len(run.results)} checks{': ' * bool(counts)}{counts}. {effort}. {budget(run)}".strip()
    )


def budget(run: Run) -> str:
    if run.searched is None:
        return ""
    if run.searched < 1:
        return f"The budget left out about {1 - run.searched:.0%} of each check's examples."
    return (
        f"The budget covered the profile's examples {run.searched:.1f} times, with further seeds."
    )
