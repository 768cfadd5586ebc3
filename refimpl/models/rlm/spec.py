"""Robust regression by M-estimation."""

from dataclasses import dataclass

from refimpl.spec.model import Model, Topic
from refimpl.spec.problem import Array, argument, row_weights
from refimpl.spec.quantities import MATRIX, ROWS, SCALAR, TERMS, Quantity
from refimpl.spec.regression import Regression

# R's: `psi.huber(k)`, `psi.bisquare(c)` and `psi.hampel(a, b, c)`.
DEFAULT_TUNING = {"huber": (1.345,), "bisquare": (4.685,), "hampel": (2, 4, 8)}


@dataclass(frozen=True, eq=False)
class RlmProblem(Regression):
    """With R's tuning constants and the MAD. Weights are inverse variances."""

    iterative = True

    psi: str = argument(default="huber", choices=DEFAULT_TUNING)
    weights: Array | None = row_weights()
    intercept: bool = True


# fmt: off
QUANTITIES = (
    Quantity("coef", TERMS, "M-estimates, intercept first", "coef(fit)",
             bound="d s sqrt(C_jj), and rounding"),
    Quantity("df_residual", SCALAR, "rows less coefficients", "summary(fit)$df[2]", bound="0"),
    Quantity("fitted", ROWS, "fitted values", "fitted(fit)", "coef",
             bound="d s sqrt(h_i / w_i), and rounding"),
    Quantity("residuals", ROWS, "y - fitted, unweighted", "residuals(fit)", "fitted"),
    Quantity("scale", SCALAR, "median size of the weighted residuals, over 0.6745", "fit$s", "residuals"),
    Quantity("robust_weights", ROWS, "psi(u) / u, for u the weighted residual over the scale",
             "fit$w", "scale"),
    Quantity("vcov", MATRIX, "Huber's covariance of the coefficients", "vcov(fit)", "scale df_residual"),
    Quantity("se", TERMS, "standard errors", "coef(summary(fit))[, 2]", "vcov"),
    Quantity("statistic", TERMS, "t statistics", "coef(summary(fit))[, 3]", "se"),
)
# fmt: on

CONVENTIONS = (
    Topic(
        "rlm_mad_constant",
        {
            "0.6745": "the MAD is divided by 0.6745",
            "quartile": "the MAD is divided by the normal quartile, 0.67448975...",
        },
    ),
    Topic(
        "rlm_slope_variance",
        {
            "n-1": "Huber's correction divides the variance of psi' by n - 1",
            "n": "Huber's correction divides the variance of psi' by n",
        },
    ),
)

Model(
    "rlm",
    RlmProblem,
    QUANTITIES,
    CONVENTIONS,
    share=0.05,
    order=8,
    fit="fit:exact",
    bounds="bounds:RlmErrorModel",
    traits="traits:SPACE",
    probes="traits:PROBES",
)
