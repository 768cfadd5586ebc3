"""Newton's method in doubles. It only proposes: `certify` proves, or rejects, what it finds.

The design is first made orthonormal in high precision, and every test is relative, so that the
path does not depend on the units or origins of the data.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from types import SimpleNamespace
from typing import NamedTuple, Self

import numpy as np

from refimpl.contract.errors import NotCertified
from refimpl.exact.columns import Doubles
from refimpl.models.generalised.families import Family
from refimpl.models.generalised.formulas import GlmRows
from refimpl.models.generalised.links import Link

_SETTLED = 1e-9  # one more step then leaves only rounding


@dataclass(frozen=True)
class Surface:
    """A log-likelihood as a function of the coefficients of an orthonormal design."""

    family: Family
    link: Link
    design: Doubles
    y: Doubles
    offset: Doubles
    weights: Doubles

    def at(self, coef: Doubles) -> "Point":
        eta = self.design @ coef + self.offset
        rows = GlmRows(
            SimpleNamespace(coef=coef),
            self.family,
            self.link,
            self.design,
            self.y,
            self.offset,
            self.weights,
        )
        low, high = self.link.float_range
        rows.linear_predictor = np.minimum(np.maximum(eta, low), high)
        return Point(self, coef, eta, rows)

    @cached_property
    def valid_range(self) -> tuple[float, float]:
        """The linear predictors that give valid means."""
        ends = self.link.forward(np.array(self.family.range, dtype=np.float64))
        if self.family.range[0] < 0:
            return self.link.domain
        return float(ends.min()), float(ends.max())

    def starts(self) -> list["Point"]:
        """Regressions of the link of y, drawn towards its mean by more and more."""
        centre = float(np.average(self.y, weights=self.weights))
        if (
            not np.isfinite(self.link.forward(np.array([centre]))).all()
            or centre in self.family.range
        ):
            centre = 0.5 if self.family.range[1] == 1 else np.abs(self.y).mean() or 1.0
        points = []
        for pull in (0.25, 1.0, 0.75):
            eta = self.link.forward(self.y + pull * (centre - self.y))
            eta = np.where(np.isfinite(eta), eta, self.link.forward(np.array([centre])))
            point = self.at(self.design.T @ (self.weights * (eta - self.offset)))
            if math.isfinite(point.height):
                points.append(point)
                if self.link.name in self.family.concave:
                    break
        return points or self._feasible_start(float(self.link.forward(np.array([centre]))[0]))

    def _feasible_start(self, typical: float) -> list["Point"]:
        """The coefficients that keep every row furthest inside the valid range."""
        from scipy.optimize import linprog

        if not np.isfinite(self.design).all():
            raise NotCertified("the predictors are too large or too small to search in doubles")
        (low, high), unit = self.valid_range, abs(typical) or 1.0
        sides = [(sign, end) for sign, end in ((-1, low), (1, high)) if math.isfinite(end)] or [
            (-1, 0.0)
        ]
        scale, p = np.abs(self.design).max(initial=0) or 1.0, self.design.shape[1]
        result = linprog(
            [0] * p + [-1],
            np.vstack(
                [
                    np.column_stack([sign * self.design / scale, np.ones(len(self.y))])
                    for sign, _ in sides
                ]
            ),
            np.concatenate([sign * (end - self.offset) / unit for sign, end in sides]),
            bounds=[(None, None)] * p + [(0, 0.25)],
        )
        points = [self.at(result.x[:p] * unit / scale)] if result.success else []
        return [point for point in points if math.isfinite(point.height)]

    def along(self, normal: Doubles, start: Doubles) -> tuple[Self, Doubles]:
        """The surface within the plane through `start`, and that plane's basis."""
        basis = np.linalg.svd(normal[None])[2][1:].T
        return replace(
            self, design=self.design @ basis, offset=self.offset + self.design @ start
        ), basis


class Curvature(NamedTuple):
    """An information matrix, by its eigenvalues in rising order and its eigenvectors."""

    values: Doubles
    axes: Doubles
    definite: bool  # it is the observed information, and positive definite

    def solve(self, right: Doubles) -> Doubles:
        """A direction with next to no curvature is left out."""
        sizes = np.abs(self.values)
        kept = sizes > 1e-30 * sizes.max(initial=0)
        return np.asarray(self.axes * np.where(kept, 1 / self.values, 0) @ (self.axes.T @ right))


@dataclass(frozen=True)
class Point:
    surface: Surface
    coef: Doubles
    eta: Doubles
    rows: GlmRows

    @cached_property
    def _terms(self) -> Doubles:
        return np.asarray(
            self.surface.weights * self.surface.family.kernel(self.surface.y, self.rows.mean)
        )

    @cached_property
    def height(self) -> float:
        """The log-likelihood up to a constant; -inf outside the valid range."""
        low, high = self.surface.valid_range
        valid = low < self.eta.min() and self.eta.max() < high
        total = float(self._terms.sum()) if valid else math.nan
        return total if math.isfinite(total) else -math.inf

    @cached_property
    def gradient(self) -> Doubles:
        return np.asarray(self.rows.scores @ self.surface.design)

    @cached_property
    def curvature(self) -> Curvature:
        """The observed information, if it is positive definite; else the expected one."""
        observed = self.rows.information(self.rows.observed_weights)
        if np.isfinite(observed).all():
            values, axes = np.linalg.eigh(observed)
            if values.min(initial=1) > 0:
                return Curvature(values, axes, True)
        expected = np.nan_to_num(self.rows.information(self.rows.weights))
        return Curvature(*np.linalg.eigh(expected), False)

    def climbed(self, steps: int) -> tuple["Point", bool]:
        """Where Newton's method with step halving ends, and whether it converged there."""
        point, surface = self, self.surface
        low, high = surface.valid_range
        bounded = math.isfinite(low) or math.isfinite(high)
        # A link through exp has a natural unit; the others have only the size of eta.
        least_size = np.abs(surface.offset).max() + math.isfinite(surface.link.float_range[0])
        for _ in range(steps):
            curvature = point.curvature
            if not np.isfinite(point.gradient).all():
                break
            step = curvature.solve(point.gradient)
            change = surface.design @ step
            size = np.abs(point.eta).max() + least_size
            noise = 1e-13 * np.abs(point._terms).sum()
            overshoot = 0
            if bounded:  # halving starts from the longest step that stays valid
                ahead = np.where(change > 0, high, low) - point.eta
                overshoot = max(math.frexp(np.fmax.reduce(change / ahead))[1], 0)
            for halvings in range(overshoot, 60):
                moved = surface.at(point.coef + step / 2**halvings)
                if moved.height >= point.height - noise:
                    break
            else:
                break
            point, lengths = moved, np.abs(change)
            # Beside a pole of the likelihood, steps are short however far off the maximum is.
            short = lengths.max() <= _SETTLED * size
            if short and (lengths <= 1e-3 * np.minimum(point.eta - low, high - point.eta)).all():
                return point, curvature.definite
            if halvings > 30 and lengths.max() <= 2.0 ** (halvings - 50) * size:
                break  # pressed against the boundary, where no step can move it
        return point, False


def profile_end(top: Point, normal: Doubles, drop: float) -> Doubles | None:
    """Where the profile of normal'coef has fallen by `drop`, in the direction that raises it."""
    surface = top.surface
    direction = top.curvature.solve(normal)
    inner, outer, below = 0.0, math.inf, top.coef
    distance, known = math.sqrt(2 * drop * (normal @ direction)), 0.0
    direction /= normal @ direction
    for _ in range(200):
        start = below + (distance - known) * direction
        plane, basis = surface.along(normal, start)
        point = plane.at(np.zeros(basis.shape[1]))
        point, converged = point.climbed(50) if math.isfinite(point.height) else (point, False)
        coef = start + basis @ point.coef
        fall = max(top.height - point.height, 0.0) if converged else math.inf
        if fall < drop:
            inner, known, below = distance, distance, coef
        else:
            outer = distance
        # Newton's method on the root of the fall, which is nearly linear.
        rate = -float(surface.at(coef).gradient @ direction) if converged else 0.0
        change = (
            2 * math.sqrt(fall) * (math.sqrt(drop) - math.sqrt(fall)) / rate
            if rate > 0
            else math.nan
        )
        # The profile may also be this steep at the end of the valid range, short of the drop.
        if abs(change) <= 1e-7 * distance and abs(fall - drop) < 1e-2 * drop:
            return np.asarray(coef + change * direction)
        if outer - inner < 1e-12 * inner:
            break
        within = inner < distance + change < min(outer, 4 * distance)
        distance = distance + change if within else min((inner + outer) / 2, 2 * distance)
    return None
