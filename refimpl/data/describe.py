"""Counts, moments and quartiles of columns. R: `summary`, `mean`, `sd`, `var` and `quantile`."""

import math
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from refimpl.display.table import Table
from refimpl.estimation import inputs
from refimpl.estimation.cross_products import CrossProducts
from refimpl.exact.arithmetic import Number, sqrt
from refimpl.exact.columns import Columns, exact_ratio
from refimpl.exact.gram import Gram
from refimpl.exact.rounding import TO_DOUBLE
from refimpl.exact.surd import Surd
from refimpl.spec.errors import InputError

_STATISTICS = ("mean", "sd", "var", "min", "q1", "median", "q3", "max")


def describe(data: Any) -> Table:
    """A row for a vector, or for each column of a matrix or data frame. All is correctly rounded.

    Missing values are counted and left out. Quartiles are R's default, type 7. A column that is
    not numbers has only its counts.

    >>> describe({"x": [1, 2, 4, None], "g": ["a", "b", "a", "a"]})
      n missing     mean       sd      var min  q1 median  q3 max
    x 3       1 2.333333 1.527525 2.333333   1 1.5      2   3   4
    g 4       0      NaN      NaN      NaN NaN NaN    NaN NaN NaN
    """
    columns = inputs.predictors(data, None)
    if not columns:
        raise InputError("there are no columns")
    absent = [inputs.missing(column.values) for column in columns]
    counts = {"n": [(~mask).sum() for mask in absent], "missing": [mask.sum() for mask in absent]}
    rows = list(map(_statistics, columns, absent))
    statistics = dict(zip(_STATISTICS, np.transpose(rows), strict=True))
    return Table(counts | statistics, [column.name for column in columns])


def _statistics(column: inputs.Predictor, absent: NDArray[np.bool_]) -> NDArray[np.float64]:
    label, values = f"column {column.name}", column.values[~absent]
    n = len(values)
    if not n or not _are_numbers(values):
        return np.full(len(_STATISTICS), math.nan)
    # Zeros in the missing rows add nothing, and let an error name the row of the data.
    named = [("ones", ~absent), (label, np.where(absent, 0, column.values))]
    sums = CrossProducts(Gram(Columns.copy_of(named)))
    mean, variance = Surd(sums.entries[0, 1] / n), Surd(sums.centred(1, 1, ones=0)) / (n - 1)
    ordered = np.sort(inputs.fractions(label, values) if values.dtype == object else values)
    quartiles = [_quartile(ordered, k) for k in range(5)]
    return TO_DOUBLE.settle(lambda _: [mean, sqrt(variance), variance, *quartiles])


def _are_numbers(values: NDArray[Any]) -> bool:
    if values.dtype != object:
        return values.dtype.kind in "biuf"
    return all(isinstance(value, Real | Decimal | np.bool_) for value in values)


def _quartile(ordered: NDArray[Any], k: int) -> Number:
    row, quarters = divmod(k * (len(ordered) - 1), 4)
    below, above = (fmpq(*exact_ratio(ordered[i])) for i in (row, row + bool(quarters)))
    return Surd(below + (above - below) * quarters / 4)
