"""Each R expression of golden/published/printed.json, in refimpl's public API.

`CALLS` gives the value of an entry's call from the data, and `QUANTITIES` its numbers from that
value and the data. Both only select and arrange, apart from arithmetic that the R code spells out.
"""

import re

import numpy as np
import pandas as pd
import pytest

import refimpl
from refimpl import add1, anova, calibration, cor, cov, describe, drop1, glm, lm, step

# A key is R code in which `{}` stands for any text, which is passed on as an argument.
CALLS = {
    "lm({}, d)": lambda d, formula: lm(formula, d),
    "aov({}, d)": lambda d, formula: lm(formula, d),
    "MASS::rlm({}, d)": lambda d, formula: refimpl.rlm(formula, d),
    "glm(diabetic ~ .^2, binomial, d)": lambda d: separated("diabetic ~ .^2", d),
    "glm({}, binomial, d)": lambda d, formula: glm(formula, d, "binomial"),
    "glm(visits ~ julian, poisson, transform(d, julian=as.numeric(as.Date(date))))": lambda d: glm(
        "visits ~ as.numeric(as.Date(date))", d, "poisson"
    ),
    'BMA::bic.glm({}, data=d, glm.family="gaussian")': lambda d, f: refimpl.bic_glm(f, d),
    "list(lm({}, d), lm({}, d))": lambda d, *formulas: [lm(f, d) for f in formulas],
    "lapply(1:5, function(k) lm(medv ~ ., d[c(1:k, 14)]))": lambda d: [
        lm("medv ~ .", d.iloc[:, [*range(k), 13]]) for k in range(1, 6)
    ],
    "step(lm({}, d), trace=0)": lambda d, formula: step(lm(formula, d)),
    'step(lm({}, d), direction="backward", k=4, trace=0)': lambda d, formula: step(
        lm(formula, d), direction="backward", k=4
    ),
    'step(lm({}, d), {}, direction="forward", k=4, trace=0)': lambda d, formula, scope: step(
        lm(formula, d), scope, "forward", 4
    ),
    "step(glm({}, binomial, d), scope=list(lower=glm(diabetic ~ 1, binomial, d), "
    'upper=glm(diabetic ~ ., binomial, d)), direction="both", k=4, trace=0)': lambda d, f: step(
        glm(f, d, "binomial"), "~ " + " + ".join(d.columns.drop("diabetic")), k=4
    ),
    'step(glm({}, binomial, d), scope=list(lower={}, upper={}), direction="both", k=4, trace=0)': (
        lambda d, f, lower, upper: step(glm(f, d, "binomial"), {"lower": lower, "upper": upper}, k=4)
    ),
    'cor(d${}, d${}, use="{}")': lambda d, x, y, use: cor(d[x], d[y], use=use).r,
    "cor(d${}, d${})": lambda d, x, y: cor(d[x], d[y]).r,
    "cor(log(d${}), log(d${}))": lambda d, x, y: cor(np.log(d[x]), np.log(d[y])).r,
    "cor(d)": lambda d: cor(d).to_numpy(),
    "cov(d)": lambda d: cov(d).to_numpy(),
    "sapply(split(d, d$z), function(g) cor(g$x, g$y))": lambda d: np.array(
        [cor(g.x, g.y).r for _, g in d.groupby("z")]
    ),
    "colMeans(d)": lambda d: describe(d)["mean"],
    "colSums(is.na(d[-1]))": lambda d: describe(d)["missing"][1:],
    "c(mean(d${}), var(d${}))": lambda d, x, _: of(d[x], "mean var"),
    "with(d, c(length(hgt), cor(hgt, wgt), mean(hgt), sd(hgt), mean(wgt), sd(wgt)))": lambda d: [
        of(d.hgt, "n"), cor(d.hgt, d.wgt).r, of(d.hgt, "mean sd"), of(d.wgt, "mean sd")
    ],
    "with(d, c(length({}), mean({}), sd({}), mean({}), sd({}), cor({})))": lambda d, x, *names: [
        of(d[x], "n mean sd"), of(d[names[2]], "mean sd"), cor(d[x], d[names[2]]).r
    ],
}  # fmt: skip

PER_ROW = {
    "fitted(fit)": lambda fit: fit.augment()[".fitted"],
    "fit$fitted.values": lambda fit: fit.fitted,
    "predict(fit)": lambda fit: fit.predict(),
    "predict(fit, se.fit=TRUE)$se.fit": lambda fit: fit.predict(se=True)["se.fit"],
    "residuals(fit)": lambda fit: fit.augment()[".resid"],
    "fit$residuals": lambda fit: fit.residuals,
    "hatvalues(fit)": lambda fit: fit.augment()[".hat"],
    "influence(fit)$sigma": lambda fit: fit.augment()[".sigma"],
    "cooks.distance(fit)": lambda fit: fit.augment()[".cooksd"],
    "rstandard(fit)": lambda fit: fit.augment()[".std.resid"],
}
QUARTILES, SUMMARY = "min q1 median q3 max", "min q1 median mean q3 max"
GLANCE = "sigma df.residual r.squared adj.r.squared statistic df df.residual p.value"
TIDY, SINGLE_TERM = "estimate std.error statistic p.value", ["Df", "Sum of Sq", "RSS", "AIC"]

QUANTITIES = {
    "fit": lambda fit, d: fit,
    "c(nrow(d), fit)": lambda fit, d: [len(d), fit],
    "rbind(which(abs(fit) > 0.2), fit[abs(fit) > 0.2])": lambda fit, d: [
        [k + 1, r] for k, r in enumerate(fit) if abs(r) > 0.2
    ],
    # Coefficients
    "coef(fit)": lambda fit, d: fit.coef,
    "rev(coef(fit))": lambda fit, d: fit.coef[::-1],
    "exp(coef(fit))": lambda fit, d: fit.ratios()["estimate"],
    "c(coef(fit), plogis(coef(fit)))": lambda fit, d: [fit.coef, fit.predict(d[:1], "response")],
    "coef(fit)[2] * sd(d$fheight) / sd(d$sheight)": lambda fit, d: (
        fit.update("scale(sheight) ~ scale(fheight)").coef[1]
    ),
    "t(coef(summary(fit)))": lambda fit, d: across(fit.tidy(), TIDY.split()),
    "t(confint(fit))": lambda fit, d: fit.confint(),
    "t(exp(confint(fit)))": lambda fit, d: across(fit.ratios(), ["conf.low", "conf.high"]),
    "sandwich::vcovHC(fit)": lambda fit, d: fit.robust().vcov,
    "t(coef(fit) + sqrt(diag(sandwich::vcovHC(fit))) %o% qnorm(c(0.025, 0.975)))": lambda fit, d: (
        fit.robust().confint()
    ),
    "summary(fit)$cov.unscaled": lambda fit, d: fit.cov_unscaled,
    "fit$probne0": lambda fit, d: 100 * fit.term_inclusion,
    "fit$postmean": lambda fit, d: fit.post_mean,
    # Rows
    **{code: lambda fit, d, get=get: get(fit) for code, get in PER_ROW.items()},
    "fit$anova$AIC[1:2]": lambda fit, d: fit.path.anova["AIC"][:2],
    "{}[order(-{})[1:6]]": lambda fit, d, shown, by: PER_ROW[shown](fit)[
        np.argsort(-PER_ROW[by](fit), kind="stable")[:6]
    ],
    "{}[1:{}]": lambda fit, d, shown, count: PER_ROW[shown](fit)[: int(count)],
    "predict(fit, data.frame({}={}))": lambda fit, d, x, value: fit.predict({x: [float(value)]}),
    "quantile(residuals(fit))": lambda fit, d: of(fit.residuals, QUARTILES),
    'quantile(residuals(fit, "deviance"))': lambda fit, d: of(fit.deviance_residuals, QUARTILES),
    "summary(fit$linear.predictors)": lambda fit, d: of(fit.linear_predictor, SUMMARY),
    "summary(fitted(fit))": lambda fit, d: of(fit.fitted, SUMMARY),
    # Sums of squares
    "with(summary(fit), c(sigma, df[2], r.squared, adj.r.squared, fstatistic, {}))": lambda fit, d, _: (
        across(fit.glance(), GLANCE.split())
    ),
    "sigma(fit)": lambda fit, d: fit.sigma,
    "summary(fit)$r.squared^c(1, 0.5)": lambda fit, d: [fit.r_squared, cor(fit.fitted, d.sheight).r],
    "var(residuals(fit))": lambda fit, d: var(fit.residuals),
    "c(deviance(fit), (nrow(d) - 1) * var(residuals(fit)))": lambda fit, d: [
        fit.rss, (len(d) - 1) * var(fit.residuals)
    ],
    "c(var(d$wgt), var(residuals(fit)), 1 - var(residuals(fit)) / var(d$wgt))": lambda fit, d: [
        var(d.wgt), var(fit.residuals), fit.r_squared
    ],
    "c(sum(anova(fit)$`Sum Sq`), sum((d$sheight - mean(d$sheight))^2))": lambda fit, d: [
        anova(fit)["Sum Sq"].sum(), fit.update(". ~ 1").rss
    ],
    "c(sum((d$steamuse - fitted(fit))^2), deviance(fit), sigma(fit)^2 * 23, df.residual(fit))": (
        lambda fit, d: [fit.residuals @ fit.residuals, fit.rss, fit.sigma**2 * 23, fit.df_residual]
    ),
    "c(24 * var(fitted(fit)), deviance(fit))": lambda fit, d: [24 * var(fit.fitted), fit.rss],
    "c(summary(fit)$r.squared, var(fitted(fit)) / var(d$steamuse))": lambda fit, d: [
        fit.r_squared, var(fit.fitted) / var(d.steamuse)
    ],
    "505 * c(var(fitted(fit)), var(d$medv))": lambda fit, d: [505 * var(fit.fitted), 505 * var(d.medv)],
    "sapply(fit, function(m) 505 * var(fitted(m)))": lambda fits, d: [505 * var(m.fitted) for m in fits],
    # Tables
    "t(anova(fit))": lambda fit, d: anova(fit).to_numpy(),
    "t(summary(fit)[[1]])": lambda fit, d: anova(fit).to_numpy(),
    't(anova(fit, test="Chisq"))': lambda fit, d: anova(fit, test="Chisq").to_numpy(),
    "t(anova(fit)[1:4])": lambda fit, d: anova(fit).to_numpy()[:, :4],
    "cumsum(anova(fit)$`Sum Sq`)": lambda fit, d: anova(fit)["Sum Sq"].cumsum(),
    "c(anova(fit)$`Sum Sq`, anova(fit)$Df, sigma(fit))": lambda fit, d: [
        anova(fit)["Sum Sq"], anova(fit)["Df"], fit.sigma
    ],
    "t(drop1(fit)[c({}), ])": lambda fit, d, terms: rows(drop1(fit), terms),
    "t(drop1(fit, k=4)[c({}), ])": lambda fit, d, terms: rows(drop1(fit, k=4), terms),
    "t(add1(fit, {}, k=4)[c({}), ])": lambda fit, d, scope, terms: rows(add1(fit, scope, k=4), terms),
    "fit$anova$AIC": lambda fit, d: fit.path.anova["AIC"],
    # Likelihoods
    "logLik(fit)": lambda fit, d: fit.log_lik,
    "AIC(fit)": lambda fit, d: fit.aic,
    "AIC(fit, k=4)": lambda fit, d: fit.AIC(4),
    "extractAIC(fit, k=4)[2]": lambda fit, d: fit.extractAIC(4)[1],
    'c(logLik(fit), attr(logLik(fit), "df"))': lambda fit, d: [fit.log_lik, fit.n_parameters],
    'c(-2 * logLik(fit), attr(logLik(fit), "df"))': lambda fit, d: [fit.AIC(0), fit.n_parameters],
    "c(2 * (logLik(fit[[1]]) - logLik(fit[[2]])), AIC(fit[[1]]) - AIC(fit[[2]]))": lambda fits, d: [
        2 * (fits[0].log_lik - fits[1].log_lik), fits[0].aic - fits[1].aic
    ],
    "deviance(fit)": lambda fit, d: fit.deviance,
    "c(-2 * logLik(fit), deviance(fit), fit$null.deviance)": lambda fit, d: [
        fit.AIC(0), fit.deviance, fit.null_deviance
    ],
    "with(fit, c(df.null, df.residual, null.deviance, deviance, aic))": lambda fit, d: across(
        fit.glance(), ["df.null", "df.residual", "null.deviance", "deviance", "AIC"]
    ),
    "with(summary(fit), c(dispersion, null.deviance, df.null, deviance, df.residual, aic, iter))": (
        lambda fit, d: [
            fit.dispersion,
            across(fit.glance(), ["null.deviance", "df.null", "deviance", "df.residual", "AIC"]),
            refimpl.fisher_scoring(fit).iterations,
        ]
    ),
    "summary(fit)$df": lambda fit, d: [fit.rank, fit.df_residual, len(fit.names)],
    # Calibration
    "1 - pchisq(deviance(fit), df.residual(fit))": lambda fit, d: (
        refimpl.goodness_of_fit(fit).row("Deviance")["Pr(>Chi)"]
    ),
    "table(rank(fit$linear.predictors) %/% 37)": lambda fit, d: calibration(fit, size=37).table["n"],
    "t(aggregate(cbind(d$diabetic, fitted(fit)), list(rank(fit$linear.predictors) %/% 37), mean)[-1])": (
        lambda fit, d: across(calibration(fit, size=37).table, ["observed", "predicted"])
    ),
}  # fmt: skip


def separated(formula, d):
    with pytest.warns(refimpl.NoMaximumWarning, match="complete separation"):
        return glm(formula, d, "binomial")


def of(values, statistics):
    return across(describe(values), statistics.split())


def var(values):
    return describe(values)["var"]


def across(table, columns):
    return np.column_stack([table[name] for name in columns])


def rows(table, terms):
    labels = re.findall('"(.*?)"', terms)
    return [[table.row(label)[name] for name in SINGLE_TERM] for label in labels]


def translated(table, code, *arguments):
    """Apply the first translation that matches."""
    for pattern, function in table.items():
        if match := re.fullmatch(re.escape(pattern).replace(r"\{\}", "(.+?)"), code):
            return function(*arguments, *match.groups())
    raise LookupError(f"no translation of {code}")


def load(path, factor_levels, subset):
    d = pd.read_csv(path)
    for name, levels in factor_levels.items():
        d[name] = pd.Categorical(d[name], levels)
    return d.query(subset) if subset else d


def flat(value):
    """Row by row, without NA."""
    if isinstance(value, list):
        return np.concatenate([flat(part) for part in value])
    numbers = np.ravel(value).astype(float)
    return numbers[~np.isnan(numbers)]
