"""Judges an iterative fit in two steps: how far it stopped, then the outputs for that distance."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Mapping

import numpy as np

from refimpl.judge import policy
from refimpl.judge.error_model import ErrorModel, Standard
from refimpl.spec.problem import Array

# Rounding seldom uses more than this share of its allowance.
_USUAL_ROUNDING = 1 / 32


class IterativeErrorModel(ErrorModel):
    """A distance is a norm in the objective's curvature, in the response's units."""

    # How much further than on plain data the same stopping rule may leave a solver.
    amplification: float

    @abstractmethod
    def spread(self, standard: Standard) -> float:
        """The response's, as a distance."""

    @abstractmethod
    def rounding(self, standard: Standard) -> float:
        """How far rounding alone may move a converged fit."""

    @abstractmethod
    def displacement(self, values: Mapping[str, Array], standard: Standard) -> Array | None:
        """A vector as long as an answer's distance, and linear in its error; None if not shown."""

    @abstractmethod
    def rivals(self, standard: Standard) -> list[Array]:
        """The coefficients at the optimum, and then at the optima of slightly different problems."""

    @property
    def usual_stop(self) -> float:
        """The distance that passes without being shown or declared."""
        return 0.0

    def lag(self, distance: float, limit: float) -> float:
        """How much further from the optimum the iterate before may have been."""
        return 0.0

    def limit(self, standard: Standard, stop: policy.Stop) -> float:
        share = stop.limit(self.amplification, standard.normwise)
        return max(self.usual_stop, share * self.spread(standard))

    def adapted(
        self, standard: Standard, values: Mapping[str, Array], stop: policy.Stop
    ) -> Standard:
        if not self.solvable:
            return standard
        limit, tight = self.limit(standard, stop), self.rounding(standard._replace(normwise=False))
        rounding = float(
            policy.imprecise_up_to(self.rounding(standard), tight, self.spread(standard))
        )
        moved = self.displacement(values, standard)
        shown = limit if moved is None else float(np.linalg.norm(moved))
        terms = len(self.problem.names)
        if not shown <= limit + rounding:  # then some row's error is beyond its share of the limit
            shown = limit / (2 * math.sqrt(terms + 1))
        lag = shown + self.lag(shown + _USUAL_ROUNDING * rounding, limit)
        return standard._replace(distance=_rounded_up(shown), lag=_rounded_up(lag))

    def stop_shown(
        self, values: Mapping[str, Array], standard: Standard, declared: float
    ) -> tuple[float, float]:
        """An answer's distance as a share of the spread, and the share of it that no rival explains."""
        moved = self.displacement(values, standard) if self.solvable else None
        distance = 0.0 if moved is None else float(np.linalg.norm(moved))
        if moved is None or not self.rounding(standard) < distance < math.inf:
            return 0.0, 1.0
        relative = distance / self.spread(standard) / self.amplification
        optimum, *others = self.rivals(standard)
        few = len(optimum) < len(others) + 6  # so few terms that some rival explains any error
        intercept = np.arange(len(optimum)) < self.problem.has_intercept
        others.append(optimum * ~intercept)
        if relative > max(declared, policy.DAMPED_STOP):
            others.append(optimum * intercept)

        def directions(neighbours: Iterable[Array]) -> Array:
            here, *there = (
                self.displacement({self.problem.estimates[0]: b}, standard)
                for b in (optimum, *neighbours)
            )
            columns = (np.array(there) - here).T
            return np.asarray(columns / (np.linalg.norm(columns, axis=0) + self.smallest))

        rivals = directions(others)
        unexplained = moved - rivals @ np.linalg.lstsq(rivals, moved, rcond=1e-6)[0]
        share = float(np.linalg.norm(unexplained)) / distance
        gradient = np.abs(moved @ directions(optimum + np.eye(len(optimum))))
        if few:
            share = 1.0
        elif np.median(gradient) < self.rounding(standard) < gradient.max() / 1e6:
            share = 0.0  # it has converged, to an objective that treats a few terms otherwise
        return relative, share


def shrunk(coef: Array, inverse: Array, scales: Array) -> list[Array]:
    """An optimum, then its neighbours: under a little more lasso or ridge penalty.

    `inverse` is the inverse Hessian, and `scales` is 0 for the intercept.
    """
    return [coef, coef - inverse @ (np.sign(coef) * scales), coef - inverse @ (coef * scales**2)]


def _rounded_up(distance: float) -> float:
    """To a power of two, so that answers of like distance share their bounds."""
    return float(2.0 ** math.ceil(math.log2(distance))) if 0 < distance < math.inf else distance
