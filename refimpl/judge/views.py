"""What a property sees: a fit and its data, as numbers that carry their allowed errors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from refimpl.exact.arithmetic import Number, sqrt
from refimpl.judge.claim import Claim, Comparison, Unanswered, equal
from refimpl.judge.error_model import Standard
from refimpl.judge.interval import Interval
from refimpl.judge.trial import Trial
from refimpl.spec.problem import Array, Problem, Regression
from refimpl.spec.quantities import GLOSSARY
from refimpl.targets.target import Layout, Target, row_major

Choice = TypeVar("Choice")


class NotOffered(Exception):
    """The target lacks an output or an option that the property needs."""


class NotApplicable(Exception):
    """The property says nothing about this example."""


class Refused(Exception):
    def __init__(self, trial: Trial, message: str) -> None:
        self.trial, self.message = trial, message


class CheckRun:
    """One check on one example. It may be judged by several standards, but fits each problem once."""

    def __init__(self, target: Target, trial: Trial, variant: int) -> None:
        self.target, self.base, self.variant = target, trial, variant
        self._trials: dict[Any, Trial] = {}
        self.start(Standard())

    def start(self, standard: Standard) -> None:
        self.standard = standard
        self.reads: list[tuple[Trial, str]] = []

    def trial(self, problem: Problem, layout: Layout = row_major) -> Trial:
        key = layout, problem.key()
        if key not in self._trials:
            self._trials[key] = Trial(self.target, problem, layout, self.base.behaviour)
        return self._trials[key]

    def lift(self, array: Array) -> Number:
        return Interval(array)

    def lower(self, number: Number) -> Any:
        """Rounding derived data is harmless: it is a far smaller error than a fit is allowed."""
        return number.value if isinstance(number, Interval) else number

    def output(self, trial: Trial, name: str) -> Number:
        return trial.output(name, self.standard)


class Data:
    """The problem. Absent weights are ones, and an absent offset is zeros."""

    def __init__(self, check_run: CheckRun, trial: Trial) -> None:
        self._check_run, self.bounds = check_run, trial.bounds
        self.raw: Any = trial.problem
        self.rows = trial.problem.n_rows

    def __getattr__(self, name: str) -> Any:
        value = getattr(self.raw, name)
        if value is None and name in ("weights", "offset"):
            value = np.full(self.rows, {"weights": 1.0, "offset": 0.0}[name])
        self.__dict__[name] = (
            self._check_run.lift(value) if isinstance(value, np.ndarray) else value
        )
        return self.__dict__[name]

    @property
    def definitions(self) -> Any:
        """How the target counts: `n`, `rank`, `df_residual`, `df_model`, `parameters`, `centred`."""
        return self.bounds.model(self._check_run.standard)  # type: ignore[attr-defined]

    @cached_property
    def response(self) -> Number:
        """y less the offset."""
        return self.y - self.offset

    @property
    def weighted_rows(self) -> Any:
        return np.flatnonzero(np.ones(self.rows) if self.raw.weights is None else self.raw.weights)

    @property
    def normwise(self) -> bool:
        """A claim that is dropped under the wider allowance is at worst imprecise."""
        return self._check_run.standard.normwise

    def follows(self, topic: str, choice: str) -> bool:
        return self._check_run.standard.conventions.of(topic) == choice

    def number(self, value: Any) -> Number:
        return self.lift(np.asarray(value, dtype=np.float64))

    def lift(self, array: Array) -> Number:
        return self._check_run.lift(array)

    def total(self, values: Number) -> Number:
        """The weighted sum over the rows."""
        return self.weights @ values if isinstance(self.raw, Regression) else values.sum(axis=0)

    def mean(self, values: Number) -> Number:
        return self.total(values) / self.total(self.number(np.ones(self.rows)))

    def covariation(self, first: Number, second: Number) -> Number:
        """The weighted sum of products about the means."""
        return self.total((first - self.mean(first)) * (second - self.mean(second)))

    def correlation(self, first: Number, second: Number) -> Number:
        spreads = sqrt(self.covariation(first, first)) * sqrt(self.covariation(second, second))
        return self.covariation(first, second) / spreads

    def with_column(self, column: Number) -> Array:
        return np.column_stack([self._check_run.lower(self.X), self._check_run.lower(column)])

    def pick(self, choices: Sequence[Choice]) -> Choice:
        """A choice that varies between examples, and stays put while one is shrunk."""
        return choices[self._check_run.variant % len(choices)]

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self._check_run.variant)


class Fit:
    """The target's answer. Each quantity of the glossary is an attribute."""

    def __init__(self, check_run: CheckRun, trial: Trial) -> None:
        if trial.answer.unsupported:
            raise NotOffered
        if trial.refused:
            raise Refused(trial, trial.refusal)
        self._check_run, self.trial = check_run, trial
        self.problem = Data(check_run, trial)

    def __getattr__(self, name: str) -> Number:
        if name not in GLOSSARY[self.trial.problem.model]:
            raise AttributeError(name)
        if name == "residuals" and not self.offers(name):
            return self.problem.y - self.fitted
        if name == "fitted" and not self.offers(name):
            if self.offers("residuals"):
                return self.problem.y - self.residuals
            return self.trial.bounds.mean(self.from_coef())
        if name == "linear_predictor" and not self.offers(name):
            return self.from_coef()
        self.raw(name)
        return self._check_run.output(self.trial, name)

    def offers(self, name: str) -> bool:
        return name in self.trial.answer.values or name in self.trial.answer.misshapen

    def raw(self, name: str) -> Array:
        """An output as the target gave it."""
        answer = self.trial.answer
        if name in answer.misshapen:
            raise Refused(self.trial, answer.misshapen[name])
        if name not in answer.values:
            raise NotOffered
        self._check_run.reads.append((self.trial, name))
        return answer.values[name]

    def from_coef(self) -> Number:
        """X b + offset, which is as well determined as the fitted values even where b is not."""
        problem, coef = self.problem, self.coef
        if not isinstance(coef, Interval):
            return problem.design @ coef + problem.offset
        bounds, standard = self.trial.bounds, self.trial.adapted(self._check_run.standard)
        return Interval(self.trial.predictor, bounds.allowed(bounds.predictor, standard).radius)

    def exactness(self, name: str) -> Iterator[Claim]:
        """An output equals the exact value. Under aliasing, any least-squares solution will do."""
        self.raw(name)
        yield from self.trial.exactness(name, self._check_run.standard)

    def exact_throughout(self) -> Iterator[Claim]:
        for name in filter(self.offers, GLOSSARY[self.trial.problem.model]):
            yield from self.exactness(name)

    def exact_with(self, *names: str, **changes: Any) -> Iterator[Claim]:
        """The named outputs, or all, are exact on a changed problem; a refusal ends no check."""
        trial = self.attempt(**changes)
        if trial.refused:
            yield Unanswered(trial)
        elif not trial.answer.unsupported:
            other = Fit(self._check_run, trial)
            for name in filter(other.offers, names or GLOSSARY[trial.problem.model]):
                yield from other.exactness(name)

    def agreement(self, name: str, stored: Array) -> Iterator[Claim]:
        """An output equals a stored one, which has a rounding error of its own."""
        self.raw(name)
        bounds, standard = self.trial.bounds, self.trial.adapted(self._check_run.standard)
        if bounds.reduced:  # the stored fit may have kept the column
            yield from self.exactness(name)
            return
        comparable = np.isfinite(stored) & (not bounds.redefined(name, standard))
        radius = np.where(comparable, 2 * bounds.allowed(name, standard).radius, np.inf)
        yield Comparison(name, self.trial.stated(name), Interval(stored, radius), about=self.trial)

    def accounts_for(self, name: str, value: Any) -> bool:
        """Whether a value from another fit, wherever that one stopped, is this fit's own."""
        own, bounds = getattr(self, name), self.trial.bounds
        other = bounds.allowed(name, bounds.adapted(self._check_run.standard, {}, self.trial.stop))
        return equal(name, np.asarray(value), own.widened(other.radius)).assess()[1] is None

    def refit(self, layout: Layout = row_major, rows: Any = slice(None), **changes: Any) -> "Fit":
        """The target's fit of this problem with some arguments changed, then some rows taken."""
        return Fit(self._check_run, self.attempt(layout, rows, **changes))

    def attempt(self, layout: Layout = row_major, rows: Any = slice(None), **changes: Any) -> Trial:
        """The same, for a problem that may be invalid or refused."""
        lowered = {name: self._check_run.lower(value) for name, value in changes.items()}
        moved = "X" in lowered or lowered.get("offset") is not None
        if moved and "new_X" in self.trial.problem.options():
            lowered.setdefault("new_X", None)
        trial = self._check_run.trial(replace(self.trial.problem, **lowered).take(rows), layout)
        if trial.answer.fatal:
            raise Refused(trial, str(trial.answer.error))
        return trial

    def shared(self, other: "Fit", names: str = "") -> Iterator[tuple[str, Number, Number]]:
        """Each of the named quantities, or of all, that both fits offer: (name, other's, this one's)."""
        for name in names.split() or GLOSSARY[self.trial.problem.model]:
            if self.offers(name) and other.offers(name):
                own = getattr(self, name)
                yield name, getattr(other, name), own

    def unchanged_in(self, other: "Fit", names: str = "") -> Iterator[Claim]:
        for name, theirs, own in self.shared(other, names):
            if isinstance(own, Interval):
                # The same NaN twice may be wrong, which the oracle says, but it has not changed.
                same = np.isclose(theirs.value, own.value, 0, 0, equal_nan=True)
                own = own.widened(np.where(same & ~np.isfinite(own.value), np.inf, 0.0))
            yield equal(name, theirs, own)
