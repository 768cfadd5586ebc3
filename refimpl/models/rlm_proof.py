"""Encloses a joint solution of the estimating equation and the equation of the MAD.

The median has corners, and ties put solutions on them, so the scale is left out of Krawczyk's
test. That test shows that the coefficients are a continuous function of the scale on a short
interval. If MAD - scale has opposite signs at two points of it, a solution lies between them.
"""

import numpy as np
from flint import arb, ctx

from refimpl.exact.arithmetic import Number, each, matrix_product
from refimpl.exact.roots import enclose_zero, invert
from refimpl.models.psi import Psi
from refimpl.models.rlm_search import MAD_CONSTANT

_MAX_NEWTON_STEPS = 14


class Equations:
    """On an orthonormal basis, in balls of the current precision."""

    def __init__(self, basis: Number, response: Number, psi: Psi) -> None:
        self._basis, self._response, self._psi = basis, response, psi
        self._middle = [(len(response) - 1) // 2, len(response) // 2]

    def residuals(self, point: Number) -> Number:
        return self._response - self._basis @ point

    def enclose(self, point: Number, scale: arb) -> tuple[Number, arb] | None:
        """Balls around a solution near an approximate one, or None at this precision."""
        width = arb((1, 24 + ctx.prec // 16 - ctx.prec))
        if (polished := self._polished(point, scale, width / 64)) is None:
            return None
        point, scale = polished
        units = np.full(len(point), scale)
        inverse = invert(self._jacobian(point, scale), np.full(len(point), arb(1)))

        def solved_at(scale: arb) -> Number | None:
            return enclose_zero(
                lambda point: self._psi.value(self.residuals(point) / scale) @ self._basis * scale,
                lambda point: self._jacobian(point, scale),
                point,
                inverse,
                units,
            )

        scales = scale * (1 + arb(0, 4 * width))
        if (branch := solved_at(scales)) is None:
            return None
        gaps = []
        for end in ((scale * (1 - width)).mid(), (scale * (1 + width)).mid()):
            at_end = solved_at(end)
            if at_end is None or not all(each(arb.contains, branch, at_end)):
                return None
            gaps.append(self._mad(at_end) - end)
        return (branch, scales) if gaps[0] * gaps[1] < 0 else None

    def _jacobian(self, point: Number, scale: arb) -> Number:
        slopes = self._psi.slope(self.residuals(point) / scale)
        return -matrix_product(self._basis.T * slopes, self._basis)

    def _mad(self, point: Number) -> arb:
        """A median rises with each of its arguments."""
        residuals = self.residuals(point)
        low, high = (
            np.sort(each(end, residuals))[self._middle].sum()
            for end in (arb.abs_lower, arb.abs_upper)
        )
        return arb(low.union(high) / (2 * MAD_CONSTANT))

    def _polished(self, point: Number, scale: arb, tolerance: arb) -> tuple[Number, arb] | None:
        """Newton's method on both equations, with whichever rows are now in the middle."""
        basis, ones = self._basis, np.full(len(point) + 1, arb(1))
        for _ in range(_MAX_NEWTON_STEPS):
            u = each(arb.mid, self.residuals(point) / scale)
            values, slopes = self._psi.value(u), self._psi.slope(u)
            rows = np.argsort(np.abs(u))[self._middle]
            shares = each(arb.sgn, u[rows]) / (2 * MAD_CONSTANT)
            columns = np.column_stack([basis * slopes[:, None], slopes * u - values])
            falls = np.vstack([matrix_product(basis.T, columns), [*(shares @ basis[rows]), arb(1)]])
            errors = np.array([*(values @ basis), shares @ u[rows] - 1])
            step = invert(each(arb.mid, falls), ones) @ each(arb.mid, errors)
            if not all(each(arb.is_finite, step)):
                return None
            point, scale = each(arb.mid, point + step[:-1] * scale), (scale * (1 + step[-1])).mid()
            if not scale > 0:
                return None
            if max(each(arb.abs_upper, step)) < tolerance:
                return point, scale
        return None
