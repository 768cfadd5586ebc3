"""The right answers to a problem whose columns are nearly dependent: with a column, or without it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from refimpl.exact.rounding import TO_DOUBLE
from refimpl.judge import policy
from refimpl.judge.error_model import ErrorModel, Standard
from refimpl.spec.problem import Array
from refimpl.spec.regression import Regression

if TYPE_CHECKING:
    from refimpl.models.lm.bounds import LinearErrorModel


class ColumnsErrorModel(ErrorModel):
    """Of a model that gives a coefficient to each column that it keeps."""

    problem: Regression
    # The least-squares problem that has this one's conditioning.
    linear: "LinearErrorModel"

    def __init__(self, problem: Regression, roundoff: float, blur: float = 0.0) -> None:
        """With `blur`, any column may have moved by that share of its norm."""
        super().__init__(problem, roundoff)
        self.design, self.blur = problem.design.astype(np.float64), blur

    def alternatives(self, values: Mapping[str, Array]) -> Iterator[ErrorModel]:
        if not (self.solvable and self.linear.borderline):
            yield self
            return
        if self.first_order:
            yield self
        coef = values.get("coef")
        named = (
            np.zeros(len(self.problem.names), bool) if coef is None else np.nan_to_num(coef) == 0
        )
        named[: self.problem.has_intercept] = False
        if named.any() and self._residual(named) * policy.NEAR_DEPENDENCE < self._leeway:
            yield self._without(named, 0.0)
        # A library may drop any of the columns, or a combination as an SVD does.
        least, dropped = self, np.zeros_like(named)
        while least.solvable and least.linear.nearly_dependent:
            inflation = np.zeros(len(dropped))
            inflation[~least.linear.exact.aliased] = least.linear.geometry.inflation
            inflation[: self.problem.has_intercept] = 0
            dropped = least.linear.exact.aliased.copy()
            dropped[inflation.argmax()] = True
            least = self._without(dropped, self._residual(dropped))
            if least.first_order:
                yield least
        unbounded = not least.first_order or (
            (self.linear.hides_dependence or not self.first_order)
            and not self._says_dropped(values)
        )
        if unbounded and (coef is None or not least.solvable or least._is_near(coef)):
            yield self.unbounded()
        elif not (self.first_order or least.first_order):
            yield self

    def unbounded(self) -> Self:
        """For an answer that may be right, though no bound here holds for it."""
        beyond = type(self)(self.problem, self.roundoff)
        beyond.condition = np.inf
        return beyond

    @property
    def _leeway(self) -> float:
        """The limit on inflation is milder in single precision."""
        return 4 * policy.NEAR_DEPENDENCE / self.in_this_precision(policy.NEAR_DEPENDENCE)

    def _says_dropped(self, values: Mapping[str, Array]) -> bool:
        lower_rank = values.get("rank", np.inf) <= len(self.linear.exact.kept) - (not self.singular)
        return bool(lower_rank or np.isnan(values.get("coef", 0)).any())

    def _residual(self, dropped: Array) -> float:
        """The largest share of a dropped column's norm that the others leave unexplained."""
        exact = self.linear.exact
        sums, columns = exact.data.sums, np.array(exact.columns)
        others = sums.independent(columns[~dropped].tolist())
        shares = (
            TO_DOUBLE.of(sums.regress(j, others)[1] / sums.entries[j, j])
            for j in columns[dropped].tolist()
            if sums.entries[j, j]
        )
        return float(max(shares, default=0.0) ** 0.5)

    def _without(self, dropped: Array, blur: float) -> Self:
        """A column of zeros is aliased in every model, and leaves the other terms in their places."""
        changes: dict[str, Any] = {
            "X": self.problem.X * ~dropped[int(self.problem.has_intercept) :]
        }
        reduced = type(self)(replace(self.problem, **changes), self.roundoff, blur)
        reduced.design, reduced.reduced = self.design, True
        return reduced

    def _is_near(self, coef: Array) -> bool:
        """Whether coefficients miss this fit by no more than their own size can explain."""
        geometry, model = self.linear.geometry, self.linear.definitions(Standard())
        coef = np.nan_to_num(coef)
        missed = self.design @ coef - geometry.design @ geometry.coef
        size = np.sqrt(geometry.weights @ self.design**2) @ np.abs(coef)
        allowed = self.linear.backward_error * size + model.residual_error
        return bool(np.sqrt(geometry.weights @ missed**2) < allowed / policy.FIRST_ORDER)
