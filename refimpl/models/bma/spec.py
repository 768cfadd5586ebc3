"""Model averaging by BIC."""

from dataclasses import dataclass

from refimpl.models.glm.spec import is_in_range
from refimpl.spec.model import Model
from refimpl.spec.problem import argument
from refimpl.spec.quantities import SCALAR, TERMS, Quantity
from refimpl.spec.regression import Regression

AVERAGED_FAMILIES = {"gaussian": "identity", "binomial": "logit", "poisson": "log"}  # with links


@dataclass(frozen=True, eq=False)
class AveragingProblem(Regression):
    """Every model has an intercept and the canonical link; each column is a term."""

    estimates = ("post_mean", "inclusion")

    family: str = argument(choices=AVERAGED_FAMILIES)
    odds_ratio: float = argument(default=20, least=1)

    def meets_requirements(self) -> bool:
        return is_in_range(self.y, self.family)

    def may_be_rescaled(self, name: str) -> bool:
        return name == "X"


# fmt: off
QUANTITIES = (
    Quantity("dispersion", SCALAR, "1, or the full model's RSS / df_residual", "fit$disp",
             bound="as for glm"),
    Quantity("best_bic", SCALAR, "deviance / dispersion - df_residual log(n) of the best model",
             "fit$bic[1]", "dispersion"),
    Quantity("n_models", SCALAR, "number of models in Occam's window", "fit$n.models", "best_bic",
             bound="0, unless a model is near the edge"),
    Quantity("best_probability", SCALAR, "posterior probability of the best model", "fit$postprob[1]",
             "n_models"),
    Quantity("inclusion", TERMS, "posterior probability of each column, intercept first",
             "c(1, fit$postprob %*% fit$which)", "best_probability"),
    Quantity("post_mean", TERMS, "posterior means", "fit$postmean", "inclusion"),
    Quantity("post_sd", TERMS, "posterior standard deviations", "fit$postsd", "post_mean"),
    Quantity("cond_mean", TERMS, "posterior means given inclusion, or 0", "fit$condpostmean", "post_mean"),
    Quantity("cond_sd", TERMS, "posterior standard deviations given inclusion, or 0", "fit$condpostsd",
             "cond_mean post_sd"),
)
# fmt: on

Model(
    "bma",
    AveragingProblem,
    QUANTITIES,
    share=0.02,
    order=10,
    fit="fit:exact",
    bounds="bounds:AveragingErrorModel",
    traits="traits:SPACE",
    probes="traits:PROBES",
)
