# Stand-ins for R's functions that leave out its shortcuts. They also serve where step() refits.

careful_functions <- function(d) list(
  glm = function(...) {
    call <- match.call(stats::glm, sys.call())
    plain <- eval(call, list(d = d), globalenv())
    if (!plain$converged) return(plain)  # separated, so there is no maximum to reach
    replace(converged(call, d), "iter", plain$iter)
  },
  confint = function(fit, level = 0.95) {
    if (inherits(fit, "glm")) profile_intervals(fit, level) else stats::confint(fit, level = level)
  },
  rlm = function(...) eval.parent(as.call(c(MASS::rlm, as.list(sys.call())[-1], acc = 1e-13, maxit = 1000))),
  # OR.fix widens the shortlist of models that it fits. probne0 comes rounded.
  bic.glm = function(...) {
    fit <- eval.parent(as.call(c(BMA::bic.glm, as.list(sys.call())[-1], OR.fix = 100)))
    replace(fit, "probne0", list(100 * drop(fit$postprob %*% fit$which)))
  },
  # Rounding errors do not break ties.
  order = function(x) base::order(signif(x, 12))
)

careful_scope <- function(d) list2env(c(careful_functions(d), list(d = d)), parent = globalenv())
careful_code <- function(text) str2lang(gsub("MASS::|BMA::", "", text))
