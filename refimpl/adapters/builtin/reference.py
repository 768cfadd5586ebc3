"""refimpl's own exact reference."""

from typing import Any

from refimpl import __version__
from refimpl.contract.problem import Array
from refimpl.models.anova import Anova, factorial_fit
from refimpl.models.averaging import ModelAverage
from refimpl.models.cor import cor as exact_cor
from refimpl.models.density import Density
from refimpl.models.fit import Fit
from refimpl.models.generalised.glm import glm_fit
from refimpl.models.lm import lm_fit
from refimpl.models.penalized.fit import elastic_net_fit
from refimpl.models.rlm import rlm_fit
from refimpl.models.stepwise_columns import Stepwise
from refimpl.models.subsets import Subsets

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
) -> dict[str, Any]:
    return _everything(lm_fit(X, y, weights, offset, intercept, cluster=cluster, new_X=new_X))


def glm(
    X: Array,
    y: Array,
    family: str,
    link: str,
    weights: Array | None = None,
    offset: Array | None = None,
    intercept: bool = True,
) -> dict[str, Any]:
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


def _everything(fit: Fit) -> dict[str, Any]:
    return {name: getattr(fit, name) for name in fit.quantities()}
