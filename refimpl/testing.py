"""The suite as pytest items."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import pytest

from refimpl.adapters.loading import load_target
from refimpl.contract.errors import UsageError
from refimpl.judge.catalog import select
from refimpl.judge.check import Check
from refimpl.judge.findings import Finding, finding, group
from refimpl.judge.run import offered
from refimpl.judge.session import Session
from refimpl.judge.verdict import Status
from refimpl.report import text


def suite(
    adapter: Any,
    *,
    model: str | Sequence[str] = (),
    only: str | Sequence[str] = (),
    profile: str = "ci",
    seed: int = 0,
    strict: bool = False,
    conventions: Mapping[str, str] | None = None,
) -> Callable[..., None]:
    """A test function with one item per check: `test_regression = refimpl.suite(adapter)`.

    `adapter` is a module, a function, an estimator, or a name as `refimpl check` takes it.
    """
    models, patterns = (
        [given] if isinstance(given, str) else list(given) for given in (model, only)
    )
    target = load_target(adapter, models[0] if models else None)
    target.declare(conventions or {})
    checks = offered(Session(target, profile, seed), select(models, patterns))
    shrunk: dict[object, Finding] = {}

    @cache
    def session_for(config: pytest.Config) -> Session:
        chosen_seed = config.getoption("refimpl_seed", None)
        chosen_profile = config.getoption("refimpl_profile", None) or profile
        session = Session(target, chosen_profile, seed if chosen_seed is None else chosen_seed)
        # Skips are green, so a target that supports nothing has to fail here.
        if not any(session.run(check).examples for check in checks):
            raise UsageError(
                f"nothing was judged: {target.name} gave no output that a selected check could use"
            )
        return session

    def judged(check: Check, session: Session) -> str:
        """The findings that fail this check, in words."""
        result = session.run(check)
        if result.status in (Status.UNSUPPORTED, Status.INCONCLUSIVE):
            pytest.skip(str(result.status))
        reports = []
        for failures in group([result]):
            if failures.status.fails_run(strict):
                key = failures.status, failures.model, failures.cause
                found = shrunk[key] = shrunk.get(key) or finding(session, failures)
                first = found.checks[0]
                same = "" if first == check else f"   same cause as {first.id}"
                reports.append(f"{found.status.upper()}  {check.id}{same}\n{text.body(found)}")
        return "\n\n".join(reports)

    @pytest.mark.parametrize("check", checks, ids=lambda check: check.id)
    def test(check: Check, pytestconfig: pytest.Config) -> None:
        try:
            report = judged(check, session_for(pytestconfig))
        except UsageError as error:
            report = str(error)
        if report:
            pytest.fail(report, pytrace=False)

    return test
