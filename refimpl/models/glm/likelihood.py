"""A GLM's likelihood on exact data, in balls, and in the coordinates where doubles search it."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import numpy as np
from flint import arb

from refimpl.estimation.maximum import Objective
from refimpl.estimation.precise_newton import Evaluation
from refimpl.estimation.rowwise import Indices, Lift, RowWise
from refimpl.exact.arithmetic import Arithmetic, Number, each, log, precision
from refimpl.exact.columns import Columns
from refimpl.exact.doubledouble import DoubleDouble
from refimpl.exact.gram import Rationals
from refimpl.exact.orthonormal import BITS, orthonormaliser
from refimpl.exact.roots import invert_symmetric
from refimpl.exact.rounding import FINE
from refimpl.exact.surd import Surd, ball
from refimpl.models.glm.data import GlmData
from refimpl.models.glm.formulas import GlmRows
from refimpl.models.glm.links import Mean
from refimpl.models.glm.surface import Surface


class Likelihood(Objective):
    """Of some rows, on a design that has full rank there. `gram` is its exact cross-product."""

    def __init__(
        self, data: GlmData, design: Columns, offset: Columns | None, rows: Indices, gram: Rationals
    ) -> None:
        self.data, self.design, self.offset, self.rows, self.gram = data, design, offset, rows, gram

    def formulas(self, model: Any, lift: Lift, rows: Indices) -> GlmRows:
        return self.data.rows(model, self.design, self.offset, lift, rows)

    def at(self, coef: Number, arithmetic: Arithmetic) -> "GlmEvaluation":
        return GlmEvaluation(self, coef, arithmetic)

    @property
    def concave_everywhere(self) -> bool:
        bounded = np.isfinite(self.surface.valid_range).any()
        return self.data.link.name in self.data.family.concave and not bounded

    def starts(self, arithmetic: Arithmetic) -> Iterator[Number]:
        """Zero; and weighted regressions of the link of y, and of the link of its mean."""
        yield arithmetic.array(np.zeros(len(self.design)))
        data, rows = self.data, self.rows
        means = data.family.starting_means(data.y[rows], data.weights[rows])
        for start in (means, np.full(len(rows), np.abs(means).mean())):
            eta = data.link.forward(start)
            usable = np.isfinite(eta)
            at = self.formulas(None, arithmetic.columns, rows[usable])
            at.linear_predictor = arithmetic.array(eta[usable])
            products = at.design.T @ (at.weights * (at.linear_predictor - at.offset))
            yield each(arb.mid, invert_symmetric(each(ball, at.information(at.weights))) @ products)

    @cached_property
    def orthonormaliser(self) -> Number:
        """The triangular T, in balls, for which design T is orthonormal under the prior weights."""
        return orthonormaliser(self.gram)

    @cached_property
    def _exponents(self) -> tuple[int, int]:
        """The units of y and of the linear predictor on the surface, as powers of two.

        Powers of the mean would overflow doubles long before y does.
        """
        data = self.data
        largest = np.abs(data.y[self.rows]).max(initial=0)
        of_y = 0 if data.family.range[1] == 1 else math.frexp(largest)[1] // 2 * 2
        if not of_y or data.link.name == "log":
            return of_y, 0
        return of_y, round(of_y * math.log2(data.link.forward(np.array([2.0]))[0]))

    @cached_property
    def from_search(self) -> Number:
        with precision(BITS):
            return self.orthonormaliser * arb((1, self._exponents[1]))

    def log_lik_unit(self) -> Number:
        if not self._exponents[0]:
            return arb(1)
        mu = arb((1, self._exponents[0]))
        return mu * mu / self.data.family.variance(Mean(mu, 1 - mu, 1, lambda: 0))

    @cached_property
    def surface(self) -> Surface:
        data, rows = self.data, self.rows
        with precision(FINE.bits), np.errstate(all="ignore"):
            lifted = DoubleDouble.of_columns(self.design.take(rows))
            design = np.asfortranarray((lifted @ self.orthonormaliser).high)
        offset = (
            np.zeros(len(rows)) if self.offset is None else self.offset.take(rows).to_doubles(0)
        )
        of_y, of_eta = self._exponents
        offset = np.ldexp(offset, -of_eta) - (data.link.name == "log") * of_y * math.log(2)
        y = np.ldexp(data.y[rows], -of_y)
        return Surface(data.family, data.link, design, y, offset, data.weights[rows])


class GlmEvaluation(Evaluation):
    """Sums over the rows, at balls of coefficients."""

    def __init__(self, likelihood: Likelihood, coef: Number, arithmetic: Arithmetic) -> None:
        self.coef, self._likelihood, self._arithmetic = coef, likelihood, arithmetic
        model = SimpleNamespace(coef=coef)
        self._rows = RowWise(
            lambda _, lift, rows: likelihood.formulas(model, lift, rows), len(coef)
        )

    def _total(self, formula: Callable[[GlmRows], Number]) -> Number:
        return self._rows.total(formula, self._likelihood.rows, self._arithmetic)

    def _sum(self, terms: Callable[[GlmRows], Number]) -> Number:
        total = self._total(lambda rows: terms(rows).sum(axis=0))
        return Surd.of(0) if isinstance(total, int) else total

    @cached_property
    def score(self) -> Number:
        return each(ball, self._total(lambda rows: rows.design.T @ rows.scores))

    @cached_property
    def observed_information(self) -> Number:
        return each(ball, self._total(lambda rows: rows.information(rows.observed_weights)))

    @cached_property
    def expected_information(self) -> Number:
        data = self._likelihood.data
        if data.link.name == data.family.default_link:
            return self.observed_information
        return each(ball, self._total(lambda rows: rows.information(rows.weights)))

    @cached_property
    def cov_unscaled(self) -> Number:
        return invert_symmetric(self.expected_information)

    @cached_property
    def deviance(self) -> Number:
        return self._sum(attrgetter("deviances"))

    @cached_property
    def pearson(self) -> Number:
        return self._sum(attrgetter("pearson_squares"))

    @property
    def valid(self) -> bool:
        """Only a positive distance from an end of the range has a logarithm."""

        def clear_of(end: float, side: int) -> bool:
            logs = self._sum(lambda rows: log((rows.linear_predictor - end) * side))
            return bool(logs.is_finite())

        ends = zip(self._likelihood.surface.valid_range, (1, -1), strict=True)
        return all(clear_of(end, side) for end, side in ends if math.isfinite(end))
