"""An exact reference for R's regression functions, and a suite that judges libraries by it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from refimpl.contract.errors import InputError as InputError
    from refimpl.contract.errors import NoMaximumWarning as NoMaximumWarning
    from refimpl.contract.errors import NotCertified as NotCertified
    from refimpl.contract.errors import UsageError as UsageError
    from refimpl.formula.fitting import glm as glm
    from refimpl.formula.fitting import lm as lm
    from refimpl.formula.penalized import elastic_net as elastic_net
    from refimpl.formula.penalized import lasso as lasso
    from refimpl.formula.penalized import ridge as ridge
    from refimpl.formula.rlm import rlm as rlm
    from refimpl.formula.searching import bic_glm as bic_glm
    from refimpl.formula.searching import regsubsets as regsubsets
    from refimpl.formula.stepwise import step as step
    from refimpl.models.assumptions.htests import acf as acf
    from refimpl.models.assumptions.htests import box_test as box_test
    from refimpl.models.assumptions.htests import bptest as bptest
    from refimpl.models.assumptions.htests import ccf as ccf
    from refimpl.models.assumptions.htests import dwtest as dwtest
    from refimpl.models.assumptions.htests import harvtest as harvtest
    from refimpl.models.assumptions.htests import jarque_bera as jarque_bera
    from refimpl.models.assumptions.htests import outlier_test as outlier_test
    from refimpl.models.assumptions.htests import recresid as recresid
    from refimpl.models.assumptions.overview import diagnostics as diagnostics
    from refimpl.models.calibration import calibration as calibration
    from refimpl.models.comparison import add1 as add1
    from refimpl.models.comparison import anova as anova
    from refimpl.models.comparison import drop1 as drop1
    from refimpl.models.comparison import goodness_of_fit as goodness_of_fit
    from refimpl.models.cor import cor as cor
    from refimpl.models.cor import cov as cov
    from refimpl.models.density import dmvnorm as dmvnorm
    from refimpl.models.describe import describe as describe
    from refimpl.models.generalised.glm import glm_fit as glm_fit
    from refimpl.models.generalised.scoring import fisher_scoring as fisher_scoring
    from refimpl.models.inflation import vif as vif
    from refimpl.models.lm import lm_fit as lm_fit
    from refimpl.models.penalized.fit import elastic_net_fit as elastic_net_fit
    from refimpl.models.rlm import rlm_fit as rlm_fit
    from refimpl.testing import suite as suite

__version__ = "0.1.0"

# Loaded on first use: the pytest plugin imports this package in every test run of its user.
_HOMES = {
    "InputError": "contract.errors",
    "NoMaximumWarning": "contract.errors",
    "NotCertified": "contract.errors",
    "UsageError": "contract.errors",
    "add1": "models.comparison",
    "anova": "models.comparison",
    "bic_glm": "formula.searching",
    "calibration": "models.calibration",
    "cor": "models.cor",
    "cov": "models.cor",
    "describe": "models.describe",
    "acf": "models.assumptions.htests",
    "box_test": "models.assumptions.htests",
    "bptest": "models.assumptions.htests",
    "ccf": "models.assumptions.htests",
    "dwtest": "models.assumptions.htests",
    "harvtest": "models.assumptions.htests",
    "jarque_bera": "models.assumptions.htests",
    "outlier_test": "models.assumptions.htests",
    "recresid": "models.assumptions.htests",
    "diagnostics": "models.assumptions.overview",
    "dmvnorm": "models.density",
    "drop1": "models.comparison",
    "elastic_net": "formula.penalized",
    "elastic_net_fit": "models.penalized.fit",
    "fisher_scoring": "models.generalised.scoring",
    "glm": "formula.fitting",
    "glm_fit": "models.generalised.glm",
    "goodness_of_fit": "models.comparison",
    "lasso": "formula.penalized",
    "lm": "formula.fitting",
    "lm_fit": "models.lm",
    "ridge": "formula.penalized",
    "rlm": "formula.rlm",
    "rlm_fit": "models.rlm",
    "regsubsets": "formula.searching",
    "step": "formula.stepwise",
    "suite": "testing",
    "vif": "models.inflation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("refimpl.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'refimpl' has no attribute {name!r}")
    return getattr(import_module(f"refimpl.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
