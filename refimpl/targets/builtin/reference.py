"""refimpl's own exact reference."""

from typing import Any

import numpy as np

from refimpl import __version__
from refimpl.estimation.fit import ExactFit
from refimpl.models.anova.fit import Anova, factorial_fit
from refimpl.models.bma.fit import ModelAverage
from refimpl.models.calibration.fit import CalibrationOutputs
from refimpl.models.cor.fit import cor as exact_cor
from refimpl.models.diagnostics.fit import Battery
from refimpl.models.elastic_net.fit import elastic_net_fit
from refimpl.models.glm.fit import glm_fit
from refimpl.models.lm.fit import lm_fit
from refimpl.models.mvn.fit import Density
from refimpl.models.rlm.fit import rlm_fit
from refimpl.models.step.fit import Stepwise
from refimpl.models.subsets.fit import Subsets
from refimpl.spec.problem import Array, CalibrationProblem, GlmProblem, LinearProblem
from refimpl.spec.quantities import GLOSSARY

version = __version__

# Each end of each profile interval is a proof of its own.
_MAX_PROFILED = 2


def lm(
    X: Array,
    y: Array,
    weights: Array | None = None,
    offset: Array | None = None,
    intercept: bool = True,
    cluster: Array | None = None,
    new_X: Array | None = None,
    weight_type: str = "precision",
) -> dict[str, Any]:
    if weights is not None and weight_type == "frequency":
        return _of_copies(LinearProblem(X, y, weights, offset, intercept, cluster, new_X), lm)
    return _everything(lm_fit(X, y, weights, offset, intercept, cluster=cluster, new_X=new_X))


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
    if weights is not None and weight_type == "frequency":
        return _of_copies(GlmProblem(X, y, family, link, weights, offset, intercept), glm)
    fit = glm_fit(X, y, family, link, weights, offset, intercept)
    slow = {"conf_int"} if len(fit.names) > _MAX_PROFILED or len(y) > 8 * _MAX_PROFILED else set()
    return {name: getattr(fit, name) for name in fit.quantities() if name not in slow}


def rlm(
    X: Array, y: Array, psi: str = "huber", weights: Array | None = None, intercept: bool = True
) -> dict[str, Any]:
    return _everything(rlm_fit(X, y, psi, weights, intercept))


def cor(
    x: Array, y: Array, method: str = "pearson", alternative: str = "two.sided"
) -> dict[str, Any]:
    return _everything(exact_cor(x, y, method, alternative))


def anova(y: Array, group: Array, block: Array | None = None, ss_type: int = 1) -> dict[str, Any]:
    return _everything(Anova(factorial_fit(y, group, block), ss_type))


def mvn(y: Array, mean: Array, sigma: Array) -> dict[str, Any]:
    return _everything(Density(y, mean, sigma))


def calibration(
    probability: Array,
    y: Array,
    weights: Array | None = None,
    bins: int = 10,
    strategy: str = "quantile",
) -> dict[str, Any]:
    problem = CalibrationProblem(probability, y, weights, bins, strategy)
    return _everything(CalibrationOutputs(problem))


def elastic_net(
    X: Array,
    y: Array,
    penalty: float,
    l1_ratio: float,
    weights: Array | None = None,
    intercept: bool = True,
    standardize: bool = False,
) -> dict[str, Any]:
    return _everything(elastic_net_fit(X, y, penalty, l1_ratio, weights, intercept, standardize))


def subsets(
    X: Array,
    y: Array,
    weights: Array | None = None,
    intercept: bool = True,
    method: str = "exhaustive",
) -> dict[str, Any]:
    return _everything(Subsets(lm_fit(X, y, weights, intercept=intercept), method))


def bma(X: Array, y: Array, family: str, odds_ratio: float = 20) -> dict[str, Any]:
    return _everything(ModelAverage(glm_fit(X, y, family), odds_ratio))


def step(X: Array, y: Array, direction: str = "both", k: float = 2.0) -> dict[str, Any]:
    return _everything(Stepwise(X, y, direction, k))


def diagnostics(X: Array, y: Array, lag: int = 1) -> dict[str, Any]:
    return _everything(Battery(lm_fit(X, y), lag))


def _of_copies(problem: LinearProblem | GlmProblem, fit: Any) -> dict[str, Any]:
    """What does not belong to a row, from each row repeated as often as its weight says."""
    counts = np.asarray(problem.weights)
    if (counts % 1).any():
        raise NotImplementedError("frequencies must be whole numbers")
    copies = problem.take(np.repeat(np.arange(problem.n_rows), counts.astype(np.int64)))
    values, glossary = fit(**vars(copies) | {"weights": None}), GLOSSARY[problem.model]
    return {name: value for name, value in values.items() if "n" not in glossary[name].shape.axes}


def _everything(fit: ExactFit) -> dict[str, Any]:
    return {name: getattr(fit, name) for name in fit.quantities()}
