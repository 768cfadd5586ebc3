"""How hard an M-estimate is, how far short of it a solver may stop, and whether it found another."""

import math
from collections.abc import Mapping
from functools import cached_property
from itertools import islice

import numpy as np
from scipy import special

from refimpl.contract.conventions import Conventions
from refimpl.contract.errors import InputError, NotCertified
from refimpl.contract.problem import Array, LinearProblem, RobustProblem
from refimpl.judge.band import Band
from refimpl.judge.glm_bounds import STOPPING_LIMIT
from refimpl.judge.lm_truth import LinearTruth
from refimpl.judge.rlm_bounds import BoundedRobustModel
from refimpl.judge.truth import Standard, Truth
from refimpl.models.psi import Psi
from refimpl.models.rlm import RobustFit
from refimpl.models.rlm_search import MAD_CONSTANT, Search

MAD_CONSTANTS = {"0.6745": float(MAD_CONSTANT), "quartile": float(special.ndtri(0.75))}
# Distances are norms of the weighted difference in fitted values, over the scale.
_CONVERGED = 1e-6
# R's `maxit` and `acc`.
_R_STEPS, _R_ACCURACY = 20, 1e-4


def mad_constant(conventions: Conventions) -> float:
    return MAD_CONSTANTS[conventions.of("rlm_mad_constant")]


class RobustTruth(Truth):
    problem: RobustProblem
    exact: RobustFit

    def __init__(self, problem: RobustProblem, roundoff: float) -> None:
        super().__init__(problem, roundoff, problem.n_rows + len(problem.names))
        self.step = LinearTruth(
            LinearProblem(problem.X, problem.y, problem.weights, None, problem.intercept), roundoff
        )
        self.singular, self.condition = self.step.singular, self.step.condition
        self.psi = Psi(problem.psi)
        self._models: dict[Standard, BoundedRobustModel] = {}
        self._slacks: dict[tuple[float, bytes], float] = {}
        try:
            self.exact = RobustFit(self.step.exact, problem.psi)
        except (InputError, NotCertified):
            self.regular = False
            return
        search = self.exact.search
        self._searches = {mad_constant(Conventions()): search}
        basis, slopes = search.reweighting.basis, self.psi.slope(search.residuals / search.scale)
        curvature = np.linalg.eigvalsh(basis.T * slopes @ basis)[0]
        # Where the objective is flat, the solution is not isolated.
        self.regular = bool(curvature > 1e-3)
        # An iteration that contracts slowly magnifies the error of each step.
        self._amplification = (1 + search.n_steps / 4) / max(curvature, 1e-3)

    def _search(self, constant: float) -> Search:
        if constant not in self._searches:
            try:
                self._searches[constant] = Search(self.exact.whitened, self.psi, constant)
            except InputError as error:
                raise NotCertified(str(error)) from None
        return self._searches[constant]

    def model(self, standard: Standard) -> BoundedRobustModel:
        if standard not in self._models:
            constant = mad_constant(standard.conventions)
            search = self._search(constant)
            self._models[standard] = BoundedRobustModel(
                self.step.model(standard._replace(slack=0.0)),
                self.psi,
                constant,
                search.coef.astype(np.float64),
                search.residuals,
                max(_CONVERGED, standard.slack) * search.scale,
                self._amplification,
            )
        return self._models[standard]

    @cached_property
    def first_order(self) -> bool:
        if not (self.regular and super().first_order):
            return False
        scale = self.model(Standard()).scale
        return bool(scale.radius < 0.1 * scale.value)

    @property
    def fragile(self) -> bool:
        """R counts a row of weight zero as a residual of zero, which no library need copy."""
        return not self.first_order or self.step.fragile or not self.step.geometry.weights.all()

    @property
    def degenerate(self) -> bool:
        return not self.regular or self.step.degenerate

    @cached_property
    def ordinary(self) -> bool:
        return not self.fragile and self.step.ordinary and self._shortfall_of_r < STOPPING_LIMIT / 4

    @property
    def benign(self) -> bool:
        return self.regular and self.step.benign

    @cached_property
    def _shortfall_of_r(self) -> float:
        """How far from the solution R's default rule stops, taken a step earlier."""
        search = self.exact.search
        before = latest = search.start
        for move, residuals, _ in islice(search.reweighting.steps(latest), _R_STEPS):
            before, latest = latest, residuals
            if np.linalg.norm(move) <= _R_ACCURACY * np.linalg.norm(before):
                break
        return max(_distance(r, search.residuals, search.scale) for r in (before, latest))

    @property
    def _stopping_limit(self) -> float:
        return max(STOPPING_LIMIT * math.sqrt(len(self.exact.kept)), 2 * self._shortfall_of_r)

    def fair(self, standard: Standard, values: Mapping[str, Array]) -> Standard:
        """Another valid solution is not compared with this one, and early stopping is allowed for."""
        if not self.regular:
            return standard
        if "coef" in values:
            residuals = self.step.geometry.y - self.step.geometry.design @ values["coef"]
        elif "fitted" in values:
            residuals = self.step.geometry.y - values["fitted"]
        elif "residuals" in values:
            residuals = values["residuals"]
        else:  # nothing says which solution an answer is, or how near
            return standard._replace(slack=math.inf if values else self._stopping_limit)
        key = mad_constant(standard.conventions), residuals.tobytes()
        if key not in self._slacks:
            weighted = residuals * np.sqrt(self.step.geometry.weights)
            self._slacks[key] = self._slack(self._search(key[0]), weighted)
        slack = self._slacks[key]
        return standard._replace(slack=slack) if standard.normwise or slack == np.inf else standard

    def _slack(self, search: Search, theirs: Array) -> float:
        limit = self._stopping_limit
        distance = _distance(theirs, search.residuals, search.scale)
        if not np.isfinite(distance):
            return limit
        if distance > _CONVERGED:
            # Only the part in the span of the columns can be a solution's.
            basis = search.reweighting.basis
            start = search.residuals + basis @ ((theirs - search.residuals) @ basis)
            path = [residuals for _, residuals, _ in search.reweighting.steps(start)] or [start]
            stays = _distance(theirs, path[0], search.scale) < distance / 1000
            near_another = _distance(theirs, path[-1], search.scale) < min(limit, distance / 2)
            if stays or near_another:
                return math.inf
        # The scale and the weights may be those of the step before, which was further away.
        lag = max(2.0 ** math.ceil(math.log2(distance + 1e-14) / 2), 2 * self._shortfall_of_r)
        return min(limit, max(2 * distance, lag))

    def comparable(self, standard: Standard) -> bool:
        return self.regular and standard.slack < np.inf

    def _bound(self, name: str, standard: Standard) -> Band:
        if not self.comparable(standard):
            return self.unknown(name)
        return Band.of(getattr(self.model(standard), name))


def _distance(first: Array, second: Array, scale: float) -> float:
    return float(np.linalg.norm((first - second) / scale))
