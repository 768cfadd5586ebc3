"""The best subsets of a linear model's columns. R: `leaps::regsubsets` and its summary."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from flint import arb_mat
from numpy.typing import NDArray

from refimpl.display import numbers
from refimpl.display.summary import Text
from refimpl.display.table import Table, grid
from refimpl.estimation import inputs
from refimpl.estimation.fit import ExactFit, Values
from refimpl.estimation.linear_data import ONES
from refimpl.exact.arithmetic import Arithmetic, Number, log
from refimpl.exact.caching import cached_method
from refimpl.exact.rounding import Rounding
from refimpl.exact.surd import Surd
from refimpl.models.lm.fit import LinearFit, lm_fit
from refimpl.models.lm.formulas import LinearFormulas
from refimpl.models.subsets.search import SubsetSearch
from refimpl.models.subsets.spec import SEARCHES, SubsetsProblem
from refimpl.spec.errors import InputError

MAX_EXHAUSTIVE = 40
MAX_STEPWISE = 300
MAX_NBEST = 1000
STATISTICS = {"rss": "RSS", "r_squared": "R2", "adj_r_squared": "adj. R2", "cp": "Cp", "bic": "BIC"}


class SubsetFormulas(LinearFormulas):
    """One subset's statistics, in any arithmetic. `full` is the model with every column."""

    def __init__(self, full: LinearFormulas, rank: int, rss: Number, log_n: Number) -> None:
        self.n, self.intercept, self.tss = full.n, full.intercept, full.tss
        self._full, self.rank, self.rss, self._log_n = full, rank, rss, log_n

    @property
    def cp(self) -> Number:
        return self.rss / self._full.variance + (2 * self.rank - self.n)

    @property
    def bic(self) -> Number:
        """As in leaps, it is measured from the null model's RSS."""
        return self.n * log(self.rss / self.tss) + self.rank * self._log_n


class Subsets(ExactFit):
    """A row for each subset, by size and then by RSS. `which` marks its columns among `names`."""

    model = "subsets"
    rss: Values
    r_squared: Values
    adj_r_squared: Values
    cp: Values
    bic: Values

    def __init__(
        self,
        full: LinearFit,
        method: str = "exhaustive",
        nbest: int = 1,
        nvmax: int | None = None,
        force_in: str | Iterable[str] = (),
        force_out: str | Iterable[str] = (),
    ) -> None:
        self.method = inputs.choose("method", method, SEARCHES)
        candidates = [j for j in full.columns if j != ONES]
        forced, barred = _named(full, "force_in", force_in), _named(full, "force_out", force_out)
        if both := sorted(forced & barred):
            raise InputError(f"{full.data.names[both[0]]} is forced both in and out")
        free = [j for j in candidates if j not in forced | barred]
        if not free:
            raise InputError("there is no column to choose: the model has none, or all are forced")
        if method == "exhaustive":
            advice = "; force some in or out, or use method='forward' or 'backward'"
            inputs.require_at_most(len(free), MAX_EXHAUSTIVE, "an exhaustive search", advice)
        inputs.require_at_most(len(free), MAX_STEPWISE, f"a {method} search")
        nbest = inputs.whole("nbest", nbest, 1, MAX_NBEST)
        if nvmax is not None and (not inputs.is_whole(nvmax) or nvmax <= len(forced)):
            raise InputError(
                f"nvmax counts forced columns, so must be a whole number above {len(forced)}, "
                f"not {nvmax!r}"
            )
        self.full = full.submodel([j for j in full.columns if j not in barred]) if barred else full
        inputs.require_independent(self.full, "regsubsets")

        data, fixed = full.data, [ONES] * full.intercept + sorted(forced)
        largest = len(free) if nvmax is None else min(len(free), nvmax - len(forced))
        search = SubsetSearch(data.sums, data.response, fixed, free, nbest, largest)
        self._chosen = [sorted([*fixed, *subset]) for subset in getattr(search, method)()]
        self.names = [data.names[j] for j in candidates]
        self.which = np.array([[j in columns for j in candidates] for columns in self._chosen])
        self.size = self.which.sum(axis=1)

    def evaluate(self, name: str, rounding: Rounding) -> NDArray[Any]:
        def statistics(arithmetic: Arithmetic, rows: NDArray[np.intp]) -> Number:
            if name == "which":
                return arithmetic.array(self.which[rows] * 1.0)
            return np.array([getattr(self._solve(row, arithmetic), name) for row in rows], object)

        return rounding.settle_rows(statistics, np.arange(len(self._chosen)))

    @cached_method()
    def _solve(self, row: int, arithmetic: Arithmetic) -> SubsetFormulas:
        columns, full = self._chosen[row], self.full.solution(arithmetic)
        return SubsetFormulas(full, len(columns), self._rss(columns, arithmetic), log(full.n))

    @cached_method()
    def _sums(self, arithmetic: Arithmetic) -> Number:
        return arithmetic.array(self.full.data.sums.entries)

    def _rss(self, columns: list[int], arithmetic: Arithmetic) -> Number:
        """By one solve, which is cheaper than a fit's inverse; exactly if it may be zero."""
        sums, response = self.full.data.sums, self.full.data.response
        if not arithmetic.rational:
            rows = self._sums(arithmetic)[columns]
            gram, products = (arb_mat(rows[:, part].tolist()) for part in (columns, [response]))
            coef = gram.solve(products, nonstop=True, algorithm="lu")
            rss = sums.entries[response, response] - (products.transpose() * coef)[0, 0]
            if rss > 0:
                return rss
        return Surd(sums.regress(response, columns)[1])

    def columns(self, row: int) -> list[str]:
        """The names of one subset's columns."""
        return [name for name, within in zip(self.names, self.which[row], strict=True) if within]

    def tidy(self) -> Table:
        """R: `broom::tidy`, with the size and the RSS too."""
        marks = {name: self.which[:, j] for j, name in enumerate(self.names)}
        statistics = {f".{name}": getattr(self, name) for name in STATISTICS}
        return Table({".size": self.size} | marks | statistics)

    def summary(self) -> Text:
        cells = {
            label: numbers.column(getattr(self, name).tolist(), 4)
            for name, label in STATISTICS.items()
        }
        marks = {
            name: ["*" if within else "" for within in self.which[:, j]]
            for j, name in enumerate(self.names)
        }
        sizes = self.size.tolist()
        rows = [f"{size} ({k - sizes.index(size) + 1})" for k, size in enumerate(sizes)]
        heading = f"Subset selection, {self.method}: {self.full.source.formula}"
        return Text("\n".join([heading, "", *grid(rows, marks), "", *grid(rows, cells, 2)]))

    def __repr__(self) -> str:
        return str(self.summary())


def _named(fit: LinearFit, argument: str, names: str | Iterable[str]) -> set[int]:
    """The columns of some terms, or single columns."""
    if not isinstance(names, Iterable):
        raise InputError(f"{argument} must name terms or columns, not {names!r}")
    known: dict[str, tuple[int, ...]] = {fit.data.names[j]: (j,) for j in fit.columns if j != ONES}
    known |= {term.label: term.columns for term in fit.source.terms}
    listed = [names] if isinstance(names, str) else names
    return {j for name in listed for j in known[inputs.choose("term", name, known)]}


def exact(problem: SubsetsProblem) -> Subsets:
    return Subsets(
        lm_fit(problem.X, problem.y, problem.weights, intercept=problem.intercept), problem.method
    )
