"""Robust regression from a formula and a data frame."""

from collections.abc import Mapping
from typing import Any

from refimpl.contract.errors import InputError
from refimpl.formula.fitting import lm
from refimpl.models.lm import LinearFit
from refimpl.models.rlm import RobustFit


def rlm(
    formula: str,
    data: Any,
    psi: str = "huber",
    weights: Any = None,
    subset: Any = None,
    *,
    tuning: Any = None,
    contrasts: Mapping[str, str] | None = None,
) -> RobustFit:
    """R's `MASS::rlm`, fully converged, with psi "huber", "bisquare" or "hampel".

    Weights are inverse variances. `tuning` is R's k, c or (a, b, c).
    """
    linear = lm(formula, data, weights, subset=subset, contrasts=contrasts)
    if not isinstance(linear, LinearFit):
        raise InputError("rlm takes one response; fit each of them separately")
    return RobustFit(linear, psi, tuning).certified()
