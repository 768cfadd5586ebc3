"""The sums of squares and products from which every least-squares result follows."""

from collections.abc import Sequence
from functools import cached_property

from flint import fmpq, fmpq_mat

from refimpl.exact.arithmetic import Arithmetic, Number, Scratch, precision
from refimpl.exact.gram import Gram, Rationals
from refimpl.exact.normal_equations import Enclosed, enclose

# With fewer columns, flint takes less time than the calls to NumPy.
_MANY = 9


class CrossProducts:
    """X'WX, exactly. One pass over the rows serves every model made of these columns."""

    def __init__(self, source: Gram | Rationals) -> None:
        """`source` is rationals if the sums were added up elsewhere."""
        self._source = source
        self._enclosed: tuple[tuple[int, ...], Enclosed | None] = (), None
        self._inverses: dict[Arithmetic, tuple[tuple[int, ...], Number]] = Scratch()

    @cached_property
    def entries(self) -> Rationals:
        return self._source.rationals() if isinstance(self._source, Gram) else self._source

    def enclosed(self, columns: Sequence[int]) -> Enclosed | None:
        """The last column's regression on many others, if that can be had without rationals."""
        if len(columns) < _MANY or not isinstance(self._source, Gram):
            return None
        latest = self._enclosed
        if latest[0] != tuple(columns):
            scaled = self._source.scaled()
            latest = self._enclosed = tuple(columns), scaled and enclose(*scaled, columns)
        return latest[1]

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
