"""Shows one exchange with a target, and looks for the usual mistakes of an adapter."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from refimpl.adapters.command import CommandTarget
from refimpl.adapters.target import Target
from refimpl.contract.errors import UsageError
from refimpl.contract.problem import PROBLEMS, Array, Problem
from refimpl.contract.wire import encode
from refimpl.gate.storage import problem_fields
from refimpl.judge.probing import PROBES, probe
from refimpl.judge.trial import Trial, truth_of
from refimpl.judge.truth import Standard

_CLOSE = 1e-2  # only mistakes are looked for here, not lost digits


class Doctor:
    def __init__(self, target: Target) -> None:
        self.target, self.mistakes = target, 0

    def lines(self) -> Iterator[str]:
        target = self.target
        yield target.title
        for model, options in target.models.items():
            missing = [name for name in PROBLEMS[model].optional() if name not in options]
            yield f"\n{model}: takes {', '.join([*PROBLEMS[model].required(), *sorted(options)])}"
            yield from [f"  not judged with: {', '.join(missing)}"] * bool(missing)
            try:
                with np.errstate(all="ignore"):
                    report = list(self._examined(model))
                yield from report
            except UsageError as error:
                yield from self._exchange(None)
                yield self._mistake(str(error))
        yield from [f"\nIt printed:\n{target.printed}"] * bool(target.printed)
        yield (
            f"\n{self.mistakes} mistake{'s' * (self.mistakes > 1)} found."
            if self.mistakes
            else "\nThe adapter looks right."
        )

    def _mistake(self, message: str) -> str:
        self.mistakes += 1
        return f"  MISTAKE  {message}"

    def _examined(self, model: str) -> Iterator[str]:
        trials = (Trial(self.target, problem) for problem in PROBES[model])
        first = next((trial for trial in trials if not trial.answer.unsupported), None)
        if first is None:
            yield self._mistake("it supports none of the plainest problems")
            return
        yield from self._exchange(first)
        standard = (
            Standard(probe(self.target, model).conventions)
            if not first.answer.misshapen
            else Standard()
        )
        for topic, choice in sorted(
            standard.conventions.departures - self.target.conventions.departures
        ):
            yield f'  note     it differs from R; declare  conventions = {{"{topic}": "{choice}"}}'
        seen: set[str] = set()
        for trial in (first, *(trial for trial in trials if not trial.has_zero_weights)):
            for subject, complaint in _complaints(trial, standard):
                if subject not in seen:
                    seen.add(subject)
                    given = ", ".join(trial.problem.options())
                    yield self._mistake(f"with {given}: {complaint}" if given else complaint)

    def _exchange(self, trial: Trial | None) -> Iterator[str]:
        if isinstance(self.target, CommandTarget):
            yield from (
                f"  {arrow} {line}"
                for arrow, line in zip("><", self.target.last_exchange, strict=True)
            )
        elif trial:
            answer = trial.answer
            reply = (
                {"error": answer.error}
                if answer.error
                else {"values": answer.values, "warnings": answer.warnings}
            )
            yield f"  > {json.dumps(encode(problem_fields(trial.problem)))}"
            yield f"  < {json.dumps(encode(reply))}"


def _complaints(trial: Trial, standard: Standard) -> Iterator[tuple[str, str]]:
    """Only the first wrong output: the others usually follow from it."""
    if trial.answer.error is not None:
        yield "error", f"it failed on a plain problem: {trial.answer.error}"
    yield from trial.answer.misshapen.items()
    for name in trial.truth.exact.quantities():
        given = trial.answer.values.get(name)
        exact = given is not None and trial.truth.expected(name, standard).value
        if given is not None and not _same(given, np.asarray(exact)):
            shown = (np.round(values, 4).tolist() for values in (given, exact))
            yield name, "{} is {}, not {}".format(name, *shown) + _guess(trial, name, standard)
            return


def _same(given: Array, exact: Array) -> bool:
    known = np.isfinite(exact)
    return given.shape == exact.shape and np.allclose(
        given[known], exact[known], _CLOSE, _CLOSE * 1e-3
    )


def _guess(trial: Trial, name: str, standard: Standard) -> str:
    given, problem = trial.answer.values[name], trial.problem
    exact = trial.truth.expected(name, standard).value
    readings = {
        "the intercept must come first, not last": np.roll(exact, -1, axis=0)
        if exact.ndim
        else None,
        "its rows and columns are swapped": exact.T,
        "its sign is reversed": -exact,
        "it is the square": exact**2,
        "it is the square root": np.sqrt(exact),
        **{
            f"{option} is ignored": _without(trial, problem, option, name)
            for option in problem.options()
        },
    }
    return next(
        (
            f": {why}"
            for why, value in readings.items()
            if value is not None and _same(given, value)
        ),
        "",
    )


def _without(trial: Trial, problem: Problem, option: str, name: str) -> Array:
    plain = replace(problem, **{option: problem.optional()[option]})
    return np.asarray(getattr(truth_of(plain, trial.roundoff).exact, name))
