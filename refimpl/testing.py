"""The suite as pytest items."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pytest

from refimpl.adapters.opening import open_target
from refimpl.adapters.remote import TargetLost, Timeouts
from refimpl.contract.errors import UsageError
from refimpl.gate.baseline import Baseline, Gate
from refimpl.gate.run import offered
from refimpl.gate.selection import select
from refimpl.judge.check import Check
from refimpl.judge.findings import Finding, finding, group
from refimpl.judge.session import Result, Session
from refimpl.judge.verdict import Status
from refimpl.report import text
from refimpl.report.artifacts import DEFAULT_FOLDER, write_artifacts


def suite(
    adapter: Any = None,
    *,
    cmd: str | None = None,
    model: str | Sequence[str] = (),
    only: str | Sequence[str] = (),
    profile: str | None = None,
    seed: int | None = None,
    strict: bool = False,
    conventions: Mapping[str, str] | None = None,
    baseline: str | os.PathLike[str] | None = None,
    cases: str | os.PathLike[str] | None = None,
    timeout: float = 20,
    hello_timeout: float = 10,
    isolate: bool = True,
) -> Callable[..., None]:
    """A test function with one item per check: `test_regression = refimpl.suite(adapter)`.

    `adapter` is a module, a function, an estimator, or a name as `refimpl check` takes it. The other
    arguments are that command's options.
    """
    models, patterns = (
        [given] if isinstance(given, str) else list(given) for given in (model, only)
    )
    known = None if baseline is None else Baseline.read(Path(baseline))
    selected = select(models, patterns, None if cases is None else Path(cases), known)
    target = open_target(
        adapter, cmd, models[0] if models else None, Timeouts(timeout, hello_timeout), isolate
    )
    target.declare(conventions or {})
    session = Session(
        target,
        profile or (known.profile if known else "ci"),
        (known.seed if known else 0) if seed is None else seed,
    )
    checks = offered(session, selected, known)
    items: dict[pytest.Config, _Items] = {}

    @pytest.mark.parametrize("check", checks, ids=lambda check: check.id)
    def test(check: Check, pytestconfig: pytest.Config) -> None:
        if pytestconfig not in items:
            pytestconfig.add_cleanup(target.close)
            items[pytestconfig] = _Items(_overridden(session, pytestconfig), checks, strict, known)
        try:
            report = items[pytestconfig].judge(check)
        except (UsageError, TargetLost) as error:
            report = text.printable(str(error))
        if report:
            pytest.fail(report, pytrace=False)

    return test


def _overridden(session: Session, config: pytest.Config) -> Session:
    seed = config.getoption("refimpl_seed", None)
    profile = config.getoption("refimpl_profile", None) or session.profile
    return Session(session.target, profile, session.seed if seed is None else seed)


class _Items:
    """What the items of one suite share. No item's outcome depends on which others have run."""

    def __init__(
        self, session: Session, checks: Sequence[Check], strict: bool, baseline: Baseline | None
    ) -> None:
        self._session, self._checks, self._strict = session, checks, strict or baseline is not None
        self._gate = baseline and Gate(baseline, session)
        self._shrunk: dict[object, tuple[Finding, str]] = {}
        self._judged_any = False

    def judge(self, check: Check) -> str:
        """Why the item fails, or nothing."""
        session, result = self._session, Result(check)
        try:
            session.run(check, result)
        except TargetLost:
            if not result.failures:
                raise
        if self._gate:
            self._gate.review(result)
        if result.lost:
            return f"The baseline judged {check.id}, but it is now {result.status}."
        if result.status in (Status.UNSUPPORTED, Status.INCONCLUSIVE):
            # Skips are green, so a target that supports nothing has to fail here.
            self._judged_any = self._judged_any or any(
                session.run(other).examples for other in self._checks
            )
            if not self._judged_any:
                return f"nothing was judged: {session.target.name} gave no output that a check could use"
            pytest.skip(str(result.status))
        report = "\n\n".join(self._reports(result))
        if report and result.advisory:
            pytest.xfail(f"this check is newer than the baseline\n{report}")
        return report

    def _reports(self, result: Result) -> list[str]:
        reports = []
        for failures in group([result]):
            if failures.status.fails_run(self._strict):
                key = failures.status, failures.model, failures.cause
                if key not in self._shrunk:
                    found = finding(self._session, failures)
                    directions = write_artifacts([found], self._session.target, DEFAULT_FOLDER)
                    self._shrunk[key] = found, text.body(found, directions[found])
                found, body = self._shrunk[key]
                same = (
                    ""
                    if found.checks[0] == result.check
                    else f"   same cause as {found.checks[0].id}"
                )
                reports.append(f"{found.status.upper()}  {result.check.id}{same}\n{body}")
        return reports
