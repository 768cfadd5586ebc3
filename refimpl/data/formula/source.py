"""What a fit knows of the formula and the data frame that it came from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refimpl.data.formula.design import Design
from refimpl.data.formula.values import Factor
from refimpl.estimation import inputs
from refimpl.estimation.source import ModelTerm, NewData, Source


class DesignSource(Source):
    def __init__(self, design: Design, call: str, response: str) -> None:
        self.design, self.call, self.response = design, call, response
        self.formula, self.n_dropped = str(design.formula), design.n_dropped
        terms = design.formula.terms
        self.terms = [
            ModelTerm(
                term.label,
                tuple(j + 1 for j, owner in enumerate(design.assign) if owner == k),
                frozenset(other.label for other in terms if other.contains(term)),
            )
            for k, term in enumerate(terms)
        ]

    @property
    def rows(self) -> NDArray[np.intp]:
        return self.design.rows

    def frame(self) -> dict[str, NDArray[Any]]:
        return self.design.frame

    def grouping(self, values: Any) -> Any:
        """A column's name, or an array with a value for each row of the data or of the fit."""
        design = self.design
        if isinstance(values, str):
            return design.column(values)
        array = inputs.vector("cluster", values)
        return array[design.rows] if len(array) == design.n_rows else array

    def levels(self, name: str) -> Sequence[str] | None:
        column = self.design.vector(name)
        return column.levels if isinstance(column, Factor) else None

    def new_data(self, data: Any, offset: Any) -> NewData:
        return self.design.for_new(data, offset)
