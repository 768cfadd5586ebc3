"""SciPy's `stats.linregress`, `pearsonr`, `spearmanr`, `f_oneway` and `multivariate_normal`."""

from typing import Any

import numpy as np
import scipy
from scipy import stats

from refimpl.spec.problem import Array

version = scipy.__version__
max_predictors = 1


def lm(X: Array, y: Array) -> dict[str, Any]:
    if X.shape[1] != 1:
        raise NotImplementedError("linregress takes exactly one predictor")
    result = stats.linregress(X[:, 0], y)
    return {
        "coef": [result.intercept, result.slope],
        "se": [result.intercept_stderr, result.stderr],
        "r_squared": np.square(result.rvalue),
        # With one predictor, the slope's t test is the model's F test.
        "f_p_value": result.pvalue,
    }


def cor(
    x: Array, y: Array, method: str = "pearson", alternative: str = "two.sided"
) -> dict[str, Any]:
    test = stats.pearsonr if method == "pearson" else stats.spearmanr
    r, p_value = test(x, y, alternative=alternative.replace(".", "-"))
    return {"r": r, "p_value": p_value}


def anova(y: Array, group: Array) -> dict[str, Any]:
    f_statistic, p_value = stats.f_oneway(*(y[group == level] for level in np.unique(group)))
    return {"f_statistic": f_statistic, "p_value": p_value}


def mvn(y: Array, mean: Array, sigma: Array) -> dict[str, Any]:
    distribution = stats.multivariate_normal(mean, sigma)
    return {"log_density": distribution.logpdf(y), "density": distribution.pdf(y)}
