"""What is true of one problem: its exact answer, how hard it is, and what error is allowed."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from refimpl.judge import policy
from refimpl.judge.interval import Interval
from refimpl.spec.conventions import CONFINED_TO, TOPICS, Conventions
from refimpl.spec.problem import Array, Problem
from refimpl.spec.quantities import GLOSSARY


class Standard(NamedTuple):
    """The definitions to judge by, and whether to grant the wider, normwise allowance."""

    conventions: Conventions = Conventions()
    normwise: bool = False
    # For an iterative fit: its distance from the optimum, and that of the iterate before.
    distance: float = 0.0
    lag: float = 0.0


class ErrorModel(ABC):
    exact: Any
    # The condition number once the columns are scaled.
    condition: float
    singular: bool = False
    # Whether the problem has an answer: a maximum, say, or a correlation.
    solvable: bool = True
    # Whether this is the fit without a nearly dependent column, which a library may give instead.
    reduced: bool = False
    gaps: ClassVar[tuple[policy.Gap, ...]] = ()
    # Whether the allowed errors lie around values that are cheaper than the exact ones, and near them.
    approximate: bool = False
    # The problems that a library is likely to solve in the same way as this one.
    solver: Hashable = None
    # The quantity that is X coef + offset.
    predictor = "fitted"

    def __init__(self, problem: Problem, roundoff: float, size: int) -> None:
        self.problem, self.roundoff = problem, roundoff
        # The backward error granted to a stable method: e in docs/tolerances.md.
        self.backward_error = policy.backward_error(size, roundoff)
        self.smallest = 2.0**-1012 if roundoff < 2.0**-24 else 2.0**-116
        self._allowed: dict[tuple[str, Standard], Interval] = {}

    def in_this_precision(self, limit: float) -> float:
        """Translate a limit on a condition number from doubles to the target's precision."""
        return float(limit ** (np.log2(self.roundoff) / -53))

    @property
    def first_order(self) -> bool:
        """Whether the error bounds, which neglect second-order terms, can be trusted."""
        return self.solvable and self.backward_error * self.condition < policy.FIRST_ORDER

    @property
    def must_answer(self) -> bool:
        """Whether R fits the problem as it is, so that a refusal is not a right answer."""
        return self.first_order and not self.singular

    def gap(self, name: str, standard: Standard) -> policy.Gap | None:
        """Why a quantity cannot be judged on this problem; with the name "*", why none can."""
        gaps = (policy.NO_ANSWER, policy.UNBOUNDED, *self.gaps)
        return next((gap for gap in gaps if gap.covers(name) and gap.holds(self, standard)), None)

    @property
    @abstractmethod
    def degenerate(self) -> bool:
        """Singular, or a perfect fit: some quantities are undefined."""

    @property
    @abstractmethod
    def ordinary(self) -> bool:
        """Of everyday size and conditioning, so that a property can build on it."""

    @property
    @abstractmethod
    def well_conditioned(self) -> bool:
        """So well conditioned that an error is one of formula, not of rounding."""

    @abstractmethod
    def bound(self, name: str, standard: Standard) -> Interval: ...

    def comparable(self, standard: Standard) -> bool:
        """Whether there is one exact answer to compare with."""
        return self.solvable

    def alternatives(self, values: Mapping[str, Array]) -> Iterator["ErrorModel"]:
        """Each of the right answers that a library may have meant by these values."""
        yield self

    def unknown(self, name: str) -> Interval:
        shape = GLOSSARY[self.problem.model][name].shape
        return Interval(np.full(shape.dimensions(self.problem.sizes()), np.nan), np.inf)

    def is_ordinary_at(self, condition: float) -> bool:
        """No column is so large or so small that products of sums of squares leave the range."""
        limit = self.in_this_precision(policy.ORDINARY_SIZE)
        sizes = [np.abs(column).max() for column in self.problem.table().values()]
        return condition < self.in_this_precision(policy.ORDINARY_CONDITION) and all(
            size == 0 or 1 / limit < size < limit for size in sizes
        )

    def is_well_conditioned_at(self, condition: float) -> bool:
        return bool(condition < self.in_this_precision(policy.WELL_CONDITIONED))

    def dropped_a_column(self, values: Mapping[str, Array]) -> bool:
        return False

    def adapted(
        self, standard: Standard, values: Mapping[str, Array], stop: policy.Stop
    ) -> Standard:
        """The standard, adapted to the answer that it will judge and to how its solver stops."""
        return standard

    def mean(self, linear_predictor: Interval) -> Interval:
        return linear_predictor

    def allowed(self, name: str, standard: Standard) -> Interval:
        """A quantity's allowed error, around a value evaluated in floating point."""
        if (name, standard) not in self._allowed:
            interval = (
                self.unknown(name) if self.gap(name, standard) else self.bound(name, standard)
            )
            extra = self.backward_error * np.abs(interval.value) * (interval.radius > 0)
            if name.endswith("p_value"):
                # A tail is an exponential, and may be flushed to zero near the end of the range.
                size = interval.value + self.smallest
                extra = self.smallest + self.special_function_error(standard) * size * (
                    1 - np.log(size)
                )
            interval = interval.widened(extra)
            if standard.normwise and not self.gap(name, standard):
                tight = self.allowed(name, standard._replace(normwise=False))
                size = self._size(name, tight.value)
                interval = Interval(
                    interval.value, policy.imprecise_up_to(interval.radius, tight.radius, size)
                )
            self._allowed[name, standard] = interval
        return self._allowed[name, standard]

    def _size(self, name: str, value: Array) -> Array:
        """What an entry's error is measured against: it may be small by chance beside its kin."""
        size, axes = np.abs(value), GLOSSARY[self.problem.model][name].shape.axes
        if name.endswith("p_value"):
            return np.asarray(size * (1 - np.log(size + self.smallest)))
        if axes == ["p", "p"]:
            return np.asarray(np.sqrt(np.outer(size.diagonal(), size.diagonal())))
        among = 1 if "2" in axes else 0 if "n" in axes else ()
        return np.asarray(np.fmax.reduce(size, among, keepdims=True, initial=0))

    def special_function_error(self, standard: Standard) -> float:
        return 4 * self.backward_error + standard.normwise * policy.half_the_digits(self.roundoff)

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
        intervals = (
            self.allowed(name, standard),
            self.allowed(name, standard._replace(conventions=other)),
        )
        return intervals[0].value.tobytes() != intervals[1].value.tobytes()

    def expected(self, name: str, standard: Standard) -> Interval:
        """The allowed error around the exact value."""
        interval = self.allowed(name, standard)
        if not self.comparable(standard) or self.redefined(name, standard):
            return interval
        exact = getattr(self.exact, name)
        return Interval(exact, np.where(np.isfinite(exact), interval.radius, np.inf))
