"""A GLM's likelihood on exact data, and proved enclosures of its maximum and profile limits."""

import math
from collections.abc import Callable
from functools import cached_property
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import numpy as np
from flint import arb

from refimpl.exact.arithmetic import Arithmetic, Number, Scratch, congruent, each, precision
from refimpl.exact.columns import Columns, Doubles
from refimpl.exact.doubledouble import DoubleDouble
from refimpl.exact.gram import Rationals
from refimpl.exact.orthonormal import BITS, orthonormaliser
from refimpl.exact.roots import enclose_zero, invert
from refimpl.exact.rounding import TO_DOUBLE
from refimpl.exact.surd import Surd, ball
from refimpl.models.generalised.data import GlmData
from refimpl.models.generalised.formulas import GlmRows
from refimpl.models.generalised.links import Mean
from refimpl.models.generalised.newton import Point, Surface, profile_end
from refimpl.models.rowwise import Indices, Lift, RowWise

_MAX_STEPS = 200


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

    @property
    def unconstrained_concave(self) -> bool:
        """Whether any zero of the score, wherever it is found, is the maximum."""
        with np.errstate(all="ignore"):
            bounded = np.isfinite(self.surface.valid_range).any()
        return self.data.link.name in self.data.family.concave and not bounded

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
    def from_surface(self) -> Number:
        """The matrix, in balls, that takes the surface's coefficients to the design's."""
        with precision(BITS):
            return self.orthonormaliser * arb((1, self._exponents[1]))

    def height_unit(self) -> Number:
        """The log-likelihood that a unit of the surface's height stands for."""
        if not self._exponents[0]:
            return arb(1)
        mu = arb((1, self._exponents[0]))
        return mu * mu / self.data.family.variance(Mean(mu, 1 - mu, 1, lambda: 0))

    @cached_property
    def surface(self) -> Surface:
        data, rows = self.data, self.rows
        with precision(TO_DOUBLE.ladder[1].bits), np.errstate(all="ignore"):
            lifted = DoubleDouble.of_columns(self.design.take(rows))
            design = np.asfortranarray((lifted @ self.orthonormaliser).high)
        offset = (
            np.zeros(len(rows)) if self.offset is None else self.offset.take(rows).to_doubles(0)
        )
        of_y, of_eta = self._exponents
        offset = np.ldexp(offset, -of_eta) - (data.link.name == "log") * of_y * math.log(2)
        y = np.ldexp(data.y[rows], -of_y)
        return Surface(data.family, data.link, design, y, offset, data.weights[rows])


class Maximum:
    """The zero of the score near a point that Newton's method found."""

    def __init__(self, likelihood: Likelihood, top: Point | None, sharp: bool) -> None:
        """`top` is None for a model with no coefficients. `sharp`: doubles converged well there."""
        self.likelihood, self.top, self.sharp = likelihood, top, sharp
        self._enclosures: dict[Arithmetic, Enclosure] = Scratch()

    @cached_property
    def estimate(self) -> Doubles:
        """The coefficients as Newton's method left them, with no proof."""
        assert self.top
        return self._in_doubles(self.top.coef)

    def estimated_profile_end(self, j: int, sign: int, rise: float) -> float:
        """`profile_end`, with no proof."""
        with precision(TO_DOUBLE.ladder[0].bits):
            found = self._search_profile(j, sign, arb(rise))
        return math.nan if found is None else float(self._in_doubles(found)[j])

    def _in_doubles(self, on_surface: Doubles) -> Doubles:
        with precision(TO_DOUBLE.ladder[0].bits), np.errstate(all="ignore"):
            return np.array([float(value) for value in self.likelihood.from_surface @ on_surface])

    def _search_profile(self, j: int, sign: int, rise: arb) -> Doubles | None:
        assert self.top
        row = self.likelihood.from_surface[j]
        normal = sign * each(float, row / (row @ row).sqrt()).astype(np.float64)
        return profile_end(self.top, normal, float(rise / self.likelihood.height_unit()) / 2)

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
            # Of the midpoints: on an ill conditioned design, the balls may be too wide to invert.
            inverse = invert(each(arb.mid, best.observed_information), best.scale)
            return self._near(best.coef, inverse, best.scale, arithmetic)
        transform = likelihood.from_surface
        start = each(arb.mid, transform @ self.top.coef)
        inverse = congruent(self.top.curvature.solve(np.eye(len(start))), transform.T)
        scale = each(lambda variance: abs(variance).sqrt().mid(), inverse.diagonal())
        enclosure = self._near(start, inverse / likelihood.height_unit(), scale, arithmetic)
        if enclosure.proved or arithmetic == TO_DOUBLE.ladder[0]:
            return enclosure
        top = self._climbed(Enclosure(likelihood, arithmetic, start, scale))
        return (
            enclosure
            if top is None
            else self._near(top.coef, top.observed_inverse, scale, arithmetic)
        )

    def _climbed(self, here: "Enclosure") -> "Enclosure | None":
        """Newton's method in full precision, for a top too flat for doubles, as in near separation."""
        if not self.likelihood.unconstrained_concave:
            return None
        for _ in range(_MAX_STEPS):
            step = here.observed_inverse @ here.score
            if not all(each(arb.is_finite, step)):
                return None
            if not step @ here.score > ball(here.deviance) * arb((1, -here.arithmetic.bits // 2)):
                return here
            for halvings in range(60):
                coef = each(arb.mid, here.coef + step / 2**halvings)
                moved = Enclosure(self.likelihood, here.arithmetic, coef, here.scale)
                if ball(moved.deviance) < ball(here.deviance):
                    break
            else:
                return here
            here = moved
        return None

    def _near(
        self, start: Number, inverse: Number, scale: Number, arithmetic: Arithmetic
    ) -> "Enclosure":
        likelihood = self.likelihood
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
        found = self._search_profile(j, sign, ball(rise))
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

        start = each(arb.mid, likelihood.from_surface @ found)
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
        return each(ball, self._total(lambda rows: rows.design.T @ rows.scores))

    @cached_property
    def observed_information(self) -> Number:
        return each(ball, self._total(lambda rows: rows.information(rows.observed_weights)))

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
