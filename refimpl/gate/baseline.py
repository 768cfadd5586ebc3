"""The findings that a team has accepted for now, and the checks that must stay judged."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from refimpl.contract.errors import UsageError
from refimpl.contract.wire import typed
from refimpl.gate import storage
from refimpl.gate.replay import Example
from refimpl.gate.symptoms import WORSE, Symptom, fingerprint, status_named
from refimpl.judge.catalog import catalog
from refimpl.judge.examples import require_settings
from refimpl.judge.findings import Finding
from refimpl.judge.session import Failure, Result, Session
from refimpl.judge.verdict import Breach, Status

_NOT_RUN = "not run"


@dataclass(frozen=True, eq=False)
class Entry:
    """One known finding."""

    cause: str
    status: Status
    reason: str
    checks: tuple[str, ...]
    example: Example
    error: float | None  # on the example
    symptoms: tuple[Symptom, ...]

    @classmethod
    def of(cls, finding: Finding) -> Self:
        checks = tuple(sorted(check.id for check in finding.checks))
        symptoms = tuple(Symptom.all_of([*finding.failures, finding.example]))
        error = _error(finding.example.breach)
        rounded = None if error is None else float(f"{error:.2g}")
        return cls(
            str(finding.cause), finding.status, "", checks, Example.of(finding), rounded, symptoms
        )

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        return cls(
            typed(fields, "cause", str),
            status_named(typed(fields, "status", str)),
            "" if fields["reason"] is None else str(fields["reason"]),  # people write this one
            tuple(typed(fields, "checks", list, of=str)),
            Example.from_fields(typed(fields, "example", dict)),
            _stored_error(fields),
            tuple(map(Symptom.from_text, typed(fields, "symptoms", list, of=dict))),
        )

    def fields(self) -> dict[str, Any]:
        return {
            "status": self.status.value,
            "cause": self.cause,
            "reason": self.reason,
            "error": self.error,
            "example": self.example.fields(),
            "checks": self.checks,
            "symptoms": [symptom.fields() for symptom in self.symptoms],
        }

    @property
    def model(self) -> str:
        return self.example.problem.model

    @property
    def key(self) -> tuple[str, str]:
        return self.model, self.cause


def _stored_error(fields: Mapping[str, Any]) -> float | None:
    if fields["error"] is None:
        return None
    return float(
        fields["error"] if fields["error"] in ("Inf", "NaN") else typed(fields, "error", float)
    )


def _error(breach: Breach) -> float | None:
    got, expected = breach.discrepancy.got, breach.discrepancy.expected
    if got is None or expected is None:
        return None
    return math.inf if math.isnan(got) else abs(got - expected)


@dataclass(frozen=True)
class Baseline:
    profile: str
    seed: int
    fingerprints: Mapping[str, str]  # of each model's examples
    entries: Sequence[Entry]
    checks: Mapping[str, str]  # every check that refimpl had, with its status

    @classmethod
    def read(cls, path: Path) -> Self:
        with storage.reading(path, "baseline") as content:
            checks = {
                id: status if status == _NOT_RUN else status_named(status)
                for id, status in typed(content, "checks", dict, of=str).items()
            }
            entries = list(map(Entry.from_fields, typed(content, "findings", list, of=dict)))
            profile, seed = typed(content, "profile", str), typed(content, "seed", int)
            try:
                require_settings(profile, seed)
            except UsageError as error:
                raise ValueError(error) from None  # so that the file is named
            return cls(profile, seed, typed(content, "examples", dict, of=str), entries, checks)

    @classmethod
    def of(
        cls,
        session: Session,
        results: Sequence[Result],
        findings: Sequence[Finding],
        old: Self | None,
    ) -> Self:
        """Reasons that were written into an older baseline carry over."""
        entries = [Entry.of(finding) for finding in findings]
        for earlier in old.entries if old else ():
            heirs = [k for k, entry in enumerate(entries) if entry.key == earlier.key] or [
                k
                for k, entry in enumerate(entries)
                if entry.model == earlier.model
                and earlier.cause in (s.cause for s in entry.symptoms)
            ]
            for k in heirs[:1] if earlier.reason else ():
                entries[k] = replace(
                    entries[k], reason=f"{entries[k].reason} {earlier.reason}".strip()
                )
        models = dict.fromkeys(result.check.model for result in results)
        statuses = dict.fromkeys(catalog(), _NOT_RUN) | {
            r.check.id: r.status.value for r in results
        }
        fingerprints = {model: fingerprint(session, model) for model in models}
        return cls(
            session.profile,
            session.seed,
            fingerprints,
            sorted(entries, key=lambda e: e.key),
            dict(sorted(statuses.items())),
        )

    def write(self, path: Path, target: str) -> None:
        settings = {
            "target": target,
            "profile": self.profile,
            "seed": self.seed,
            "examples": self.fingerprints,
        }
        storage.write(
            path,
            "baseline",
            {**settings, "findings": [e.fields() for e in self.entries], "checks": self.checks},
        )

    @property
    def judged(self) -> list[str]:
        unjudged = _NOT_RUN, Status.UNSUPPORTED, Status.INCONCLUSIVE
        return [id for id, status in self.checks.items() if status not in unjudged]


class Gate:
    """Sorts the failures of a session into the known and the new."""

    def __init__(self, baseline: Baseline, session: Session) -> None:
        self.baseline, self._session = baseline, session
        self._judged = set(baseline.judged)
        self._same_examples: dict[str, bool] = {}
        self.seen: set[Entry] = set()

    def _has_same_examples(self, model: str) -> bool:
        if model not in self._same_examples:
            offered = model in self._session.target.models
            self._same_examples[model] = offered and fingerprint(
                self._session, model
            ) == self.baseline.fingerprints.get(model)
        return self._same_examples[model]

    def review(self, result: Result) -> Result:
        """Leave in the result only the failures that the baseline does not cover."""
        check = result.check
        result.advisory = check.id not in self.baseline.checks and not check.own
        entries = [entry for entry in self.baseline.entries if entry.model == check.model]
        same = bool(check.stored) or self._has_same_examples(check.model)
        failures = [
            self._unless_known(failure, entries, same and not result.advisory)
            for failure in result.failures
        ]
        for entry in entries:
            if entry.example.check == check.id and check.model in self._session.target.models:
                again = entry.example.judged(self._session, check)
                result.counts += again.counts
                result.failures += again.failures
                failures += [self._replayed(failure, entry, entries) for failure in again.failures]
        for old, new in zip(result.failures, failures, strict=True):
            if new is None:
                result.counts[old.breach.status] -= 1
                result.counts[Status.KNOWN] += 1
        result.counts, result.failures = (
            +result.counts,
            [failure for failure in failures if failure],
        )

        # On other examples, a check may find none that it can judge.
        unjudged = result.status is Status.UNSUPPORTED and (
            result.counts or check.model not in self._session.target.models
        )
        result.lost = check.id in self._judged and bool(unjudged or (same and not result.examples))
        return result

    def _unless_known(
        self, failure: Failure, entries: Sequence[Entry], same: bool
    ) -> Failure | None:
        note = "It is not in the baseline."
        for entry in entries:
            for symptom in entry.symptoms:
                if symptom.is_of(failure.breach.cause, same):
                    self.seen.add(entry)
                    note = "The baseline has this cause, but milder or on other kinds of problem."
                if symptom.covers(failure, same):
                    if same and failure.check.id not in entry.checks:
                        return replace(
                            failure,
                            note="The baseline has this cause, but this check did not show it.",
                        )
                    grown = same and symptom.outgrown_by(failure)
                    if not grown:
                        return None
                    if symptom.status is failure.breach.status:
                        return replace(failure, note=f"Worse than in the baseline. {grown}")
        return replace(failure, note=note)

    def _replayed(self, failure: Failure, entry: Entry, entries: Sequence[Entry]) -> Failure | None:
        error, clear = _error(failure.breach), failure.breach.discrepancy.excess > 100
        if error is not None and entry.error is not None and clear and error > WORSE * entry.error:
            self.seen.add(entry)
            note = (
                f"Worse than in the baseline: the error grew from {entry.error:.2g} to {error:.2g}."
            )
            return replace(failure, note=note)
        return self._unless_known(failure, entries, same=False)
