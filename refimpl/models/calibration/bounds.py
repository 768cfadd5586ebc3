"""The error allowed in a calibration table, and when rounding may move a row to another bin."""

from functools import cached_property

import numpy as np

from refimpl.judge.error_model import ErrorModel, Standard
from refimpl.judge.interval import Interval
from refimpl.judge.policy import Gap
from refimpl.models.calibration.spec import CalibrationProblem


class CalibrationErrorModel(ErrorModel):
    problem: CalibrationProblem
    gaps = (
        Gap(
            "a probability lies on a break",
            "breaks are rounded, and libraries close bins on either side",
            lambda bounds, _: bounds.on_a_break,
            "bin_*",
        ),
    )

    def __init__(self, problem: CalibrationProblem, roundoff: float) -> None:
        super().__init__(problem, roundoff, problem.n_rows)
        weighted = slice(None) if problem.weights is None else problem.weights > 0
        self._ordered = np.sort(problem.probability[weighted]).astype(np.float64)

    @cached_property
    def on_a_break(self) -> bool:
        ordered, bins = self._ordered, self.problem.bins
        if bins == 1:
            return False
        if self.problem.strategy == "ntile":
            ends = np.cumsum([len(part) for part in np.array_split(ordered, bins)])
            ends = ends[ends < len(ordered)]
            return bool((ordered[ends - 1] == ordered[ends]).any())
        margin = 1 + 16 * self.roundoff * np.array([[-1], [1]])
        breaks = np.arange(1, bins) / bins * margin
        if self.problem.strategy == "quantile":
            breaks = np.quantile(ordered, np.minimum(breaks, 1)) * margin
        low, high = breaks
        return bool((ordered.searchsorted(low) != ordered.searchsorted(high, "right")).any())

    @property
    def degenerate(self) -> bool:
        return self.on_a_break or len(self._ordered) < self.problem.bins

    @property
    def must_answer(self) -> bool:
        return not self.degenerate

    @property
    def ordinary(self) -> bool:
        return not self.degenerate and bool(np.ptp(self.problem.y) > 0)

    @property
    def well_conditioned(self) -> bool:
        return self.ordinary

    def bound(self, name: str, standard: Standard) -> Interval:
        exact, by_bin = getattr(self.exact, name), name.startswith("bin_")
        size = exact
        if standard.normwise:  # a sum may be taken as the difference of two longer ones
            weights = self.exact.bin_weight
            if name in ("bin_observed", "bin_predicted"):
                total = weights @ exact + weights.sum() * exact
                size = np.divide(total, weights, out=np.zeros_like(exact), where=weights > 0)
            else:
                size = exact.sum() if by_bin else exact.max()
        return Interval(exact, self.backward_error * size + self.smallest)
