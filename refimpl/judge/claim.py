"""What a property asserts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from refimpl.exact.arithmetic import Number
from refimpl.judge.interval import Interval
from refimpl.spec.problem import Problem

if TYPE_CHECKING:
    from refimpl.judge.trial import Trial


@dataclass(frozen=True)
class Discrepancy:
    """The entry at which a claim is most clearly false."""

    label: str
    index: tuple[int, ...] = ()
    got: float | None = None
    expected: float | None = None
    allowed: float | None = None
    relation: str = "="
    given: Problem | None = None  # data that the property made, and that has no exact answer

    @property
    def excess(self) -> float:
        """The error as a multiple of what is allowed."""
        if self.got is None or self.expected is None or not self.allowed or np.isnan(self.got):
            return np.inf
        return abs(self.got - self.expected) / self.allowed


@dataclass(frozen=True)
class Comparison:
    label: str
    left: Number
    right: Number
    relation: str = "="
    about: "Trial | None" = None  # the one fit that it concerns, if it is a test of exactness

    def assess(self) -> tuple[float | None, Discrepancy | None]:
        """The largest share of an allowance used, None if nothing could be judged; and any discrepancy."""
        left, right = Interval.of(self.left), Interval.of(self.right)
        allowed = left.radius + right.radius
        gap = left.value - right.value
        gap = np.abs(gap) if self.relation == "=" else np.maximum(gap, 0.0)
        judged = np.isfinite(allowed)
        if not judged.any():
            return None, None
        shares = np.divide(gap, allowed, out=np.zeros(gap.shape), where=judged & (gap != 0))
        worst = float(shares.max())
        if worst <= 1:
            return worst, None
        index = np.unravel_index(shares.argmax(), shares.shape)  # NaN counts as the largest
        got, expected = (
            float(np.broadcast_to(side.value, shares.shape)[index]) for side in (left, right)
        )
        return worst, Discrepancy(
            self.label, tuple(map(int, index)), got, expected, float(allowed[index]), self.relation
        )


@dataclass(frozen=True)
class Statement:
    true: bool
    complaint: str
    given: Problem | None = None

    def assess(self) -> tuple[float | None, Discrepancy | None]:
        return (0.0, None) if self.true else (np.inf, Discrepancy(self.complaint, given=self.given))


@dataclass(frozen=True)
class Unanswered:
    """One of several problems was refused, which does not end the check of the others."""

    trial: "Trial"

    def assess(self) -> tuple[float | None, Discrepancy | None]:
        return np.inf, Discrepancy(self.trial.refusal)


Claim = Comparison | Statement | Unanswered


def equal(label: str, left: Number, right: Number) -> Claim:
    """Equal, to within the errors allowed in whatever the two sides were computed from."""
    return Comparison(label, left, right)


def at_most(label: str, left: Number, right: Number) -> Claim:
    return Comparison(label, left, right, "<=")


def holds(true: Any, otherwise: str, given: Problem | None = None) -> Claim:
    return Statement(bool(true), otherwise, given)
