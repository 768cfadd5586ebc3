"""The psi functions of M-estimation, as piecewise polynomials, in doubles, double-doubles and balls."""

from collections.abc import Sequence
from decimal import Decimal
from functools import reduce
from typing import Any

import numpy as np
from flint import arb, arb_poly, fmpq, fmpq_poly

from refimpl.estimation import inputs
from refimpl.exact.arithmetic import Number, each
from refimpl.exact.doubledouble import DoubleDouble
from refimpl.models.rlm.spec import DEFAULT_TUNING
from refimpl.spec.errors import InputError


class Piecewise:
    """A polynomial between each pair of knots, and one beyond each end."""

    def __init__(self, knots: Sequence[fmpq], pieces: Sequence[fmpq_poly]) -> None:
        self._knots, self._pieces = knots, pieces
        self.knots = np.array([float(knot) for knot in knots])
        powers = range(max(piece.degree() for piece in pieces), -1, -1)
        self._exact_table = np.array([[piece[k] for piece in pieces] for k in powers])
        self._table = self._exact_table.astype(np.float64)

    def __call__(self, u: Number) -> Number:
        if isinstance(u, DoubleDouble):
            return self._of_double_doubles(u)
        if u.dtype != object:
            return _horner(self._table.take(np.searchsorted(self.knots, u), axis=1), u)
        knots = [arb(knot) for knot in self._knots]
        pieces = [arb_poly(piece.coeffs()) for piece in self._pieces]

        def over_ball(ball: arb) -> arb:
            first = sum(ball > knot for knot in knots)
            last = len(knots) - sum(ball < knot for knot in knots)
            return reduce(arb.union, [_over(piece, ball) for piece in pieces[first : last + 1]])

        return each(over_ball, u)

    def _of_double_doubles(self, u: DoubleDouble) -> DoubleDouble:
        doubt = 2 * u.radius + 2.0**-50 * np.abs(u.high)
        first, last = (np.searchsorted(self.knots, u.high + end) for end in (-doubt, doubt))
        table = DoubleDouble.of(self._exact_table)
        values: DoubleDouble = _horner([table[k][first] for k in range(len(self._table))], u)
        if len(cornered := np.flatnonzero((first != last) | ~np.isfinite(doubt))):
            values[cornered] = DoubleDouble.of(self(u[cornered].balls()))
        return values


def _over(piece: arb_poly, ball: arb) -> arb:
    """By the mean value: Horner's rule is far too wide beside the bisquare's double zero."""
    if piece.degree() < 2:
        return piece(ball)
    return piece(ball.mid()) + piece.derivative()(ball) * arb(0, ball.rad())


def _horner(coefficients: Any, u: Number) -> Number:
    return reduce(lambda total, coefficient: total * u + coefficient, coefficients)


class Psi:
    """An odd function with slope 1 at zero. Tuning constants are read as decimals."""

    def __init__(self, name: str, tuning: Any = None) -> None:
        self.name = inputs.choose("psi", name, DEFAULT_TUNING)
        knots = _constants(name, tuning)
        outwards = _pieces(name, *knots)
        mirrored = [-piece(fmpq_poly([0, -1])) for piece in outwards[:0:-1]]
        pieces, signed = mirrored + outwards, [-knot for knot in knots[::-1]] + knots
        self.value = Piecewise(signed, pieces)
        self.slope = Piecewise(signed, [piece.derivative() for piece in pieces])
        self._central_weight = Piecewise([], [outwards[0].right_shift(1)])
        self.first_knot, self.last_knot = float(knots[0]), float(knots[-1])

    def weight(self, u: Number) -> Number:
        """psi(u) / u, which is 1 at zero."""
        central = np.abs(u.high if isinstance(u, DoubleDouble) else u) < self.first_knot / 2
        weights = self.value(u) / (u + central * (2 * self.first_knot))
        weights[central] = self._central_weight(u[central])
        return weights


def _pieces(name: str, *knots: fmpq) -> list[fmpq_poly]:
    """From zero outwards."""
    u, zero = fmpq_poly([0, 1]), fmpq_poly([])
    if name == "huber":
        return [u, zero + knots[0]]
    if name == "bisquare":
        return [u * (1 - (u / knots[0]) ** 2) ** 2, zero]
    a, b, c = knots
    return [u, zero + a, (c - u) * (a / (c - b)), zero]


def _constants(name: str, tuning: Any) -> list[fmpq]:
    default = DEFAULT_TUNING[name]
    given = default if tuning is None else list(tuning) if np.iterable(tuning) else [tuning]
    knots = [inputs.real("tuning", Decimal(str(v)) if isinstance(v, float) else v) for v in given]
    counted = len(knots) == len(default)
    if not (counted and knots[0] > 0 and knots == sorted(knots) and knots[-1] not in knots[:-1]):
        wanted = "three numbers with 0 < a <= b < c" if name == "hampel" else "one positive number"
        raise InputError(f"tuning for {name} must be {wanted}, not {tuning!r}")
    return knots
