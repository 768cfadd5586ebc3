"""Tests of a linear model's assumptions."""

from dataclasses import dataclass

from refimpl.spec.model import Model
from refimpl.spec.problem import argument
from refimpl.spec.quantities import ROWS, SCALAR, Quantity
from refimpl.spec.regression import Regression


@dataclass(frozen=True, eq=False)
class DiagnosticsProblem(Regression):
    """Tests on the residuals of least squares with an intercept, with the rows in order."""

    estimates = ("durbin_watson", "breusch_pagan", "jarque_bera", "ljung_box", "harvey_collier")

    lag: int = argument(default=1, least=1)

    def meets_requirements(self) -> bool:
        return self.lag < self.n_rows and 0 < self.X.shape[1] <= self.n_rows - 4


# fmt: off
QUANTITIES = (
    Quantity("residuals", ROWS, "y - fitted, called e below", "residuals(fit)", bound="as for lm"),
    Quantity("durbin_watson", SCALAR, "Durbin and Watson's d", "dwtest(fit)$statistic", "residuals"),
    Quantity("autocorrelation", SCALAR, "autocorrelation of the residuals e at the lag",
             "acf(e, lag)$acf[lag + 1]", "residuals"),
    Quantity("ljung_box", SCALAR, "Ljung and Box's statistic up to the lag",
             'Box.test(e, lag, "Ljung-Box")$statistic', "autocorrelation"),
    Quantity("ljung_box_p_value", SCALAR, "its p-value", 'Box.test(e, lag, "Ljung-Box")$p.value',
             "ljung_box", tail=True),
    Quantity("cross_correlation", SCALAR, "correlation of e[t + lag] with the first predictor at t",
             "ccf(e, X[, 1], lag)$acf[2 * lag + 1]", "residuals"),
    Quantity("skewness", SCALAR, "skewness of the residuals", "mean(e^3) / mean(e^2)^1.5", "residuals"),
    Quantity("kurtosis", SCALAR, "their kurtosis, 3 for a normal", "mean(e^4) / mean(e^2)^2", "residuals"),
    Quantity("jarque_bera", SCALAR, "Jarque and Bera's statistic",
             "n * (skewness^2 + (kurtosis - 3)^2 / 4) / 6", "skewness kurtosis"),
    Quantity("jarque_bera_p_value", SCALAR, "its p-value", "pchisq(jarque_bera, 2, lower.tail = FALSE)",
             "jarque_bera", tail=True),
    Quantity("breusch_pagan", SCALAR, "studentized Breusch-Pagan statistic", "bptest(fit)$statistic",
             "residuals"),
    Quantity("breusch_pagan_p_value", SCALAR, "its p-value", "bptest(fit)$p.value", "breusch_pagan",
             tail=True),
    Quantity("breusch_pagan_original", SCALAR, "the same, not studentized",
             "bptest(fit, studentize = FALSE)$statistic", "breusch_pagan"),
    Quantity("breusch_pagan_original_p_value", SCALAR, "its p-value",
             "bptest(fit, studentize = FALSE)$p.value", "breusch_pagan_original", tail=True),
    Quantity("recursive_residuals", ROWS, "scaled errors of prediction from earlier rows, or NaN",
             "(y[t] - predict(before, d[t, ])) / sqrt(1 + x_t' C x_t)", "residuals",
             bound="e (S + K rho) of the rows so far"),
    Quantity("harvey_collier", SCALAR, "size of the t statistic of their mean", "harvtest(fit)$statistic",
             "recursive_residuals"),
    Quantity("harvey_collier_p_value", SCALAR, "its p-value", "harvtest(fit)$p.value", "harvey_collier",
             tail=True),
    Quantity("outlier", SCALAR, "largest size of a studentized residual",
             "abs(outlierTest(fit)$rstudent[1])", "residuals"),
    Quantity("outlier_p_value", SCALAR, "its Bonferroni p-value, at most 1",
             "min(1, outlierTest(fit)$bonf.p[1], na.rm = TRUE)", "outlier", tail=True),
)
# fmt: on

Model(
    "diagnostics",
    DiagnosticsProblem,
    QUANTITIES,
    share=0.08,
    order=12,
    fit="fit:exact",
    bounds="bounds:DiagnosticsErrorModel",
    traits="traits:SPACE",
    probes="traits:PROBES",
)
