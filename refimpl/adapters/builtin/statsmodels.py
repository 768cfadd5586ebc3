"""statsmodels' `OLS` and `WLS` with their defaults, and `OLSInfluence`."""

from typing import Any

import numpy as np
import statsmodels
from statsmodels.regression.linear_model import OLS, WLS
from statsmodels.stats.outliers_influence import OLSInfluence

from refimpl.contract.problem import Array, LinearProblem

version = statsmodels.__version__

# Its external studentized residuals refit the model once per row.
_MAX_REFITS = 12


def lm(X: Array, y: Array, weights: Array | None = None, intercept: bool = True) -> dict[str, Any]:
    design = LinearProblem(X, y, intercept=intercept).design if intercept else X
    result = (OLS(y, design) if weights is None else WLS(y, design, weights=weights)).fit()
    influence = OLSInfluence(result)
    values = {
        "coef": result.params,
        "rank": result.model.rank,
        "df_residual": result.df_resid,
        "fitted": result.fittedvalues,
        "residuals": result.resid,
        "rss": result.ssr,
        "sigma": np.sqrt(result.scale),
        "vcov": result.cov_params(),
        "se": result.bse,
        "statistic": result.tvalues,
        "p_value": result.pvalues,
        "conf_int": result.conf_int(),
        "r_squared": result.rsquared,
        "adj_r_squared": result.rsquared_adj,
        "f_statistic": result.fvalue,
        "f_p_value": result.f_pvalue,
        "log_lik": result.llf,
        "aic": result.aic,
        "bic": result.bic,
        "hat": influence.hat_matrix_diag,
        "rstandard": influence.resid_studentized_internal,
        "cooks_distance": influence.cooks_distance[0],
    }
    if weights is None and design.shape[1] < len(y) <= _MAX_REFITS:
        values["rstudent"] = influence.resid_studentized_external
    return values | {f"se_hc{kind}": getattr(result, f"HC{kind}_se") for kind in range(4)}
