# Best subsets by leaps, and model averaging by BMA.

# bic.glm takes no control for its fits, so glm.fit is made to converge while this script runs.
plain_fit <- stats::glm.fit
use_fit <- function(f) {
  for (place in list(asNamespace("stats"), as.environment("package:stats"))) {
    unlockBinding("glm.fit", place)
    assign("glm.fit", f, place)
    lockBinding("glm.fit", place)
  }
}
use_fit(function(x, y, ..., start = NULL, control = NULL) {
  restarted(function(start) plain_fit(x, y, ..., start = start, control = TIGHT))
})
suppressMessages(library(BMA))

subsets_values <- function(fit, names) {
  s <- summary(fit)
  list(rss = numbers(s$rss), which = rows(s$which[, names, drop = FALSE] * 1),
       r_squared = numbers(s$rsq), adj_r_squared = numbers(s$adjr2), cp = numbers(s$cp),
       bic = numbers(s$bic))
}

subsets_case <- function(id, name, response, columns, method = "exhaustive", intercept = TRUE,
                         weights = NULL) {
  d <- na.omit(load_data(name))
  x <- as.matrix(d[columns])
  w <- if (is.null(weights)) rep(1, nrow(x)) else d[[weights]]
  fit <- leaps::regsubsets(x, d[[response]], w, nvmax = ncol(x), method = method,
                           intercept = intercept)
  call <- sprintf('leaps::regsubsets(X, y, weights, nvmax = %d, method = "%s", intercept = %s)',
                  ncol(x), method, intercept)
  write_case(id, "subsets", call, credit(name),
             args = list(X = rows(x), y = numbers(d[[response]]),
                         weights = if (!is.null(weights)) numbers(w), intercept = intercept,
                         method = method),
             values = subsets_values(fit, colnames(x)))
}

BODY <- c("site", "age", "skull_w", "total_l", "tail_l")
subsets_case("boston", "boston", "medv", 1:13)
subsets_case("possum-forward", "possum", "head_l", BODY, "forward")
subsets_case("possum-backward", "possum", "head_l", BODY, "backward")
subsets_case("possum-weighted", "possum", "head_l", BODY[-2], weights = "age")
subsets_case("iris-no-intercept", "iris", "Sepal.Length", 2:4, intercept = FALSE)

averages <- function(fit) {
  list(post_mean = numbers(fit$postmean), post_sd = numbers(fit$postsd),
       cond_mean = numbers(fit$condpostmean), cond_sd = numbers(fit$condpostsd),
       dispersion = scalar(fit$disp))
}

bma_case <- function(id, name, response, columns, family, OR = 20) {
  d <- na.omit(load_data(name))
  y <- if (is.factor(d[[response]])) as.integer(d[[response]]) - 1 else d[[response]]
  fit <- bic.glm(d[columns], y, glm.family = family, OR = OR)
  write_case(id, "bma", sprintf('BMA::bic.glm(X, y, "%s", OR = %g)', family, OR), credit(name),
             args = list(X = rows(as.matrix(d[columns])), y = numbers(y), family = family,
                         odds_ratio = OR),
             values = c(averages(fit), list(
               best_bic = scalar(fit$bic[1]), n_models = scalar(length(fit$postprob)),
               best_probability = scalar(fit$postprob[1]),
               inclusion = numbers(c(1, fit$postprob %*% fit$which)))))
}

bma_case("possum-gaussian", "possum", "head_l", BODY, "gaussian")
bma_case("possum-binomial", "possum", "sex", c("head_l", "total_l", "tail_l"), "binomial")
bma_case("possum-poisson", "possum", "age", c("head_l", "skull_w", "tail_l"), "poisson", OR = 50)

# Calls with formulas, for what the adapter contract leaves out: factors, nbest, forcing and priors.
record <- function(name, formula, options, values) {
  json(list(data = name, formula = formula, options = options, values = values))
}

subsets_call <- function(name, formula, nbest, nvmax, force_in = NULL, method = "exhaustive") {
  d <- load_data(name)
  names <- colnames(model.matrix(as.formula(formula), d))[-1]
  forced <- if (length(force_in)) match(force_in, names)
  fit <- leaps::regsubsets(as.formula(formula), d, nbest = nbest, nvmax = nvmax, force.in = forced,
                           method = method)
  record(name, formula,
         list(nbest = nbest, nvmax = nvmax, force_in = strings(force_in), method = method),
         subsets_values(fit, names))
}

bma_call <- function(name, formula, family, prior = NULL, strict = FALSE) {
  d <- model.frame(as.formula(formula), load_data(name))
  chances <- if (is.null(prior)) rep(0.5, ncol(d) - 1) else unlist(prior)
  # The formula method ignores `strict`.
  fit <- bic.glm(d[-1], d[[1]], glm.family = family, prior.param = chances, strict = strict)
  record(name, formula, list(family = family, prior = if (is.null(prior)) 0.5 else prior, strict = strict),
         c(averages(fit), list(which = rows(fit$which * 1), probability = numbers(fit$postprob),
                               bic = numbers(fit$bic))))
}

write_document(
  file.path(output, "searches.json"),
  regsubsets = block(c(
    subsets_call("boston", "medv ~ .", 3, 8),
    subsets_call("boston", "medv ~ .", 2, 6, c("indus", "age")),
    subsets_call("boston", "medv ~ .", 1, 13, method = "backward"),
    subsets_call("boston", "medv ~ .", 1, 10, method = "forward"),
    subsets_call("iris", "Sepal.Length ~ .", 4, 5)
  )),
  bic_glm = block(c(
    bma_call("iris", "Sepal.Length ~ Sepal.Width + Petal.Length + Petal.Width + Species", "gaussian"),
    bma_call("diabetes_complete", "hdl ~ frame + age + weight + gender + waist", "gaussian", strict = TRUE),
    bma_call("diabetes_complete", "diabetic ~ frame + age + chol + waist", "binomial",
             list(frame = 0.9, age = 1, chol = 0.2, waist = 0.5)),
    bma_call("possum", "head_l ~ factor(site) + sex + age + tail_l", "gaussian"),
    bma_call("possum", "age ~ pop + sex + head_l + tail_l", "poisson")
  ))
)

use_fit(plain_fit)
