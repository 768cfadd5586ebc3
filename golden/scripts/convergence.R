# R's GLMs, taken to their maxima.

TIGHT <- glm.control(epsilon = 1e-15, maxit = 100)

# R stops when the deviance settles, at which point a non-canonical link has only half its digits
# and the weights lag a step behind. Each restart takes one more step.
restarted <- function(refit, start = NULL) {
  for (step in 1:200) {
    fit <- suppressWarnings(refit(start))
    reached <- replace(coef(fit), is.na(coef(fit)), 0)
    if (!is.null(start) && all(abs(reached - start) <= 4e-16 * abs(start))) break
    start <- reached
  }
  fit
}

# glm.fit finds aliased columns with a tolerance of epsilon / 1000, so a tiny epsilon misses them.
control_for <- function(fit) if (anyNA(coef(fit))) glm.control(epsilon = 1e-11, maxit = 100) else TIGHT

converged <- function(call, d) {
  tight <- call
  tight$control <- control_for(suppressWarnings(eval(call)))
  fit <- restarted(function(start) eval(as.call(c(as.list(tight), list(start = start)))))
  fit$call <- call
  fit
}

# confint() interpolates a spline through a few refits. This solves the equation that it aims at.
profile_intervals <- function(fit, level = 0.95) {
  beta <- coef(fit)[!is.na(coef(fit))]
  x <- model.matrix(fit)[, names(beta), drop = FALSE]
  covariance <- vcov(fit, complete = FALSE)
  offset <- if (is.null(fit$offset)) 0 else fit$offset
  z <- qnorm((1 + level) / 2)
  rise <- z^2 * summary(fit)$dispersion
  end <- function(j, side) {
    excess <- function(b) {
      start <- (beta + covariance[, j] / covariance[j, j] * (b - beta[j]))[-j]
      refit <- suppressWarnings(glm.fit(
        x[, -j, drop = FALSE], fit$y, fit$prior.weights, start,
        offset = offset + b * x[, j], family = fit$family, control = TIGHT
      ))
      refit$deviance - deviance(fit) - rise
    }
    step <- side * z * sqrt(covariance[j, j]) / 4
    far <- beta[j] + 3 * step
    while (excess(far) < 0) far <- far + step
    uniroot(excess, sort(c(beta[j], far)), tol = 1e-15 * abs(step))$root
  }
  ends <- matrix(NA, length(coef(fit)), 2, dimnames = list(names(coef(fit)), NULL))
  for (j in seq_along(beta)) ends[names(beta)[j], ] <- c(end(j, -1), end(j, 1))
  ends
}
