"""A calibration as the quantities that a target is asked for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from refimpl.estimation.fit import ExactFit, Values
from refimpl.exact.rounding import TO_DOUBLE, Rounding
from refimpl.models.calibration.binning import calibration
from refimpl.models.calibration.spec import CalibrationProblem
from refimpl.spec.errors import InputError

_BY_BIN = {"bin_weight": "n", "bin_observed": "observed", "bin_predicted": "predicted"}
_BY_ROW = {"cumulative_observed": "events", "cumulative_predicted": "expected"}


class CalibrationOutputs(ExactFit):
    """Zeros make up for the empty bins, and a row's sums take in all that is tied with it."""

    model = "calibration"
    bin_weight: Values
    bin_observed: Values
    bin_predicted: Values
    cumulative_observed: Values
    cumulative_predicted: Values

    def __init__(self, problem: CalibrationProblem) -> None:
        self._problem = problem
        self._result = calibration(
            problem.y,
            problem.probability,
            weights=problem.weights,
            bins=problem.bins,
            strategy=problem.strategy,
        )

    def evaluate(self, name: str, rounding: Rounding) -> NDArray[Any]:
        if rounding is not TO_DOUBLE:
            raise InputError("a calibration is given only in doubles")
        if name in _BY_BIN:
            values = self._result.table[_BY_BIN[name]]
            return np.pad(values, (0, self._problem.bins - len(values)))
        running = self._result.cumulative
        places = np.searchsorted(running["predicted"], self._problem.probability, side="right")
        return np.asarray(np.append(0.0, running[_BY_ROW[name]])[places])
