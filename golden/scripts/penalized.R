# Ridge, lasso and elastic net from glmnet, converged tightly.

penalized_case <- function(id, source, formula, penalty, l1_ratio, standardize = FALSE, weights = NULL,
                           d = load_data(source$name)) {
  design <- model.matrix(formula, d)
  x <- design[, attr(design, "assign") > 0]
  y <- model.response(model.frame(formula, d))
  intercept <- ncol(x) < ncol(design)
  w <- if (is.null(weights)) rep(1, nrow(x)) else d[[weights]]

  # glmnet scales y, which divides its ridge part by the spread of y. This undoes that.
  spread <- sqrt(weighted.mean((y - intercept * weighted.mean(y, w))^2, w))
  lambda <- penalty * (l1_ratio + (1 - l1_ratio) * spread)
  alpha <- if (penalty > 0) penalty * l1_ratio / lambda else 1
  fit <- glmnet::glmnet(x, y, weights = w, lambda = lambda, alpha = alpha, standardize = standardize,
                        intercept = intercept, thresh = 1e-30, maxit = 1e7)
  stopifnot(fit$jerr == 0)

  fitted <- drop(predict(fit, x))
  call <- sprintf("glmnet(%s, lambda = %.6g, alpha = %.6g, standardize = %s%s)", deparse1(formula), lambda,
                  alpha, standardize, if (is.null(weights)) "" else paste(", weights =", weights))
  write_case(id, "elastic_net", call, source, names = strings(colnames(design)),
             args = list(X = rows(x), y = numbers(y), penalty = scalar(penalty), l1_ratio = scalar(l1_ratio),
                         weights = if (!is.null(weights)) numbers(w), intercept = intercept,
                         standardize = standardize),
             values = list(coef = numbers(tail(as.numeric(coef(fit)), ncol(design))), fitted = numbers(fitted),
                           residuals = numbers(y - fitted), rss = scalar(deviance(fit)),
                           r_squared = scalar(fit$dev.ratio)))
}

penalized_case("boston-lasso", credit("boston"), medv ~ ., 0.5, 1)
penalized_case("boston-standardized", credit("boston"), medv ~ ., 0.5, 0.5, TRUE)
penalized_case("iris-ridge", credit("iris"), Sepal.Length ~ ., 0.1, 0)
penalized_case("iris-lasso-standardized", credit("iris"), Sepal.Length ~ ., 0.02, 1, TRUE)
penalized_case("iris-mixed", credit("iris"), Sepal.Length ~ ., 0.05, 0.25)

edge_case <- function(id, formula, ...) penalized_case(id, MADE_UP, formula, ..., d = EDGE)
edge_case("no-penalty", y ~ a + b, 0, 1)
edge_case("all-zero", y ~ a + b, 20, 1)
edge_case("weighted", y ~ a + b + g, 0.3, 0.5, weights = "counts")
edge_case("weighted-ridge-standardized", y ~ a + b + g, 2, 0, TRUE, "shares")
edge_case("zero-weights", y ~ a + b + g, 0.3, 1, TRUE, "kept")
edge_case("no-intercept", y ~ 0 + a + b, 0.5, 0.5)
edge_case("no-intercept-standardized", y ~ 0 + a + b, 0.5, 0.5, TRUE, "counts")
edge_case("wide", y ~ (a + b + counts + shares)^2, 0.5, 0.5, TRUE)
