"""Stepwise selection among the columns of a matrix, each of which is a term of its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refimpl.estimation import inputs
from refimpl.estimation.fit import ExactFit, Scalar, Values, filled
from refimpl.estimation.linear_data import ONES
from refimpl.estimation.regression import RegressionFit
from refimpl.estimation.source import NewData, Source
from refimpl.exact.rounding import Rounding
from refimpl.exact.surd import Surd
from refimpl.models.lm.fit import lm_fit
from refimpl.models.step.search import Move, Space, require_searchable, search
from refimpl.models.step.spec import StepProblem
from refimpl.spec.quantities import SCALAR


class _SomeColumns(Source):
    """New data still has all the columns of the original."""

    def __init__(self, whole: RegressionFit, columns: Sequence[int]) -> None:
        self._whole = whole.source
        terms = {term.columns[0]: term for term in whole.source.terms}
        chosen = [terms[j] for j in columns if j != ONES]
        labels = [term.label for term in chosen]
        super().__init__(whole.source.call, labels, whole.data.n_rows, ONES in columns)
        self.terms = chosen

    def new_data(self, data: Any, offset: Any) -> NewData:
        return self._whole.new_data(data, offset)


class ColumnSpace(Space):
    def __init__(self, pool: RegressionFit, start: Sequence[int]) -> None:
        require_searchable(len(pool.columns))
        self.pool = pool
        self.make(Move("", None, start))

    def deletions(self) -> list[Move]:
        return [
            Move(f"- {self.pool.data.names[j]}", j, [i for i in self.columns if i != j])
            for j in self.columns
            if j != ONES
        ]

    def additions(self) -> list[Move]:
        return [
            Move(f"+ {self.pool.data.names[j]}", j, [*self.columns, j])
            for j in self.pool.columns
            if j not in self.columns
        ]

    def make(self, move: Move) -> None:
        self.columns, self._source = move.columns, _SomeColumns(self.pool, move.columns)
        self.formula = self._source.formula

    def fit(self) -> RegressionFit:
        fit = self.pool.submodel(self.columns)
        fit.source = self._source
        return fit


class Stepwise(ExactFit):
    """What a target is asked for: forward from the intercept alone, otherwise from every column."""

    model = "step"
    selected: Values
    coef: Values
    fitted: Values
    rss: Scalar
    criterion: Scalar
    aic: Scalar

    def __init__(self, X: Any, y: Any, direction: str = "both", k: float = 2) -> None:
        self.full = lm_fit(X, y)
        space = ColumnSpace(self.full, [ONES] if direction == "forward" else self.full.columns)
        self.path = search(space, direction, k)
        self.chosen = self.full.submodel(sorted(space.columns))
        self._k = Surd(inputs.real("k", k))

    def evaluate(self, name: str, rounding: Rounding) -> NDArray[Any]:
        chosen = self.chosen
        if name in ("selected", "coef"):
            values = filled((len(self.full.columns),), rounding, 0.0)
            found = chosen.evaluate(name, rounding) if name == "coef" else rounding.of(1.0)
            values[chosen.columns] = found
            return np.asarray(values)
        if name == "criterion":
            return chosen.settle(lambda fit: fit.criterion(self._k), SCALAR, rounding)
        if name == "aic":
            return chosen.settle(lambda fit: fit.aic_with(self._k), SCALAR, rounding)
        return chosen.evaluate(name, rounding)


def exact(problem: StepProblem) -> Stepwise:
    return Stepwise(**vars(problem))
