"""scikit-learn's `LinearRegression` with its defaults."""

from typing import Any

import sklearn
from sklearn.linear_model import LinearRegression

from refimpl.adapters.estimator import fitted_copy, outputs
from refimpl.contract.problem import Array

version = sklearn.__version__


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
