"""statsmodels' `OLS`, `WLS`, `GLM` and `RLM` with their defaults, influence measures, `anova_lm`."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import statsmodels
from statsmodels.base.covtype import get_robustcov_results
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import OLS, WLS
from statsmodels.robust import norms
from statsmodels.robust.robust_linear_model import RLM
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.outliers_influence import OLSInfluence, variance_inflation_factor

from refimpl.adapters.builtin import offered, require_columns
from refimpl.contract.problem import Array, with_intercept

version = statsmodels.__version__

# Its leave-one-out measures refit the model once per row.
_MAX_REFITS = 8

_FAMILIES = {
    "binomial": families.Binomial,
    "poisson": families.Poisson,
    "gaussian": families.Gaussian,
    "gamma": families.Gamma,
    "inverse_gaussian": families.InverseGaussian,
}
_LINKS = {
    "logit": families.links.Logit,
    "probit": families.links.Probit,
    "cloglog": families.links.CLogLog,
    "log": families.links.Log,
    "identity": families.links.Identity,
    "inverse": families.links.InversePower,
    "sqrt": families.links.Sqrt,
    "1/mu^2": families.links.InverseSquared,
}
_NORMS = {"huber": norms.HuberT, "bisquare": norms.TukeyBiweight, "hampel": norms.Hampel}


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
    values = coefficient_table(result) | {
        "rank": result.model.rank,
        "fitted": result.fittedvalues,
        "residuals": result.resid,
        "rss": result.ssr,
        "sigma": np.sqrt(result.scale),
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


def glm(
    X: Array,
    y: Array,
    family: str,
    link: str,
    weights: Array | None = None,
    offset: Array | None = None,
    intercept: bool = True,
) -> dict[str, Any]:
    require_columns(X, intercept)
    quasi = family.startswith("quasi")
    distribution, function = offered(_FAMILIES, family.removeprefix("quasi")), offered(_LINKS, link)
    if function not in distribution.links:
        raise NotImplementedError(f"{family} does not take the {link} link")
    design = with_intercept(X, intercept)
    model = GLM(y, design, distribution(function()), offset=offset, var_weights=weights)
    result = model.fit(scale="X2" if quasi else None)
    values = coefficient_table(result) | {
        "rank": result.df_model + 1,
        "linear_predictor": result.predict(which="linear"),
        "fitted": result.fittedvalues,
        "residuals": result.resid_response,
        "working_residuals": result.resid_working,
        "pearson_residuals": result.resid_pearson,
        "deviance_residuals": result.resid_deviance,
        "deviance": result.deviance,
        "null_deviance": result.null_deviance,
        "df_null": result.df_model + result.df_resid,
        "dispersion": result.scale,
    }
    if not quasi:
        values |= {"log_lik": result.llf, "aic": result.aic, "bic": result.bic_llf}
    return values | diagnostics(result)


def coefficient_table(result: Any) -> dict[str, Any]:
    return {
        "coef": result.params,
        "df_residual": result.df_resid,
        "vcov": result.cov_params(),
        "se": result.bse,
        "statistic": result.tvalues,
        "p_value": result.pvalues,
        "conf_int": result.conf_int(),
    }


def diagnostics(result: Any) -> dict[str, Any]:
    """Sandwiches and influence. It changes the result's covariance, so it comes last.

    A user asks for these separately: if they raise, the fit has still not been refused.
    """
    values: dict[str, Any] = {}
    with suppress(np.linalg.LinAlgError):
        # Its studentized residuals are Pearson's, so they are not `rstandard`.
        influence = result.get_influence()
        values |= {"hat": influence.hat_matrix_diag, "cooks_distance": influence.cooks_distance[0]}
    with suppress(np.linalg.LinAlgError):
        for kind in range(4):
            # What `fit(cov_type=...)` does after fitting.
            get_robustcov_results(result._results, f"HC{kind}", use_self=True)
            vcov = result.cov_params()
            values |= {f"vcov_hc{kind}": vcov, f"se_hc{kind}": np.sqrt(vcov.diagonal())}
    return values


def rlm(X: Array, y: Array, psi: str = "huber", intercept: bool = True) -> dict[str, Any]:
    require_columns(X, intercept)
    result = RLM(y, with_intercept(X, intercept), M=offered(_NORMS, psi)()).fit()
    return {
        "coef": result.params,
        "df_residual": result.df_resid,
        "fitted": result.fittedvalues,
        "residuals": result.resid,
        "scale": result.scale,
        "robust_weights": result.weights,
        "vcov": result.cov_params(),
        "se": result.bse,
        "statistic": result.tvalues,
    }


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
