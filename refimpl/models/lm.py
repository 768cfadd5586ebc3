"""The linear model, exactly. R: `lm` and `summary.lm`."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
from flint import arb
from numpy.typing import NDArray

from refimpl.contract.errors import InputError
from refimpl.contract.glossary import GLOSSARY, Shape
from refimpl.exact.arithmetic import Arithmetic, Number, Scratch, each, precision
from refimpl.exact.rounding import TO_DOUBLE, UNROUNDED, Rounding
from refimpl.exact.surd import Surd
from refimpl.models import inputs
from refimpl.models.fit import Fit, filled
from refimpl.models.lm_data import ONES, LinearData
from refimpl.models.lm_formulas import LinearFormulas, RowFormulas
from refimpl.models.rowwise import Indices, Lift, RowWise

# R leaves rows of weight zero out of its influence measures; these are broom's values for them.
_AT_WEIGHT_ZERO = {"hat": 0.0, "cooks_distance": 0.0, "rstandard": math.nan, "rstudent": math.nan}


def lm_fit(
    X: Any,
    y: Any,
    weights: Any = None,
    offset: Any = None,
    intercept: bool = True,
    *,
    tol: float | None = None,
) -> "LinearFit":
    """Fit y on the columns of X by weighted least squares. X has no column of ones.

    Doubles are taken as the binary numbers they are; integers, fractions and decimals exactly too.
    A column is aliased if it depends on earlier ones exactly, or to within the rounding of the
    inputs; `tol=1e-7` gives R's rule instead.

    >>> fit = lm_fit([[1], [2], [4]], [1, 3, 2])
    >>> fit.coef.tolist()
    [1.5, 0.21428571428571427]
    >>> fit.exact("r_squared")
    Fraction(3, 28)
    >>> fit.digits("sigma", 30)
    Decimal('1.33630620956212192342276740440')
    """
    if not isinstance(intercept, bool | np.bool_):
        raise InputError(f"intercept must be True or False, not {intercept!r}")
    y = inputs.vector("y", y)
    predictors = inputs.predictors(X, len(y))
    weights = None if weights is None else inputs.vector("weights", weights, len(y))
    offset = None if offset is None else inputs.vector("offset", offset, len(y))
    data = LinearData(predictors, y, weights, offset, tol)
    return LinearFit(data, range(0 if intercept else 1, len(predictors) + 1))


class Solution(LinearFormulas):
    """The normal equations, solved in one arithmetic."""

    def __init__(self, data: LinearData, kept: list[int], arithmetic: Arithmetic) -> None:
        self._data, self._kept, self._arithmetic = data, kept, arithmetic
        self.n, self.rank, self.intercept = data.n, len(kept), ONES in kept
        sums, response = data.sums, data.response
        squares = sums.entries[response, response]
        self.tss = Surd(sums.centred(response, response, ONES) if self.intercept else squares)
        self.log_two_pi = (2 * arb.pi()).log()
        if not arithmetic.rational:
            products = arithmetic.array(sums.entries[kept, response])
            self.coef = self.cov_unscaled @ products
            self.rss = arb(squares) - self.coef @ products
        # A perfect fit is settled at once, which spares an exact inverse for each infinite t.
        if arithmetic.rational or not self.rss > 0:
            coef, rss = sums.regress(response, kept)
            self.rss = Surd(rss)
            if arithmetic.rational:
                self.coef = arithmetic.array(np.array(coef, dtype=object))

    @cached_property
    def cov_unscaled(self) -> Number:
        return self._data.sums.inverse(self._kept, self._arithmetic)

    @cached_property
    def log_weights(self) -> Number:
        return self._data.log_weights(self._arithmetic)


class LinearFit(Fit):
    """A linear model. `names` labels the coefficients; those of aliased columns are NaN."""

    model = "lm"

    def __init__(self, data: LinearData, columns: Sequence[int]) -> None:
        self.data, self.columns = data, list(columns)
        self.names = [data.names[j] for j in columns]
        self.kept = data.aliasing.kept(columns)
        self.aliased = np.array([j not in self.kept for j in columns], dtype=bool)
        self._solutions: dict[Arithmetic, Solution] = Scratch()
        self.rows = RowWise(self._row_formulas, len(self.kept))

    def __repr__(self) -> str:
        terms = ", ".join(
            f"{name}={value:.7g}" for name, value in zip(self.names, self.coef, strict=True)
        )
        return f"<lm on {self.data.n} rows: {terms}>"

    def solution(self, arithmetic: Arithmetic) -> Solution:
        if arithmetic not in self._solutions:
            self._solutions[arithmetic] = Solution(self.data, self.kept, arithmetic)
        return self._solutions[arithmetic]

    def evaluate(self, name: str, rounding: Rounding) -> NDArray[Any]:
        shape = GLOSSARY[self.model][name].shape
        if shape is Shape.ROWS:
            return self._per_row(name, rounding)
        if name.startswith("se_hc"):
            values = rounding.settle(
                lambda arithmetic: self._sandwich_se(int(name[-1]), arithmetic)
            )
        else:
            values = rounding.settle(lambda arithmetic: getattr(self.solution(arithmetic), name))
        return self.with_aliased(values, shape, rounding)

    def with_aliased(self, values: NDArray[Any], shape: Shape, rounding: Rounding) -> NDArray[Any]:
        """Spread values for the kept columns over all of them."""
        if shape is Shape.SCALAR or not self.aliased.any():
            return values
        spread = filled(shape.dimensions(0, len(self.names)), rounding)
        kept = ~self.aliased
        spread[np.ix_(kept, kept) if shape is Shape.MATRIX else kept] = values
        return spread

    @cached_property
    def perfect(self) -> bool:
        """Whether every residual of positive weight is exactly zero."""
        with precision(TO_DOUBLE.ladder[0].bits):
            rss = self.solution(TO_DOUBLE.ladder[0]).rss
        return isinstance(rss, Surd) and rss == 0

    @cached_property
    def _has_unit_leverage(self) -> bool:
        suspects = np.flatnonzero(self.hat == 1)
        if not len(suspects) or self.df_residual == 0:
            return bool(len(suspects))
        return bool((self.rows.each(attrgetter("hat"), suspects, UNROUNDED) == 1).any())

    def _per_row(self, name: str, rounding: Rounding) -> NDArray[Any]:
        if name not in _AT_WEIGHT_ZERO:
            return self.rows.each(attrgetter(name), np.arange(self.data.n_rows), rounding)
        rows = self.data.weighted_rows
        values = filled((self.data.n_rows,), rounding, _AT_WEIGHT_ZERO[name])
        # Known to be 0 / 0 in every row, which only the slowest arithmetic would confirm.
        if (name != "hat" and self.perfect) or (name == "rstudent" and self.df_residual == 1):
            values[rows] = filled((), rounding)[()]
        else:
            values[rows] = self.rows.each(
                lambda block: _finite(getattr(block, name)), rows, rounding
            )
        return values

    def sandwich(
        self, kind: int, formula: Callable[[RowFormulas], Number], arithmetic: Arithmetic
    ) -> Number:
        """The sum of a formula over the rows, unless the sandwich of this kind is degenerate."""
        undefined = kind > 1 and arithmetic != TO_DOUBLE.ladder[0] and self._has_unit_leverage
        if undefined or self.perfect:
            factor = Surd.of(math.nan if kind > 1 and self._has_unit_leverage else 0)
            return self.rows.total(formula, self.data.weighted_rows[:0], arithmetic) + factor
        return self.rows.total(formula, self.data.weighted_rows, arithmetic)

    def _sandwich_se(self, kind: int, arithmetic: Arithmetic) -> Number:
        total = self.sandwich(kind, lambda block: block.sandwich_diagonal(kind), arithmetic)
        return self.solution(arithmetic).sandwich_se(kind, total)

    def _row_formulas(self, arithmetic: Arithmetic, lift: Lift, rows: Indices) -> RowFormulas:
        data = self.data
        columns = data.columns.take(rows)
        return RowFormulas(
            self.solution(arithmetic),
            design=lift(columns.select(self.kept)),
            y=lift(columns.select([data.y]))[:, 0],
            offset=0 if data.offset is None else lift(columns.select([data.offset]))[:, 0],
            weights=1 if data.weights is None else lift(data.weights.take(rows))[:, 0],
        )


def _finite(values: Number) -> Number:
    """As in R, a studentized residual is undefined where the other rows fit perfectly."""
    if not isinstance(values, np.ndarray):
        return values
    return each(
        lambda v: Surd(math.nan) if isinstance(v, Surd) and not v.is_finite() else v, values
    )
