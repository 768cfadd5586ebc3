"""Orthogonal columns with the span of a design. Projections on them do not cancel."""

from collections.abc import Sequence

import numpy as np

from refimpl.estimation.linear_data import LinearData
from refimpl.estimation.rowwise import Indices, Lift, RowWise
from refimpl.exact.arithmetic import Arithmetic, Number, precision, sqrt, square
from refimpl.exact.caching import cached_method
from refimpl.exact.sequences import as_balls
from refimpl.exact.threads import serial_blas


def triangularised(matrix: Number) -> Number:
    """Gaussian elimination without exchanges. What is left below the diagonal means nothing."""
    for j in range(len(matrix) - 1):
        matrix[j + 1 :, j + 1 :] -= np.outer(matrix[j + 1 :, j] / matrix[j, j], matrix[j, j + 1 :])
    return matrix


class Basis:
    """Gram and Schmidt's columns for sqrt(W) X, not normalised, so that they stay rational."""

    def __init__(self, data: LinearData, kept: Sequence[int]) -> None:
        self._data, self._kept, self.rank = data, list(kept), len(kept)
        self.rows = RowWise(self._build, self.rank)

    @cached_method()
    def _factored(self, arithmetic: Arithmetic) -> Number:
        gram = self._data.sums.entries[self._kept][:, self._kept]
        # Balls widen at every step, by more than the conditioning explains.
        with precision(arithmetic.bits + 128 + 4 * self.rank):
            both = [arithmetic.array(gram), arithmetic.array(np.eye(self.rank))]
            return triangularised(np.hstack(both))

    def _build(self, arithmetic: Arithmetic, lift: Lift, rows: Indices) -> Number:
        design, _, _, weights = self._data.lifted(self._kept, lift, rows)
        columns = design @ self._factored(arithmetic)[:, self.rank :].T
        return columns if self._data.weights is None else columns * sqrt(weights)[:, None]

    def at(self, rows: Indices, arithmetic: Arithmetic) -> Number:
        return self.rows.values(lambda columns: columns, rows, arithmetic)

    def squares(self, arithmetic: Arithmetic) -> Number:
        """The squared length of each column."""
        return self._factored(arithmetic).diagonal()

    def blocks(self, n: int) -> list[slice]:
        """Of about equal length, so that all are evaluated in the same arithmetic."""
        count = -(-n // (self.rows.block_rows - 2))
        edges = np.linspace(0, n, count + 1).astype(int).tolist()
        return list(map(slice, edges, edges[1:]))

    def explained(self, values: Number, arithmetic: Arithmetic) -> Number:
        """The squared length of the projection of a vector with a value for every row."""
        rows = np.arange(self._data.n_rows)
        with serial_blas():
            products = sum(
                as_balls(self.at(rows[block], arithmetic).T @ values[block])
                for block in self.blocks(len(rows))
            )
        return (square(products) / self.squares(arithmetic)).sum()
