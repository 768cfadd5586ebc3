"""refimpl's own exact reference."""

from typing import Any

from refimpl import __version__
from refimpl.contract.glossary import GLOSSARY
from refimpl.contract.problem import Array
from refimpl.models.cor import cor as exact_cor
from refimpl.models.fit import Fit
from refimpl.models.lm import lm_fit

version = __version__


def lm(
    X: Array,
    y: Array,
    weights: Array | None = None,
    offset: Array | None = None,
    intercept: bool = True,
) -> dict[str, Any]:
    return _everything(lm_fit(X, y, weights, offset, intercept))


def cor(
    x: Array, y: Array, method: str = "pearson", alternative: str = "two.sided"
) -> dict[str, Any]:
    return _everything(exact_cor(x, y, method, alternative))


def _everything(fit: Fit) -> dict[str, Any]:
    return {name: getattr(fit, name) for name in GLOSSARY[fit.model]}
