"""statsmodels' `Logit`, `Probit` and `Poisson` with their defaults."""

from typing import Any

import statsmodels
from statsmodels.discrete.discrete_model import Logit, Poisson, Probit

from refimpl.adapters.builtin import offered, require_binary, require_columns
from refimpl.adapters.builtin.statsmodels import coefficient_table, diagnostics
from refimpl.contract.problem import Array, with_intercept

version = statsmodels.__version__

_MODELS = {
    ("binomial", "logit"): Logit,
    ("binomial", "probit"): Probit,
    ("poisson", "log"): Poisson,
}


def glm(
    X: Array, y: Array, family: str, link: str, offset: Array | None = None, intercept: bool = True
) -> dict[str, Any]:
    model = offered(_MODELS, (family, link))
    require_columns(X, intercept)
    if family == "binomial":
        require_binary(y)
    result = model(y, with_intercept(X, intercept), offset=offset).fit(disp=False)
    values = coefficient_table(result) | {
        "rank": result.df_model + 1,
        # `fittedvalues` is documented as X coef, without the offset.
        "linear_predictor": result.predict(which="linear"),
        "fitted": result.predict(),
        "residuals": result.resid_response,
        "pearson_residuals": result.resid_pearson,
        "log_lik": result.llf,
        "aic": result.aic,
        "bic": result.bic,
    }
    if family == "binomial":
        values["deviance_residuals"] = result.resid_dev
    values |= diagnostics(result)
    # Its generalised leverage is the hat matrix's diagonal only for a canonical link.
    return values | ({"hat": None, "cooks_distance": None} if model is Probit else {})
