"""Describes a known fault narrowly enough that it cannot hide a new one."""

import hashlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from refimpl.contract.errors import unknown
from refimpl.contract.wire import typed
from refimpl.judge.session import Failure, Session
from refimpl.judge.verdict import Cause, Mechanism, Status

# An error must grow by this factor to be clearly worse; rounding errors vary between machines.
WORSE = 4
_CLEAR_EXCESS = 100
_HARD = "ill conditioned"


def status_named(name: str) -> Status:
    if name not in list(Status):
        raise ValueError(unknown("status", name, (status.value for status in Status)))
    return Status(name)


def circumstances(failure: Failure) -> frozenset[str]:
    """What is special about the problem on which a fit went wrong."""
    trial = failure.breach.culprit
    problem, difficulty = trial.problem, trial.difficulty
    facts = {_HARD: not difficulty.benign, "degenerate": difficulty.degenerate}
    facts |= {"zero weights": trial.has_zero_weights, "over 100 rows": problem.n_rows > 100}
    settings = (
        name if isinstance(value, np.ndarray) else f"{name}={value}"
        for name, value in vars(problem).items()
        if name in problem.options() or (name in problem.required() and isinstance(value, str))
    )
    return frozenset([*settings, *(fact for fact, true in facts.items() if true)])


def fingerprint(session: Session, model: str) -> str:
    """Tells whether two runs met the same examples, whatever their last bits."""
    digest = hashlib.sha256()
    for problem in session.problems(model):
        digest.update(
            repr([(name, array.shape) for name, array in problem.arrays().items()]).encode()
        )
        digest.update(f"{np.abs(problem.arrays()['y']).max():.3g}".encode())
    return digest.hexdigest()[:16]


def _size(failure: Failure) -> float:
    excess = failure.breach.discrepancy.excess
    return excess if math.isfinite(excess) else 0.0


def _easy_bit(failure: Failure) -> int:
    """A bit for the example, if it is so well conditioned that failing on it cannot be chance."""
    if failure.index is None or failure.check.refits or failure.breach.status is Status.CONVENTION:
        return 0
    return (_HARD not in circumstances(failure)) << failure.index


@dataclass(frozen=True)
class Symptom:
    cause: str
    status: Status
    # It is known on problems that have all the circumstances of any one of these.
    when: tuple[frozenset[str], ...]
    worst: float  # its largest error, in allowances
    examples: int  # a bit for each well conditioned example that shows it

    @classmethod
    def all_of(cls, failures: Iterable[Failure]) -> list[Self]:
        by_key = defaultdict(list)
        for failure in failures:
            by_key[str(failure.breach.cause), failure.breach.status].append(failure)
        return [
            cls(
                cause,
                status,
                (frozenset(),)
                if some[0].breach.cause.mechanism is Mechanism.CONVENTION
                else _cover(some),
                float(f"{max(map(_size, some)):.2g}"),
                sum({_easy_bit(failure) for failure in some}),
            )
            for (cause, status), some in sorted(by_key.items())
        ]

    @classmethod
    def from_text(cls, fields: Mapping[str, Any]) -> Self:
        when = tuple(
            frozenset(part.split(" & ")) - {"always"}
            for part in typed(fields, "when", str).split(" | ")
        )
        # NaN or a negative mask would cover every later failure, however much worse.
        worst = math.inf if fields["worst"] == "Inf" else float(typed(fields, "worst", float))
        if not worst >= 0:
            raise ValueError(f"worst must be a number from 0, not {worst}")
        if not re.fullmatch("[0-9a-fA-F]+", mask := typed(fields, "examples", str)):
            raise ValueError("a symptom's examples must be hexadecimal digits")
        status = status_named(typed(fields, "status", str))
        return cls(typed(fields, "cause", str), status, when, worst, int(mask, 16))

    def fields(self) -> dict[str, Any]:
        when = " | ".join(sorted(" & ".join(sorted(part)) or "always" for part in self.when))
        return {
            "cause": self.cause,
            "status": self.status.value,
            "when": when,
            "worst": self.worst,
            "examples": f"{self.examples:x}",
        }

    def is_of(self, cause: Cause, same: bool) -> bool:
        """On other examples than the baseline's, a dropped column may show in another quantity."""
        if cause.mechanism is Mechanism.DROPPED_COLUMN and not same:
            return self.cause.startswith(f"{cause.mechanism}:")
        return self.cause == str(cause)

    def covers(self, failure: Failure, same: bool) -> bool:
        breach = failure.breach
        milder = breach.status is self.status or (breach.status, self.status) == (
            Status.IMPRECISE,
            Status.FAIL,
        )
        return (
            self.is_of(breach.cause, same)
            and milder
            and any(part <= circumstances(failure) for part in self.when)
        )

    def outgrown_by(self, failure: Failure) -> str | None:
        """On the examples that the baseline saw, how a failure goes beyond what was recorded."""
        if failure.breach.status is not self.status or self.status is Status.CONVENTION:
            return None
        if (
            _easy_bit(failure) & ~self.examples
            and failure.breach.discrepancy.excess > _CLEAR_EXCESS
        ):
            return "It is now also wrong on an ordinary example that passed."
        if _size(failure) > WORSE * max(self.worst, _CLEAR_EXCESS):
            return (
                f"Its error grew from {self.worst:.2g} to {_size(failure):.2g} times the allowance."
            )
        return None


def _cover(failures: Sequence[Failure]) -> tuple[frozenset[str], ...]:
    """Few conditions that between them hold for every failure, each as narrow as the evidence allows."""
    remaining = list(
        {failure.breach.culprit: circumstances(failure) for failure in failures}.values()
    )
    if not all(remaining):
        return (frozenset(),)
    conditions = []
    while remaining:
        counts = Counter(fact for facts in remaining for fact in sorted(facts))
        chosen = max(counts, key=lambda fact: (counts[fact], fact == _HARD))
        members = [facts for facts in remaining if chosen in facts]
        common = frozenset.intersection(*members)
        # What a handful of examples have in common is mostly chance.
        conditions.append(common if len(members) >= 5 else common & {chosen, _HARD})
        remaining = [facts for facts in remaining if chosen not in facts]
    return tuple(conditions)
