"""The error allowed in a multivariate normal density."""

import numpy as np

from refimpl.contract.problem import DensityProblem
from refimpl.exact.rounding import TO_DOUBLE
from refimpl.judge.band import Band
from refimpl.judge.truth import Standard, Truth
from refimpl.models.density import Density


class DensityTruth(Truth):
    problem: DensityProblem

    def __init__(self, problem: DensityProblem, roundoff: float) -> None:
        super().__init__(problem, roundoff, len(problem.mean))
        self.exact = density = Density(**vars(problem))
        self._inverse = TO_DOUBLE.settle(density.inverse)
        self._scales = np.sqrt(problem.sigma.diagonal(), dtype=np.float64)
        self.condition = float(self._scales @ np.abs(self._inverse) @ self._scales)
        self._unscaled_condition = float(self._scales.max() ** 2 * np.abs(self._inverse).sum())

    @property
    def degenerate(self) -> bool:
        return False

    @property
    def ordinary(self) -> bool:
        return self.is_ordinary_at(self._unscaled_condition)

    @property
    def benign(self) -> bool:
        return self.is_benign_at(self._unscaled_condition)

    def _bound(self, name: str, standard: Standard) -> Band:
        y, mean = self.problem.y.astype(np.float64), self.problem.mean.astype(np.float64)
        scales = (
            np.full_like(self._scales, self._scales.max()) if standard.normwise else self._scales
        )
        # The gradient in y; a perturbation of sigma moves the distance by its square.
        pull = np.abs((y - mean) @ self._inverse)
        distance = (pull @ scales) ** 2 + (pull * (np.abs(y) + np.abs(mean))).sum(axis=1)
        determinant = scales @ np.abs(self._inverse) @ scales + np.abs(np.log(self._scales)).sum()
        band = Band(self.exact.log_density, self.backward_error * (distance + determinant))
        return band if name == "log_density" else band.through(np.exp).widened(self.smallest)
