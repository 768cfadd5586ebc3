"""The stepwise search, over any space of models. R: `step`."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, cmp_to_key, partial
from typing import Any, NamedTuple, Protocol

from flint import arb, fmpq

from refimpl.display import numbers
from refimpl.display.progress import tracked
from refimpl.display.table import Table, TestTable, wrapped_formula
from refimpl.estimation import inputs
from refimpl.estimation.regression import RegressionFit
from refimpl.estimation.sweep import Sweep
from refimpl.exact.arithmetic import Arithmetic, Number, precision
from refimpl.exact.rounding import FINE, TO_DOUBLE
from refimpl.exact.surd import Surd, ball
from refimpl.models.anova.comparison import criterion_beside
from refimpl.models.glm.fit import GlmFit
from refimpl.models.step.spec import DIRECTIONS
from refimpl.spec.errors import InputError

MAX_COLUMNS = 500
MAX_STEPS = 1_000
_NONE = "<none>"


@dataclass(frozen=True)
class Step:
    """A model on the path. `table` ranks its neighbours; it is None where none were compared."""

    change: str  # such as "- age"; empty at the start
    formula: str
    df_residual: int
    deviance: float
    criterion: float
    df: float  # the change in the residual degrees of freedom
    gain: float  # the size of the change in the deviance
    table: TestTable | None


class Path(tuple[Step, ...]):
    """Its printout is R's trace."""

    @property
    def anova(self) -> Table:
        """A row for each step. R: `step(fit)$anova`."""
        fields = {"Step": "change", "Df": "df", "Deviance": "gain", "Resid. Df": "df_residual"}
        fields |= {"Resid. Dev": "deviance", "AIC": "criterion"}
        return Table({name: [getattr(s, field) for s in self] for name, field in fields.items()})

    def __repr__(self) -> str:
        return "\n".join(map(_traced, self))


def _traced(step: Step) -> str:
    shown = round(step.criterion, 2) if math.isfinite(step.criterion) else step.criterion
    title = f"{'Step' if step.change else 'Start'}:  AIC={numbers.single(shown, 7)}"
    table = "\n" if step.table is None else f"{step.table!r}\n"
    return f"{title}\n{wrapped_formula(step.formula)}\n{table}"


class Move(NamedTuple):
    label: str  # such as "- age" or "+ age:sex"
    term: Any
    columns: Sequence[int]  # of the model that it leads to


class Space(Protocol):
    """A current model and its neighbours, all made of columns of the data of `pool`."""

    pool: RegressionFit
    columns: Sequence[int]
    formula: Any  # it prints as one

    def deletions(self) -> list[Move]: ...
    def additions(self) -> list[Move]: ...
    def make(self, move: Move) -> None: ...
    def fit(self) -> RegressionFit:
        """The current model, as a fit of its own."""


def require_searchable(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"the upper scope has {n_columns:,} columns, and step searches at most "
            f"{MAX_COLUMNS}; narrow the scope"
        )


def search(space: Space, direction: str, k: Any) -> Path:
    """Move to the best neighbour while it is strictly better. `space` ends at the model chosen."""
    inputs.choose("direction", direction, DIRECTIONS)
    penalty = inputs.real("k", k)
    if penalty < 0:
        raise InputError(f"k is the penalty for each coefficient and cannot be negative; it is {k}")
    return Path(tracked(_Search(space, direction, penalty).steps(), "Steps"))


@dataclass
class _Candidate:
    """Its numbers are correctly rounded, so two that differ are in the order of the true values."""

    move: Move
    pool: RegressionFit
    rank: int = 0
    gain: float = math.nan
    deviance: float = math.nan
    criterion: float = math.nan

    @cached_property
    def fit(self) -> RegressionFit:
        return self.pool.submodel(self.move.columns)

    @cached_property
    def exact_rss(self) -> fmpq:
        data = self.pool.data
        return data.sums.regress(data.response, self.fit.kept)[1]


class _Search:
    def __init__(self, space: Space, direction: str, k: fmpq) -> None:
        self.space, self.direction, self.k = space, direction, k
        self.pool = pool = space.pool
        self.generalised = isinstance(pool, GlmFit)
        linear = not isinstance(pool, GlmFit) or pool.is_linear
        self.sweep = Sweep(pool.data.aliasing, pool.data.response) if linear else None
        self.current = _Candidate(Move(_NONE, None, space.columns), pool)
        self._measure_by_fitting(self.current)

    def steps(self) -> Iterator[Step]:
        step = self._record("", math.nan, math.nan)
        for _ in range(MAX_STEPS + 1):
            best, table = self._best() if step.criterion > -math.inf else (None, None)
            yield replace(step, table=table)
            if best is None or not self._arrive(best):
                return
            df = self.pool.data.n - best.rank - step.df_residual
            step = self._record(best.move.label, df, best.gain)
        raise InputError(f"the search has not ended after {MAX_STEPS:,} steps, which is the limit")

    def _record(self, change: str, df: float, gain: float) -> Step:
        own, formula = self.current, str(self.space.formula)
        df_residual = self.pool.data.n - own.rank
        return Step(change, formula, df_residual, own.deviance, own.criterion, df, gain, None)

    def _best(self) -> tuple[_Candidate | None, TestTable | None]:
        own = self.current
        if self.sweep:
            self.sweep.move_to(own.fit.kept if self._has_aliased() else own.move.columns)
        deletions = self._measured(self.space.deletions() if self.direction != "forward" else [])
        # As in R, a term that adds nothing to the rank leaves first, without a table.
        for candidate in reversed(deletions):
            if candidate.rank == own.rank:
                return candidate, None
        additions = self._measured(self.space.additions() if self.direction != "backward" else [])
        if not deletions + additions:
            return None, None
        ranked = [own, *deletions, *(each for each in additions if each.rank != own.rank)]
        ranked.sort(key=cmp_to_key(self._compare))  # stable, which is the rule for ties
        return None if ranked[0] is own else ranked[0], self._table(ranked)

    def _has_aliased(self) -> bool:
        return self.current.rank < len(self.current.move.columns)

    def _arrive(self, best: _Candidate) -> bool:
        """With an estimated dispersion the table only approximates the criterion, which decides."""
        if math.isnan(best.gain):
            best.gain = self._gain(best)
        before, new = self.current, replace(best, move=best.move._replace(label=_NONE))
        new.gain = math.nan
        if not self.sweep:
            new.fit = best.fit
            new.criterion = float(TO_DOUBLE.settle(partial(self._own_criterion, new)))
            if new.rank != before.rank and self._order(self._own_criterion, new, before) >= 0:
                return False
        self.space.make(best.move)
        self.current = new
        return True

    def _measured(self, moves: list[Move]) -> list[_Candidate]:
        candidates = [_Candidate(move, self.pool) for move in moves]
        unswept = [
            c for c in candidates if not (self.sweep and self._measure_by_sweep(c, self.sweep))
        ]
        for candidate in tracked(unswept, "Models in this step"):
            self._measure_by_fitting(candidate)
        return candidates

    def _measure_by_sweep(self, candidate: _Candidate, sweep: Sweep) -> bool:
        old, new = set(self.current.move.columns), set(candidate.move.columns)
        if not (old < new or (new < old and not self._has_aliased())):
            return False
        rank, n = self.current.rank + len(new) - len(old), self.pool.data.n
        with precision(sweep.bits):
            fall = sweep.fall(list(old ^ new))
            if fall is None:
                return False
            rss = sweep.rss - fall
            criterion = n * (rss / n).log() + arb(self.k * rank) + self._constant
            values = [TO_DOUBLE.of(value) for value in (fall, rss, criterion)]
        if None in values:
            return False
        candidate.rank, candidate.gain = rank, abs(values[0])
        candidate.deviance, candidate.criterion = values[1:]
        return True

    @cached_property
    def _constant(self) -> Number:
        """A Gaussian GLM's criterion is the whole AIC, of which a linear model's leaves this out."""
        if not isinstance(self.pool, GlmFit):
            return 0
        arithmetic, k = FINE, Surd(self.k)
        with precision(arithmetic.bits):
            fits = self.pool, self.pool.linear
            whole, part = (fit.solution(arithmetic).criterion(k) for fit in fits)
            return ball(whole) - ball(part)

    def _own_criterion(self, candidate: _Candidate, arithmetic: Arithmetic) -> Number:
        return candidate.fit.solution(arithmetic).criterion(Surd(self.k))

    def _criterion(self, candidate: _Candidate, arithmetic: Arithmetic) -> Number:
        """As the current model's table has it."""
        if candidate is self.current:
            return self._own_criterion(candidate, arithmetic)
        own, other = (each.fit.solution(arithmetic) for each in (self.current, candidate))
        return criterion_beside(self.pool, own, other, Surd(self.k))

    def _measure_by_fitting(self, candidate: _Candidate) -> None:
        def numbers(arithmetic: Arithmetic) -> list[Number]:
            deviance = candidate.fit.solution(arithmetic).deviance
            return [deviance, self._criterion(candidate, arithmetic)]

        candidate.rank = len(candidate.fit.kept)
        candidate.deviance, candidate.criterion = TO_DOUBLE.settle(numbers).tolist()
        # A GLM's table has no gains, and a small one would take a second, finer proof.
        if candidate is not self.current and not self.generalised:
            candidate.gain = self._gain(candidate)

    def _gain(self, candidate: _Candidate) -> float:
        if self._spans_the_same(candidate):
            return 0.0
        own, other = self.current.fit.solution, candidate.fit.solution
        return abs(float(TO_DOUBLE.settle(lambda each: own(each).deviance - other(each).deviance)))

    def _spans_the_same(self, candidate: _Candidate) -> bool:
        """Then the gain is exactly zero, which balls would show only at the highest precision."""
        kept = self.current.fit.kept
        if len(kept) != candidate.rank:
            return False
        both = list(dict.fromkeys([*kept, *candidate.fit.kept]))
        return len(self.pool.data.sums.independent(both)) == len(kept)

    def _compare(self, one: _Candidate, other: _Candidate) -> int:
        first, second = (
            math.inf if math.isnan(each.criterion) else each.criterion for each in (one, other)
        )
        if first != second or math.isinf(first):
            return _sign(first, second)
        if self.sweep and (one.rank == other.rank or not self.k):
            return _sign(one.exact_rss, other.exact_rss)
        return self._order(self._criterion, one, other)

    def _order(self, value: Callable[[_Candidate, Arithmetic], Number], *pair: _Candidate) -> int:
        # Linear models of unequal rank never tie: e to a rational power other than 0 is not rational.
        for arithmetic in TO_DOUBLE.ladder if self.sweep else TO_DOUBLE.ladder[:3]:
            with precision(arithmetic.bits):
                if sign := _sign(*(ball(value(each, arithmetic)) for each in pair)):
                    return sign
        return 0

    def _table(self, ranked: list[_Candidate]) -> TestTable:
        own = self.current
        columns = {"Df": [math.nan if c is own else float(abs(c.rank - own.rank)) for c in ranked]}
        if not self.generalised:
            columns["Sum of Sq"] = [c.gain for c in ranked]
        columns["Deviance" if self.generalised else "RSS"] = [c.deviance for c in ranked]
        columns["AIC"] = [c.criterion for c in ranked]
        return TestTable(columns, [c.move.label for c in ranked])


def _sign(first: Any, second: Any) -> int:
    return int(first > second) - int(first < second)
