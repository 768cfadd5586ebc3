"""pyfixest's `feols`, `feglm` and `fepois` with their defaults, and no fixed effects.

The attributes read here that start with an underscore are in its classes' documentation.
"""

from functools import partial
from typing import Any

import pandas as pd
import pyfixest

from refimpl.adapters.builtin import offered, require_binary, require_columns
from refimpl.contract.problem import Array

version = pyfixest.__version__

_GLMS: dict[tuple[str, str], Any] = {
    ("binomial", "logit"): partial(pyfixest.feglm, family="logit"),
    ("binomial", "probit"): partial(pyfixest.feglm, family="probit"),
    ("gaussian", "identity"): partial(pyfixest.feglm, family="gaussian"),
    ("poisson", "log"): pyfixest.fepois,
}


def lm(
    X: Array,
    y: Array,
    weights: Array | None = None,
    intercept: bool = True,
    cluster: Array | None = None,
    new_X: Array | None = None,
) -> dict[str, Any]:
    fit, terms = _fit(pyfixest.feols, X, y, intercept, weights=weights)
    values = _coefficient_table(fit, terms) | {
        "fitted": fit.predict(),
        "residuals": fit.resid(),
        "r_squared": fit._r2,
        "adj_r_squared": fit._adj_r2,
    }
    if new_X is not None:
        values["predicted"] = fit.predict(_frame(new_X))
    for kind in ("HC1", "HC2", "HC3"):
        values |= _covariance(fit.vcov(kind), terms, f"_{kind.lower()}")
    if cluster is not None:
        fit.vcov({"CRV1": "cluster"}, data=pd.DataFrame({"cluster": cluster}))
        values |= _covariance(fit, terms, "_cluster")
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
    estimator = offered(_GLMS, (family, link))
    if family != "poisson" and (weights is not None or offset is not None):
        raise NotImplementedError("feglm takes neither weights nor an offset")
    if family == "binomial":
        require_binary(y)
    fit, terms = _fit(estimator, X, y, intercept, weights=weights, offset=offset)
    values = _coefficient_table(fit, terms) | {
        "linear_predictor": fit.predict(type="link"),
        "fitted": fit.predict(type="response"),
        "deviance": fit.deviance,
    }
    if family == "poisson":
        values |= {"residuals": fit.resid("response"), "working_residuals": fit.resid("working")}
    return values | _covariance(fit.vcov("HC1"), terms, "_hc1")


def _frame(X: Array) -> Any:
    return pd.DataFrame(X, columns=[f"x{j + 1}" for j in range(X.shape[1])])


def _fit(
    estimator: Any, X: Array, y: Array, intercept: bool, **optional: Array | None
) -> tuple[Any, list[str]]:
    """The fit and the names of all its terms, dropped or not."""
    require_columns(X, intercept)
    frame = _frame(X)
    columns = {name: column for name, column in optional.items() if column is not None}
    formula = "y ~ " + " + ".join(frame.columns if X.shape[1] else ["1"]) + " - 1" * (not intercept)
    fit = estimator(formula, frame.assign(y=y, **columns), **{name: name for name in columns})
    return fit, ["Intercept"] * intercept + list(frame.columns)


def _coefficient_table(fit: Any, terms: list[str]) -> dict[str, Any]:
    table = fit.tidy().reindex(terms)
    return _covariance(fit, terms) | {
        "coef": table["Estimate"],
        "rank": fit._k,
        "statistic": table["t value"],
        "p_value": table["Pr(>|t|)"],
        "conf_int": table[["2.5%", "97.5%"]],
    }


def _covariance(fit: Any, terms: list[str], suffix: str = "") -> dict[str, Any]:
    se = fit.se()
    vcov = pd.DataFrame(fit._vcov, se.index, se.index).reindex(index=terms, columns=terms)
    return {f"se{suffix}": se.reindex(terms), f"vcov{suffix}": vcov}
