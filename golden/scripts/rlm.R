# Robust regression by MASS::rlm, run to convergence.

rlm_case <- function(id, source, formula, psi = "huber", weights = NULL, d = load_data(source$name)) {
  call <- sprintf("MASS::rlm(%s, d, psi = MASS::psi.%s%s, acc = 1e-13, maxit = 1000)",
                  formula, psi, if (is.null(weights)) "" else paste(", weights =", weights))
  fit <- eval(str2lang(call))
  stopifnot(fit$converged)
  report <- summary(fit)
  frame <- model.frame(fit)
  args <- list(X = predictors(model.matrix(fit)), y = numbers(model.response(frame)), psi = psi,
               weights = numbers(model.weights(frame)), intercept = attr(terms(fit), "intercept") == 1)
  values <- list(
    coef = numbers(coef(fit)), df_residual = scalar(report$df[2]), fitted = numbers(fitted(fit)),
    residuals = numbers(residuals(fit)), scale = scalar(fit$s), robust_weights = numbers(fit$w),
    vcov = rows(vcov(fit)), se = numbers(coef(report)[, 2]), statistic = numbers(coef(report)[, 3])
  )
  write_regression(id, "rlm", call, source, fit, Filter(Negate(is.null), args), values, list())
}

for (psi in c("huber", "bisquare", "hampel")) {
  rlm_case(paste0("animals-", psi), credit("animals"), "log(brain) ~ log(body)", psi)
  rlm_case(paste0("weighted-", psi), credit("mammals"), "log(brain_wt) ~ log(body_wt)", psi, "1 + seq_len(nrow(d)) %% 3")
}
rlm_case("boston", credit("boston"), "medv ~ rm + lstat + crim")
rlm_case("sim-cauchy", credit("sim_cauchy"), "y ~ x")
rlm_case("iris-species", credit("iris"), "Sepal.Length ~ Species", "bisquare")
rlm_case("no-intercept", MADE_UP, "y ~ 0 + a", d = EDGE)
rlm_case("zero-weight", credit("animals"), "log(brain) ~ log(body)", weights = "seq_len(nrow(d)) %% 7")
rlm_case("descending-part", MADE_UP, "y ~ x", "hampel",
         d = data.frame(x = 1:12, y = c(2.2, 3.7, 6.4, 7.9, 10.3, 9.6, 14.1, 15.6, 18.3, 19.8, 22.4, 23.8)))
