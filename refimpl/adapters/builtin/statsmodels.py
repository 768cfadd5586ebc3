"""statsmodels' `OLS` and `WLS` with their defaults, `OLSInfluence` and `anova_lm`."""

from typing import Any

import numpy as np
import pandas as pd
import statsmodels
from statsmodels.regression.linear_model import OLS, WLS
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.outliers_influence import OLSInfluence, variance_inflation_factor

from refimpl.contract.problem import Array, with_intercept

version = statsmodels.__version__

# Its leave-one-out measures refit the model once per row.
_MAX_REFITS = 8


def lm(
    X: Array,
    y: Array,
    weights: Array | None = None,
    intercept: bool = True,
    cluster: Array | None = None,
    new_X: Array | None = None,
) -> dict[str, Any]:
    design = with_intercept(X, intercept)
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
    values["cov_unscaled"] = result.normalized_cov_params
    for kind in range(4):
        values[f"se_hc{kind}"] = getattr(result, f"HC{kind}_se")
        values[f"vcov_hc{kind}"] = getattr(result, f"cov_HC{kind}")
    if weights is None:
        values["press"] = influence.ess_press
    if weights is None and design.shape[1] < len(y) <= _MAX_REFITS:
        values |= _by_refitting(influence, design, intercept)
    if cluster is not None:
        clustered = result.get_robustcov_results("cluster", groups=cluster)
        values |= {"se_cluster": clustered.bse, "vcov_cluster": clustered.cov_params()}
    if new_X is not None:
        prediction = result.get_prediction(with_intercept(new_X, intercept), weights=1)
        values |= {
            "predicted": prediction.predicted_mean,
            "se_predicted": prediction.se_mean,
            "predicted_conf_int": prediction.conf_int(),
            "prediction_int": prediction.conf_int(obs=True),
        }
    return values


def _by_refitting(influence: Any, design: Array, intercept: bool) -> dict[str, Any]:
    values = {
        "rstudent": influence.resid_studentized_external,
        "loo_sigma": np.sqrt(influence.sigma2_not_obsi),
        "dffits": influence.dffits[0],
        "dfbeta": influence.dfbeta,
        "dfbetas": influence.dfbetas,
    }
    if intercept:
        values["vif"] = [
            np.nan,
            *(variance_inflation_factor(design, j) for j in range(1, design.shape[1])),
        ]
    return values


def anova(y: Array, group: Array, block: Array | None = None, ss_type: int = 1) -> dict[str, Any]:
    data = {"y": y, "g": group} | ({} if block is None else {"b": block})
    formula = "y ~ C(g, Sum)" + " * C(b, Sum)" * (block is not None)
    table = anova_lm(OLS.from_formula(formula, pd.DataFrame(data)).fit(), typ=ss_type)
    terms, residual = table.drop(["Intercept", "Residual"], errors="ignore"), table.loc["Residual"]
    return {
        "df": terms["df"],
        "df_residual": residual["df"],
        "sum_sq": terms["sum_sq"],
        "rss": residual["sum_sq"],
        "mean_sq": terms.get("mean_sq"),
        "f_statistic": terms["F"],
        "p_value": terms["PR(>F)"],
    }
