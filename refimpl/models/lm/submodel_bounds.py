"""The conditioning of work on the sub-models of one linear model."""

from typing import ClassVar

import numpy as np

from refimpl.judge.error_model import ErrorModel
from refimpl.judge.policy import Gap
from refimpl.models.lm.bounds import LinearErrorModel
from refimpl.models.lm.spec import LinearProblem
from refimpl.spec.problem import Array, Problem

BORDERLINE = Gap(
    "columns are nearly dependent",
    "sound libraries differ on the rank",
    lambda bounds, _: bounds.full.borderline,
)


class SubmodelErrorModel(ErrorModel):
    """It is as hard as the full model."""

    gaps: ClassVar[tuple[Gap, ...]] = (BORDERLINE,)

    def __init__(self, problem: Problem, roundoff: float, size: int, full: LinearProblem) -> None:
        super().__init__(problem, roundoff, size)
        self.full = LinearErrorModel(full, roundoff)
        self.condition = self.full.condition

    @property
    def must_answer(self) -> bool:
        return self.full.must_answer and not self.full.degenerate

    @property
    def degenerate(self) -> bool:
        return self.full.degenerate

    @property
    def ordinary(self) -> bool:
        return self.full.ordinary

    @property
    def well_conditioned(self) -> bool:
        return self.full.well_conditioned

    def rss_error(self, rss: Array | float, scale: Array | float, condition: float) -> Array:
        """lm's bound, given an S and a K that no sub-model exceeds."""
        e, rho = self.backward_error, np.sqrt(rss)
        return np.asarray(2 * e * scale * rho + (e * (scale + condition * rho)) ** 2)
