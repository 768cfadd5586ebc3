# Where glm stops by default.

stopped <- function(formula, family, link, weights = "1 + 0 * rm", maxit = 25) {
  d <- load_data("boston")[seq(1, 506, 4), ]
  fit <- suppressWarnings(do.call(glm, list(
    as.formula(formula), do.call(family, list(link)), d, str2lang(weights), maxit = maxit
  )))
  json(list(
    formula = formula, family = family, link = link, weights = weights, maxit = maxit,
    iterations = fit$iter, converged = fit$converged, deviance = scalar(deviance(fit)),
    coef = numbers(coef(fit)), se = numbers(suppressWarnings(sqrt(diag(vcov(fit)))))
  ))
}

write_document(file.path(output, "scoring.json"), fits = block(c(
  stopped("chas ~ nox + medv", "binomial", "logit"),
  stopped("chas ~ nox + medv", "binomial", "probit", maxit = 2),
  stopped("cbind(rad, 60 - rad) ~ nox", "binomial", "cloglog"),
  stopped("I(rad / 25) ~ nox", "quasibinomial", "logit", "tax"),
  stopped("zn ~ dis + I(2 * dis) + offset(log(rm))", "quasipoisson", "log", "rad - 1"),
  stopped("rad ~ nox", "poisson", "sqrt"),
  stopped("medv ~ lstat", "gaussian", "identity"),
  stopped("medv ~ lstat", "gaussian", "log", "nox"),
  stopped("medv ~ lstat + rm", "Gamma", "inverse"),
  stopped("medv ~ lstat + rm", "inverse.gaussian", "log")
)))
