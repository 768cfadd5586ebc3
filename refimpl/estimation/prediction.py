"""Evaluates a fit's formulas on new rows."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refimpl.estimation.design_fit import DesignFit
from refimpl.estimation.fit import filled
from refimpl.estimation.linear_data import INTERCEPT_NAME
from refimpl.estimation.rowwise import Indices, Lift, RowWise
from refimpl.exact.arithmetic import Arithmetic
from refimpl.exact.columns import Columns
from refimpl.exact.rounding import TO_DOUBLE, Rounding
from refimpl.spec.errors import InputError


class Prediction:
    def __init__(
        self, fit: DesignFit, data: Any, offset: Any, formulas: Callable[..., Any]
    ) -> None:
        """With no data, the fit's own rows. `formulas` takes a solution, a design, an offset and weights."""
        self._fit, self._formulas = fit, formulas
        self._weights = fit.data.weights if data is None else None
        if data is None:
            self._columns, self._offset = fit.data.columns, fit.data.offset
            self._complete, self._n_rows = np.arange(fit.data.n_rows), fit.data.n_rows
        else:
            new = fit.source.new_data(data, offset)
            if (new.offset is None) != (fit.data.offset is None):
                raise InputError(
                    "new rows need an offset if, and only if, the model was fitted with one"
                )
            named = [(INTERCEPT_NAME, np.ones(len(new.rows)))]
            named += [(f"new {n}", v) for n, v in zip(fit.data.names[1:], new.columns, strict=True)]
            named += [] if new.offset is None else [("offset", new.offset)]
            self._columns = Columns.copy_of(named)
            self._offset = None if new.offset is None else len(named) - 1
            self._complete, self._n_rows = new.rows, new.n_rows
        self._rows: RowWise[Any] = RowWise(self._build, len(fit.kept), fit.iterative)

    def evaluate(self, name: str, rounding: Rounding = TO_DOUBLE) -> NDArray[Any]:
        """NaN for rows with a missing value."""
        values = self._rows.each(attrgetter(name), np.arange(len(self._complete)), rounding)
        spread = filled((self._n_rows, *values.shape[1:]), rounding)
        spread[self._complete] = values
        return spread

    def _build(self, arithmetic: Arithmetic, lift: Lift, rows: Indices) -> Any:
        columns = self._columns.take(rows)
        offset = 0 if self._offset is None else lift(columns.select([self._offset]))[:, 0]
        weights = 1 if self._weights is None else lift(self._weights.take(rows))[:, 0]
        design = lift(columns.select(self._fit.kept))
        return self._formulas(self._fit.solution(arithmetic), design, offset, weights)
