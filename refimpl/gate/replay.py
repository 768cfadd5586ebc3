"""A failing example, kept so that it can be judged again."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from refimpl.contract.problem import Problem
from refimpl.contract.wire import typed
from refimpl.gate import storage
from refimpl.gate.arguments import problem_of
from refimpl.judge.check import Check
from refimpl.judge.findings import Finding
from refimpl.judge.session import Result, Session
from refimpl.judge.verdict import Acquittal, Breach, Status


@dataclass(frozen=True)
class Example:
    check: str
    variant: int  # fixes the check's own choices, such as which row it leaves out
    problem: Problem

    @classmethod
    def of(cls, finding: Finding) -> Self:
        return cls(finding.example.check.id, finding.example.variant, finding.example.problem)

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        example = cls(
            typed(fields, "check", str), abs(typed(fields, "variant", int)), problem_of(fields)
        )
        if not example.check.startswith(f"{example.problem.model}."):
            raise ValueError(f"{example.check} is not a check of {example.problem.model}")
        return example

    def fields(self) -> dict[str, Any]:
        return {
            "check": self.check,
            "variant": self.variant,
            **storage.problem_fields(self.problem),
        }

    def judged(self, session: Session, check: Check) -> Result:
        result = Result(check)
        problem = check.stored() if check.stored else self.problem
        trial = session.trial(problem)
        verdict = session.judge(check, trial, self.variant)
        if not isinstance(verdict, Breach) and trial.refused and not trial.truth.ordinary:
            verdict = Acquittal(Status.PASS)  # refusing a hard problem is one way to fix a fault
        result.add(problem, self.variant, verdict)
        return result


@dataclass(frozen=True)
class Replay:
    example: Example
    target: str | None  # None for a command, which is never run from a file
    conventions: Mapping[str, str]

    @classmethod
    def read(cls, path: Path) -> Self:
        with storage.reading(path, "replay file") as content:
            return cls(
                Example.from_fields(content),
                None if content["target"] is None else typed(content, "target", str),
                typed(content, "conventions", dict, of=str),
            )

    def write(self, path: Path, message: str) -> None:
        content = {"target": self.target, "conventions": self.conventions, "message": message}
        storage.write(path, "replay file", content | self.example.fields())
