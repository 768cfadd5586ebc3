"""The conditioning of a correlation."""

import itertools
import math
from functools import cache

import numpy as np

from refimpl.exact.distributions import t_tail
from refimpl.judge.error_model import ErrorModel, Standard
from refimpl.judge.interval import Interval
from refimpl.judge.policy import Gap
from refimpl.models.cor.fit import ranks
from refimpl.models.cor.spec import CorrelationProblem
from refimpl.spec.problem import Array

_MAX_ENUMERATED = 8


class CorrelationErrorModel(ErrorModel):
    problem: CorrelationProblem
    gaps = (
        Gap(
            f"Spearman's p-value comes from the permutations of over {_MAX_ENUMERATED} rows",
            "libraries approximate it, each in another way",
            lambda bounds, standard: (
                bounds.permutes(standard) and bounds.problem.n_rows > _MAX_ENUMERATED
            ),
            "p_value",
        ),
    )

    def __init__(self, problem: CorrelationProblem, roundoff: float) -> None:
        super().__init__(problem, roundoff)
        self.singular = math.isnan(self.exact.r)
        self.solvable = not self.singular
        ranked = problem.method == "spearman"
        columns = [ranks(v) if ranked else v.astype(np.float64) for v in (problem.x, problem.y)]
        self._columns = columns
        self.condition = math.inf if self.singular else sum(map(_size_over_spread, columns))

    @property
    def degenerate(self) -> bool:
        return not 1 - abs(self.exact.r) > self.backward_error

    @property
    def must_answer(self) -> bool:
        """R's test needs three pairs."""
        return self.first_order and self.problem.n_rows > 2

    @property
    def well_conditioned(self) -> bool:
        return self.is_well_conditioned_at(
            max(self.condition, 1 / (1 - abs(self.exact.r) + self.roundoff))
        )

    def permutes(self, standard: Standard) -> bool:
        problem = self.problem
        return (
            standard.conventions.of("spearman_test") == "permutation"
            and problem.method == "spearman"
            and all(len(np.unique(v)) == problem.n_rows for v in (problem.x, problem.y))
        )

    def bound(self, name: str, standard: Standard) -> Interval:
        if name == "cov":
            (x, dx), (y, dy) = (
                (np.linalg.norm(v), np.linalg.norm(v - v.mean())) for v in self._columns
            )
            error = self.backward_error * (x * dy + y * dx + self.backward_error * x * y)
            return Interval(self.exact.cov, error / (self.problem.n_rows - 1))
        # Perturbing the data turns each centred vector through a small angle, and r is a cosine.
        r, angle = self.exact.r, self.backward_error * self.condition
        # Running updates err in the three sums separately, which gains nothing from r being near 1.
        sine = 1 if standard.normwise else np.sqrt(1 - r * r)
        interval = Interval(r, self.backward_error + angle * sine + angle**2)
        if name == "r":
            return interval
        problem = self.problem
        if self.permutes(standard):
            return self._permutation_p_value()
        if problem.alternative == "two.sided":
            return 2 * abs(interval).through(self._upper_tail)
        return (interval if problem.alternative == "greater" else -interval).through(
            self._upper_tail
        )

    def _upper_tail(self, r: Array) -> Array:
        r, df = np.clip(r, -1, 1), self.problem.n_rows - 2
        return np.asarray(t_tail(Interval(r * np.sqrt(df / ((1 - r) * (1 + r)))), df).value)

    def _permutation_p_value(self) -> Interval:
        problem = self.problem
        null, observed = (
            _rank_products(problem.n_rows),
            (ranks(problem.x) - 1) @ (ranks(problem.y) - 1),
        )
        tails = {"less": np.mean(null <= observed), "greater": np.mean(null >= observed)}
        return Interval(tails.get(problem.alternative, min(1, 2 * min(tails.values()))))


def _size_over_spread(values: Array) -> float:
    scaled = values / np.abs(values).max()
    return float(np.linalg.norm(scaled) / np.linalg.norm(scaled - scaled.mean()))


@cache
def _rank_products(n: int) -> Array:
    return np.asarray(np.dot(list(itertools.permutations(range(n))), range(n)))
