"""A linear fit that holds its sums, and reads its rows again when a quantity needs them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn, Self, TypeVar

import numpy as np
from flint import arb, fmpq
from numpy.typing import NDArray

from refimpl.display.summary import Text, linear_summary, quartile_lines
from refimpl.estimation.aliasing import Aliasing
from refimpl.estimation.cross_products import CrossProducts
from refimpl.estimation.linear_data import LinearData, ModelRows, require_weight, sum_of_logs
from refimpl.estimation.source import Source
from refimpl.exact.arithmetic import Arithmetic, Number, precision
from refimpl.exact.columns import Columns, Doubles
from refimpl.exact.quartiles import quartiles
from refimpl.exact.rounding import Rounding
from refimpl.models.lm.fit import LinearFit
from refimpl.spec.errors import InputError
from refimpl.spec.model import MODELS

T = TypeVar("T")
# Given its purpose and some work, the result of that work on each block of rows, in order.
Passes = Callable[[str, Callable[[ModelRows], Any]], Iterator[Any]]

_LOG_ARITHMETIC = Arithmetic(512)


class NeedsSecondPass(InputError):
    def __init__(self, purpose: str) -> None:
        super().__init__(
            f"{purpose} needs a second pass, but an iterator can be read only once; "
            "pass a list of batches, or a function that returns a new iterator"
        )


def not_held(what: str) -> InputError:
    return InputError(f"{what} needs all the rows in memory, and a streamed fit does not hold them")


def batch_weights(values: NDArray[Any] | None, row_name: Callable[[int], str]) -> Columns | None:
    if values is None:
        return None
    for row in np.flatnonzero(values < 0)[:1]:
        raise InputError(
            f"the weight is {values[row]} in {row_name(row)}; weights cannot be negative"
        )
    return Columns.copy_of([("weights", values)])


@dataclass(frozen=True)
class WeightTotals:
    n_positive: int = 0
    given: bool = False
    # The sum of the logarithms of the positive weights: a ball, which flint could not pickle.
    log_middle: fmpq = fmpq(0)  # noqa: RUF009  (immutable)
    log_radius: fmpq = fmpq(0)  # noqa: RUF009

    @classmethod
    def of(cls, weights: Columns | None, n_rows: int) -> Self:
        if weights is None:
            return cls(n_rows)
        positive = weights.take(np.flatnonzero(weights.signs(0)))
        if not positive.n_rows:
            return cls(0, True)
        with precision(_LOG_ARITHMETIC.bits):
            logs = sum_of_logs(positive, _LOG_ARITHMETIC)
            return cls(positive.n_rows, True, logs.mid().fmpq(), logs.rad().fmpq())

    def __add__(self, other: Self) -> Self:
        return type(self)(
            self.n_positive + other.n_positive,
            self.given or other.given,
            self.log_middle + other.log_middle,
            self.log_radius + other.log_radius,
        )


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
        passes: Passes,
    ) -> None:
        require_weight(totals.n_positive)
        self.names, self.n_rows, self.n = names, n_rows, totals.n_positive
        self.y, self.response = len(names), len(sums) - 1
        self.offset = None if self.response == self.y else self.y + 1
        self.totals, self.passes = totals, passes
        self.sums = CrossProducts(sums)
        self.aliasing = Aliasing(self, self.sums, may_be_rounded, tol)

    def __getattr__(self, name: str) -> NoReturn:
        if name in ("columns", "weights"):
            raise not_held("a test or a table of the rows")
        raise AttributeError(name)

    def log_weights(self, arithmetic: Arithmetic) -> Number:
        # An arithmetic this fine is reached only if the stored ball was too wide.
        if self.totals.given and arithmetic.rational and arithmetic.bits > _LOG_ARITHMETIC.bits:
            blocks = self.passes("a log-likelihood to so many digits", _itself)
            balls = Arithmetic(arithmetic.bits)
            return sum(rows.log_weights(balls) for rows in blocks if len(rows.weighted_rows))
        middle, radius = self.totals.log_middle, self.totals.log_radius
        return arb(middle) + arb(0, arb(radius).upper()) if self.totals.given else 0

    def by_block(self, work: Callable[[Columns, Columns | None], T], column: int) -> Iterable[T]:
        purpose = f"deciding, without tol, whether {self.names[column]} is aliased"
        return self.passes(purpose, partial(_on_columns, work))


def _on_columns(work: Callable[[Columns, Columns | None], T], rows: ModelRows) -> T:
    return work(rows.columns, rows.weights)


class _Block(LinearData):
    """Some of the rows, with the sums of all."""

    def __init__(self, rows: ModelRows, sums: CrossProducts, n: int) -> None:
        vars(self).update(vars(rows))
        self.sums, self.n = sums, n


@dataclass(frozen=True)
class _SummedFit:
    """What a block of rows needs of the fit. It is small enough to send to a worker."""

    sums: CrossProducts
    n: int
    columns: list[int]
    kept: list[int]

    @contextmanager
    def at(self, rows: ModelRows) -> Iterator[LinearFit]:
        source = Source("", rows.names[1:], rows.n_rows, True)
        fit = LinearFit(_Block(rows, self.sums, self.n), self.columns, source, self.kept)
        yield fit
        vars(fit).clear()  # A fit refers to itself, so its rows would wait for the collector.

    def weighted_residuals(self, rows: ModelRows) -> tuple[Doubles, float, float]:
        """With the least and the greatest weight."""
        weights = _weights(rows)
        with self.at(rows) as fit:
            return fit.residuals * np.sqrt(weights), weights.min(), weights.max()


def _weights(rows: ModelRows) -> Doubles:
    return np.ones(rows.n_rows) if rows.weights is None else rows.weights.to_doubles(0)


def _itself(rows: ModelRows) -> ModelRows:
    return rows


class StreamedFit(LinearFit):
    data: SummedData

    def needing_rows(self) -> list[str]:
        """The quantities that take another pass."""
        return [name for name in self.quantities() if _needs_rows(name)]

    @property
    def _summed(self) -> _SummedFit:
        return _SummedFit(self.data.sums, self.data.n, self.columns, self.kept)

    def _blocks(self, purpose: str) -> Iterator[LinearFit]:
        """The rows come to this process, because flint's balls cannot be sent from another."""
        for rows in self.data.passes(purpose, _itself):
            with self._summed.at(rows) as fit:
                yield fit

    def evaluate(self, name: str, rounding: Rounding) -> NDArray[Any]:
        try:
            if "n" not in MODELS["lm"].quantities[name].shape.axes:
                return super().evaluate(name, rounding)
            return np.concatenate([block.evaluate(name, rounding) for block in self._blocks(name)])
        except NeedsSecondPass:
            raise NeedsSecondPass(name) from None

    def total(
        self, formula: Callable[[Any], Number], arithmetic: Arithmetic, by_leverage: bool
    ) -> Number:
        blocks = self._blocks("a sandwich covariance")
        return sum(
            block.total(formula, arithmetic, by_leverage)
            for block in blocks
            if len(block.data.weighted_rows)
        )

    def predict(self, data: Any = None, **options: Any) -> Any:
        if data is None:
            raise not_held("predict without new data")
        return super().predict(data, **options)

    def augment(self) -> NoReturn:
        raise not_held("augment")

    def summary(self) -> Text:
        try:
            if self.df_residual > 5:
                return linear_summary(self, None, self._quartile_lines())
            weights = np.concatenate(list(self.data.passes("residuals", _weights)))
            return linear_summary(self, weights)
        except NeedsSecondPass:
            refusal = "Residuals: not shown, because an iterator allows no second pass"
            return linear_summary(self, None, [refusal])

    def _quartile_lines(self) -> list[str]:
        extremes = set()

        def residuals() -> Iterator[Doubles]:
            for values, *ends in self.data.passes("residuals", self._summed.weighted_residuals):
                extremes.update(ends)
                yield values

        lines = quartile_lines(quartiles(residuals()))
        return ["Weighted Residuals:" if len(extremes) > 1 else "Residuals:", *lines]


def _needs_rows(name: str) -> bool:
    quantity = MODELS["lm"].quantities[name]
    return "n" in quantity.shape.axes or quantity.sandwich is not None or name == "press"
