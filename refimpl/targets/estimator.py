"""Presents a scikit-learn style regressor as an `lm` function."""

import copy
import inspect
from typing import Any

import numpy as np

from refimpl.spec.problem import Array
from refimpl.targets.python import Function


def as_function(estimator: Any) -> Function:
    """Its signature offers weights if `fit` takes `sample_weight`, and `intercept` likewise."""

    def lm(
        X: Array,
        y: Array,
        weights: Array | None = None,
        intercept: bool = True,
        new_X: Array | None = None,
    ) -> dict[str, Any]:
        return fit_estimator(estimator, X, y, weights, intercept, new_X)

    offered = {
        "weights": "sample_weight" in inspect.signature(estimator.fit).parameters,
        "intercept": hasattr(estimator, "fit_intercept"),
    }
    signature = inspect.signature(lm)
    kept = [
        parameter for name, parameter in signature.parameters.items() if offered.get(name, True)
    ]
    lm.__signature__ = signature.replace(parameters=kept)  # type: ignore[attr-defined]
    return lm


def fit_estimator(
    estimator: Any,
    X: Array,
    y: Array,
    weights: Array | None = None,
    intercept: bool = True,
    new_X: Array | None = None,
) -> dict[str, Any]:
    return outputs(fitted_copy(estimator, X, y, weights, intercept), X, intercept, new_X)


def fitted_copy(estimator: Any, X: Array, y: Array, weights: Array | None, intercept: bool) -> Any:
    if X.shape[1] == 0:
        raise NotImplementedError("an estimator needs at least one feature")
    model = copy.deepcopy(estimator)
    if hasattr(model, "fit_intercept"):
        model.fit_intercept = intercept
    model.fit(X, y, **({} if weights is None else {"sample_weight": weights}))
    return model


def outputs(model: Any, X: Array, intercept: bool, new_X: Array | None = None) -> dict[str, Any]:
    values: dict[str, Any] = {}
    if hasattr(model, "coef_") and (hasattr(model, "intercept_") or not intercept):
        values["coef"] = np.append(model.intercept_ if intercept else [], model.coef_)
    if hasattr(model, "predict"):
        values["fitted"] = model.predict(X)
        values["predicted"] = None if new_X is None else model.predict(new_X)
    return values
