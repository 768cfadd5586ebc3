"""What a formula's functions are given, and how they read it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np

from refimpl.data.formula.arithmetic import floats
from refimpl.data.formula.columns import read_column
from refimpl.data.formula.factors import as_factor
from refimpl.data.formula.syntax import Call
from refimpl.data.formula.values import Array, Numbers, Value, Vector, row_name
from refimpl.display.numbers import short_numeral
from refimpl.spec.errors import InputError

T = TypeVar("T")


def constant(value: object) -> Vector:
    return read_column("a constant", [value])


TRUE, FALSE, ZERO, ONE, THREE = map(constant, (True, False, 0, 1, 3))


@dataclass(frozen=True)
class CallContext:
    call: Call
    learned: dict[str, Any]
    in_batch: bool = False

    def learn(self, estimate: Callable[[], T]) -> T:
        """What `estimate` gave on the data of the fit, which new data must not change."""
        if self.call.text not in self.learned:
            self.learned[self.call.text] = estimate()
        return cast("T", self.learned[self.call.text])


def flag_of(value: Value) -> bool:
    if not isinstance(value, Numbers) or len(value) != 1 or value.missing[0]:
        raise InputError("expected TRUE or FALSE")
    return bool(value.values[0])


def words_of(value: Value) -> list[str]:
    words = as_factor(value)
    if words.missing.any():
        raise InputError("NA cannot be a level")
    return list(words.labels())


def word_of(value: Value) -> str:
    if len(value) != 1:
        raise InputError(f"expected one value, but found {len(value)}")
    return words_of(value)[0]


def finite_values(x: Numbers) -> Array:
    """The values that are not NA, from which parameters are estimated."""
    values = floats(x.values)
    for row in np.flatnonzero(~np.isfinite(values) & ~x.missing)[:1]:
        raise InputError(f"its argument is {short_numeral(values[row], 1)} in {row_name(row)}")
    if x.missing.all():
        raise InputError("its argument has no values other than NA")
    return np.asarray(values[~x.missing])
