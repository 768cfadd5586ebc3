"""Every quantity by name. Fits, adapters, golden files, checks and the docs all follow this table."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache


class Shape(Enum):
    SCALAR = "scalar"
    TERMS = "p"
    INTERVALS = "p x 2"
    MATRIX = "p x p"
    ROWS = "n"
    ROWS_BY_TERMS = "n x p"
    NEW_ROWS = "m"
    NEW_INTERVALS = "m x 2"

    @property
    def axes(self) -> list[str]:
        return [] if self is Shape.SCALAR else self.value.split(" x ")

    def dimensions(self, sizes: Mapping[str, int]) -> tuple[int, ...]:
        return tuple(2 if axis == "2" else sizes[axis] for axis in self.axes)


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
    # An optional argument without which it does not exist.
    needs: str | None = None


SCALAR, TERMS, INTERVALS, MATRIX, ROWS, ROWS_BY_TERMS, NEW_ROWS, NEW_INTERVALS = Shape


def _sandwich(kind: int, inputs: str) -> tuple[Quantity, ...]:
    r = f'vcovHC(fit, "HC{kind}")'
    return (
        Quantity(
            f"se_hc{kind}", TERMS, f"HC{kind} sandwich standard errors", f"sqrt(diag({r}))", inputs
        ),
        Quantity(f"vcov_hc{kind}", MATRIX, f"HC{kind} sandwich covariance", r, f"se_hc{kind}"),
    )


def _classical(inputs: str) -> Quantity:
    meaning = "model-based standard errors, from a library whose `se` is a sandwich"
    return Quantity("se_classical", TERMS, meaning, "sqrt(diag(vcov(fit)))", inputs)


# fmt: off
_LM = (
    Quantity("coef", TERMS, "coefficients, intercept first", "coef(fit)",
             bound="e (sqrt(C_jj) S + rho g_j)"),
    Quantity("rank", SCALAR, "number of coefficients that are not aliased", "fit$rank",
             "coef", bound="0"),
    Quantity("df_residual", SCALAR, "rows of positive weight, less the rank", "df.residual(fit)",
             "rank", bound="0"),
    Quantity("df_model", SCALAR, "the rank, less one if there is an intercept",
             'fit$rank - attr(terms(fit), "intercept")', "rank", bound="0"),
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
    _classical("sigma"),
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
    Quantity("loo_sigma", ROWS, "sigma with each row left out", "influence(fit)$sigma", "rstudent"),
    Quantity("dffits", ROWS, "scaled change in a row's fit without it", "dffits(fit)", "rstudent"),
    Quantity("dfbeta", ROWS_BY_TERMS, "coefficients less those without each row", "dfbeta(fit)",
             "hat residuals"),
    Quantity("dfbetas", ROWS_BY_TERMS, "the same in standard errors", "dfbetas(fit)", "dfbeta loo_sigma"),
    Quantity("press", SCALAR, "weighted sum of squared leave-one-out residuals",
             'sum(rstandard(fit, type = "predictive")^2)', "hat residuals"),
    Quantity("cov_unscaled", MATRIX, "(X'WX)^-1", "summary(fit)$cov.unscaled", "rank",
             bound="e (sqrt(C_jj) g_k + sqrt(C_kk) g_j)"),
    Quantity("vif", TERMS, "variance inflation factor of each column, not car's GVIF of a term, which "
             "`refimpl.vif` gives; NaN for the intercept, and without one",
             "c(NA, diag(solve(cov2cor(vcov(fit)[-1, -1]))))", "cov_unscaled"),
    Quantity("extract_aic", SCALAR, "n log(RSS / n) + 2 p", "extractAIC(fit)[2]", "rss df_residual"),
    *_sandwich(0, "residuals rank"),
    *_sandwich(1, "se_hc0 df_residual"),
    *_sandwich(2, "se_hc0 hat"),
    *_sandwich(3, "se_hc0 hat"),
    Quantity("se_cluster", TERMS, "cluster-robust standard errors", "sqrt(diag(vcovCL(fit, cluster)))",
             "residuals df_residual", needs="cluster"),
    Quantity("vcov_cluster", MATRIX, "cluster-robust covariance", "vcovCL(fit, cluster)", "se_cluster",
             needs="cluster"),
    Quantity("predicted", NEW_ROWS, "predictions for new rows", "predict(fit, new)", "coef", needs="new_X"),
    Quantity("se_predicted", NEW_ROWS, "their standard errors", "predict(fit, new, se.fit = TRUE)$se.fit",
             "vcov", needs="new_X"),
    Quantity("predicted_conf_int", NEW_INTERVALS, "95% intervals for their means",
             'predict(fit, new, interval = "confidence")', "predicted se_predicted conf_int", needs="new_X"),
    Quantity("prediction_int", NEW_INTERVALS, "95% intervals for new responses of weight 1",
             'predict(fit, new, interval = "prediction")', "predicted_conf_int", needs="new_X"),
)

_GLM = (
    Quantity("coef", TERMS, "coefficients at the maximum, intercept first", "coef(fit)",
             bound="D sqrt(C_jj), for the distance D"),
    *(quantity for quantity in _LM if quantity.name in ("rank", "df_residual", "df_model")),
    Quantity("linear_predictor", ROWS, "X coef + offset", "fit$linear.predictors", "coef",
             bound="D sqrt(x_i' C x_i)"),
    Quantity("fitted", ROWS, "fitted means", "fitted(fit)", "linear_predictor"),
    Quantity("residuals", ROWS, "y - fitted", 'residuals(fit, "response")', "fitted"),
    Quantity("working_residuals", ROWS, "working residuals", 'residuals(fit, "working")', "residuals"),
    Quantity("pearson_residuals", ROWS, "Pearson residuals", 'residuals(fit, "pearson")', "residuals"),
    Quantity("deviance_residuals", ROWS, "deviance residuals", "residuals(fit)", "residuals"),
    Quantity("deviance", SCALAR, "residual deviance", "deviance(fit)", "deviance_residuals",
             bound="4 D^2, and rounding"),
    Quantity("null_deviance", SCALAR, "deviance with only the intercept and the offset",
             "fit$null.deviance", "deviance", bound="as for deviance"),
    Quantity("df_null", SCALAR, "its degrees of freedom", "fit$df.null", "df_residual", bound="0"),
    Quantity("dispersion", SCALAR, "1, or Pearson's statistic over df_residual",
             "summary(fit)$dispersion", "pearson_residuals df_residual"),
    Quantity("vcov", MATRIX, "dispersion times the inverse expected information", "vcov(fit)", "dispersion"),
    Quantity("se", TERMS, "standard errors", "sqrt(diag(vcov(fit)))", "vcov"),
    Quantity("statistic", TERMS, "Wald statistics", "coef(summary(fit))[, 3]", "se"),
    Quantity("p_value", TERMS, "two-sided p-values: normal, or t if the dispersion is estimated",
             "coef(summary(fit))[, 4]", "statistic"),
    Quantity("conf_int", INTERVALS, "95% profile-likelihood intervals", "confint(fit)", "se"),
    _classical("dispersion"),
    Quantity("log_lik", SCALAR, "log-likelihood; NaN for a quasi family", "logLik(fit)",
             "deviance df_residual"),
    Quantity("null_log_lik", SCALAR, "log-likelihood with only the intercept and the offset",
             "logLik(glm(y ~ 1, family, weights = weights, offset = offset))", "null_deviance"),
    Quantity("aic", SCALAR, "AIC; an estimated dispersion counts as a parameter", "AIC(fit)", "log_lik"),
    Quantity("bic", SCALAR, "BIC, likewise", "BIC(fit)", "log_lik"),
    Quantity("hat", ROWS, "leverages", "hatvalues(fit)", "fitted rank"),
    Quantity("rstandard", ROWS, "standardized deviance residuals", "rstandard(fit)",
             "hat dispersion deviance_residuals"),
    Quantity("cooks_distance", ROWS, "Cook's distances", "cooks.distance(fit)", "hat dispersion"),
    *_sandwich(0, "residuals rank"),
    *_sandwich(1, "se_hc0 df_residual"),
    *_sandwich(2, "se_hc0 hat"),
    *_sandwich(3, "se_hc0 hat"),
)

_RLM = (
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

_ANOVA = (
    Quantity("df", TERMS, "degrees of freedom of each term", "anova(fit)$Df", bound="0"),
    Quantity("df_residual", SCALAR, "residual degrees of freedom", "df.residual(fit)", bound="0"),
    Quantity("sum_sq", TERMS, "sum of squares of each term", "anova(fit)$`Sum Sq`",
             bound="2 E sqrt(TSS) + E^2, where E = e (S + K rho)"),
    Quantity("rss", SCALAR, "residual sum of squares", "deviance(fit)", bound="as for lm"),
    Quantity("mean_sq", TERMS, "mean square of each term", "anova(fit)$`Mean Sq`", "sum_sq df"),
    Quantity("f_statistic", TERMS, "F statistics", "anova(fit)$`F value`", "mean_sq rss df_residual"),
    Quantity("p_value", TERMS, "their p-values", "anova(fit)$`Pr(>F)`", "f_statistic"),
)

_MVN = (
    Quantity("log_density", ROWS, "log density of the multivariate normal at each row of y",
             "mvtnorm::dmvnorm(y, mean, sigma, log = TRUE)", bound="see Tolerances"),
    Quantity("density", ROWS, "the density", "mvtnorm::dmvnorm(y, mean, sigma)", "log_density"),
)

_CALIBRATION = (
    Quantity("bin_weight", TERMS, "total weight of each bin that is not empty, then zeros",
             "tapply(w, bin, sum)", bound="e, relative"),
    Quantity("bin_observed", TERMS, "mean outcome of each, then zeros",
             "tapply(w * y, bin, sum) / tapply(w, bin, sum)", "bin_weight", bound="e, relative"),
    Quantity("bin_predicted", TERMS, "mean probability of each, then zeros",
             "tapply(w * p, bin, sum) / tapply(w, bin, sum)", "bin_weight", bound="e, relative"),
    Quantity("cumulative_observed", ROWS, "events in all rows whose probability is at most this row's",
             'cumsum((w * y)[order(p)])[rank(p, ties.method = "max")]', bound="e, relative"),
    Quantity("cumulative_predicted", ROWS, "expected events in those rows",
             'cumsum((w * p)[order(p)])[rank(p, ties.method = "max")]', bound="e, relative"),
)

_ELASTIC_NET = (
    Quantity("coef", TERMS, "coefficients in the data's units, intercept first", "coef(fit)",
             bound="D sqrt(C_jj)"),
    Quantity("fitted", ROWS, "fitted values", "predict(fit, X)", "coef", bound="D sqrt(x_i' C x_i)"),
    Quantity("residuals", ROWS, "y - fitted, unweighted", "y - predict(fit, X)", "fitted"),
    Quantity("rss", SCALAR, "weighted residual sum of squares", "deviance(fit)", "residuals"),
    Quantity("r_squared", SCALAR, "R squared, uncentred without an intercept", "fit$dev.ratio", "rss"),
)

_SUBSETS = (
    Quantity("rss", TERMS, "RSS of the best subset of each size", "summary(fit)$rss",
             bound="as for lm, with an S for every subset"),
    Quantity("which", MATRIX, "1 where the subset of a size (down) has a column (across)",
             "summary(fit)$which[, -1]", "rss", bound="0, unless two subsets nearly tie"),
    Quantity("r_squared", TERMS, "R squared of each", "summary(fit)$rsq", "rss"),
    Quantity("adj_r_squared", TERMS, "adjusted R squared of each", "summary(fit)$adjr2", "r_squared"),
    Quantity("cp", TERMS, "Mallows' Cp of each", "summary(fit)$cp", "rss"),
    Quantity("bic", TERMS, "n log(RSS / TSS) + log(n) for each coefficient", "summary(fit)$bic", "rss"),
)

_BMA = (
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

_STEP = (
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

_DIAGNOSTICS = (
    Quantity("residuals", ROWS, "y - fitted, called e below", "residuals(fit)", bound="as for lm"),
    Quantity("durbin_watson", SCALAR, "Durbin and Watson's d", "dwtest(fit)$statistic", "residuals"),
    Quantity("autocorrelation", SCALAR, "autocorrelation of the residuals e at the lag",
             "acf(e, lag)$acf[lag + 1]", "residuals"),
    Quantity("ljung_box", SCALAR, "Ljung and Box's statistic up to the lag",
             'Box.test(e, lag, "Ljung-Box")$statistic', "autocorrelation"),
    Quantity("ljung_box_p_value", SCALAR, "its p-value", 'Box.test(e, lag, "Ljung-Box")$p.value',
             "ljung_box"),
    Quantity("cross_correlation", SCALAR, "correlation of e[t + lag] with the first predictor at t",
             "ccf(e, X[, 1], lag)$acf[2 * lag + 1]", "residuals"),
    Quantity("skewness", SCALAR, "skewness of the residuals", "mean(e^3) / mean(e^2)^1.5", "residuals"),
    Quantity("kurtosis", SCALAR, "their kurtosis, 3 for a normal", "mean(e^4) / mean(e^2)^2", "residuals"),
    Quantity("jarque_bera", SCALAR, "Jarque and Bera's statistic",
             "n * (skewness^2 + (kurtosis - 3)^2 / 4) / 6", "skewness kurtosis"),
    Quantity("jarque_bera_p_value", SCALAR, "its p-value", "pchisq(jarque_bera, 2, lower.tail = FALSE)",
             "jarque_bera"),
    Quantity("breusch_pagan", SCALAR, "studentized Breusch-Pagan statistic", "bptest(fit)$statistic",
             "residuals"),
    Quantity("breusch_pagan_p_value", SCALAR, "its p-value", "bptest(fit)$p.value", "breusch_pagan"),
    Quantity("breusch_pagan_original", SCALAR, "the same, not studentized",
             "bptest(fit, studentize = FALSE)$statistic", "breusch_pagan"),
    Quantity("breusch_pagan_original_p_value", SCALAR, "its p-value",
             "bptest(fit, studentize = FALSE)$p.value", "breusch_pagan_original"),
    Quantity("recursive_residuals", ROWS, "scaled errors of prediction from earlier rows, or NaN",
             "(y[t] - predict(before, d[t, ])) / sqrt(1 + x_t' C x_t)", "residuals",
             bound="e (S + K rho) of the rows so far"),
    Quantity("harvey_collier", SCALAR, "size of the t statistic of their mean", "harvtest(fit)$statistic",
             "recursive_residuals"),
    Quantity("harvey_collier_p_value", SCALAR, "its p-value", "harvtest(fit)$p.value", "harvey_collier"),
    Quantity("outlier", SCALAR, "largest size of a studentized residual",
             "abs(outlierTest(fit)$rstudent[1])", "residuals"),
    Quantity("outlier_p_value", SCALAR, "its Bonferroni p-value, at most 1",
             "min(1, outlierTest(fit)$bonf.p[1], na.rm = TRUE)", "outlier"),
)

_COR = (
    Quantity("r", SCALAR, "Pearson's or Spearman's correlation", "cor(x, y, method = method)",
             bound="e (1 + (k_x + k_y) sqrt(1 - r^2)) + (e (k_x + k_y))^2"),
    Quantity("p_value", SCALAR, "p-value of the t test of no correlation",
             "cor.test(x, y, alternative, method, exact = FALSE)$p.value", "r"),
    Quantity("cov", SCALAR, "covariance, of the ranks for Spearman", "cov(x, y, method = method)",
             bound="e (k_x + k_y) sx sy"),
)
# fmt: on

GLOSSARY: dict[str, dict[str, Quantity]] = {
    model: {quantity.name: quantity for quantity in quantities}
    for model, quantities in (
        ("lm", _LM),
        ("glm", _GLM),
        ("cor", _COR),
        ("anova", _ANOVA),
        ("mvn", _MVN),
        ("calibration", _CALIBRATION),
        ("elastic_net", _ELASTIC_NET),
        ("rlm", _RLM),
        ("subsets", _SUBSETS),
        ("bma", _BMA),
        ("step", _STEP),
        ("diagnostics", _DIAGNOSTICS),
    )
}


@cache
def ancestors(model: str, name: str) -> frozenset[str]:
    """Everything that a quantity is computed from, directly or not."""
    inputs = GLOSSARY[model][name].inputs.split()
    return frozenset(inputs).union(*(ancestors(model, parent) for parent in inputs))
