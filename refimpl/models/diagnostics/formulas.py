"""The definitions of the tests, in no particular arithmetic."""

from collections.abc import Sequence
from functools import cached_property

from refimpl.exact.arithmetic import Number, sqrt, square
from refimpl.exact.sequences import lagged_products, total


class SeriesFormulas:
    """Statistics of n values in order."""

    def __init__(self, values: Number, n: int) -> None:
        self.values, self.n = values, n

    @cached_property
    def mean(self) -> Number:
        return total(self.values) / self.n

    @cached_property
    def centred(self) -> Number:
        return self.values - self.mean

    @cached_property
    def _deviations(self) -> Number:
        return square(self.centred)

    @cached_property
    def variation(self) -> Number:
        """The sum of squares about the mean."""
        return total(self._deviations)

    @cached_property
    def skewness(self) -> Number:
        cubes = total(self._deviations * self.centred)
        return cubes / self.variation / sqrt(self.variation / self.n)

    @cached_property
    def kurtosis(self) -> Number:
        return total(square(self._deviations)) * self.n / square(self.variation)

    @cached_property
    def jarque_bera(self) -> Number:
        return (square(self.skewness) + square(self.kurtosis - 3) / 4) * self.n / 6

    @cached_property
    def squares(self) -> "SeriesFormulas":
        return SeriesFormulas(square(self.values), self.n)

    @cached_property
    def durbin_watson(self) -> Number:
        return total(square(self.values[1:] - self.values[:-1])) / (self.squares.mean * self.n)

    def autocorrelations(self, lags: Sequence[int]) -> list[Number]:
        return [sum / self.variation for sum in lagged_products(self.centred, self.centred, lags)]

    def cross_correlations(self, other: "SeriesFormulas", lags: Sequence[int]) -> list[Number]:
        """Of this series at t + k with the other at t, for k of 0 or more."""
        spread = sqrt(self.variation * other.variation)
        return [sum / spread for sum in lagged_products(self.centred, other.centred, lags)]

    def portmanteau(self, lag: int, ljung: bool = True) -> Number:
        """Ljung and Box's statistic, or Box and Pierce's."""
        squares = map(square, self.autocorrelations(range(1, lag + 1)))
        if not ljung:
            return sum(squares) * self.n
        return sum(r / (self.n - k) for k, r in enumerate(squares, 1)) * (self.n * (self.n + 2))

    def breusch_pagan(self, explained: Number, studentize: bool) -> Number:
        """From the explained sum of squares in the regression of the squared values."""
        if studentize:
            return explained * self.n / self.squares.variation
        return explained / square(self.squares.mean) / 2


def harvey_collier(sum: Number, rss: Number, count: int) -> Number:
    """The size of the t statistic for the mean of recursive residuals, whose squares add to RSS."""
    return abs(sum) * sqrt((count - 1) / (rss * count - square(sum)))
