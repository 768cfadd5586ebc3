"""The sweep operator in balls: the RSS of every neighbour of a model, without solving for any."""

from collections.abc import Collection, Sequence

from flint import arb, arb_mat

from refimpl.estimation.aliasing import Aliasing
from refimpl.exact.arithmetic import precision

_FIRST_BITS, _LAST_BITS = 256, 4096
_SPARE_BITS = 110  # with fewer correct bits, too many neighbours could not be rounded


class Sweep:
    """With the model's columns A swept, X'WX holds -(A'WA)^-1, coefficients and residual products.

    Every entry is a rigorous enclosure. Where one is too wide, or a column may be aliased, there is
    no answer, and the caller must fit that model itself.
    """

    def __init__(self, aliasing: Aliasing, response: int) -> None:
        self._sums, self._y, self._tolerance = aliasing.sums.entries, response, aliasing.tolerance
        self._restart(_FIRST_BITS)

    def _restart(self, bits: int) -> None:
        self.bits, size = bits, len(self._sums)
        self._swept: set[int] = set()
        with precision(bits):
            self._matrix = arb_mat(size, size, list(map(arb, self._sums.ravel().tolist())))
        self._squares = [self._matrix[j, j] for j in range(size)]

    @property
    def rss(self) -> arb:
        return self._matrix[self._y, self._y]

    def move_to(self, columns: Collection[int]) -> None:
        """Make these independent columns the model."""
        with precision(self.bits):
            for j in sorted(self._swept.difference(columns)) + sorted(set(columns) - self._swept):
                self._pivot(j)
            roots = ((-self._matrix[j, j] * self._squares[j]).sqrt() for j in columns)
            self._condition = sum(roots, arb(0))
        accuracy = min(self.rss.rel_accuracy_bits(), self._condition.rel_accuracy_bits())
        if accuracy < _SPARE_BITS and self.bits < _LAST_BITS:
            self._restart(2 * self.bits)
            self.move_to(columns)

    def _pivot(self, j: int) -> None:
        size = len(self._sums)
        column = [self._matrix[i, j] for i in range(size)]
        inverse = 1 / column[j]
        ratios = [entry * inverse for entry in column]
        matrix = self._matrix - arb_mat(size, 1, column) * arb_mat(1, size, ratios)
        for i, ratio in enumerate(ratios):
            matrix[i, j] = matrix[j, i] = -ratio if j in self._swept else ratio
        matrix[j, j] = -inverse
        self._matrix, self._swept = matrix, self._swept ^ {j}

    def fall(self, block: Sequence[int]) -> arb | None:
        """By how much RSS falls if these columns all enter, or all leave. Call at `bits` bits."""
        matrix, size = self._matrix, len(block)
        if size == 1:
            (j,) = block
            diagonal, product = [1 / matrix[j, j]], matrix[j, self._y]
            fall = product * product * diagonal[0]
        else:
            inverse = arb_mat([[matrix[i, j] for j in block] for i in block]).inv(nonstop=True)
            products = arb_mat(size, 1, [matrix[j, self._y] for j in block])
            diagonal = [inverse[i, i] for i in range(size)]
            fall = (products.transpose() * inverse * products)[0, 0]
        # A bound on the condition number by which `Aliasing` finds columns clearly independent.
        condition = self._condition
        if block[0] not in self._swept:
            inflation = sum(self._squares[j] * c for j, c in zip(block, diagonal, strict=True))
            condition = (condition + size) * arb(inflation * size).sqrt()
        return fall if condition * self._tolerance < 1 else None
