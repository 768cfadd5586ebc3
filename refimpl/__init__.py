"""An exact reference for R's regression functions, and a suite that judges libraries by it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from refimpl.data.describe import describe as describe
    from refimpl.data.formula.fitting import glm as glm
    from refimpl.data.formula.fitting import lm as lm
    from refimpl.data.formula.searching import bic_glm as bic_glm
    from refimpl.data.formula.searching import regsubsets as regsubsets
    from refimpl.models.anova.comparison import add1 as add1
    from refimpl.models.anova.comparison import anova as anova
    from refimpl.models.anova.comparison import drop1 as drop1
    from refimpl.models.anova.comparison import goodness_of_fit as goodness_of_fit
    from refimpl.models.calibration.binning import calibration as calibration
    from refimpl.models.cor.fit import cor as cor
    from refimpl.models.cor.fit import cov as cov
    from refimpl.models.diagnostics.htests import acf as acf
    from refimpl.models.diagnostics.htests import box_test as box_test
    from refimpl.models.diagnostics.htests import bptest as bptest
    from refimpl.models.diagnostics.htests import ccf as ccf
    from refimpl.models.diagnostics.htests import dwtest as dwtest
    from refimpl.models.diagnostics.htests import harvtest as harvtest
    from refimpl.models.diagnostics.htests import jarque_bera as jarque_bera
    from refimpl.models.diagnostics.htests import outlier_test as outlier_test
    from refimpl.models.diagnostics.htests import recresid as recresid
    from refimpl.models.diagnostics.overview import diagnostics as diagnostics
    from refimpl.models.elastic_net.fit import elastic_net_fit as elastic_net_fit
    from refimpl.models.elastic_net.from_formula import elastic_net as elastic_net
    from refimpl.models.elastic_net.from_formula import lasso as lasso
    from refimpl.models.elastic_net.from_formula import ridge as ridge
    from refimpl.models.glm.fit import glm_fit as glm_fit
    from refimpl.models.glm.scoring import fisher_scoring as fisher_scoring
    from refimpl.models.lm.fit import lm_fit as lm_fit
    from refimpl.models.lm.inflation import vif as vif
    from refimpl.models.mvn.fit import dmvnorm as dmvnorm
    from refimpl.models.rlm.fit import rlm_fit as rlm_fit
    from refimpl.models.rlm.from_formula import rlm as rlm
    from refimpl.models.step.from_formula import step as step
    from refimpl.spec.errors import InputError as InputError
    from refimpl.spec.errors import NoMaximumWarning as NoMaximumWarning
    from refimpl.spec.errors import NotCertified as NotCertified
    from refimpl.spec.errors import UsageError as UsageError
    from refimpl.testing import suite as suite

__version__ = "0.1.0"

# Loaded on first use: the pytest plugin imports this package in every test run of its user.
_HOMES = {
    "InputError": "spec.errors",
    "NoMaximumWarning": "spec.errors",
    "NotCertified": "spec.errors",
    "UsageError": "spec.errors",
    "glm": "data.formula.fitting",
    "lm": "data.formula.fitting",
    "elastic_net": "models.elastic_net.from_formula",
    "lasso": "models.elastic_net.from_formula",
    "ridge": "models.elastic_net.from_formula",
    "rlm": "models.rlm.from_formula",
    "bic_glm": "data.formula.searching",
    "regsubsets": "data.formula.searching",
    "step": "models.step.from_formula",
    "acf": "models.diagnostics.htests",
    "box_test": "models.diagnostics.htests",
    "bptest": "models.diagnostics.htests",
    "ccf": "models.diagnostics.htests",
    "dwtest": "models.diagnostics.htests",
    "harvtest": "models.diagnostics.htests",
    "jarque_bera": "models.diagnostics.htests",
    "outlier_test": "models.diagnostics.htests",
    "recresid": "models.diagnostics.htests",
    "diagnostics": "models.diagnostics.overview",
    "calibration": "models.calibration.binning",
    "add1": "models.anova.comparison",
    "anova": "models.anova.comparison",
    "drop1": "models.anova.comparison",
    "goodness_of_fit": "models.anova.comparison",
    "cor": "models.cor.fit",
    "cov": "models.cor.fit",
    "dmvnorm": "models.mvn.fit",
    "describe": "data.describe",
    "glm_fit": "models.glm.fit",
    "fisher_scoring": "models.glm.scoring",
    "vif": "models.lm.inflation",
    "lm_fit": "models.lm.fit",
    "elastic_net_fit": "models.elastic_net.fit",
    "rlm_fit": "models.rlm.fit",
    "suite": "testing",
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
