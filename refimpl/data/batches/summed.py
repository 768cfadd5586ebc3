"""Data held as their sums. The rows are read again where something needs them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from operator import add
from typing import Any, NoReturn, Self

import numpy as np
from flint import arb, fmpq

from refimpl.estimation.aliasing import Aliasing
from refimpl.estimation.cross_products import CrossProducts
from refimpl.estimation.linear_data import LinearData, ModelRows, require_weight, sum_of_logs
from refimpl.exact.arithmetic import Arithmetic, Number, precision
from refimpl.exact.columns import Columns
from refimpl.spec.errors import InputError

_LOG_ARITHMETIC = Arithmetic(512)


class NeedsSecondPass(InputError):
    def __init__(self, purpose: str) -> None:
        super().__init__(
            f"{purpose} needs a second pass, but an iterator can be read only once; "
            "pass a list of batches, or a function that returns a new iterator"
        )


def not_held(what: str) -> InputError:
    return InputError(f"{what} needs all the rows in memory, and a streamed fit does not hold them")


@dataclass(frozen=True)
class WeightTotals:
    n_positive: int = 0
    given: int = 0  # how many batches had weights
    # The sum of the logarithms of the positive weights: a ball, which flint could not pickle.
    log_middle: fmpq = fmpq(0)  # noqa: RUF009  (immutable)
    log_radius: fmpq = fmpq(0)  # noqa: RUF009

    @classmethod
    def of(cls, weights: Columns | None, n_rows: int) -> Self:
        if weights is None:
            return cls(n_rows)
        positive = weights.take(np.flatnonzero(weights.signs(0)))
        if not positive.n_rows:
            return cls(0, 1)
        with precision(_LOG_ARITHMETIC.bits):
            logs = sum_of_logs(positive, _LOG_ARITHMETIC)
            return cls(positive.n_rows, 1, logs.mid().fmpq(), logs.rad().fmpq())

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(add, vars(self).values(), vars(other).values()))


class SummedData(LinearData):
    """All of `LinearData` but the rows."""

    def __init__(
        self,
        names: list[str],
        sums: Any,
        may_be_rounded: Sequence[bool],
        n_rows: int,
        totals: WeightTotals,
        tol: float | None,
        passes: Callable[[str, Callable[[ModelRows], Any]], Iterator[Any]],
    ) -> None:
        require_weight(totals.n_positive)
        self.names, self.n_rows, self.n = names, n_rows, totals.n_positive
        self.y, self.response = len(names), len(sums) - 1
        self.offset = None if self.response == self.y else self.y + 1
        self.totals, self._passes = totals, passes
        self.sums = CrossProducts(sums)
        self.aliasing = Aliasing(self, self.sums, may_be_rounded, tol)

    def __getattr__(self, name: str) -> NoReturn:
        if name in ("columns", "weights"):
            raise not_held("a test or a table of the rows")
        raise AttributeError(name)

    def log_weights(self, arithmetic: Arithmetic) -> Number:
        # An arithmetic this fine is reached only if the stored ball was too wide.
        if self.totals.given and arithmetic.rational and arithmetic.bits > _LOG_ARITHMETIC.bits:
            blocks = self.passes("a log-likelihood to so many digits", itself)
            balls = Arithmetic(arithmetic.bits)
            return sum(rows.log_weights(balls) for rows in blocks if len(rows.weighted_rows))
        middle, radius = self.totals.log_middle, self.totals.log_radius
        return arb(middle) + arb(0, arb(radius).upper()) if self.totals.given else 0

    def passes(self, purpose: str, work: Callable[[ModelRows], Any]) -> Iterator[Any]:
        return self._passes(purpose, work)


def itself(rows: ModelRows) -> ModelRows:
    return rows
