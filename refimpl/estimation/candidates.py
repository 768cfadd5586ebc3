"""What every search over the sub-models of a fit requires of that fit."""

from refimpl.estimation.regression import RegressionFit
from refimpl.spec.errors import InputError


def require_independent(fit: RegressionFit, function: str) -> None:
    if aliased := [name for name, gone in zip(fit.names, fit.aliased, strict=True) if gone]:
        rows = f" ({fit.data.n} rows for {len(fit.names)} columns)" * (fit.data.n < len(fit.names))
        raise InputError(
            f"{function} needs independent columns, but these depend on earlier ones{rows}: "
            f"{', '.join(aliased)}; remove them from the formula"
        )


def require_at_most(count: int, limit: int, search: str, advice: str = "") -> None:
    if count > limit:
        raise InputError(f"{search} is limited to {limit} candidates, but has {count}{advice}")
