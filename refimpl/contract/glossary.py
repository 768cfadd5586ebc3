"""Every quantity by name. Fits, adapters, golden files, checks and the docs all follow this table."""

from dataclasses import dataclass
from enum import Enum
from functools import cache


class Shape(Enum):
    SCALAR = "scalar"
    TERMS = "p"
    INTERVALS = "p x 2"
    MATRIX = "p x p"
    ROWS = "n"

    def dimensions(self, rows: int, terms: int) -> tuple[int, ...]:
        sizes = {"n": rows, "p": terms, "2": 2}
        return () if self is Shape.SCALAR else tuple(sizes[d] for d in self.value.split(" x "))


@dataclass(frozen=True)
class Quantity:
    name: str
    shape: Shape
    meaning: str
    r: str
    # What it is computed from: an error there explains an error here.
    inputs: str = ""
    # Its own error bound, in the symbols of docs/tolerances.md; else its inputs' are propagated.
    bound: str = ""


SCALAR, TERMS, INTERVALS, MATRIX, ROWS = Shape


def _sandwich(kind: int, inputs: str) -> Quantity:
    meaning = f"HC{kind} sandwich standard errors"
    r = f'sqrt(diag(vcovHC(fit, "HC{kind}")))'
    return Quantity(f"se_hc{kind}", TERMS, meaning, r, inputs)


# fmt: off
_LM = (
    Quantity("coef", TERMS, "coefficients, intercept first", "coef(fit)",
             bound="e (sqrt(C_jj) S + rho g_j)"),
    Quantity("rank", SCALAR, "number of coefficients that are not aliased", "fit$rank",
             "coef", bound="0"),
    Quantity("df_residual", SCALAR, "rows of positive weight, less the rank", "df.residual(fit)",
             "rank", bound="0"),
    Quantity("fitted", ROWS, "fitted values, offset included", "fitted(fit)",
             "coef", bound="e (S + K rho) / sqrt(w_i)"),
    Quantity("residuals", ROWS, "y - fitted, unweighted", "residuals(fit)",
             "fitted", bound="e (S + K rho) / sqrt(w_i)"),
    Quantity("rss", SCALAR, "weighted residual sum of squares", "deviance(fit)",
             "residuals", bound="2 e S rho + (e (S + K rho))^2"),
    Quantity("sigma", SCALAR, "residual standard deviation", "summary(fit)$sigma",
             "rss df_residual"),
    Quantity("vcov", MATRIX, "covariance of the coefficients", "vcov(fit)", "sigma"),
    Quantity("se", TERMS, "standard errors", "sqrt(diag(vcov(fit)))", "vcov"),
    Quantity("statistic", TERMS, "t statistics", "coef(summary(fit))[, 3]", "se"),
    Quantity("p_value", TERMS, "two-sided p-values", "coef(summary(fit))[, 4]", "statistic"),
    Quantity("conf_int", INTERVALS, "95% confidence intervals", "confint(fit)", "se"),
    Quantity("r_squared", SCALAR, "R squared, uncentred without an intercept",
             "summary(fit)$r.squared", "rss"),
    Quantity("adj_r_squared", SCALAR, "adjusted R squared", "summary(fit)$adj.r.squared",
             "r_squared df_residual"),
    Quantity("f_statistic", SCALAR, "F statistic against the null model",
             "summary(fit)$fstatistic[1]", "r_squared sigma"),
    Quantity("f_p_value", SCALAR, "its p-value", "broom::glance(fit)$p.value", "f_statistic"),
    Quantity("log_lik", SCALAR, "Gaussian log-likelihood at its maximum", "logLik(fit)",
             "rss df_residual"),
    Quantity("aic", SCALAR, "AIC; the variance counts as a parameter", "AIC(fit)", "log_lik"),
    Quantity("bic", SCALAR, "BIC; the variance counts as a parameter", "BIC(fit)", "log_lik"),
    Quantity("hat", ROWS, "leverages", "hatvalues(fit)", "rank", bound="e K"),
    Quantity("rstandard", ROWS, "internally studentized residuals", "rstandard(fit)", "hat sigma"),
    Quantity("rstudent", ROWS, "externally studentized residuals", "rstudent(fit)", "rstandard"),
    Quantity("cooks_distance", ROWS, "Cook's distances", "cooks.distance(fit)", "rstandard"),
    _sandwich(0, "residuals rank"),
    _sandwich(1, "se_hc0 df_residual"),
    _sandwich(2, "se_hc0 hat"),
    _sandwich(3, "se_hc0 hat"),
)

_COR = (
    Quantity("r", SCALAR, "Pearson's or Spearman's correlation", "cor(x, y, method = method)",
             bound="e (1 + (k_x + k_y) sqrt(1 - r^2)) + (e (k_x + k_y))^2"),
    Quantity("p_value", SCALAR, "p-value of the t test of no correlation",
             "cor.test(x, y, alternative, method, exact = FALSE)$p.value", "r"),
)
# fmt: on

GLOSSARY: dict[str, dict[str, Quantity]] = {
    model: {quantity.name: quantity for quantity in quantities}
    for model, quantities in (("lm", _LM), ("cor", _COR))
}


@cache
def ancestors(model: str, name: str) -> frozenset[str]:
    """Everything that a quantity is computed from, directly or not."""
    inputs = GLOSSARY[model][name].inputs.split()
    return frozenset(inputs).union(*(ancestors(model, parent) for parent in inputs))
