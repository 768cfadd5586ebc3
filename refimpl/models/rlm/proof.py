"""Encloses a joint solution of the estimating equation and the equation of the MAD.

The median has corners, and ties put solutions on them, so the scale is left out of the interval
Newton test. That test shows that the coefficients are a continuous function of the scale on a short
interval. If MAD - scale has opposite signs at its ends, a solution lies between them.
"""

from typing import Any

import numpy as np
from flint import arb, ctx

from refimpl.exact.arithmetic import Number, each, matrix_product
from refimpl.exact.doubledouble import DoubleDouble
from refimpl.exact.roots import invert
from refimpl.exact.sequences import as_balls
from refimpl.models.rlm.psi import Psi
from refimpl.models.rlm.search import MAD_CONSTANT

_MAX_NEWTON_STEPS = 14


class Equations:
    """On an orthonormal basis. The rows are double-doubles, or balls of the current precision."""

    def __init__(self, basis: Number, response: Number, psi: Psi) -> None:
        self._basis, self._response, self._psi = basis, response, psi
        self._ones = np.full(basis.shape[1], arb(1))

    def residuals(self, point: Number) -> Number:
        return self._response - self._basis @ point

    def enclose(self, scale: arb) -> tuple[Number, arb] | None:
        """Balls around a solution that has about this scale and coefficients near zero, or None."""
        if (polished := self._polished(scale)) is None:
            return None
        point, scale, score, width = polished
        # Distances are in units of the scale. The box holds every point that is looked at below.
        reach = width.sqrt().mid()
        box = scale * arb(0, reach)
        residuals = self.residuals(point + box)
        by_coef, by_scale = self._derivatives(self._basis, residuals / (scale + box))
        inverse = invert(by_coef, self._ones)

        def move_at(change: arb) -> Number:
            return inverse @ (score - by_scale * change)

        moves = move_at(arb(0, width))
        if not (width < reach and all(abs(move) < reach for move in moves)):
            return None
        rows, middle = _near_the_middle(residuals)
        basis, response = as_balls(self._basis[rows]), as_balls(self._response[rows])
        below, above = (
            _mad(response - basis @ (point + move_at(change) * scale), middle) / scale - 1 - change
            for change in (-width, width)
        )
        return (point + moves * scale, scale * arb(1, width)) if below * above < 0 else None

    def _derivatives(self, basis: Number, u: Number) -> tuple[Number, Number]:
        """Minus the derivatives of scale * score, by the coefficients and by the scale."""
        slopes = self._psi.slope(u)
        by_coef = matrix_product(basis.T * slopes, basis)
        return as_balls(by_coef), as_balls((slopes * u - self._psi.value(u)) @ basis)

    def _polished(self, scale: arb) -> tuple[Number, arb, Number, arb] | None:
        """Newton's method on both equations, with whichever rows are now in the middle.

        It gives a point, a scale, the score there, and how far off the scale may still be.
        """
        point, least = self._ones * 0, arb((1, 18 + ctx.prec // 16 - ctx.prec))
        for _ in range(_MAX_NEWTON_STEPS):
            u = self.residuals(point) / scale
            score = as_balls(self._psi.value(u) @ self._basis)
            if not all(each(arb.is_finite, score)):
                return None
            near, middle = _near_the_middle(u)
            rows = near[np.argsort(np.abs(each(arb.mid, as_balls(u[near]))))[middle]]
            signs = np.array([value.mid().sgn() for value in as_balls(u[rows])])
            shares = signs / (2 * MAD_CONSTANT)
            jacobian = np.vstack([
                np.column_stack(self._derivatives(_midpoints(self._basis), _midpoints(u))),
                [*(shares @ as_balls(self._basis[rows])), 1],
            ])  # fmt: skip
            inverse = invert(
                each(lambda value: arb(value).mid(), jacobian), np.append(self._ones, 1)
            )
            step = inverse @ np.append(score, shares @ as_balls(u[rows]) - 1)
            if not all(each(arb.is_finite, step)):
                return None
            noise = 4 * each(arb.rad, step) + least
            if (each(abs, each(arb.mid, step)) < noise).all():
                return point, scale, score, (16 * noise[-1]).mid()
            point, scale = each(arb.mid, point + step[:-1] * scale), (scale * (1 + step[-1])).mid()
            if not scale > 0:
                return None
        return None


def _midpoints(values: Number) -> Any:
    return values.high if isinstance(values, DoubleDouble) else each(arb.mid, values)


def _near_the_middle(residuals: Number) -> tuple[Any, list[int]]:
    """The rows whose size may be the median's, and the ranks among them of the middle two."""
    n = residuals.shape[0]
    middle = [(n - 1) // 2, n // 2]
    if not isinstance(residuals, DoubleDouble):
        return np.arange(n), middle
    sizes = np.abs(residuals.high)
    doubt = 2 * residuals.radius + 2.0**-50 * sizes
    lower, upper = sizes - doubt, sizes + doubt
    below = upper < np.partition(lower, middle[0])[middle[0]]
    above = lower > np.partition(upper, middle[1])[middle[1]]
    return np.flatnonzero(~(below | above)), [rank - int(below.sum()) for rank in middle]


def _mad(residuals: Number, middle: list[int]) -> arb:
    """A median rises with each of its arguments."""
    low, high = (
        np.sort(each(end, residuals))[middle].sum() for end in (arb.abs_lower, arb.abs_upper)
    )
    return arb(low.union(high) / (2 * MAD_CONSTANT))
