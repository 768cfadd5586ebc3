"""Analysis of variance: sums of squares of types I, II and III. R: `anova` and `car::Anova`."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refimpl.display.table import TestTable
from refimpl.estimation import inputs
from refimpl.estimation.fit import ExactFit, Scalar, Values
from refimpl.estimation.linear_data import INTERCEPT_NAME, ONES
from refimpl.estimation.regression import RegressionFit
from refimpl.estimation.source import ModelTerm
from refimpl.exact.arithmetic import Arithmetic, Number
from refimpl.exact.distributions import chi_squared_tail, f_tail
from refimpl.exact.rounding import Rounding
from refimpl.models.anova.spec import AnovaProblem
from refimpl.models.lm.fit import LinearFit, lm_fit
from refimpl.spec.errors import InputError
from refimpl.spec.quantities import SCALAR

TYPES = {1: "I", 2: "II", 3: "III"}


def nested_pairs(
    fit: RegressionFit, type: int, with_intercept: bool = False
) -> dict[str, tuple[Any, Any]]:
    """For each term, the models without and with it that a type of test compares."""
    terms = fit.source.terms
    if type == 3 and fit.aliased.any():
        raise InputError("type III tests need a model with no aliased coefficients")

    @cache
    def without(dropped: frozenset[int]) -> RegressionFit:
        return fit.submodel([j for j in fit.columns if j not in dropped]) if dropped else fit

    pairs = {}
    if type == 3 and with_intercept and fit.intercept:
        pairs[INTERCEPT_NAME] = without(frozenset({ONES})), fit
    for k, term in enumerate(terms):
        absent = {1: terms[k + 1 :], 2: [t for t in terms if t.label in term.within], 3: []}[type]
        others = frozenset(j for other in absent for j in other.columns)
        pairs[term.label] = without(others.union(term.columns)), without(others)
    return pairs


def f_test(gain: Number, df: int, variance: Number, residual_df: float) -> tuple[Number, Number]:
    """The F statistic and p-value of a fall in the residual sum of squares or the deviance."""
    statistic = gain / df / variance
    if residual_df == math.inf:
        return statistic, chi_squared_tail(statistic * abs(df), abs(df))
    return statistic, f_tail(statistic, abs(df), int(residual_df))


class Anova(ExactFit):
    """The tests of a linear model's terms. They use its cross-products, and no pass over the rows."""

    model = "anova"
    df: Values
    df_residual: Scalar
    sum_sq: Values
    rss: Scalar
    mean_sq: Values
    f_statistic: Values
    p_value: Values

    def __init__(self, fit: LinearFit, type: int = 1, with_intercept: bool = False) -> None:
        self._fit, self._type = fit, type
        pairs = nested_pairs(fit, type, with_intercept)
        # As in R, a term that is wholly aliased has no row.
        self._pairs = {
            k: (a, b) for k, (a, b) in pairs.items() if len(b.kept) > len(a.kept) or type > 1
        }
        self.names = list(self._pairs)

    def evaluate(self, name: str, rounding: Rounding) -> NDArray[Any]:
        if name in ("rss", "df_residual"):
            return self._fit.evaluate(name, rounding)
        return rounding.settle(
            lambda arithmetic: [self._row(*pair, arithmetic, name) for pair in self._pairs.values()]
        )

    def _row(
        self, smaller: LinearFit, larger: LinearFit, arithmetic: Arithmetic, name: str
    ) -> Number:
        df = len(larger.kept) - len(smaller.kept)
        if name == "df" or df == 0:
            return df if name == "df" else math.nan
        gain = smaller.solution(arithmetic).rss - larger.solution(arithmetic).rss
        if name in ("sum_sq", "mean_sq"):
            return gain if name == "sum_sq" else gain / df
        full = self._fit.solution(arithmetic)
        return f_test(gain, df, full.variance, full.df_residual)[name == "p_value"]

    def table(self) -> "AnovaTable":
        fit, rows = self._fit, [*self.names, "Residuals"]
        mean_square = fit.settle(lambda solution: solution.variance, SCALAR)
        columns = {
            "Df": [*self.df, fit.df_residual],
            "Sum Sq": [*self.sum_sq, fit.rss],
            "Mean Sq": [*self.mean_sq, float(mean_square)],
            "F value": [*self.f_statistic, math.nan],
            "Pr(>F)": [*self.p_value, math.nan],
        }
        title = "Analysis of Variance Table"
        if self._type > 1:
            title = f"Anova Table (Type {TYPES[self._type]} tests)"
            columns = {name: columns[name] for name in ("Sum Sq", "Df", "F value", "Pr(>F)")}
        table = AnovaTable(columns, rows, f"{title}\n\nResponse: {fit.source.response}")
        table.tests = self
        return table


class AnovaTable(TestTable):
    """R's table. The glossary's quantities for the terms are its attributes."""

    tests: Anova

    def __getattr__(self, name: str) -> Any:
        if name == "tests" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.tests, name)


def factorial_fit(y: Any, group: Any, block: Any = None) -> LinearFit:
    """y ~ group, or y ~ group * block, with sum contrasts."""
    y = inputs.vector("y", y)
    blocks = {"group": _sum_contrasts(inputs.codes("group", group, len(y)))}
    if block is not None:
        blocks["block"] = _sum_contrasts(inputs.codes("block", block, len(y)))
        products = blocks["group"][:, None] * blocks["block"][:, :, None]
        blocks["group:block"] = products.reshape(len(y), -1)
    fit = lm_fit(np.hstack(list(blocks.values())), y)
    ends = np.cumsum([1, *(columns.shape[1] for columns in blocks.values())]).tolist()
    interactions = frozenset(blocks.keys() & {"group:block"})
    fit.source.terms = [
        ModelTerm(label, tuple(range(ends[k], ends[k + 1])), interactions - {label})
        for k, label in enumerate(blocks)
    ]
    return fit


def _sum_contrasts(codes: NDArray[np.intp]) -> NDArray[np.int8]:
    last = codes.max()
    return np.vstack([np.eye(last, dtype=np.int8), np.full(last, -1, np.int8)])[codes]


def exact(problem: AnovaProblem) -> Anova:
    return Anova(factorial_fit(problem.y, problem.group, problem.block), problem.ss_type)
