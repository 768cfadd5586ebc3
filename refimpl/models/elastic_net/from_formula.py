"""Ridge, lasso and elastic net from a formula and a data frame."""

from collections.abc import Mapping
from typing import Any

from refimpl.data.formula.design import build
from refimpl.data.formula.fitting import DesignSource, described
from refimpl.estimation.linear_data import LinearData
from refimpl.models.elastic_net.fit import PenalizedFit, checked_penalty
from refimpl.models.lm.multiple import several_responses


def elastic_net(
    formula: str,
    data: Any,
    penalty: float,
    l1_ratio: float = 0.5,
    *,
    weights: Any = None,
    subset: Any = None,
    standardize: bool = False,
    contrasts: Mapping[str, str] | None = None,
) -> PenalizedFit:
    """`elastic_net_fit` on the model matrix that `lm` would use.

    `penalty` and `l1_ratio` are glmnet's `lambda` and `alpha`.
    """
    checked = checked_penalty(penalty, l1_ratio, standardize)
    design = build(formula, data, weights=weights, subset=subset, contrasts=contrasts)
    design.require_numeric_response()
    if len(design.responses) > 1:
        raise several_responses("a penalized fit", (each.name for each in design.responses))
    options = described(weights=weights, subset=subset)
    call = f"elastic_net({design.text}, penalty = {penalty}, l1_ratio = {l1_ratio}{options})"
    y = design.responses[0]
    linear = LinearData(design.columns, y.values, design.weights, design.offset, None)
    return PenalizedFit(
        linear, design.formula.intercept, checked, DesignSource(design, call, y.name)
    )


def ridge(formula: str, data: Any, penalty: float, **options: Any) -> PenalizedFit:
    """`elastic_net` with only the penalty on squares.

    >>> ridge("y ~ x", {"x": [-1, 0, 1], "y": [1, 2, 6]}, 1).coef.tolist()
    [3.0, 1.0]
    """
    return elastic_net(formula, data, penalty, 0, **options)


def lasso(formula: str, data: Any, penalty: float, **options: Any) -> PenalizedFit:
    """`elastic_net` with only the penalty on absolute values.

    >>> lasso("y ~ x + z", {"x": [-1, 0, 1], "z": [0, 1, 0], "y": [1, 2, 6]}, 1).active
    ['x']
    """
    return elastic_net(formula, data, penalty, 1, **options)
