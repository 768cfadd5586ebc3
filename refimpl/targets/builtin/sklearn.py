"""scikit-learn's regressions with their defaults, and no penalty except in `elastic_net`."""

from typing import Any

import numpy as np
import sklearn
from sklearn.calibration import calibration_curve
from sklearn.linear_model import (
    ElasticNet,
    GammaRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
)

from refimpl.spec.problem import Array
from refimpl.targets.builtin import offered
from refimpl.targets.estimator import fitted_copy, outputs

version = sklearn.__version__

_GLMS = {
    ("binomial", "logit"): LogisticRegression(C=np.inf),
    ("poisson", "log"): PoissonRegressor(alpha=0),
    ("gamma", "log"): GammaRegressor(alpha=0),
}


def lm(
    X: Array,
    y: Array,
    weights: Array | None = None,
    intercept: bool = True,
    new_X: Array | None = None,
) -> dict[str, Any]:
    model = fitted_copy(LinearRegression(), X, y, weights, intercept)
    return outputs(model, X, intercept, new_X) | {
        "r_squared": model.score(X, y, sample_weight=weights)
    }


def glm(
    X: Array, y: Array, family: str, link: str, weights: Array | None = None, intercept: bool = True
) -> dict[str, Any]:
    estimator = offered(_GLMS, (family, link))
    if family == "binomial" and not np.isin(y[np.isfinite(y)], (0, 1)).all():
        raise NotImplementedError("a classifier takes any other response for one more class")
    model = fitted_copy(estimator, X, y, weights, intercept)
    values = outputs(model, X, intercept)
    if family == "binomial":
        values["fitted"] = model.predict_proba(X)[:, 1]
        values["linear_predictor"] = model.decision_function(X)
    return values


def calibration(
    probability: Array, y: Array, bins: int = 10, strategy: str = "quantile"
) -> dict[str, Any]:
    if strategy == "ntile" or not np.isin(y[np.isfinite(y)], (0, 1)).all():
        raise NotImplementedError("it takes classes, and bins by quantiles or uniformly")
    means = calibration_curve(y, probability, n_bins=bins, strategy=strategy)
    observed, predicted = np.pad(means, ((0, 0), (0, bins - len(means[0]))))
    return {"bin_observed": observed, "bin_predicted": predicted}


def elastic_net(
    X: Array,
    y: Array,
    penalty: float,
    l1_ratio: float,
    weights: Array | None = None,
    intercept: bool = True,
) -> dict[str, Any]:
    if penalty == 0:
        raise NotImplementedError("the documentation advises against alpha=0")
    if 0 < l1_ratio <= 0.01:
        raise NotImplementedError("the documentation calls l1_ratio <= 0.01 not reliable")
    if l1_ratio == 0:
        # Ridge adds its penalty to the sum of squares, and the other two to the mean.
        estimator = Ridge(penalty * float(len(X) if weights is None else weights.sum()))
    else:
        estimator = Lasso(penalty) if l1_ratio == 1 else ElasticNet(penalty, l1_ratio=l1_ratio)
    model = fitted_copy(estimator, X, y, weights, intercept)
    # `score` is documented to compare with the mean of y, even without an intercept.
    r_squared = model.score(X, y, sample_weight=weights) if intercept else None
    return outputs(model, X, intercept) | {"r_squared": r_squared}
