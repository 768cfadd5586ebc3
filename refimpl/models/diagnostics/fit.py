"""The tests of a least-squares fit with an intercept, as the quantities that a target is asked for."""

from collections.abc import Callable
from functools import cached_property, partial
from operator import attrgetter
from typing import Any

from numpy.typing import NDArray

from refimpl.estimation.fit import ExactFit, Scalar, Values, filled
from refimpl.exact.arithmetic import Arithmetic, Number
from refimpl.exact.distributions import chi_squared_tail, t_two_tails
from refimpl.exact.rounding import Rounding
from refimpl.models.diagnostics.formulas import SeriesFormulas
from refimpl.models.diagnostics.outliers import Outliers
from refimpl.models.diagnostics.recursive import RecursiveResiduals
from refimpl.models.diagnostics.series import Residuals, Vector
from refimpl.models.diagnostics.spec import DiagnosticsProblem
from refimpl.models.diagnostics.variance import VarianceRegression
from refimpl.models.lm.fit import LinearFit, lm_fit


def of_series(name: str, residuals: SeriesFormulas, x: SeriesFormulas, lag: int) -> Number:
    """A statistic that needs only the residuals and the first predictor."""
    formulas: dict[str, Callable[[SeriesFormulas], Number]] = {
        "autocorrelation": lambda e: e.autocorrelations([lag])[0],
        "cross_correlation": lambda e: e.cross_correlations(x, [lag])[0],
        "ljung_box": lambda e: e.portmanteau(lag),
    }
    return formulas.get(name, attrgetter(name))(residuals)


class Battery(ExactFit):
    model = "diagnostics"
    residuals: Values
    durbin_watson: Scalar
    autocorrelation: Scalar
    ljung_box: Scalar
    ljung_box_p_value: Scalar
    cross_correlation: Scalar
    skewness: Scalar
    kurtosis: Scalar
    jarque_bera: Scalar
    jarque_bera_p_value: Scalar
    breusch_pagan: Scalar
    breusch_pagan_p_value: Scalar
    breusch_pagan_original: Scalar
    breusch_pagan_original_p_value: Scalar
    recursive_residuals: Values
    harvey_collier: Scalar
    harvey_collier_p_value: Scalar
    outlier: Scalar
    outlier_p_value: Scalar

    def __init__(self, fit: LinearFit, lag: int) -> None:
        self.fit, self.lag, self._series = fit, lag, Residuals(fit)
        self._x = Vector("x", self._series.beside("x", fit.names[1]))
        self.recursive = RecursiveResiduals(self._series, "harvtest")

    @cached_property
    def outliers(self) -> Outliers:
        return Outliers(self._series)

    @cached_property
    def _variance(self) -> VarianceRegression:
        return VarianceRegression(self._series)

    def p_value(self, test: str, statistic: Number) -> Number:
        if test == "harvey_collier":
            return t_two_tails(statistic, self.recursive.count - 1)
        df = {"ljung_box": self.lag, "jarque_bera": 2}.get(test, len(self.fit.kept) - 1)
        return chi_squared_tail(statistic, df)

    def evaluate(self, name: str, rounding: Rounding) -> NDArray[Any]:
        if name == "residuals":
            return self.fit.evaluate(name, rounding)
        if name == "recursive_residuals":
            return self.recursive.rounded(rounding)
        if name.startswith("outlier"):
            if not len(largest := self.outliers.ranked[:1]):
                return filled((), rounding)
            if name == "outlier":
                return self.outliers.settle(abs, largest, rounding)[0, ...]
            return self.outliers.bonferroni(largest, rounding)[0, ...]
        test = name.removesuffix("_p_value")
        statistic = self._statistic(test)
        if statistic is None:
            return filled((), rounding)
        if name == test:
            return rounding.settle(statistic)
        return rounding.settle(lambda arithmetic: self.p_value(test, statistic(arithmetic)))

    def _statistic(self, test: str) -> Callable[[Arithmetic], Number] | None:
        if test == "harvey_collier":
            return self.recursive.harvey_collier if self.recursive.testable else None
        if test.startswith("breusch_pagan"):
            formula = partial(self._variance.breusch_pagan, test == "breusch_pagan")
            return formula if self._variance.testable else None
        if self._series.degenerate or (test == "cross_correlation" and self._x.constant):
            return None
        return lambda arithmetic: of_series(
            test, self._series.formulas(arithmetic), self._x.formulas(arithmetic), self.lag
        )


def exact(problem: DiagnosticsProblem) -> Battery:
    return Battery(lm_fit(problem.X, problem.y), problem.lag)
