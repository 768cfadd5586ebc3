"""Numbers that are known exactly: rationals, their square roots, infinities and NaN."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb, fmpq

_Operation = Callable[[Any, Any], Any]


def _binary(operation: _Operation, *, reflected: bool = False) -> Callable[[Surd, Any], Any]:
    def method(self: Surd, other: Any) -> Any:
        if type(other) is not arb and type(other) is not Surd:
            if not isinstance(other, (int, fmpq, float, Fraction)):
                return NotImplemented
            other = Surd.of(other)
        return _apply(operation, other, self) if reflected else _apply(operation, self, other)

    return method


class Surd:
    """A rational, or with `root` the signed square root of one; or an infinity or NaN.

    Division by zero follows IEEE 754, so that one formula covers the degenerate cases. A result
    that leaves this set of numbers is returned as a ball.

    >>> (Surd.of(8).sqrt() / Surd.of(2).sqrt()).fraction()
    Fraction(2, 1)
    >>> Surd.of(0) / 0
    Surd(nan)
    """

    __slots__ = ("root", "value")

    def __init__(self, value: Any, root: bool = False) -> None:
        self.value = value  # an fmpq, or a float that is not finite
        self.root = root

    @staticmethod
    def of(number: int | float | Fraction | fmpq) -> Surd:
        if isinstance(number, fmpq):
            return Surd(number)
        if type(number) is int:
            return Surd(fmpq(number))
        if isinstance(number, float) and not math.isfinite(number):
            return Surd(number)
        return Surd(fmpq(*number.as_integer_ratio()))

    def is_finite(self) -> bool:
        return not isinstance(self.value, float)

    def fraction(self) -> Fraction:
        return Fraction(int(self.value.p), int(self.value.q))

    def ball(self) -> arb:
        if not self.root:
            return arb(self.value)
        return arb(self.value).sqrt() if self.value > 0 else -arb(-self.value).sqrt()

    def signed_square(self) -> Any:
        return self.value if self.root else self.value * abs(self.value)

    def sqrt(self) -> Surd | arb:
        if not self.value >= 0:
            return Surd(math.nan)
        if self.root:
            return self.ball().sqrt()
        return _signed_root(self.value) if self.is_finite() else self

    def log(self) -> Surd | arb:
        if not self.value > 0:
            return Surd(-math.inf if self.value == 0 else math.nan)
        if self.value == 1:
            return Surd.of(0)
        return self.ball().log() if self.is_finite() else self

    def exp(self) -> Surd | arb:
        if not self.is_finite() or self.value == 0:
            return Surd.of(math.exp(self.value if not self.is_finite() else 0))
        return self.ball().exp()

    def expm1(self) -> Surd | arb:
        return self.ball().expm1() if self.is_finite() else self.exp() - 1

    def lgamma(self) -> Surd | arb:
        return self.ball().lgamma() if self.is_finite() else self

    def __neg__(self) -> Surd:
        return Surd(-self.value, self.root)

    def __abs__(self) -> Surd:
        return Surd(abs(self.value), self.root)

    def __pow__(self, exponent: int) -> Any:
        return math.prod([self] * exponent, start=Surd.of(1))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Surd):
            return not self.root and isinstance(other, int) and self.value == other
        return self.root == other.root and bool(self.value == other.value)

    def __repr__(self) -> str:
        return f"Surd({self.value}{', root' if self.root else ''})"

    __add__, __radd__ = _binary(operator.add), _binary(operator.add, reflected=True)
    __sub__, __rsub__ = _binary(operator.sub), _binary(operator.sub, reflected=True)
    __mul__, __rmul__ = _binary(operator.mul), _binary(operator.mul, reflected=True)
    __truediv__ = _binary(operator.truediv)
    __rtruediv__ = _binary(operator.truediv, reflected=True)


def ball(number: Any) -> arb:
    if type(number) is arb:
        return number
    return number.ball() if isinstance(number, Surd) else arb(number)


def _signed_root(square: fmpq) -> Surd:
    size = abs(square)
    if size.p.is_square() and size.q.is_square():
        return Surd(size.sqrt() if square > 0 else -size.sqrt())
    return Surd(square, root=True)


def _apply(operation: _Operation, left: Any, right: Any) -> Surd | arb:
    scales = operation is operator.mul or operation is operator.truediv
    left_exact, right_exact = type(left) is Surd, type(right) is Surd
    if (left_exact and not left.is_finite()) or (
        right_exact
        and not (right.is_finite() and (right.value or operation is not operator.truediv))
    ):
        return _apply_at_limits(operation, left, right, scales)
    if left_exact and right_exact:
        if not (left.root or right.root):
            return Surd(operation(left.value, right.value))
        if scales:
            return _signed_root(operation(left.signed_square(), right.signed_square()))
    result: arb = operation(ball(left), ball(right))
    return Surd.of(0) if result.is_zero() else result


def _apply_at_limits(operation: _Operation, left: Any, right: Any, scales: bool) -> Surd | arb:
    """With an infinity, a NaN or a zero divisor, only the signs of finite operands matter."""
    signs = []
    for operand in (left, right):
        if isinstance(operand, Surd):
            value = operand.value
            signs.append(float((value > 0) - (value < 0)) if operand.is_finite() else value)
        elif operand > 0 or operand < 0 or (operand.is_finite() and not scales):
            signs.append(1.0 if operand > 0 else -1.0)
    if len(signs) < 2 and not np.isnan(signs).any():
        return arb.nan()
    with np.errstate(all="ignore"):
        return Surd.of(float(operation(np.float64(signs[0]), np.float64(signs[-1]))))
