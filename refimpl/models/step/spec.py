"""Stepwise selection among the columns of a linear model."""

from dataclasses import dataclass

from refimpl.models.lm.spec import AIC_PARAMETERS
from refimpl.spec.model import Model
from refimpl.spec.problem import argument
from refimpl.spec.quantities import ROWS, SCALAR, TERMS, Quantity
from refimpl.spec.regression import Regression

DIRECTIONS = ("both", "backward", "forward")


@dataclass(frozen=True, eq=False)
class StepProblem(Regression):
    """Forward starts from the intercept alone, and the other directions from every column."""

    estimates = ("coef", "selected")

    direction: str = argument(default="both", choices=DIRECTIONS)
    k: float = argument(default=2.0, least=0)


# fmt: off
QUANTITIES = (
    Quantity("selected", TERMS, "1 for each column of the chosen model, intercept first; else 0",
             "names(coef(full)) %in% names(coef(fit))", bound="0, unless a step is a near tie"),
    Quantity("coef", TERMS, "its coefficients; 0 for a column left out", "coef(fit)", "selected",
             bound="as for lm"),
    Quantity("fitted", ROWS, "its fitted values", "fitted(fit)", "coef", bound="as for lm"),
    Quantity("rss", SCALAR, "its residual sum of squares", "deviance(fit)", "selected",
             bound="see Stepwise selection"),
    Quantity("criterion", SCALAR, "n log(RSS / n) + k p", "extractAIC(fit, k = k)[2]", "rss"),
    Quantity("aic", SCALAR, "AIC with penalty k; the variance counts as a parameter",
             "AIC(fit, k = k)", "rss"),
)
# fmt: on

CONVENTIONS = (AIC_PARAMETERS,)

Model(
    "step",
    StepProblem,
    QUANTITIES,
    CONVENTIONS,
    share=0.1,
    order=11,
    fit="fit:exact",
    bounds="bounds:StepErrorModel",
    traits="traits:SPACE",
    probes="traits:PROBES",
)
