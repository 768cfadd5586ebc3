# Tests of the assumptions, by lmtest, car and stats.

# By their definition: the error of each prediction from the rows before, over its standard error.
recursive_residuals <- function(X, y) {
  c(rep(NA, ncol(X)), vapply((ncol(X) + 1):nrow(X), function(t) {
    earlier <- qr(X[seq_len(t - 1), , drop = FALSE])
    spread <- backsolve(qr.R(earlier), X[t, ], transpose = TRUE)
    (y[t] - sum(X[t, ] * qr.coef(earlier, y[seq_len(t - 1)]))) / sqrt(1 + sum(spread^2))
  }, 0))
}

tested <- function(name, result) {
  setNames(list(result$statistic, result$p.value), paste0(name, c("", "_p_value")))
}

diagnostics_case <- function(id, source, formula, lag, d = load_data(source$name), recursive = TRUE) {
  fit <- lm(formula, d)
  e <- residuals(fit)
  X <- model.matrix(fit)
  y <- model.response(model.frame(fit))
  skewness <- mean(e^3) / mean(e^2)^1.5
  kurtosis <- mean(e^4) / mean(e^2)^2
  jarque_bera <- length(e) * (skewness^2 + (kurtosis - 3)^2 / 4) / 6
  largest <- car::outlierTest(fit, n.max = 1)
  values <- lapply(c(
    list(
      durbin_watson = lmtest::dwtest(fit, exact = FALSE)$statistic,
      autocorrelation = acf(e, lag, plot = FALSE)$acf[lag + 1],
      cross_correlation = ccf(e, X[, 2], lag, plot = FALSE)$acf[2 * lag + 1],
      skewness = skewness, kurtosis = kurtosis, jarque_bera = jarque_bera,
      jarque_bera_p_value = pchisq(jarque_bera, 2, lower.tail = FALSE),
      outlier = abs(largest$rstudent), outlier_p_value = min(1, largest$bonf.p, na.rm = TRUE)
    ),
    tested("ljung_box", Box.test(e, lag, "Ljung-Box")), tested("breusch_pagan", lmtest::bptest(fit)),
    tested("breusch_pagan_original", lmtest::bptest(fit, studentize = FALSE)),
    if (recursive) tested("harvey_collier", lmtest::harvtest(fit))
  ), scalar)
  values$residuals <- numbers(e)
  omitted <- list()
  if (recursive) {
    values$recursive_residuals <- numbers(recursive_residuals(X, y))
  } else {
    omitted <- omit(c("recursive_residuals", "harvey_collier", "harvey_collier_p_value"),
                    "harvtest cannot start from singular rows")
  }
  if (Box.test(e, lag, "Ljung-Box")$p.value < 1e-3) {
    omitted <- c(omitted, omit("ljung_box_p_value", "Box.test gives small p-values only to within 1e-16"))
  }
  args <- list(X = predictors(X), y = numbers(y), lag = lag)
  write_regression(id, "diagnostics", sprintf("fit <- lm(%s, d)", formula), source, fit, args, values, omitted)
}

diagnostics_case("steam", credit("steam"), "steamuse ~ temp", 3)
diagnostics_case("mammals", credit("mammals"), "log(brain_wt) ~ log(body_wt)", 1)
diagnostics_case("animals", credit("animals"), "log(brain) ~ log(body)", 5)
diagnostics_case("boston", credit("boston"), "medv ~ rm + lstat + crim", 10)
diagnostics_case("iris-species", credit("iris"), "Sepal.Length ~ Petal.Length + Species", 2, recursive = FALSE)
diagnostics_case("few-rows", MADE_UP, "y ~ a + b", 7, EDGE)

# What the contract's model leaves out: options, weights, GLMs and Durbin-Watson's p-value.
steam <- transform(load_data("steam"), w = 1 + seq_along(temp) %% 3, z = seq_along(temp) %% 7)
animals <- load_data("animals")
iris <- load_data("iris")
possum <- load_data("possum")
tight <- glm.control(1e-14, 100)
pair <- function(test) c(test$statistic, test$p.value)
outliers <- function(fit) {
  found <- car::outlierTest(fit, cutoff = Inf, n.max = 3)
  c(as.numeric(names(found$rstudent)), found$rstudent, found$p, pmin(1, found$bonf.p, na.rm = TRUE))
}
fit <- lm(steamuse ~ temp, steam)
weighted <- lm(steamuse ~ temp, steam, weights = w)
rescaled <- lm(I(sqrt(w) * steamuse) ~ 0 + sqrt(w) + I(sqrt(w) * temp), steam)
logistic <- glm(pop ~ tail_l + total_l, binomial, possum, control = tight)
gamma <- glm(steamuse ~ temp, Gamma("log"), steam, control = tight)
calls <- alist(
  dw = pair(lmtest::dwtest(fit, iterations = 100)),
  dw_less = pair(lmtest::dwtest(fit, alternative = "less", iterations = 100)),
  dw_two_sided = pair(lmtest::dwtest(fit, alternative = "two.sided", iterations = 100)),
  dw_normal = pair(lmtest::dwtest(fit, exact = FALSE)),
  dw_ordered = pair(lmtest::dwtest(fit, order.by = steam$temp, iterations = 100)),
  dw_long = pair(lmtest::dwtest(lm(Sepal.Length ~ Petal.Length + Species, iris), alternative = "two.sided")),
  dw_weighted = pair(lmtest::dwtest(rescaled, iterations = 100)),
  hc_ordered = pair(lmtest::harvtest(fit, order.by = steam$z)),
  hc_weighted = pair(lmtest::harvtest(rescaled)),
  bp_other = pair(lmtest::bptest(fit, ~ z + w, data = steam)),
  bp_weighted = unlist(car::ncvTest(weighted, ~ temp)[c("ChiSquare", "p")]),
  acf = acf(residuals(fit), plot = FALSE)$acf,
  acf_vector = acf(iris$Sepal.Length, 140, plot = FALSE)$acf,
  acf_weighted = acf(weighted.residuals(lm(steamuse ~ temp, steam, weights = z)), plot = FALSE)$acf,
  acf_glm = acf(residuals(logistic), plot = FALSE)$acf,
  ccf = ccf(residuals(fit), steam$temp, plot = FALSE)$acf,
  ccf_vectors = ccf(iris$Sepal.Length, iris$Sepal.Width, plot = FALSE)$acf,
  box_pierce = pair(Box.test(residuals(fit), 4, fitdf = 1)),
  outliers = outliers(lm(log(brain) ~ log(body), animals)),
  outliers_weighted = outliers(lm(steamuse ~ temp, steam, weights = z)),
  outliers_logistic = outliers(logistic),
  outliers_gamma = outliers(gamma)
)
results <- vapply(names(calls), function(id) {
  json(list(id = id, call = deparse1(calls[[id]]), values = numbers(eval(calls[[id]]))))
}, "")
write_document(file.path(output, "diagnostics.json"), results = block(results))
