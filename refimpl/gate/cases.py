"""Users' own data, saved as checks that every later run includes."""

import re
from pathlib import Path

from msgspec import Struct

from refimpl.gate import storage
from refimpl.judge.check import Check, Claims, Kind
from refimpl.judge.views import Data, Fit
from refimpl.spec.errors import UsageError
from refimpl.spec.problem import Problem
from refimpl.spec.wire import read_problem

DEFAULT_FOLDER = Path("refimpl-cases")


class _Case(Struct):
    description: str


def case_path(folder: Path | None, name: str) -> Path:
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise UsageError(f"a case's name may hold only letters, digits, - and _, not {name!r}")
    path = (folder or DEFAULT_FOLDER) / f"{name}.json"
    if path.exists():
        raise UsageError(f"{path} exists; choose another name, or delete it")
    return path


def save_case(path: Path, problem: Problem, description: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    storage.write(path, "case", {"description": description, **storage.problem_fields(problem)})


def saved_checks(folder: Path | None) -> list[Check]:
    if folder is not None and not folder.is_dir():
        raise UsageError(f"there is no folder of cases at {folder}")
    return [_check(path) for path in sorted((folder or DEFAULT_FOLDER).glob("*.json"))]


def _check(path: Path) -> Check:
    with storage.reading(path, "case") as (_, content):
        problem, case = read_problem(content), storage.checked(content, _Case)
    return Check(
        f"{problem.model}.case-{path.stem}",
        Kind.CASE,
        f"Exact on {case.description}.",
        _is_exact,
        may_refuse=True,
        stored=lambda: problem,
        own=True,
    )


def _is_exact(fit: Fit, _: Data) -> Claims:
    return fit.exact_throughout()
