"""Arithmetic on columns: in float64 if an operand is float64, and otherwise without rounding."""

import decimal
import math
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from refimpl.data.formula.values import Array, past_limit
from refimpl.exact.columns import MAX_COLUMN_BITS, exact_ratio

OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
    "%%": operator.mod,
    "%/%": operator.floordiv,
}
MAX_EXACT_BITS = 4 * MAX_COLUMN_BITS
_INT64_BITS = 63
_UNROUNDED = decimal.Context(decimal.MAX_PREC, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)


def calculate(symbol: str, left: Array, right: Array) -> Array:
    """
    >>> calculate("^", np.array([10, 3]), np.array([20])).tolist()
    [100000000000000000000, 3486784401]
    >>> calculate("/", np.array([1, 4]), np.array([2])).tolist()
    [Fraction(1, 2), 2]
    """
    operation = OPERATIONS[symbol]
    kinds = left.dtype.kind + right.dtype.kind
    if "f" in kinds or (symbol == "^" and not are_whole(right)):
        with np.errstate(all="ignore"):
            # A scalar exponent lets NumPy square by multiplying, as R does.
            second = floats(right)[0] if len(right) == 1 else floats(right)
            return np.asarray(operation(floats(left), second))
    if "O" not in kinds and _fits_int64(symbol, left, right):
        return np.asarray(operation(left.astype(np.int64), right.astype(np.int64)))
    if "O" not in left.dtype.kind and len(right) == 1:
        distinct, places = np.unique(left, return_inverse=True)
        return np.asarray(_each_exactly(symbol, distinct, right)[places])
    if "O" not in right.dtype.kind and len(left) == 1:
        distinct, places = np.unique(right, return_inverse=True)
        return np.asarray(_each_exactly(symbol, left, distinct)[places])
    return _each_exactly(symbol, left, right)


def floats(values: Array) -> Array:
    try:
        return values.astype(np.float64, copy=False)
    except OverflowError:
        return np.array([to_float(value) for value in values])


def alike(arrays: Sequence[Array]) -> list[Array]:
    """Arrays that NumPy can compare or merge. Beside a double, 0.1 means the double 0.1."""
    kinds = {array.dtype.kind for array in arrays}
    if "f" in kinds:
        return [floats(array) for array in arrays]
    return [_objects(array) if "O" in kinds else array for array in arrays]


def packed(numbers: Sequence[Any]) -> Array:
    """Python numbers in the narrowest kind of array that rounds none of them."""
    types = set(map(type, numbers))
    if types <= {bool}:
        return np.array(numbers, bool)
    if types <= {bool, int} and max(map(abs, numbers)).bit_length() <= _INT64_BITS:
        return np.array(numbers, np.int64)
    if types == {float} or (
        types <= {bool, int, float} and all(abs(x) <= 2**53 for x in numbers if type(x) is int)
    ):
        return np.array(numbers, np.float64)
    return np.array(numbers, object)


def total(values: Array) -> Array:
    """The sum, as a vector of length one."""
    if values.dtype.kind == "f":
        with np.errstate(all="ignore"):
            return np.array([values.sum(dtype=np.longdouble)], np.float64)
    while len(values) > 1:
        values = np.append(values, 0) if len(values) % 2 else values
        values = calculate("+", values[::2], values[1::2])
    return values


def to_float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def _objects(values: Array) -> Array:
    return (values.astype(np.int64) if values.dtype.kind == "b" else values).astype(object)


def are_whole(values: Array) -> bool:
    return values.dtype != object or all(
        not isinstance(value, float) and exact_ratio(value)[1] == 1 for value in values
    )


def magnitude(integers: Array) -> int:
    """The largest absolute value. NumPy's abs overflows on the least int64."""
    return max(int(integers.max(initial=0)), -int(integers.min(initial=0)))


def _fits_int64(symbol: str, left: Array, right: Array) -> bool:
    a, b = magnitude(left), magnitude(right)
    match symbol:
        case "/":
            return False
        case "^":
            return bool(right.min(initial=0) >= 0) and a.bit_length() * b <= _INT64_BITS
        case "%%" | "%/%" if not right.all():
            return False
    return max(a, b, a * b if symbol == "*" else a + b).bit_length() <= _INT64_BITS


def _each_exactly(symbol: str, left: Array, right: Array) -> Array:
    pairs = zip(*np.broadcast_arrays(_objects(left), _objects(right)), strict=True)
    with decimal.localcontext(_UNROUNDED), np.errstate(all="ignore"):
        results = [_exactly(symbol, a, b) for a, b in pairs]
    if max(map(_bits, results), default=0) > MAX_EXACT_BITS:
        raise past_limit(f"an exact result needs more than {MAX_EXACT_BITS:,} bits")
    # Not `packed` with floats: one 1 / 0 in an unused row must not turn integers into doubles.
    return np.array(results, object) if float in map(type, results) else packed(results)


def _bits(number: Any) -> int:
    """Roughly; counting a Decimal's digits would cost more than the arithmetic."""
    if type(number) is Decimal:
        return 3 * abs(number.adjusted()) + 8 * number.__sizeof__()
    if type(number) is Fraction:
        return max(number.numerator.bit_length(), number.denominator.bit_length())
    return number.bit_length() if type(number) is int else 0


def _exactly(symbol: str, a: Any, b: Any) -> Any:
    operation = OPERATIONS[symbol]
    types = (type(a), type(b))
    if float not in types:
        if symbol == "^":
            b = int(b)
            if (max(map(abs, exact_ratio(a))).bit_length() - 1) * abs(b) > MAX_COLUMN_BITS:
                raise past_limit(f"an exact power needs more than {MAX_COLUMN_BITS:,} bits")
            a = a.normalize() if isinstance(a, Decimal) else a  # Or 1.0 would pile up zeros.
        # A Decimal stays one if it can: the aliasing rule allows for its rounding, not a Fraction's.
        divides = symbol in ("/", "%%", "%/%") or (symbol == "^" and (b <= 0))
        if not divides and Fraction not in types:
            return operation(a, b)
        with suppress(ZeroDivisionError):
            result = operation(Fraction(a), Fraction(b))
            return result.numerator if result.denominator == 1 else result
    return float(operation(np.float64(to_float(a)), np.float64(to_float(b))))
