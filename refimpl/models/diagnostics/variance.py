"""The regression of squared residuals that Breusch and Pagan's test makes."""

from typing import Any

import numpy as np

from refimpl.estimation import inputs
from refimpl.estimation.linear_data import ONES, LinearData
from refimpl.exact.arithmetic import Arithmetic, Number
from refimpl.models.diagnostics.basis import Basis
from refimpl.models.diagnostics.series import Residuals, Series
from refimpl.spec.errors import InputError


class VarianceRegression:
    """It is unweighted, and has an intercept whether or not the fit has one."""

    def __init__(self, series: Series, X: Any = None) -> None:
        self._series = series
        data, columns = _regressors(series, X)
        self._basis = Basis(data, data.aliasing.kept([ONES, *columns]))
        self.df = self._basis.rank - 1
        self.testable = self.df > 0 and not series.degenerate

    def breusch_pagan(self, studentize: bool, arithmetic: Arithmetic) -> Number:
        formulas = self._series.formulas(arithmetic)
        explained = self._basis.explained(formulas.squares.centred, arithmetic)
        return formulas.breusch_pagan(explained, studentize)


def _regressors(series: Series, X: Any) -> tuple[LinearData, list[int]]:
    fit = series.linear("bptest") if isinstance(series, Residuals) else None
    if X is not None:
        names = [X] if isinstance(X, str) else X
        named = isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)
        given = names if named else [column.values for column in inputs.predictors(X, None)]
        columns = [series.beside("X", one) for one in given]
    elif fit is None:
        raise InputError("bptest of a vector needs X, the variables on which variance may depend")
    elif fit.data.weights is None:
        return fit.data, [j for j in fit.kept if j != ONES]
    else:  # By position, since a factor's column may have the name of another.
        assert isinstance(series, Residuals)
        columns = [series.of_design(j) for j in fit.kept if j != ONES]
    predictors = [inputs.Predictor(f"{j + 1} of X", values) for j, values in enumerate(columns)]
    data = LinearData(predictors, np.zeros(series.n), None, None, None)
    return data, list(range(1, len(data.names)))
