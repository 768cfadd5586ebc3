"""A linear fit that holds its sums, and reads its rows again when a quantity needs them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from refimpl.data.batches.summed import NeedsSecondPass, SummedData, itself, not_held
from refimpl.display.summary import Text
from refimpl.estimation.cross_products import CrossProducts
from refimpl.estimation.linear_data import LinearData, ModelRows
from refimpl.estimation.rowwise import Formula
from refimpl.estimation.source import Source
from refimpl.exact.arithmetic import Arithmetic, Number
from refimpl.exact.columns import Doubles
from refimpl.exact.quartiles import quartiles
from refimpl.exact.rounding import Rounding
from refimpl.models.lm.display import linear_summary, quartile_lines, residual_lines
from refimpl.models.lm.fit import LinearFit
from refimpl.spec.model import MODELS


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
        weights = rows.weights_in_doubles()
        with self.at(rows) as fit:
            return fit.residuals * np.sqrt(weights), weights.min(), weights.max()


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
        for rows in self.data.passes(purpose, itself):
            with self._summed.at(rows) as fit:
                yield fit

    def evaluate(self, name: str, rounding: Rounding) -> NDArray[Any]:
        try:
            if "n" not in MODELS["lm"].quantities[name].shape.axes:
                return super().evaluate(name, rounding)
            return np.concatenate([block.evaluate(name, rounding) for block in self._blocks(name)])
        except NeedsSecondPass:
            raise NeedsSecondPass(name) from None

    def total(self, formula: Formula, arithmetic: Arithmetic, by_leverage: bool) -> Number:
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
            lines = self._residual_lines()
        except NeedsSecondPass:
            lines = ["Residuals: not shown, because an iterator allows no second pass"]
        return linear_summary(self, lines)

    def _residual_lines(self) -> list[str]:
        if self.df_residual <= 5:
            weights = self.data.passes("residuals", ModelRows.weights_in_doubles)
            return list(residual_lines(self, np.concatenate(list(weights))))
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
