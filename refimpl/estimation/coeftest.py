"""Inference from sandwich covariances. R: `sandwich::vcovHC`, `vcovCL` and `lmtest::coeftest`."""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import cached_property, partial
from numbers import Real
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refimpl.display.summary import coefficient_table
from refimpl.estimation import inputs
from refimpl.estimation.fit import ExactFit, Values
from refimpl.estimation.rowwise import Formula
from refimpl.estimation.sandwich import KINDS
from refimpl.estimation.wald import Wald
from refimpl.exact.arithmetic import Arithmetic, Number, signed_root
from refimpl.exact.caching import cached_method
from refimpl.exact.rounding import TO_DOUBLE, Rounding
from refimpl.exact.surd import Surd
from refimpl.spec.errors import InputError
from refimpl.spec.model import MODELS
from refimpl.spec.quantities import INTERVALS, Shape

TYPES = {name.upper(): kind for name, kind in KINDS.items()}


class Coeftest(ExactFit):
    model = "lm"
    coef: Values
    vcov: Values
    se: Values
    statistic: Values
    p_value: Values
    conf_int: Values

    def __init__(self, fit: Any, type: str | None, cluster: Any, df: float | None) -> None:
        self._fit, self.names, self.df = fit, fit.names, fit.sandwich_df if df is None else df
        self._n_clusters = 0
        if cluster is None:
            self._title = inputs.choose("type", str(type or "HC3").upper(), TYPES)
        elif type is None:
            self._group(inputs.codes("cluster", fit.source.grouping(cluster), fit.data.n_rows))
        else:
            raise InputError("give either a type or clusters, not both")
        if df is not None and not _is_df(df):
            raise InputError(f"df must be a positive whole number or infinity, not {df!r}")

    def _group(self, codes: NDArray[np.intp]) -> None:
        """Sort the rows into blocks of whole clusters."""
        rows = self._fit.data.weighted_rows
        rows = rows[np.argsort(codes[rows], kind="stable")]
        starts = np.flatnonzero(np.diff(codes[rows], prepend=-1))
        firsts = np.flatnonzero(np.diff(starts // self._fit.rows.block_rows, prepend=-1))[1:]
        pieces = zip(np.split(rows, starts[firsts]), np.split(starts, firsts), strict=True)
        self._blocks = [(some, methodcaller("cluster_sandwich", at - at[0])) for some, at in pieces]
        self._n_clusters, self._title = len(starts), f"{len(starts)} clusters"

    def _sandwich(self, arithmetic: Arithmetic, diagonal: bool) -> Number:
        fit = self._fit
        if not self._n_clusters:
            kind = TYPES[self._title]
            formula = methodcaller("sandwich_diagonal" if diagonal else "sandwich", kind)
            total = fit.total(formula, arithmetic, kind > 1)
            return fit.solution(arithmetic).corrected(kind, total)
        if fit.degenerate:  # every sandwich is then zero, or undefined
            total = fit.total(methodcaller("sandwich", 0), arithmetic, False)
        else:
            total = fit.rows.total_of(self._blocks, arithmetic)
        corrected = fit.solution(arithmetic).corrected_for_clusters(self._n_clusters, total)
        return corrected.diagonal() if diagonal else corrected

    def quantities(self) -> list[str]:
        return ["coef", "vcov", "se", "statistic", "p_value", "conf_int"]

    def evaluate(self, name: str, rounding: Rounding) -> NDArray[Any]:
        return self._settle(attrgetter(name), MODELS["lm"].quantities[name].shape, rounding)

    def confint(self, level: float = 0.95) -> NDArray[np.float64]:
        exact = inputs.level(level)
        return self._settle(lambda f: f.intervals(f.coef, f.se, exact), INTERVALS, TO_DOUBLE)

    def __repr__(self) -> str:
        letter = "z" if self.df == math.inf else "t"
        table = coefficient_table(self.names, self, self._fit.aliased, letter)
        return "\n".join([f"{letter} test of coefficients ({self._title}):", "", *table])

    def _settle(self, formula: Formula, shape: Shape, rounding: Rounding) -> NDArray[Any]:
        values = rounding.settle(lambda arithmetic: formula(self._formulas(arithmetic)))
        return np.asarray(self._fit.with_aliased(values, shape, rounding))

    @cached_method()
    def _formulas(self, arithmetic: Arithmetic) -> "_Formulas":
        coef = self._fit.solution(arithmetic).tested_coef
        return _Formulas(coef, self.df, partial(self._sandwich, arithmetic))


def _is_df(df: Any) -> bool:
    return isinstance(df, Real | Decimal) and (df == math.inf or 0 < float(df) == float(df) // 1)


class _Formulas(Wald):
    def __init__(self, coef: Number, df: float, sandwich: Callable[..., Number]) -> None:
        self.coef, self.test_df, self._sandwich = coef, df, sandwich

    @cached_property
    def vcov(self) -> Number:
        return self._sandwich(diagonal=False)

    @cached_property
    def se(self) -> Number:
        """A variance may be exactly zero, and in a GLM its ball then always reaches below zero."""
        return signed_root(self._sandwich(diagonal=True), Surd.of(1))
