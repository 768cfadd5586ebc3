"""How hard an M-estimate is, how far short of it a solver may stop, and whether it found another."""

import math
from collections.abc import Mapping
from functools import cached_property
from itertools import islice

import numpy as np
from scipy import special

from refimpl.exact.caching import cached_method
from refimpl.judge import policy
from refimpl.judge.error_model import Standard
from refimpl.judge.interval import Interval
from refimpl.judge.iterative import IterativeErrorModel
from refimpl.models.lm.bounds import LinearErrorModel
from refimpl.models.lm.intervals import LinearIntervals
from refimpl.models.lm.spec import LinearProblem
from refimpl.models.rlm.fit import RlmFit
from refimpl.models.rlm.intervals import Definitions, RlmIntervals
from refimpl.models.rlm.psi import Psi
from refimpl.models.rlm.search import MAD_CONSTANT, Search
from refimpl.models.rlm.spec import DEFAULT_TUNING, RlmProblem
from refimpl.spec.conventions import Conventions
from refimpl.spec.errors import InputError, NotCertified
from refimpl.spec.problem import Array

MAD_CONSTANTS = {"0.6745": float(MAD_CONSTANT), "quartile": float(special.ndtri(0.75))}
# The share of the scale within which a fit has converged.
_CONVERGED = 1e-6
# R's `maxit` and `acc`.
_R_STEPS, _R_ACCURACY = 20, 1e-4

GAPS = (
    policy.Gap(
        "columns are nearly dependent",
        "sound libraries differ on the rank",
        lambda bounds, _: bounds.linear.borderline,
    ),
    policy.Gap(
        "the answer is another solution of the equations, or does not say which it is",
        "each is right",
        lambda _, standard: standard.distance == math.inf,
    ),
)


def mad_constant(conventions: Conventions) -> float:
    return MAD_CONSTANTS[conventions.of("rlm_mad_constant")]


class RlmErrorModel(IterativeErrorModel):
    problem: RlmProblem
    exact: RlmFit
    gaps = GAPS

    def __init__(self, problem: RlmProblem, roundoff: float) -> None:
        super().__init__(problem, roundoff)
        self.linear = LinearErrorModel(
            LinearProblem(problem.X, problem.y, problem.weights, None, problem.intercept), roundoff
        )
        self.singular, self.condition = self.linear.singular, self.linear.condition
        self.psi, self.solver = Psi(problem.psi), problem.psi
        try:
            self.exact = RlmFit(self.linear.exact, problem.psi)
        except (InputError, NotCertified):
            self.solvable = False
            return
        search = self.exact.search
        basis, slopes = search.reweighting.basis, self.psi.slope(search.residuals / search.scale)
        curvature = np.linalg.eigvalsh(basis.T * slopes @ basis)[0]
        self.solvable = bool(curvature > policy.FLAT)
        # An iteration that contracts slowly magnifies the error of each step.
        self.amplification = (1 + search.n_steps / 4) / max(curvature, policy.FLAT)

    @cached_method()
    def _search(self, constant: float) -> Search:
        if constant == mad_constant(Conventions()):
            return self.exact.search
        try:
            return Search(self.exact.whitened, self.psi, constant)
        except InputError as error:
            raise NotCertified(str(error)) from None

    def definitions(self, standard: Standard) -> Definitions:
        return Definitions(self.psi, mad_constant(standard.conventions))

    def _least_squares(self, standard: Standard) -> LinearIntervals:
        return self.linear.definitions(Standard(standard.conventions, standard.normwise))

    @cached_method()
    def _intervals(self, standard: Standard) -> RlmIntervals:
        constant = mad_constant(standard.conventions)
        search = self._search(constant)
        return RlmIntervals(
            self._least_squares(standard),
            self.psi,
            constant,
            search.coef.astype(np.float64),
            search.residuals,
            max(self.usual_stop, standard.distance),
            max(self.usual_stop, standard.lag),
            self.amplification,
        )

    @cached_property
    def first_order(self) -> bool:
        if not super().first_order:
            return False
        scale = self._intervals(Standard()).scale
        return bool(scale.radius < policy.FIRST_ORDER * scale.value)

    @cached_property
    def must_answer(self) -> bool:
        """R warns unless its own rule stops it in time."""
        return (
            self.first_order
            and self.linear.must_answer
            and not self.problem.has_zero_weights
            and bool(self._stop_of_r)
        )

    @cached_property
    def _stop_of_r(self) -> list[float]:
        """The distances of R's last iterate but one, and of its last; none if it does not stop."""
        search = self.exact.search
        before = search.start
        for move, residuals, _ in islice(search.reweighting.steps(before), _R_STEPS):
            if np.linalg.norm(move) <= _R_ACCURACY * np.linalg.norm(before):
                return [float(np.linalg.norm(r - search.residuals)) for r in (before, residuals)]
            before = residuals
        return []

    @property
    def degenerate(self) -> bool:
        return not self.solvable or self.linear.degenerate

    @property
    def ordinary(self) -> bool:
        return self.must_answer and self.linear.ordinary

    @property
    def well_conditioned(self) -> bool:
        return self.solvable and self.linear.well_conditioned

    def spread(self, standard: Standard) -> float:
        return float(np.linalg.norm(self.exact.search.residuals))

    def rounding(self, standard: Standard) -> float:
        return self.amplification * self._least_squares(standard).residual_error

    @property
    def usual_stop(self) -> float:
        return _CONVERGED * self.exact.search.scale

    def lag(self, distance: float, limit: float) -> float:
        """A step may land on the solution, so an answer as far as R's may lag as R's does."""
        usual = policy.linear_lag(distance, max(limit, 2 * _R_ACCURACY * self.spread(Standard())))
        before, last = self._stop_of_r or (0.0, 0.0)
        return max(usual, 2 * before * (last < 2 * distance + self.usual_stop))

    def displacement(self, values: Mapping[str, Array], standard: Standard) -> Array | None:
        geometry = self.linear.geometry
        if "coef" in values:
            residuals = geometry.y - geometry.design @ values["coef"]
        elif "fitted" in values:
            residuals = geometry.y - values["fitted"]
        elif "residuals" in values:
            residuals = values["residuals"]
        else:
            return None
        search = self._search(mad_constant(standard.conventions))
        return np.asarray(residuals * np.sqrt(geometry.weights) - search.residuals)

    def rivals(self, standard: Standard) -> list[Array]:
        constant, knots = mad_constant(standard.conventions), DEFAULT_TUNING[self.problem.psi]
        tunings = (knots * (1 + change) for change in np.eye(len(knots)) / 100)
        retuned = (
            Search(self.exact.whitened, Psi(self.psi.name, k.tolist()), constant) for k in tunings
        )
        return [search.coef.astype(float) for search in (self._search(constant), *retuned)]

    def adapted(
        self, standard: Standard, values: Mapping[str, Array], stop: policy.Stop
    ) -> Standard:
        if self.solvable and values and self._is_another(standard, values, stop):
            return standard._replace(distance=math.inf)
        return super().adapted(standard, values, stop)

    def _is_another(
        self, standard: Standard, values: Mapping[str, Array], stop: policy.Stop
    ) -> bool:
        # R counts a row of weight zero as a residual of zero, which no library need copy.
        weights, moved = self.linear.geometry.weights, self.displacement(values, standard)
        without = np.count_nonzero(weights) - len(self.problem.names)
        if moved is None or (not weights.all() and values.get("df_residual", without) == without):
            return True
        distance = np.linalg.norm(moved)
        if not self.usual_stop + self.rounding(standard) < distance < np.inf:
            return False
        # Only the part in the span of the columns can be a solution's.
        search = self._search(mad_constant(standard.conventions))
        basis, theirs = search.reweighting.basis, search.residuals + moved
        start = search.residuals + basis @ (moved @ basis)
        path = [residuals for _, residuals, _ in search.reweighting.steps(start)] or [start]
        first, last = (np.linalg.norm(theirs - residuals) for residuals in (path[0], path[-1]))
        limit = self.limit(standard._replace(normwise=True), stop) + self.rounding(standard)
        return bool(first < policy.FLAT * distance or last < min(limit, distance / 2))

    def comparable(self, standard: Standard) -> bool:
        return self.solvable and standard.distance < np.inf

    def bound(self, name: str, standard: Standard) -> Interval:
        return Interval.of(getattr(self._intervals(standard), name))
