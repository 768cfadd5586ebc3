"""Every check: those declared in `refimpl.properties`, and the golden ones."""

import importlib
import pkgutil
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache

from refimpl.contract.errors import UsageError, unknown
from refimpl.contract.problem import PROBLEMS
from refimpl.judge.check import DECLARED, Check, Kind
from refimpl.judge.golden import golden_checks


@cache
def catalog() -> dict[str, Check]:
    # By name: in the checkout the package is a top-level folder, which no import statement may name.
    package = importlib.import_module("refimpl.properties")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    checks = [*DECLARED.values(), *golden_checks()]
    checks.sort(key=lambda check: (list(PROBLEMS).index(check.model), list(Kind).index(check.kind)))
    return {check.id: check for check in checks}


def select(models: Sequence[str] = (), only: Sequence[str] = ()) -> list[Check]:
    """The checks of some models whose ids match any of some globs; empty means all."""
    for model in models:
        if model not in PROBLEMS:
            raise UsageError(unknown("model", model, PROBLEMS))
    checks = [check for check in catalog().values() if not models or check.model in models]
    for pattern in only:
        if not any(fnmatchcase(check.id, pattern) for check in checks):
            raise UsageError(unknown("check", pattern, (check.id for check in checks)))
    return [c for c in checks if not only or any(fnmatchcase(c.id, pattern) for pattern in only)]
