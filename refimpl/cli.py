"""The `refimpl` command. Each subcommand imports what it needs, so that `--help` is instant."""

import io
import json
import os
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer
from rich.console import Console

from refimpl import __version__
from refimpl.contract.errors import RefimplError, UsageError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Models = Annotated[
    list[str] | None, typer.Option("--model", metavar="MODEL", help="Only this model, such as lm.")
]
Only = Annotated[
    list[str] | None, typer.Option("--only", metavar="GLOB", help="Only checks whose id matches.")
]
JsonFile = Annotated[
    str | None,
    typer.Option("--json", metavar="FILE", help="Write JSON to FILE; - is standard output."),
]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"refimpl {__version__}")
        raise typer.Exit


@app.callback()
def refimpl(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Judge regression software against exact answers, statistical identities and R."""


@app.command()
def check(
    target: Annotated[
        str,
        typer.Argument(
            help="adapter.py, adapter.py:lm, pkg.module, pkg.module:Regressor or a built-in name."
        ),
    ],
    models: Models = None,
    only: Only = None,
    profile: Annotated[
        str, typer.Option(metavar="quick|ci|deep", help="How many examples.")
    ] = "ci",
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed gives other examples.")] = 0,
    strict: Annotated[
        bool, typer.Option("--strict", help="Imprecise results fail the run too.")
    ] = False,
    convention: Annotated[
        list[str] | None, typer.Option(metavar="TOPIC=CHOICE", help="Declare a convention.")
    ] = None,
    json_file: JsonFile = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="List every check's status.")
    ] = False,
) -> None:
    """Judge a library. Exit 0: clean. 1: findings. 2: bad usage, or nothing was judged."""
    from refimpl.adapters.loading import load_target
    from refimpl.judge.catalog import select
    from refimpl.judge.run import run
    from refimpl.judge.session import Session
    from refimpl.report.document import document
    from refimpl.report.terminal import show_run, with_progress

    checks = select(models or (), only or ())
    _require_writable(json_file, target)
    with _divert_stdout() as stdout:
        loaded = load_target(target, models[0] if models else None)
        loaded.declare(dict(pair.partition("=")[::2] for pair in convention or ()))
        session = Session(loaded, profile, seed)
        outcome = run(
            session, checks, strict, lambda todo: with_progress(todo, Console(stderr=True))
        )
        show_run(outcome, Console(file=sys.stderr if json_file == "-" else stdout), verbose)
        _write_json(json_file, document(outcome), stdout)
    if outcome.exit_code == 2:
        raise UsageError(
            f"nothing was judged: {loaded.name} gave no output that a selected check could use"
        )
    raise typer.Exit(outcome.exit_code)


@app.command()
def fit(
    data: Annotated[str, typer.Argument(help="A CSV, TSV, Parquet or xlsx file.")],
    formula: Annotated[str, typer.Argument(help='An R formula, such as "y ~ a + b".')],
    family: Annotated[
        str | None, typer.Option(metavar="F", help="Fit a GLM: binomial, poisson, ...")
    ] = None,
    link: Annotated[
        str | None, typer.Option(metavar="L", help="If not the family's canonical link.")
    ] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="COL", help="A column or an expression.")
    ] = None,
    subset: Annotated[str | None, typer.Option(metavar="EXPR", help='Such as "age > 40".')] = None,
    anova: Annotated[
        bool, typer.Option("--anova", help="Print the sequential table instead.")
    ] = False,
    exact_decimals: Annotated[
        bool, typer.Option("--exact-decimals", help="Take numbers as typed, not as doubles.")
    ] = False,
    decimal_mark: Annotated[
        str | None, typer.Option(metavar=".|,", help="Where the file is ambiguous.")
    ] = None,
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")
    ] = None,
    text: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Read a column as a factor.")
    ] = None,
    json_file: JsonFile = None,
) -> None:
    """Fit a model to a file exactly, and print R's summary of it."""
    from refimpl.files.fitting import Reading, fit_file
    from refimpl.report.fits import fit_document, fit_text

    _require_writable(json_file, data)
    reading = Reading(exact_decimals, decimal_mark, sheet, tuple(text or ()))
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print(
            f"refimpl: warning: {message}", file=sys.stderr
        )
        fitted = fit_file(data, formula, reading, family, link, weights, subset)
    if json_file != "-":
        print(fit_text(fitted, anova))
    if json_file:
        _write_json(json_file, fit_document(fitted, anova), sys.stdout)


@app.command("list")
def list_checks(models: Models = None, only: Only = None, json_file: JsonFile = None) -> None:
    """List the checks, with what each one asserts."""
    from refimpl.judge.catalog import select
    from refimpl.report.terminal import listing

    checks = select(models or (), only or ())
    if json_file != "-":
        print(listing(checks))
    _write_json(
        json_file,
        [{"id": c.id, "kind": c.kind.value, "statement": c.statement} for c in checks],
        sys.stdout,
    )


def _require_writable(file: str | None, source: str) -> None:
    """Before the run, so that its results are not lost at the end."""
    if file not in (None, "-"):
        path = Path(str(file))
        if path.resolve() == Path(source).resolve():
            raise UsageError(f"{file} is the input; it will not be overwritten")
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise UsageError(
                f"cannot write {file}: it is a folder, or its folder is missing or read-only"
            )


def _write_json(file: str | None, content: Any, stdout: TextIO) -> None:
    text = json.dumps(content, indent=1, allow_nan=False) + "\n" if file else ""
    if file == "-":
        stdout.write(text)
    elif file:
        Path(file).write_text(text, encoding="utf-8")


def _divert_stdout() -> TextIO:
    """Send whatever a target prints to stderr, and return the real stdout.

    It is never undone, because C libraries flush their buffers only as the process ends.
    """
    sys.stdout.flush()
    real = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace")
    os.dup2(2, 1)
    return real


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' names, on an ASCII terminal
    try:
        app(prog_name="refimpl")
    except (RefimplError, OSError) as error:
        print(f"refimpl: {error}", file=sys.stderr)
        sys.exit(2)
