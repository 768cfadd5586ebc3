"""Every check: those declared in `refimpl.properties`, the golden ones, and the user's own."""

import importlib
import pkgutil
from functools import cache

from refimpl.judge.check import DECLARED, Check, Kind
from refimpl.judge.golden import golden_checks
from refimpl.spec.problem import PROBLEMS


@cache
def _built_in() -> list[Check]:
    # By name: in the checkout the package is a top-level folder, which no import statement may name.
    package = importlib.import_module("refimpl.properties")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return golden_checks()


def catalog() -> dict[str, Check]:
    golden, models, kinds = _built_in(), list(PROBLEMS), list(Kind)
    checks = sorted(
        [*DECLARED.values(), *golden],
        key=lambda c: (models.index(c.model), kinds.index(c.kind), c.own),
    )
    return {check.id: check for check in checks}
