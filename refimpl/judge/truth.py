"""What is true of one problem: its exact answer, how hard it is, and what error is allowed."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from refimpl.contract.conventions import CONFINED_TO, TOPICS, Conventions
from refimpl.contract.glossary import GLOSSARY
from refimpl.contract.problem import Array, Problem
from refimpl.judge.band import Band


class Standard(NamedTuple):
    """The definitions to judge by, and whether to grant the wider, normwise allowance."""

    conventions: Conventions = Conventions()
    normwise: bool = False
    # For an iterative fit: how many standard errors from the maximum it stopped.
    slack: float = 0.0


class Truth(ABC):
    exact: Any
    # The condition number once the columns are scaled.
    condition: float
    singular: bool = False
    # Whether the allowed errors lie around values that are cheaper than the exact ones, and near them.
    rough: bool = False
    # The quantity that is X coef + offset.
    predictor = "fitted"

    def __init__(self, problem: Problem, roundoff: float, size: int) -> None:
        self.problem, self.roundoff = problem, roundoff
        # The backward error granted to a stable method: e in docs/tolerances.md.
        self.backward_error = max(256, 8 * size) * roundoff
        self.smallest = 2.0**-1012 if roundoff < 2.0**-24 else 2.0**-116
        self._allowed: dict[tuple[str, Standard], Band] = {}

    def in_this_precision(self, limit: float) -> float:
        """Translate a limit on a condition number from doubles to the target's precision."""
        return float(limit ** (np.log2(self.roundoff) / -53))

    @property
    def first_order(self) -> bool:
        """Whether the error bounds, which neglect second-order terms, can be trusted."""
        return self.backward_error * self.condition < 0.1

    @property
    def fragile(self) -> bool:
        """A sound library may treat the problem as singular, so no answer is held against it."""
        return not self.first_order

    @property
    @abstractmethod
    def degenerate(self) -> bool:
        """Singular, or a perfect fit: some quantities are undefined."""

    @property
    @abstractmethod
    def ordinary(self) -> bool:
        """Nothing about the problem could excuse a refusal, or a wrong number with a warning."""

    @property
    @abstractmethod
    def benign(self) -> bool:
        """So well conditioned that an error is one of formula, not of rounding."""

    @abstractmethod
    def _bound(self, name: str, standard: Standard) -> Band: ...

    def comparable(self, standard: Standard) -> bool:
        """Whether there is one exact answer to compare with."""
        return True

    def unknown(self, name: str) -> Band:
        shape = GLOSSARY[self.problem.model][name].shape
        return unknown_like(np.empty(shape.dimensions(self.problem.sizes())))

    def dropped_a_column(self, values: Mapping[str, Array]) -> bool:
        return False

    def fair(self, standard: Standard, values: Mapping[str, Array]) -> Standard:
        """The standard, adapted to the answer that it will judge."""
        return standard

    def mean(self, linear_predictor: Band) -> Band:
        return linear_predictor

    def allowed(self, name: str, standard: Standard) -> Band:
        """A quantity's allowed error, around a value evaluated in floating point."""
        if (name, standard) not in self._allowed:
            band = self._bound(name, standard)
            extra = self.backward_error * np.abs(band.value) * (band.radius > 0)
            if name.endswith("p_value"):
                # A tail is an exponential, and may be flushed to zero near the end of the range.
                size = band.value + self.smallest
                extra = self.smallest + self.special_function_error(standard) * size * (
                    1 - np.log(size)
                )
            self._allowed[name, standard] = band.widened(extra)
        return self._allowed[name, standard]

    def special_function_error(self, standard: Standard) -> float:
        """Half the digits in a tail or a quantile is imprecise, not wrong."""
        return 4 * self.backward_error + standard.normwise * float(np.sqrt(self.roundoff))

    def redefined(self, name: str, standard: Standard) -> bool:
        """Whether the conventions make this quantity differ from R's, on this problem."""
        return bool(standard.conventions.departures) and self.differs(name, standard, Conventions())

    def may_change(self, name: str, topic: str) -> bool:
        """False only where the choice on a topic cannot matter to a quantity of this problem."""
        if self.problem.model not in TOPICS[topic].models:
            return False
        if topic in ("weights", "zero_weights"):
            return "weights" in self.problem.options()
        return name in CONFINED_TO.get(topic, (name,))

    def differs(self, name: str, standard: Standard, other: Conventions) -> bool:
        changed = standard.conventions.departures ^ other.departures
        if not any(self.may_change(name, topic) for topic, _ in changed):
            return False
        bands = (
            self.allowed(name, standard),
            self.allowed(name, standard._replace(conventions=other)),
        )
        return bands[0].value.tobytes() != bands[1].value.tobytes()

    def expected(self, name: str, standard: Standard) -> Band:
        """The allowed error around the exact value."""
        band = self.allowed(name, standard)
        if not self.comparable(standard) or self.redefined(name, standard):
            return band
        exact = getattr(self.exact, name)
        return Band(exact, np.where(np.isfinite(exact), band.radius, np.inf))


def unknown_like(number: Any) -> Band:
    """For a quantity that a convention leaves without one agreed definition."""
    return Band(np.full(Band.of(number).value.shape, np.nan), np.inf)


def moderate(problem: Problem, limit: float) -> bool:
    """No column is so large or so small that products of sums of squares leave the range."""
    sizes = [np.abs(column).max() for column in problem.table().values()]
    return all(size == 0 or 1 / limit < size < limit for size in sizes)
