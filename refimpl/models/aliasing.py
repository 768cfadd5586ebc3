"""Decides which columns of a model matrix are aliased with earlier ones.

By default a column is aliased when its dependence on earlier columns is exact, or no larger than
rounding each input to 15 digits could explain. R's rule, a residual below `tol` times the column's
norm, also drops timestamps and high powers, whose coefficients are perfectly well defined.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import arb, fmpq

from refimpl.exact.arithmetic import precision
from refimpl.exact.columns import Columns, log2_size
from refimpl.exact.rounding import TO_DOUBLE
from refimpl.models.sums import CrossProducts

# Half a unit in the 15th digit, at its largest relative to the number.
INPUT_ROUNDING = 5e-15


@dataclass(frozen=True)
class Aliasing:
    columns: Columns
    sums: CrossProducts
    weights: Columns | None
    may_be_rounded: Sequence[bool]
    tol: float | None

    def kept(self, candidates: Sequence[int]) -> list[int]:
        """The candidates that are not aliased, in order."""
        candidates = [j for j in candidates if self.sums.entries[j, j]]
        if len(candidates) <= self.columns.n_rows and self._clearly_independent(candidates):
            return candidates
        settled = 0
        while True:
            kept = self.sums.independent(candidates)
            settled = self._first_aliased(kept, settled)
            if settled == len(kept):
                return kept
            # Without it, a later column that was an exact combination may no longer be one.
            candidates.remove(kept[settled])

    def _first_aliased(self, columns: list[int], start: int) -> int:
        if self._clearly_independent(columns):
            return len(columns)
        first_suspect = bisect_left(
            range(len(columns)),
            True,
            start,
            key=lambda j: not self._clearly_independent(columns[: j + 1]),
        )
        suspects = range(first_suspect, len(columns))
        return next(
            (j for j in suspects if self._is_aliased(columns[j], columns[:j])), len(columns)
        )

    def _clearly_independent(self, columns: list[int]) -> bool:
        """Either rule needs the scaled condition number K to reach 1 / tolerance."""
        arithmetic = TO_DOUBLE.ladder[0]
        inverse = self.sums.inverse(columns, arithmetic)
        with precision(arithmetic.bits):
            inflations = (inverse[k, k] * self.sums.entries[j, j] for k, j in enumerate(columns))
            condition = sum((inflation.sqrt() for inflation in inflations), arb(0))
            return bool(condition * (INPUT_ROUNDING if self.tol is None else self.tol) < 1)

    def _is_aliased(self, column: int, earlier: list[int]) -> bool:
        coef, rss = self.sums.regress(column, earlier)
        squares = self.sums.entries.diagonal()
        if self.tol is not None:
            return bool(rss < fmpq(*self.tol.as_integer_ratio()) ** 2 * squares[column])
        terms = [(column, fmpq(1)), *zip(earlier, coef, strict=True)]
        rounded = [(j, by) for j, by in terms if by and self.may_be_rounded[j]]
        with precision(64):
            reach = sum((arb(by * by * squares[j]).sqrt() for j, by in rounded), arb(0))
            if arb(rss).sqrt() > INPUT_ROUNDING * reach:
                return False
        return self._explained_row_by_row(column, earlier, rounded)

    def _explained_row_by_row(
        self, column: int, earlier: list[int], rounded: list[tuple[int, fmpq]]
    ) -> bool:
        """Repeat the test with each row in its own units: one huge row must not hide the others."""
        columns = self.columns
        if self.weights is not None:
            columns = columns.take(np.flatnonzero(self.weights.signs(0)))
        sizes = np.logaddexp2.reduce([columns.log2_sizes(j) + log2_size(by) for j, by in rounded])
        known = np.isfinite(sizes)
        exponents = np.ceil(np.where(known, sizes, sizes[known].min())).astype(np.int64)
        scaled = CrossProducts(columns.select([*earlier, column]), _powers_of_two(-2 * exponents))
        _, rss = scaled.regress(len(earlier), range(len(earlier)))
        return bool(rss <= fmpq(*INPUT_ROUNDING.as_integer_ratio()) ** 2 * len(sizes))


def _powers_of_two(exponents: np.ndarray) -> Columns:
    """A column of 2^exponent, in as many parts as it takes to stay within the range of doubles."""
    lowest = int(exponents.min())
    bands, within = np.divmod(exponents - lowest, 1000)
    used = np.unique(bands)
    parts = np.ldexp(1.0, within.astype(np.intc)) * (bands == used[:, None])
    recipe = tuple((k, fmpq(2) ** (lowest + 1000 * int(band))) for k, band in enumerate(used))
    return Columns(parts, (recipe,))
