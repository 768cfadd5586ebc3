"""statsmodels' `OLS`, `WLS`, `GLM` and `RLM` with their defaults, influence measures, `anova_lm`."""

import warnings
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

from refimpl.spec.problem import Array
from refimpl.spec.regression import with_intercept
from refimpl.targets.builtin import can_cluster, is_before, offered, require_columns

version = statsmodels.__version__

# Its leave-one-out measures refit the model once per row.
_MAX_REFITS = 8
# `ccf` and Ljung-Box take quadratic time, and the recursive residuals loop over the rows in Python.
_MAX_SERIES = 20_000

_FAMILIES = {
    "binomial": families.Binomial,
    "poisson": families.Poisson,
    "gaussian": families.Gaussian,
    "gamma": families.Gamma,
    "inverse_gaussian": families.InverseGaussian,
}
# Release 0.14 renamed the links, and the way to ask for the linear predictor.
_OLD_NAMES = is_before(version, 0, 14)
_LINKS = {
    "logit": "logit" if _OLD_NAMES else "Logit",
    "probit": "probit" if _OLD_NAMES else "Probit",
    "cloglog": "cloglog" if _OLD_NAMES else "CLogLog",
    "log": "log" if _OLD_NAMES else "Log",
    "identity": "identity" if _OLD_NAMES else "Identity",
    "inverse": "inverse_power" if _OLD_NAMES else "InversePower",
    "sqrt": "sqrt" if _OLD_NAMES else "Sqrt",
    "1/mu^2": "inverse_squared" if _OLD_NAMES else "InverseSquared",
}
LINEAR = {"linear": True} if _OLD_NAMES else {"which": "linear"}
_NORMS = {"huber": norms.HuberT, "bisquare": norms.TukeyBiweight, "hampel": norms.Hampel}


def lm(
    X: Array,
    y: Array,
    weights: Array | None = None,
    intercept: bool = True,
    cluster: Array | None = None,
    new_X: Array | None = None,
) -> dict[str, Any]:
    require_columns(X, intercept)
    design = with_intercept(X, intercept)
    result = (OLS(y, design) if weights is None else WLS(y, design, weights=weights)).fit()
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
        "cov_unscaled": result.normalized_cov_params,
    }
    for kind in range(4):
        values[f"se_hc{kind}"] = getattr(result, f"HC{kind}_se")
        values[f"vcov_hc{kind}"] = getattr(result, f"cov_HC{kind}")
    if weights is None:  # `OLSInfluence` is documented to assume an `OLS` fit
        values |= _influence(OLSInfluence(result), design, intercept)
    if can_cluster(cluster, result.df_resid):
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


def _influence(influence: Any, design: Array, intercept: bool) -> dict[str, Any]:
    values = {
        "hat": influence.hat_matrix_diag,
        "rstandard": influence.resid_studentized_internal,
        "cooks_distance": influence.cooks_distance[0],
        "press": influence.ess_press,
    }
    if not design.shape[1] < len(design) <= _MAX_REFITS:
        return values
    values |= {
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
    weight_type: str = "precision",
) -> dict[str, Any]:
    require_columns(X, intercept)
    quasi = family.startswith("quasi")
    distribution = offered(_FAMILIES, family.removeprefix("quasi"))
    function = getattr(families.links, offered(_LINKS, link))
    if not issubclass(function, tuple(distribution.links)):
        raise NotImplementedError(f"{family} does not take the {link} link")
    design = with_intercept(X, intercept)
    weighting = {"freq_weights" if weight_type == "frequency" else "var_weights": weights}
    model = GLM(y, design, distribution(function()), **shifted(offset, family, link), **weighting)
    result = model.fit(scale="X2" if quasi else None)
    values = coefficient_table(result) | {
        "rank": model.wnobs - result.df_resid,
        "linear_predictor": result.predict(**LINEAR),
        "fitted": result.fittedvalues,
        "residuals": result.resid_response,
        "working_residuals": result.resid_working,
        "pearson_residuals": result.resid_pearson,
        "deviance_residuals": result.resid_deviance,
        "deviance": result.deviance,
        "null_deviance": _of_null_model(result, "null_deviance"),
        "df_null": result.df_model + result.df_resid,
        "dispersion": result.scale,
    }
    # With `var_weights` and a fixed scale, `llf` is documented to be only a quasi-likelihood.
    reweighted = family in ("binomial", "poisson") and weighting.get("var_weights") is not None
    if not (quasi or reweighted):
        values |= {
            "log_lik": result.llf,
            "null_log_lik": _of_null_model(result, "llnull"),
            "aic": result.aic,
        }
        # Until 0.12 the only BIC is that of the deviance.
        values["bic"] = None if is_before(version, 0, 12) else result.bic_llf
    return values | sandwiches_and_influence(result, influence=weight_type != "frequency")


def shifted(offset: Array | None, family: str, link: str) -> dict[str, Any]:
    """A count model adds log(exposure) to its offset. Each takes half, so that both are judged."""
    if offset is None or (family, link) != ("poisson", "log"):
        return {"offset": offset}
    return {"offset": offset / 2, "exposure": np.exp(offset / 2)}


def coefficient_table(result: Any) -> dict[str, Any]:
    return {
        "coef": result.params,
        "df_residual": result.df_resid,
        "df_model": result.df_model,
        "vcov": result.cov_params(),
        "se": result.bse,
        "statistic": result.tvalues,
        "p_value": result.pvalues,
        "conf_int": result.conf_int(),
    }


def sandwiches_and_influence(result: Any, influence: bool) -> dict[str, Any]:
    """Sandwiches and influence. It changes the result's covariance, so it comes last.

    A user asks for these separately: if they raise, the fit has still not been refused.
    """
    values: dict[str, Any] = {}
    with suppress(np.linalg.LinAlgError):
        if influence:
            # Its studentized residuals are Pearson's, so they are not `rstandard`.
            rows = result.get_influence()
            values |= {"hat": rows.hat_matrix_diag, "cooks_distance": rows.cooks_distance[0]}
    with suppress(np.linalg.LinAlgError):
        for kind in range(4):
            # What `fit(cov_type=...)` does after fitting.
            get_robustcov_results(result._results, f"HC{kind}", use_self=True)
            vcov = result.cov_params()
            values |= {f"vcov_hc{kind}": vcov, f"se_hc{kind}": np.sqrt(vcov.diagonal())}
    return values


def calibration(
    probability: Array, y: Array, bins: int = 10, strategy: str = "quantile"
) -> dict[str, Any]:
    if strategy != "ntile" or not 2 < bins <= len(y):
        raise NotImplementedError("its test needs three or more bins of equal counts")
    if is_before(version, 0, 13):
        raise NotImplementedError("its test came with release 0.13")
    from statsmodels.stats.diagnostic_gen import test_chisquare_binning

    counts, expected = (np.column_stack([1 - v, v]) for v in (y, probability))
    result = test_chisquare_binning(counts, expected, probability, bins)
    sizes = result.freqs.sum(axis=1)
    means = {
        "bin_observed": result.freqs[:, 1] / sizes,
        "bin_predicted": result.probs[:, 1] / sizes,
    }
    return means | {"bin_weight": sizes}


def _of_null_model(result: Any, name: str) -> Any:
    """That is a second fit: if it raises, this quantity is at fault, and not the first fit."""
    try:
        return getattr(result, name)
    except ValueError as error:
        warnings.warn(f"{name} raised ValueError: {error}", stacklevel=1)
        return np.nan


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


def diagnostics(X: Array, y: Array, lag: int = 1) -> dict[str, Any]:
    if is_before(version, 0, 13):
        raise NotImplementedError("its tests took other arguments before release 0.13")
    from statsmodels.stats import diagnostic, stattools
    from statsmodels.tsa.stattools import acf, ccf

    design = with_intercept(X, True)
    result = OLS(y, design).fit()
    e, (n, p) = result.resid, design.shape
    names = "jarque_bera", "jarque_bera_p_value", "skewness", "kurtosis"
    values = dict(zip(names, stattools.jarque_bera(e), strict=True)) | {
        "residuals": e,
        "durbin_watson": stattools.durbin_watson(e),
        "autocorrelation": acf(e, nlags=lag)[lag],
    }
    if n <= _MAX_SERIES:
        box = diagnostic.acorr_ljungbox(e, [lag]).iloc[0]
        values |= {"ljung_box": box["lb_stat"], "ljung_box_p_value": box["lb_pvalue"]}
        values["cross_correlation"] = ccf(e, X[:, 0], adjusted=False)[lag]
    if result.model.rank < p:  # the other tests are documented for, or count on, full rank
        return values
    for name, robust in (("breusch_pagan", True), ("breusch_pagan_original", False)):
        values[name], values[f"{name}_p_value"] = diagnostic.het_breuschpagan(e, design, robust)[:2]
    if n <= 4 * _MAX_REFITS:
        tests = result.outlier_test("bonferroni")
        values["outlier"], _, values["outlier_p_value"] = np.abs(
            tests[np.abs(tests[:, 0]).argmax()]
        )
    if n > _MAX_SERIES:
        return values
    # It refuses a singular start, which is no refusal of the other tests.
    with suppress(ValueError, np.linalg.LinAlgError):
        scaled = diagnostic.recursive_olsresiduals(result)[4]
        values["recursive_residuals"] = np.append(np.full(p, np.nan), scaled[p:])
        t, values["harvey_collier_p_value"] = diagnostic.linear_harvey_collier(result)
        values["harvey_collier"] = abs(t)
    return values
