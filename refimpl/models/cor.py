"""Correlation and its t test, exactly. R: `cor` and `cor.test`."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refimpl.contract.errors import InputError, unknown
from refimpl.contract.problem import ALTERNATIVES, METHODS
from refimpl.exact.arithmetic import Arithmetic, Number, each, sqrt
from refimpl.exact.columns import Columns, Doubles, exact_ratio
from refimpl.exact.distributions import t_tail, t_two_tails
from refimpl.exact.rounding import Rounding
from refimpl.exact.surd import Surd
from refimpl.models import inputs
from refimpl.models.fit import Fit
from refimpl.models.sums import CrossProducts


def cor(x: Any, y: Any, method: str = "pearson", alternative: str = "two.sided") -> "Correlation":
    """Pearson's or Spearman's correlation `r`, and the `p_value` of its t test on n - 2 df.

    `alternative` is "two.sided" (or "two-sided"), "less" or "greater". Ties share their mean rank.

    >>> result = cor([1, 2, 3, 4], [1, 3, 2, 5], method="spearman")
    >>> result.exact("r"), result.p_value
    (Fraction(4, 5), 0.2)
    """
    if alternative == "two-sided":
        alternative = "two.sided"
    for kind, choice, choices in (
        ("method", method, METHODS),
        ("alternative", alternative, ALTERNATIVES),
    ):
        if choice not in choices:
            raise InputError(unknown(kind, choice, choices))
    x = inputs.vector("x", x)
    y = inputs.vector("y", y, len(x), like="x")
    ones = ("ones", np.broadcast_to(1.0, len(x)))
    columns = Columns.copy_of([ones, ("x", x), ("y", y)])
    if method == "spearman":
        columns = Columns.copy_of([ones, ("x", ranks(x)), ("y", ranks(y))])
    return Correlation(CrossProducts(columns), len(x), alternative)


def ranks(values: NDArray[Any]) -> Doubles:
    """R: `rank(values)`."""
    if values.dtype == object:  # NumPy's scalars compare inexactly with Python's numbers
        values = each(lambda value: Fraction(*exact_ratio(value)), values)
    _, group, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[group])


def correlation_p_value(r: Number, df: int, alternative: str) -> Number:
    t = r * sqrt(df / (1 - r * r))
    if alternative == "two.sided":
        return t_two_tails(t, df)
    return t_tail(t if alternative == "greater" else -t, df)


class Correlation(Fit):
    model = "cor"

    def __init__(self, sums: CrossProducts, n: int, alternative: str) -> None:
        self.n, self.alternative = n, alternative
        xy, xx, yy = (Surd(sums.centred(i, j, ones=0)) for i, j in ((1, 2), (1, 1), (2, 2)))
        self._r = xy / sqrt(xx * yy)

    def __float__(self) -> float:
        return float(self.r)

    def __repr__(self) -> str:
        return f"<cor of {self.n} pairs: r={self.r:.7g}, p_value={self.p_value:.4g}>"

    def evaluate(self, name: str, rounding: Rounding) -> NDArray[Any]:
        def formula(_: Arithmetic) -> Number:
            if name == "r":
                return self._r
            return correlation_p_value(self._r, self.n - 2, self.alternative)

        return rounding.settle(formula)
