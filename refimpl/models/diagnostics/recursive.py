"""Recursive residuals: each row's standardised error of prediction from the rows before it."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refimpl.estimation.cross_products import CrossProducts
from refimpl.estimation.fit import filled
from refimpl.estimation.rowwise import Indices, Lift, rounded
from refimpl.exact.arithmetic import Arithmetic, Number, precision, sqrt
from refimpl.exact.doubledouble import DoubleDouble, joined
from refimpl.exact.gram import Gram
from refimpl.exact.rounding import COARSE, FINE, TO_DOUBLE, Rounding
from refimpl.exact.sequences import sums_before, total
from refimpl.models.diagnostics.basis import triangularised
from refimpl.models.diagnostics.formulas import harvey_collier
from refimpl.models.diagnostics.series import Residuals, Series
from refimpl.spec.errors import InputError

_SHORTEST_RUN, _LONGEST_RUN = 64, 4096


class RecursiveResiduals:
    """A row that raises the rank has none, which leaves n - rank, whose squares add up to RSS."""

    def __init__(self, series: Series, test: str) -> None:
        if not isinstance(series, Residuals):
            raise InputError(
                f"{test} needs a fit from lm or lm_fit; residuals alone are not enough"
            )
        self._fit = fit = series.linear(test)
        self._series, self._rank, data = series, len(fit.kept), fit.data
        self._columns = data.columns.select([*fit.kept, data.response]).take(series.rows)
        self._weights = None if data.weights is None else data.weights.take(series.rows)
        self._sums: dict[int, CrossProducts] = {}
        self.count = series.n - self._rank

    def _sums_before(self, row: int) -> CrossProducts:
        if row not in self._sums:
            start = max((known for known in self._sums if known < row), default=0)
            rows = slice(start, row)
            weights = None if self._weights is None else self._weights.take(rows)
            self._sums[row] = CrossProducts(Gram(self._columns.take(rows), weights))
            if start:
                self._sums[row].entries += self._sums[start].entries
        return self._sums[row]

    def _independent_before(self, row: int) -> list[int]:
        return self._sums_before(row).independent(range(self._rank)) if row else []

    @cached_property
    def pivots(self) -> list[int]:
        """The places in the order at which the rank rises."""

        def rank_through(row: int) -> int:
            return len(self._independent_before(row + 1))

        if not self._rank or rank_through(self._rank - 1) == self._rank:
            return list(range(self._rank))
        found = [-1]
        for rank in range(1, self._rank + 1):
            low, step = found[-1] + 1, 1
            while rank_through(high := min(low + step, self._series.n) - 1) < rank:
                low, step = high + 1, 2 * step
            found.append(bisect_left(range(high), rank, low, key=rank_through))
        return found[1:]

    @cached_property
    def _places(self) -> Indices:
        return np.delete(np.arange(self._series.n), self.pivots)

    def _run(self, rows: slice, arithmetic: Arithmetic, lift: Lift) -> Number:
        """Gentleman's rotations, a column at a time, so that a run of rows takes running sums.

        Each run starts from the exact cross-product of all earlier rows, and inherits no error.
        """
        complete = not self.pivots or rows.start > self.pivots[-1]
        kept = [*(range(self._rank) if complete else self._independent_before(rows.start))]
        columns = [*kept, self._rank]
        x = lift(self._columns.select(columns).take(rows))
        weights = 1 if self._weights is None else lift(self._weights.take(rows))[:, 0]
        if kept:
            gram = self._sums_before(rows.start).entries[kept][:, columns]
            earlier = triangularised(arithmetic.array(gram))
        for j in range(len(kept)):
            products = x * (x[:, 0] * weights)[:, None]
            sums = sums_before(products, earlier[j, j:])
            x = x[:, 1:] - sums[:, 1:] * (x[:, 0] / sums[:, 0])[:, None]
            weights = sums[:, 0] / (sums[:, 0] + products[:, 0]) * weights
        return x[:, 0] * sqrt(weights)

    def _in_flint(self, arithmetic: Arithmetic, places: Indices) -> Number:
        runs = (self._run(rows, arithmetic, arithmetic.columns) for rows in _runs(places))
        return np.concatenate(list(runs))

    @cached_property
    def _quick(self) -> DoubleDouble:
        with precision(FINE.bits + 4 * self._rank), np.errstate(all="ignore"):
            return joined([
                DoubleDouble.of(self._run(rows, FINE, FINE.columns))
                if rows.stop - rows.start <= _SHORTEST_RUN
                else self._run(rows, FINE, DoubleDouble.of_columns)
                for rows in _runs(self._places)
            ])  # fmt: skip

    def rounded(self, rounding: Rounding = TO_DOUBLE) -> NDArray[Any]:
        """A value for each row of the fit, in the data's order; NaN where there is none."""
        places, values = self._places, filled((self._fit.data.n_rows,), rounding)
        rows = self._series.rows[places]
        if self._series.degenerate:
            values[rows] = rounding.of(0.0)
        elif rounding is TO_DOUBLE and self.count > _SHORTEST_RUN:
            with np.errstate(all="ignore"):
                values[rows] = rounded(self._quick, self._in_flint, places)
        elif self.count:
            values[rows] = rounding.settle_rows(self._in_flint, places)
        return values

    @property
    def testable(self) -> bool:
        return self.count > 1 and not self._series.degenerate

    def harvey_collier(self, arithmetic: Arithmetic) -> Number:
        quick = arithmetic == COARSE and self.count > _SHORTEST_RUN
        values = self._quick if quick else self._in_flint(arithmetic, self._places)
        return harvey_collier(total(values), self._fit.solution(arithmetic).rss, self.count)


def _runs(places: Indices) -> Iterator[slice]:
    """Consecutive rows. A run no longer than what precedes it keeps the balls narrow."""
    for stretch in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1):
        start, end = int(stretch[0]), int(stretch[-1]) + 1
        while start < end:
            stop = min(end, start + min(max(start, _SHORTEST_RUN), _LONGEST_RUN))
            yield slice(start, stop)
            start = stop
