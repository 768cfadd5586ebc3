"""The sums of squares and products from which every least-squares result follows."""

from collections.abc import Sequence

from flint import fmpq, fmpq_mat

from refimpl.exact.arithmetic import Arithmetic, Number, Scratch, precision
from refimpl.exact.columns import Columns
from refimpl.exact.gram import cross_product


class CrossProducts:
    """X'WX, exactly. One pass over the rows serves every model made of these columns."""

    def __init__(self, columns: Columns, weights: Columns | None = None) -> None:
        self.entries = cross_product(columns, weights)
        self._inverses: dict[Arithmetic, tuple[tuple[int, ...], Number]] = Scratch()

    def block(self, rows: Sequence[int], columns: Sequence[int]) -> fmpq_mat:
        chosen = self.entries[list(rows)][:, list(columns)]
        return fmpq_mat(len(rows), len(columns), chosen.ravel().tolist())

    def inverse(self, columns: Sequence[int], arithmetic: Arithmetic) -> Number:
        """(X'WX)^-1 for some of the columns. The latest is kept: the rank test and the fit share it."""
        latest = self._inverses.get(arithmetic)
        if latest is None or latest[0] != tuple(columns):
            with precision(arithmetic.bits):
                latest = (
                    tuple(columns),
                    arithmetic.inverse(self.entries[list(columns)][:, list(columns)]),
                )
            self._inverses[arithmetic] = latest
        return latest[1]

    def regress(self, column: int, on: Sequence[int]) -> tuple[list[fmpq], fmpq]:
        """The exact coefficients and residual sum of squares of a column on independent ones."""
        if not on:
            return [], self.entries[column, column]
        products = self.block(on, [column])
        coef = self.block(on, on).solve(products)
        return coef.entries(), self.entries[column, column] - (products.transpose() * coef)[0, 0]

    def independent(self, columns: Sequence[int]) -> list[int]:
        """The columns that are not exact combinations of earlier ones."""
        echelon, rank = self.block(columns, columns).rref()
        return [columns[next(j for j, v in enumerate(row) if v)] for row in echelon.tolist()[:rank]]

    def centred(self, first: int, second: int, ones: int) -> fmpq:
        """A sum of products about the weighted means."""
        sums = self.entries[ones]
        product: fmpq = self.entries[first, second] - sums[first] * sums[second] / sums[ones]
        return product
