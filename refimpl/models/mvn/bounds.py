"""The error allowed in a multivariate normal density."""

import numpy as np

from refimpl.exact.rounding import TO_DOUBLE
from refimpl.judge.error_model import ErrorModel, Standard
from refimpl.judge.interval import Interval
from refimpl.models.mvn.spec import DensityProblem


class DensityErrorModel(ErrorModel):
    problem: DensityProblem

    def __init__(self, problem: DensityProblem, roundoff: float) -> None:
        super().__init__(problem, roundoff, len(problem.mean))
        self._inverse = TO_DOUBLE.settle(self.exact.inverse)
        self._scales = np.sqrt(problem.sigma.diagonal(), dtype=np.float64)
        self.condition = float(self._scales @ np.abs(self._inverse) @ self._scales)
        self._unscaled_condition = float(self._scales.max() ** 2 * np.abs(self._inverse).sum())

    @property
    def ordinary(self) -> bool:
        return self.is_ordinary_at(self._unscaled_condition)

    @property
    def well_conditioned(self) -> bool:
        return self.is_well_conditioned_at(self._unscaled_condition)

    def bound(self, name: str, standard: Standard) -> Interval:
        y, mean = self.problem.y.astype(np.float64), self.problem.mean.astype(np.float64)
        scales = (
            np.full_like(self._scales, self._scales.max()) if standard.normwise else self._scales
        )
        # The gradient in y; a perturbation of sigma moves the distance by its square.
        pull = np.abs((y - mean) @ self._inverse)
        distance = (pull @ scales) ** 2 + (pull * (np.abs(y) + np.abs(mean))).sum(axis=1)
        determinant = scales @ np.abs(self._inverse) @ scales + np.abs(np.log(self._scales)).sum()
        interval = Interval(self.exact.log_density, self.backward_error * (distance + determinant))
        return (
            interval if name == "log_density" else interval.through(np.exp).widened(self.smallest)
        )
