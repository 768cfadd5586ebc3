"""Inference from sandwich covariances. R: `sandwich::vcovHC`, `vcovCL` and `lmtest::coeftest`."""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import cached_property
from numbers import Real
from operator import methodcaller
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from refimpl.display.summary import coefficient_table
from refimpl.estimation import inputs
from refimpl.estimation.fit import ExactFit, Values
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
# Given an arithmetic and whether only the diagonal is wanted, the covariance.
Sandwich = Callable[[Arithmetic, bool], Number]


class Coeftest(ExactFit):
    model = "lm"
    coef: Values
    vcov: Values
    se: Values
    statistic: Values
    p_value: Values
    conf_int: Values

    def __init__(self, fit: Any, title: str, sandwich: Sandwich, df: float | None) -> None:
        if df is not None and not _is_df(df):
            raise InputError(f"df must be a positive whole number or infinity, not {df!r}")
        self._fit, self._title, self._sandwich, self.names = fit, title, sandwich, fit.names
        self.df = fit.sandwich_df if df is None else df

    @classmethod
    def heteroskedastic(cls, fit: Any, type: str, df: float | None) -> Self:
        kind = TYPES[inputs.choose("type", str(type).upper(), TYPES)]

        def sandwich(arithmetic: Arithmetic, diagonal: bool) -> Number:
            formula = methodcaller("sandwich_diagonal" if diagonal else "sandwich", kind)
            total = fit.total(formula, arithmetic, kind > 1)
            return fit.solution(arithmetic).corrected(kind, total)

        return cls(fit, type.upper(), sandwich, df)

    @classmethod
    def clustered(cls, fit: Any, codes: NDArray[np.intp], df: float | None) -> Self:
        rows = fit.data.weighted_rows
        rows = rows[np.argsort(codes[rows], kind="stable")]
        starts = np.flatnonzero(np.diff(codes[rows], prepend=-1))
        # Blocks of whole clusters.
        firsts = np.flatnonzero(np.diff(starts // fit.rows.block_rows, prepend=-1))[1:]
        pieces = zip(np.split(rows, starts[firsts]), np.split(starts, firsts), strict=True)
        blocks = [(some, methodcaller("cluster_sandwich", runs - runs[0])) for some, runs in pieces]

        def sandwich(arithmetic: Arithmetic, diagonal: bool) -> Number:
            if fit.degenerate:  # every sandwich is then zero, or undefined
                total = fit.total(methodcaller("sandwich", 0), arithmetic, False)
            else:
                total = fit.rows.total_of(blocks, arithmetic)
            corrected = fit.solution(arithmetic).corrected_for_clusters(len(starts), total)
            return corrected.diagonal() if diagonal else corrected

        return cls(fit, f"{len(starts)} clusters", sandwich, df)

    def quantities(self) -> list[str]:
        return ["coef", "vcov", "se", "statistic", "p_value", "conf_int"]

    def evaluate(self, name: str, rounding: Rounding) -> NDArray[Any]:
        return self._settle(
            lambda formulas: getattr(formulas, name), MODELS["lm"].quantities[name].shape, rounding
        )

    def confint(self, level: float = 0.95) -> NDArray[np.float64]:
        exact = inputs.level(level)
        return self._settle(lambda f: f.intervals(f.coef, f.se, exact), INTERVALS, TO_DOUBLE)

    def __repr__(self) -> str:
        letter = "z" if self.df == math.inf else "t"
        table = coefficient_table(self.names, self, self._fit.aliased, letter)
        return "\n".join([f"{letter} test of coefficients ({self._title}):", "", *table])

    def _settle(
        self, formula: Callable[["_Formulas"], Number], shape: Shape, rounding: Rounding
    ) -> NDArray[Any]:
        values = rounding.settle(lambda arithmetic: formula(self._formulas(arithmetic)))
        return np.asarray(self._fit.with_aliased(values, shape, rounding))

    @cached_method()
    def _formulas(self, arithmetic: Arithmetic) -> "_Formulas":
        return _Formulas(self._fit.solution(arithmetic).coef, self._sandwich, arithmetic, self.df)


def _is_df(df: Any) -> bool:
    return isinstance(df, Real | Decimal) and (df == math.inf or 0 < float(df) == float(df) // 1)


class _Formulas(Wald):
    def __init__(self, coef: Number, sandwich: Sandwich, arithmetic: Arithmetic, df: float) -> None:
        self.coef, self._sandwich, self._arithmetic = coef, sandwich, arithmetic
        self.test_df = df

    @cached_property
    def vcov(self) -> Number:
        return self._sandwich(self._arithmetic, False)

    @property
    def variances(self) -> Number:
        return self._sandwich(self._arithmetic, True)

    @cached_property
    def se(self) -> Number:
        """A variance may be exactly zero, and in a GLM its ball then always reaches below zero."""
        return signed_root(self.variances, Surd.of(1))
