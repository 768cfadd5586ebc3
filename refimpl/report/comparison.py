"""A target's answer to one problem, beside the exact one."""

from collections.abc import Iterator, Sequence

import numpy as np

from refimpl.judge.catalog import catalog
from refimpl.judge.check import oracle_id
from refimpl.judge.digits import correct_digits
from refimpl.judge.error_model import Standard
from refimpl.judge.session import Session
from refimpl.judge.trial import Trial
from refimpl.judge.verdict import Mechanism, Status, Verdict, Violation
from refimpl.report import text
from refimpl.spec.errors import UsageError
from refimpl.spec.problem import Problem


class Comparison:
    def __init__(self, session: Session, problem: Problem, names: Sequence[str]) -> None:
        self.trial: Trial = session.trial(problem)
        self._names, self._target = list(names), session.target
        if self.trial.answer.unsupported:
            wants = ", ".join([problem.model, *problem.options(), f"{len(names)} coefficients"])
            raise UsageError(f"{session.target.name} does not support this problem ({wants})")
        answer = self.trial.answer
        offered = [
            name for name in problem.quantities if name in {*answer.values, *answer.misshapen}
        ]
        checks = {
            name: catalog()[oracle_id(problem.model, name)]
            for name in offered or problem.estimates[:1]
        }
        self.verdicts: dict[str, Verdict | None] = {
            name: session.judge(check, self.trial, 0) for name, check in checks.items()
        }

    def fails(self, strict: bool) -> bool:
        return any(
            verdict.status.fails_run(strict) for verdict in self.verdicts.values() if verdict
        )

    def lines(self) -> Iterator[str]:
        answer, bounds = self.trial.answer, self.trial.bounds
        yield (
            f"{self._target.title} on {self.trial.problem.n_rows:,} rows; {text.conditioning(bounds)}\n"
        )
        if answer.error is not None:
            yield f"It gave no answer: {answer.error}"
            if self.fails(strict=False):
                yield "That is an error."
            elif self.fails(strict=True):
                yield "That is honest, but R fits this problem; it fails with --strict."
            else:
                yield "No answer is owed on this problem, so a refusal is right."
            return
        rows: list[Sequence[str]] = [("quantity", "target", "exact", "digits", "verdict")]
        rows += [row for name in self.verdicts if name in answer.values for row in self._rows(name)]
        yield from text.aligned(rows, "<>>><")
        yield from (
            "",
            *answer.misshapen.values(),
            *(f"It warned: {warning}" for warning in self.trial.warnings),
        )
        causes = (
            verdict.cause for verdict in self.verdicts.values() if isinstance(verdict, Violation)
        )
        for cause in dict.fromkeys(causes):
            if cause.mechanism in (Mechanism.CONVENTION, Mechanism.DROPPED_COLUMN):
                yield text.meaning(cause)
        if bounds.reduced:
            yield "A column is nearly dependent on the others. This is the exact fit without it."
        if gap := bounds.gap("*", self.trial.adapted(Standard(self._target.conventions))):
            yield f"No number is judged, because {gap.when}: {gap.reason}."

    def _rows(self, name: str) -> Iterator[tuple[str, ...]]:
        """Every coefficient; of any other array, the entry with the fewest correct digits."""
        trial, verdict, standard = (
            self.trial,
            self.verdicts[name],
            Standard(self._target.conventions),
        )
        shape, digits = (
            trial.problem.quantities[name].shape,
            correct_digits(trial, name, standard),
        )
        if not digits.size:
            return
        worst = np.unravel_index(np.nan_to_num(digits, nan=99).argmin(), digits.shape)
        with np.errstate(all="ignore"):
            expected = trial.bounds.expected(name, trial.adapted(standard))
        for index in (
            np.ndindex(digits.shape) if trial.problem.quantities[name].shown_whole else [worst]
        ):
            given = trial.answer.values[name][index]
            within = abs(given - expected.value[index]) <= expected.radius[index]
            status = (
                Status.PASS
                if within and len(index) == 1 and shape.axes == ["p"]
                else verdict.status
                if verdict
                else Status.INCONCLUSIVE
            )
            yield (
                text.entry(name, shape, index, self._names),
                text.number(given),
                text.number(expected.value[index]),
                "" if np.isnan(digits[index]) else f"{digits[index]:.1f}",
                status.value,
            )
