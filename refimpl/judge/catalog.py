"""Every check: those declared in `refimpl.properties`, the golden ones, and the user's own."""

import importlib
import pkgutil
from functools import cache

from refimpl.judge.check import DECLARED, FOR_EVERY_MODEL, Check, Kind
from refimpl.judge.golden import golden_checks
from refimpl.spec.model import MODELS, Model


@cache
def _built_in() -> list[Check]:
    # By name: in the checkout the package is a top-level folder, which no import statement may name.
    package = importlib.import_module("refimpl.properties")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    return golden_checks()


@cache
def _declare_common_checks(model: Model) -> None:
    for declare in FOR_EVERY_MODEL:
        declare(model.problem)


def catalog() -> dict[str, Check]:
    golden, models, kinds = _built_in(), list(MODELS), list(Kind)
    for model in MODELS.values():
        _declare_common_checks(model)
    checks = sorted(
        [*DECLARED.values(), *golden],
        key=lambda c: (models.index(c.model), kinds.index(c.kind), c.own),
    )
    return {check.id: check for check in checks}
