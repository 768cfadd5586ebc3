"""Robust regression from a formula and a data frame."""

from collections.abc import Mapping
from typing import Any

from refimpl.formula.fitting import lm
from refimpl.models.multiple import require_one_response
from refimpl.models.rlm import RobustFit
from refimpl.models.streamed import StreamedFit, not_held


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
    require_one_response("rlm", linear)
    if isinstance(linear, StreamedFit):
        raise not_held("rlm")
    return RobustFit(linear, psi, tuning).certified()
