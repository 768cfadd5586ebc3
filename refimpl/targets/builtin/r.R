# The built-in target `r`: R's lm, glm and cor with their defaults, over docs/protocol.md.
# Every number is R's own. This file only moves them into the glossary's shapes.

has_sandwich <- requireNamespace("sandwich", quietly = TRUE)
has_tests <- all(nzchar(vapply(c("lmtest", "car"), function(name) system.file(package = name), "")))

# A quantity that R refuses to compute is left out, and the refusal is passed on as a warning.
optional <- function(value) {
  tryCatch(value, error = function(e) {
    warning(conditionMessage(e), call. = FALSE)
    NULL
  })
}

# Of a long fit, these would take R many seconds to compute and to print.
if_short <- function(fit, value) if (length(fit$residuals) <= 20000) value

formula_of <- function(X, intercept) {
  as.formula(paste("y ~", as.integer(intercept), if (ncol(X)) "+ X"), env = parent.frame())
}

# R leaves aliased coefficients out of most tables; the glossary has NA in their places.
places <- function(fit) match(seq_along(coef(fit)), fit$qr$pivot[seq_len(fit$rank)])

tests <- function(fit, report) {
  table <- coef(report)[places(fit), , drop = FALSE]
  list(se = table[, 2], statistic = table[, 3], p_value = table[, 4], vcov = vcov(report))
}

likelihood <- function(fit) {
  log_lik <- logLik(fit)
  list(log_lik = log_lik, aic = AIC(log_lik), bic = BIC(log_lik))
}

covariance <- function(fit, name, vcov) {
  vcov <- vcov[places(fit), places(fit), drop = FALSE]
  setNames(list(vcov, sqrt(diag(vcov))), paste0(c("vcov_", "se_"), name))
}

sandwiches <- function(fit) {
  if (!has_sandwich || !fit$rank) return(NULL)
  bread <- optional(sandwich::bread(fit)) # the costly part of vcovHC, and the same for all four
  one <- function(kind) {
    meat <- sandwich::meatHC(fit, type = toupper(kind))
    covariance(fit, kind, sandwich::sandwich(fit, bread, meat))
  }
  do.call(c, lapply(paste0("hc", 0:3), function(kind) optional(one(kind))))
}

overall_test <- function(f) {
  if (is.null(f)) return(NULL)
  list(f_statistic = f[1], f_p_value = pf(f[1], f[2], f[3], lower.tail = FALSE))
}

diagnostics <- function(fit) {
  infl <- lm.influence(fit)
  by_term <- function(table) table[, places(fit), drop = FALSE]
  list(
    hat = hatvalues(fit, infl), loo_sigma = infl$sigma, rstandard = rstandard(fit, infl),
    rstudent = rstudent(fit, infl), cooks_distance = cooks.distance(fit, infl),
    dffits = dffits(fit, infl), press = sum(rstandard(fit, infl, type = "predictive")^2),
    dfbeta = optional(by_term(dfbeta(fit, infl))), dfbetas = optional(by_term(dfbetas(fit, infl)))
  )
}

predictions <- function(fit, new_X) {
  new <- data.frame(X = I(new_X), offset = 0)
  means <- predict(fit, new, se.fit = TRUE, interval = "confidence")
  list(
    predicted = means$fit[, 1], se_predicted = means$se.fit, predicted_conf_int = means$fit[, 2:3],
    prediction_int = predict(fit, new, interval = "prediction", weights = 1)[, 2:3]
  )
}

# na.exclude fits what the default, na.omit, fits, and keeps a place for each row that it drops.
# x = TRUE saves sandwich from building the model matrix again and again.
models <- list(
  step = function(X, y, direction = "both", k = 2) {
    d <- data.frame(X, y = y)
    full <- lm(y ~ ., d)
    start <- if (direction == "forward") lm(y ~ 1, d) else full
    fit <- stats::step(start, formula(full), direction = direction, k = k, trace = 0)
    selected <- names(coef(full)) %in% names(coef(fit))
    list(
      selected = as.numeric(selected), coef = ifelse(selected, coef(fit)[names(coef(full))], 0),
      fitted = fitted(fit), rss = deviance(fit), criterion = extractAIC(fit, k = k)[2], aic = AIC(fit, k = k)
    )
  },
  lm = function(X, y, weights = NULL, offset = NULL, intercept = TRUE, cluster = NULL, new_X = NULL) {
    formula <- formula_of(X, intercept)
    fit <- lm(formula, weights = weights, offset = offset, na.action = na.exclude, x = TRUE)
    report <- summary(fit)
    c(
      list(
        coef = coef(fit), rank = fit$rank, df_residual = df.residual(fit), fitted = fitted(fit),
        df_model = report$fstatistic[2],
        residuals = residuals(fit), rss = deviance(fit), sigma = report$sigma,
        r_squared = report$r.squared, adj_r_squared = report$adj.r.squared,
        cov_unscaled = optional(report$cov.unscaled[places(fit), places(fit), drop = FALSE]),
        conf_int = optional(confint(fit)), extract_aic = extractAIC(fit)[2]
      ),
      optional(tests(fit, report)), overall_test(report$fstatistic), likelihood(fit),
      if_short(fit, c(optional(diagnostics(fit)), sandwiches(fit))),
      if (length(cluster)) optional(covariance(fit, "cluster", sandwich::vcovCL(fit, cluster))),
      if (length(dim(new_X))) optional(predictions(fit, new_X))
    )
  },

  # No conf_int: profiling refits the model dozens of times for each coefficient.
  glm = function(X, y, family, link, weights = NULL, offset = NULL, intercept = TRUE) {
    formula <- formula_of(X, intercept)
    family <- switch(family, gamma = "Gamma", inverse_gaussian = "inverse.gaussian", family)
    fit <- glm(formula, do.call(family, list(link = link)),
               weights = weights, offset = offset, na.action = na.exclude, x = TRUE)
    report <- summary(fit)
    c(
      list(
        coef = coef(fit), rank = fit$rank, df_residual = df.residual(fit),
        linear_predictor = predict(fit), fitted = fitted(fit),
        residuals = residuals(fit, "response"), working_residuals = residuals(fit, "working"),
        pearson_residuals = residuals(fit, "pearson"), deviance_residuals = residuals(fit),
        deviance = deviance(fit), null_deviance = fit$null.deviance, df_null = fit$df.null,
        df_model = fit$df.null - fit$df.residual, dispersion = report$dispersion
      ),
      optional(tests(fit, report)), likelihood(fit), if_short(fit, sandwiches(fit)),
      if_short(fit, optional({
        infl <- influence(fit, do.coef = FALSE)
        list(
          hat = hatvalues(fit, infl), rstandard = rstandard(fit, infl),
          cooks_distance = cooks.distance(fit, infl, dispersion = report$dispersion)
        )
      }))
    )
  },

  diagnostics = function(X, y, lag = 1) {
    fit <- lm(y ~ X, na.action = na.fail)
    e <- residuals(fit)
    test <- function(name, result) {
      optional(setNames(list(result$statistic, result$p.value), paste0(name, c("", "_p_value"))))
    }
    c(
      list(
        residuals = e, durbin_watson = optional(lmtest::dwtest(fit, exact = FALSE)$statistic),
        autocorrelation = acf(e, lag, plot = FALSE)$acf[lag + 1],
        cross_correlation = ccf(e, model.matrix(fit)[, 2], lag, plot = FALSE)$acf[2 * lag + 1]
      ),
      test("ljung_box", Box.test(e, lag, "Ljung-Box")),
      if_short(fit, test("harvey_collier", lmtest::harvtest(fit))),
      test("breusch_pagan", lmtest::bptest(fit)),
      test("breusch_pagan_original", lmtest::bptest(fit, studentize = FALSE)),
      optional({
        largest <- car::outlierTest(fit, n.max = 1) # it shows a p-value above 1 as NA
        list(outlier = abs(largest$rstudent), outlier_p_value = min(1, largest$bonf.p, na.rm = TRUE))
      })
    )
  },

  cor = function(x, y, method = "pearson", alternative = "two.sided") {
    list(
      r = cor(x, y, method = method), cov = cov(x, y, method = method),
      p_value = optional(cor.test(x, y, alternative, method, exact = FALSE)$p.value)
    )
  }
)

hello <- list(
  id = jsonlite::unbox(0), name = jsonlite::unbox("R"), max_rows = jsonlite::unbox(200000L),
  version = jsonlite::unbox(paste0(
    getRversion(), if (has_sandwich) paste(", sandwich", packageVersion("sandwich"))
  )),
  models = list(
    step = c("direction", "k"),
    lm = c("weights", "offset", "intercept", if (has_sandwich) "cluster", "new_X"),
    glm = c("weights", "offset", "intercept"),
    cor = c("method", "alternative")
  )
)
if (has_tests) hello$models$diagnostics <- "lag"

# Beside "NaN" or "Inf", unlist() would turn the numbers into text of 15 digits.
read_numbers <- function(items) {
  numbers <- unlist(items)
  if (is.numeric(numbers)) numbers else vapply(items, as.numeric, 0)
}

read_argument <- function(value) {
  if (!is.list(value)) return(value)
  if (!length(value) || !is.list(value[[1]])) return(read_numbers(value))
  matrix(read_numbers(unlist(value, recursive = FALSE)), nrow = length(value), byrow = TRUE)
}

# jsonlite writes 15 digits at most, which changes most doubles.
write_numbers <- function(x) {
  text <- sprintf("%.17g", x)
  odd <- !is.finite(x)
  text[odd] <- ifelse(text[odd] == "NA", "null", paste0('"', text[odd], '"'))
  if (is.matrix(x) && length(x)) {
    text <- paste0("[", do.call(paste, c(unname(split(text, col(x))), sep = ",")), "]")
  }
  paste0("[", paste(text, collapse = ","), "]")
}

answer <- function(request) {
  said <- character()
  body <- tryCatch(
    withCallingHandlers(
      {
        values <- do.call(models[[request$model]], lapply(request$args, read_argument))
        values <- values[lengths(values) > 0 | names(values) == "coef"]
        pairs <- paste0('"', names(values), '":', vapply(values, write_numbers, ""), collapse = ",")
        warned <- if (length(said)) jsonlite::toJSON(unique(said)) else "[]"
        paste0('"values":{', pairs, '},"warnings":', warned)
      },
      warning = function(w) {
        said <<- c(said, conditionMessage(w))
        invokeRestart("muffleWarning")
      }
    ),
    error = function(e) paste0('"error":', jsonlite::toJSON(conditionMessage(e), auto_unbox = TRUE))
  )
  sprintf('{"id":%d,%s}', request$id, body)
}

input <- file("stdin", "r")
while (length(line <- readLines(input, n = 1))) {
  request <- jsonlite::parse_json(line)
  writeLines(if (request$model == "hello") jsonlite::toJSON(hello) else answer(request))
  flush(stdout())
}
