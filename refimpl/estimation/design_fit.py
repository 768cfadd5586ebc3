"""What every fit of a response on the columns of a design shares."""

from abc import abstractmethod
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refimpl.estimation.fit import ExactFit, Values
from refimpl.estimation.linear_data import LinearData
from refimpl.estimation.rowwise import Indices, Lift, RowWise
from refimpl.estimation.source import Source
from refimpl.exact.arithmetic import Arithmetic, Number
from refimpl.exact.caching import cached_method
from refimpl.exact.rounding import TO_DOUBLE, Rounding
from refimpl.spec.model import MODELS
from refimpl.spec.quantities import Shape


class DesignFit(ExactFit):
    """A quantity is an attribute of the solution or, if it has a value per row, of its row formulas."""

    coef: Values
    fitted: Values
    residuals: Values
    # Whether the estimates are known only by a proved enclosure, and never as rationals.
    iterative = False

    def __init__(self, data: LinearData, kept: list[int], source: Source) -> None:
        """`kept` numbers the columns of `data` that have a coefficient."""
        self.data, self.kept, self.source, self.n_dropped = data, kept, source, source.n_dropped
        self.names = [data.names[j] for j in kept]
        self.rows: RowWise[Any] = RowWise(self._row_formulas, len(kept), self.iterative)

    @abstractmethod
    def _solve(self, arithmetic: Arithmetic) -> Any: ...

    @abstractmethod
    def _row_formulas(self, arithmetic: Arithmetic, lift: Lift, rows: Indices) -> Any: ...

    @cached_method()
    def solution(self, arithmetic: Arithmetic) -> Any:
        return self._solve(arithmetic)

    def evaluate(self, name: str, rounding: Rounding) -> NDArray[Any]:
        shape = MODELS[self.model].quantities[name].shape
        if "n" in shape.axes:
            return self.with_aliased(self._per_row(name, shape, rounding), shape, rounding)
        return self.settle(attrgetter(name), shape, rounding)

    def settle(
        self, formula: Callable[[Any], Number], shape: Shape, rounding: Rounding = TO_DOUBLE
    ) -> NDArray[Any]:
        """Round a formula of the solution."""
        values = rounding.settle(lambda arithmetic: formula(self.solution(arithmetic)))
        return self.with_aliased(values, shape, rounding)

    def _per_row(self, name: str, shape: Shape, rounding: Rounding) -> NDArray[Any]:
        return self.rows.each(attrgetter(name), np.arange(self.data.n_rows), rounding)

    def with_aliased(self, values: NDArray[Any], shape: Shape, rounding: Rounding) -> NDArray[Any]:
        """Spread values for the kept columns over all of them."""
        return values
