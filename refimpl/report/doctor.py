"""Shows one exchange with a target, and looks for the usual mistakes of an adapter."""

import json
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from refimpl.gate.storage import problem_fields
from refimpl.judge.error_model import Standard
from refimpl.judge.probing import probe
from refimpl.judge.trial import Trial, bounds_of
from refimpl.spec.errors import UsageError
from refimpl.spec.model import MODELS
from refimpl.spec.problem import Array
from refimpl.spec.wire import encode
from refimpl.targets.command import CommandTarget
from refimpl.targets.target import Target

_CLOSE = 1e-2  # only mistakes are looked for here, not lost digits
_EXPLAINED = _CLOSE / 10  # a cause must account for nearly all of the smallest mistake


class Doctor:
    def __init__(self, target: Target) -> None:
        self.target, self.mistakes = target, 0

    def lines(self) -> Iterator[str]:
        target = self.target
        yield target.title
        for model, options in target.models.items():
            missing = [name for name in MODELS[model].problem.optional() if name not in options]
            yield f"\n{model}: takes {', '.join([*MODELS[model].problem.required(), *sorted(options)])}"
            yield from [f"  not judged with: {', '.join(missing)}"] * bool(missing)
            try:
                with np.errstate(all="ignore"):
                    report = list(self._examined(model))
                yield from report
            except UsageError as error:
                yield from self._exchange(None)
                yield self._mistake(str(error))
        yield from [f"\nIt printed:\n{target.printed}"] * bool(target.printed)
        found = f"{self.mistakes} mistake{'s' * (self.mistakes > 1)} found"
        yield f"\n{found if self.mistakes else 'The adapter looks right'}."

    def _mistake(self, message: str) -> str:
        self.mistakes += 1
        return f"  MISTAKE  {message}"

    def _examined(self, model: str) -> Iterator[str]:
        trials = (Trial(self.target, problem) for problem in MODELS[model].probes.plain)
        first = next((trial for trial in trials if not trial.answer.unsupported), None)
        if first is None:
            yield self._mistake("it supports none of the plainest problems")
            return
        yield from self._exchange(first)
        declared = self.target.conventions
        probed = declared if first.answer.misshapen else probe(self.target, model).conventions
        standard = Standard(probed)
        for topic, choice in sorted(probed.departures - declared.departures):
            yield f'  note     it differs from R; declare  conventions = {{"{topic}": "{choice}"}}'
        seen: set[str] = set()
        for trial in (first, *(trial for trial in trials if not trial.problem.has_zero_weights)):
            for subject, complaint in _complaints(self.target, trial, standard):
                if subject not in seen:
                    seen.add(subject)
                    given = ", ".join(trial.problem.options())
                    yield self._mistake(f"with {given}: {complaint}" if given else complaint)

    def _exchange(self, trial: Trial | None) -> Iterator[str]:
        if isinstance(self.target, CommandTarget):
            for arrow, line in zip("><", self.target.last_exchange, strict=True):
                yield f"  {arrow} {line}"
        elif trial:
            fields = ["error"] if trial.answer.error else ["values", "warnings"]
            reply = {name: getattr(trial.answer, name) for name in fields}
            yield f"  > {json.dumps(encode(problem_fields(trial.problem)))}"
            yield f"  < {json.dumps(encode(reply))}"


def _complaints(target: Target, trial: Trial, standard: Standard) -> Iterator[tuple[str, str]]:
    """Only the first wrong output: the others usually follow from it."""
    if trial.answer.error is not None:
        yield "error", f"it failed on a plain problem: {trial.answer.error}"
    yield from trial.answer.misshapen.items()
    for name in trial.bounds.exact.quantities():
        if _is_wrong(trial, name, standard):
            given, exact = trial.answer.values[name], _exact(trial, name, standard)
            complaint = f"{name} is {_rounded(given)}, not {_rounded(exact)}"
            cause = _cause([trial, *_neighbours(target, trial)], name, standard)
            yield name, f"{complaint}: {cause}" if cause else complaint
            return


def _rounded(values: Array) -> object:
    return np.reshape([float(f"{value:.5g}") for value in values.flat], values.shape).tolist()


def _exact(trial: Trial, name: str, standard: Standard) -> Array:
    return np.asarray(trial.bounds.expected(name, standard).value)


def _is_wrong(trial: Trial, name: str, standard: Standard) -> bool:
    given = trial.answer.values.get(name)
    return given is not None and not _same(given, _exact(trial, name, standard))


def _same(given: Array, exact: Array) -> bool:
    known = np.isfinite(exact)
    tolerances = _CLOSE, _CLOSE * 1e-3
    return given.shape == exact.shape and np.allclose(given[known], exact[known], *tolerances)


def _neighbours(target: Target, trial: Trial) -> Iterator[Trial]:
    """Other data with the same options. Some models have one probe, so it is also shortened."""
    problem = trial.source
    rows = np.arange(problem.n_rows)
    shortened = problem.take(rows[1:]), problem.take(rows[:-1])
    for other in (*shortened, *MODELS[problem.model].probes.plain):
        if other is not problem and other.options().keys() == problem.options().keys():
            yield Trial(target, other)


def _cause(trials: list[Trial], name: str, standard: Standard) -> str | None:
    """The mistake that explains every wrong answer, if there are two to tell it from chance."""
    wrong = [trial for trial in trials if _is_wrong(trial, name, standard)]
    first, *others = (_exact(trial, name, standard) for trial in wrong)
    if all(_same(other, first) for other in others):
        return None
    causes, *confirmed = (list(_explanations(trial, name, standard)) for trial in wrong)
    return next((cause for cause in causes if all(cause in each for each in confirmed)), None)


def _explanations(trial: Trial, name: str, standard: Standard) -> Iterator[str]:
    """The usual mistakes that would give this answer, in every entry that has a right value."""
    given, exact, problem = trial.answer.values[name], _exact(trial, name, standard), trial.problem
    outcomes = {
        "its rows and columns are swapped": exact.T,
        "its sign is reversed": -exact,
        "it is the square": exact**2,
        "it is the square root": np.sqrt(exact),
    }
    by_term = [k for k, axis in enumerate(problem.quantities[name].shape.axes) if axis == "p"]
    if by_term and problem.has_intercept:
        outcomes["the intercept must come first, not last"] = np.roll(exact, -1, by_term)
    for option in problem.options():
        plain = replace(problem, **{option: problem.optional()[option]})
        if plain.is_valid():
            expected = bounds_of(plain, trial.roundoff).expected(name, standard)
            outcomes[f"{option} is ignored"] = np.asarray(expected.value)
    known = np.isfinite(exact)
    for cause, outcome in outcomes.items():
        if outcome.shape == given.shape and np.isfinite(outcome[known]).all():
            # Beside the largest entry, a rounded zero is still a zero.
            zero = _EXPLAINED**2 * np.abs(outcome[known]).max()
            if np.allclose(given[known], outcome[known], _EXPLAINED, zero):
                yield cause
