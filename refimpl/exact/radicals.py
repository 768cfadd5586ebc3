"""Sums of rational multiples of square roots, whose signs can be decided exactly."""

from collections.abc import Iterable

import numpy as np
from flint import arb, fmpq

from refimpl.exact.arithmetic import Arithmetic, Number, precision, sqrt
from refimpl.exact.gram import Rationals


class Radicals:
    """A basis for 1 and the roots of some rationals. A number is a row of multipliers.

    No two squares of the basis have a square ratio, so their roots are linearly independent over
    the rationals, and a number is zero only if all its multipliers are.

    >>> radicals = Radicals([fmpq(2), fmpq(8), fmpq(9)])
    >>> two, eight, nine = radicals.roots
    >>> radicals.sign(eight - 2 * two), radicals.sign(eight - nine)
    (0, -1)
    """

    def __init__(self, squares: Iterable[fmpq]) -> None:
        self._basis = [fmpq(1)]
        places = [self._place(square) for square in squares]
        self.roots = np.full((len(places), len(self._basis)), fmpq(0))
        for root, (place, multiplier) in zip(self.roots, places, strict=True):
            root[place] = multiplier

    def _place(self, square: fmpq) -> tuple[int, fmpq]:
        for place, known in enumerate(self._basis):
            ratio = square / known
            if ratio.p.is_square() and ratio.q.is_square():
                return place, ratio.sqrt()
        self._basis.append(square)
        return len(self._basis) - 1, fmpq(1)

    def of_rationals(self, values: Rationals) -> Rationals:
        numbers = np.full((len(values), len(self._basis)), fmpq(0))
        numbers[:, 0] = values
        return numbers

    def lift(self, numbers: Rationals, arithmetic: Arithmetic) -> Number:
        return arithmetic.array(numbers) @ sqrt(arithmetic.array(self._basis))

    def approximate(self, numbers: Rationals, bits: int) -> Rationals:
        """Rationals near the numbers, with every linear relation between them kept."""
        with precision(bits):
            return np.asarray(numbers @ [arb(square).sqrt().mid().fmpq() for square in self._basis])

    def sign(self, number: Rationals) -> int:
        if not any(number[1:]):
            return int(number[0] > 0) - int(number[0] < 0)
        bits = 64
        while True:
            with precision(bits):
                ball = self.lift(number, Arithmetic(bits))
            if ball > 0 or ball < 0:
                return 1 if ball > 0 else -1
            bits *= 4
