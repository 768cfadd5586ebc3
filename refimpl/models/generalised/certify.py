"""A GLM's likelihood on exact data, and proved enclosures of its maximum and profile limits."""

import math
from collections.abc import Callable
from functools import cached_property
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import numpy as np
from flint import arb

from refimpl.exact.arithmetic import Arithmetic, Number, Scratch, each, precision
from refimpl.exact.columns import Columns
from refimpl.exact.doubledouble import DoubleDouble
from refimpl.exact.gram import Rationals
from refimpl.exact.roots import enclose_zero, invert
from refimpl.exact.rounding import TO_DOUBLE
from refimpl.exact.surd import Surd, ball
from refimpl.models.generalised.data import GlmData
from refimpl.models.generalised.formulas import GlmRows
from refimpl.models.generalised.newton import Point, Surface, profile_end
from refimpl.models.rowwise import Indices, Lift, RowWise

_FIRST = TO_DOUBLE.ladder[0]


class Likelihood:
    """Of some rows, on a design that has full rank there. `gram` is its exact cross-product."""

    def __init__(
        self, data: GlmData, design: Columns, offset: Columns | None, rows: Indices, gram: Rationals
    ) -> None:
        self.data, self.design, self.offset, self.rows, self.gram = data, design, offset, rows, gram

    def formulas(self, model: Any, lift: Lift, rows: Indices) -> GlmRows:
        return self.data.rows(model, self.design, self.offset, lift, rows)

    def summer(
        self, coef: Number, arithmetic: Arithmetic
    ) -> Callable[[Callable[[GlmRows], Number]], Number]:
        """A function that sums formulas over the rows, at these coefficients."""
        model = SimpleNamespace(coef=coef)
        blocks = RowWise(lambda _, lift, rows: self.formulas(model, lift, rows), len(self.design))
        return lambda formula: blocks.total(formula, self.rows, arithmetic)

    def orthonormaliser(self) -> Number:
        """The triangular T, in balls, for which design T is orthonormal under the prior weights."""
        p = len(self.gram)
        with precision(TO_DOUBLE.ladder[1].bits), np.errstate(all="ignore"):
            work = each(arb, np.hstack([self.gram, np.eye(p, dtype=int)]))
            for j in range(p):
                work[j + 1 :] = each(
                    arb.mid, work[j + 1 :] - np.outer(work[j + 1 :, j] / work[j, j], work[j])
                )
                work[j] = each(arb.mid, work[j] * work[j, j].rsqrt())
        return work[:, p:].T

    @cached_property
    def surface(self) -> Surface:
        data, rows = self.data, self.rows
        with precision(TO_DOUBLE.ladder[1].bits), np.errstate(all="ignore"):
            design = (DoubleDouble.of_columns(self.design.take(rows)) @ self.orthonormaliser()).high
        offset = (
            np.zeros(len(rows)) if self.offset is None else self.offset.take(rows).to_doubles(0)
        )
        return Surface(data.family, data.link, design, data.y[rows], offset, data.weights[rows])


class Maximum:
    """The zero of the score near a point that Newton's method found."""

    def __init__(self, likelihood: Likelihood, top: Point | None) -> None:
        """`top` is None for a model with no coefficients."""
        self.likelihood, self.top = likelihood, top
        self._enclosures: dict[Arithmetic, Enclosure] = Scratch()

    def at(self, arithmetic: Arithmetic) -> "Enclosure":
        arithmetic = Arithmetic(arithmetic.bits)
        if arithmetic not in self._enclosures:
            with precision(arithmetic.bits), np.errstate(all="ignore"):
                self._enclosures[arithmetic] = self._enclose(arithmetic)
        return self._enclosures[arithmetic]

    def _enclose(self, arithmetic: Arithmetic) -> "Enclosure":
        likelihood = self.likelihood
        if self.top is None:
            return Enclosure(likelihood, arithmetic, np.empty(0, object), np.empty(0, object))
        proved = [known for known in self._enclosures.values() if known.proved]
        if proved:
            best = max(proved, key=lambda known: known.arithmetic.bits)
            start, scale, inverse = best.coef, best.scale, best.observed_inverse
        else:
            transform = likelihood.orthonormaliser()
            start = transform @ self.top.coef
            inverse = transform @ np.linalg.inv(self.top.curvature[0]) @ transform.T
            scale = each(lambda variance: abs(variance).sqrt().mid(), inverse.diagonal())
        boxes: list[Enclosure] = []

        def jacobian(box: Number) -> Number:
            boxes.append(Enclosure(likelihood, arithmetic, box, scale))
            return -boxes[-1].observed_information

        coef = enclose_zero(
            lambda point: Enclosure(likelihood, arithmetic, point, scale).score,
            jacobian,
            start,
            -inverse,
            scale,
        )
        enclosure = Enclosure(
            likelihood, arithmetic, np.full(len(scale), arb.nan()) if coef is None else coef, scale
        )
        if coef is not None:  # the box holds the maximum, so its information encloses the maximum's
            enclosure.observed_information = boxes[-1].observed_information
        return enclosure

    def profile_end(self, j: int, sign: int, rise: Number, arithmetic: Arithmetic) -> Number:
        """The value of coefficient j, to one side, at which the deviance has risen by `rise`."""
        top, likelihood, arithmetic = (
            self.at(arithmetic),
            self.likelihood,
            Arithmetic(arithmetic.bits),
        )
        if isinstance(rise, Surd) and (not rise.is_finite() or rise == 0):
            return top.coef[j] + rise
        if not (top.proved and self.top and ball(rise) > 0):
            return arb.nan()
        transform = likelihood.orthonormaliser()
        normal = sign * each(float, transform[j] / top.scale[j]).astype(np.float64)
        found = profile_end(self.top, normal, float(ball(rise)) / 2)
        if found is None:
            return Surd(math.nan)
        scale = top.scale

        # The other coefficients' scores are zero, and the deviance takes the place of this one's.
        def equations(point: Number) -> Number:
            here = Enclosure(likelihood, arithmetic, point, scale)
            values = here.score.copy()
            values[j] = (top.deviance + rise - here.deviance) / 2 / unit
            return values

        def jacobian(box: Number) -> Number:
            here = Enclosure(likelihood, arithmetic, box, scale)
            matrix = -here.observed_information
            matrix[j] = here.score / unit
            return matrix

        start = each(arb.mid, transform @ found)
        unit = (start[j] - top.coef[j]).mid()
        end = enclose_zero(equations, jacobian, start, invert(jacobian(start), scale), scale)
        return arb.nan() if end is None else end[j]


class Enclosure:
    """Sums over the rows at balls of coefficients. All are NaN if nothing was proved."""

    def __init__(
        self, likelihood: Likelihood, arithmetic: Arithmetic, coef: Number, scale: Number
    ) -> None:
        self.coef, self.scale, self.arithmetic = coef, scale, arithmetic
        self.proved = all(value.is_finite() for value in coef)
        self._canonical = likelihood.data.link.name == likelihood.data.family.default_link
        self._total = likelihood.summer(coef, arithmetic)

    @cached_property
    def score(self) -> Number:
        return self._total(lambda rows: rows.design.T @ rows.scores)

    @cached_property
    def observed_information(self) -> Number:
        return self._total(lambda rows: rows.information(rows.observed_weights))

    @cached_property
    def observed_inverse(self) -> Number:
        return invert(self.observed_information, self.scale)

    @cached_property
    def cov_unscaled(self) -> Number:
        if self._canonical:
            return self.observed_inverse
        return invert(self._total(lambda rows: rows.information(rows.weights)), self.scale)

    @cached_property
    def deviance(self) -> Number:
        return self._sum(attrgetter("deviances"))

    @cached_property
    def pearson(self) -> Number:
        return self._sum(attrgetter("pearson_squares"))

    def _sum(self, terms: Callable[[GlmRows], Number]) -> Number:
        total = self._total(lambda rows: terms(rows).sum(axis=0))
        return Surd.of(0) if isinstance(total, int) else total
