"""Sums down the rows of a column: by runs, exactly; and running, correctly rounded."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from flint import fmpq

from refimpl.exact.columns import Columns, Doubles
from refimpl.exact.doubledouble import UNDERFLOW, DoubleDouble, two_sum
from refimpl.exact.gram import cross_product
from refimpl.exact.rounding import TO_DOUBLE
from refimpl.exact.threads import row_ranges

_BLOCK_ROWS = 1 << 14  # stays in cache


def run_sums(values: Columns, weights: Columns, ends: Sequence[int]) -> list[fmpq]:
    """The sum of a column times its weights over each run of rows. The first run starts at 0."""
    both = values.beside(Columns.ones(values.n_rows))
    runs = [slice(start, end) for start, end in pairwise([0, *ends])]
    weighted = not _are_ones(weights)
    return [cross_product(both.take(r), weights.take(r) if weighted else None)[0, 1] for r in runs]


def running_sums(values: Columns, weights: Columns) -> Doubles:
    """R: `cumsum(weights * values)`, with each sum correctly rounded."""
    sums, certain = np.empty(values.n_rows), np.empty(values.n_rows, dtype=bool)
    high = low = radius = np.zeros(1)
    weighted = not _are_ones(weights)
    with np.errstate(all="ignore"):
        for rows in row_ranges(0, values.n_rows, _BLOCK_ROWS):
            terms = _terms(values.take(rows), weights.take(rows) if weighted else None)
            high, errors = _running(high[-1], terms.high)
            errors, lost = two_sum(errors, terms.low)
            low, also_lost = _running(low[-1], errors)
            doubt = np.abs(lost) + np.abs(also_lost) + terms.radius
            radius = radius[-1] + np.cumsum(doubt)
            sums[rows], decided = DoubleDouble(*two_sum(high, low), radius).nearest()
            # With no error at all, one addition rounds even a tie correctly.
            certain[rows] = decided | (radius == 0)
    doubtful = np.flatnonzero(~certain)
    exact = accumulate(run_sums(values, weights, (doubtful + 1).tolist()))
    sums[doubtful] = [TO_DOUBLE.of(total) for total in exact]
    return sums


def _terms(values: Columns, weights: Columns | None) -> DoubleDouble:
    terms = DoubleDouble.of_columns(values)[:, 0]
    if weights is not None:
        terms *= DoubleDouble.of_columns(weights)[:, 0]
        if values.plain_parts() and weights.plain_parts():  # exact, unless its low word underflows
            terms.radius = UNDERFLOW * (np.abs(terms.high) < 2.0**53 * UNDERFLOW)
    return DoubleDouble(terms.high, terms.low, terms.radius * values.parts.any(axis=0))


def _running(start: float, terms: Doubles) -> tuple[Doubles, Doubles]:
    """Running sums in doubles, and exactly what each addition lost."""
    sums = np.cumsum(np.concatenate([[start], terms]))
    return sums[1:], two_sum(sums[:-1], terms)[1]


def _are_ones(column: Columns) -> bool:
    return column.plain_parts() is not None and bool((column.parts == 1).all())
