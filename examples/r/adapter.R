# refimpl check --cmd "Rscript --vanilla adapter.R"
# Put your package's calls in `models`; the rest can stay as it is.

models <- list(
  lm = function(X, y, weights) {
    fit <- lm(if (ncol(X)) y ~ X else y ~ 1, weights = weights)
    list(coef = coef(fit), se = sqrt(diag(vcov(fit))), sigma = sigma(fit))
  },
  glm = function(X, y, family, link) {
    family <- switch(family, gamma = "Gamma", inverse_gaussian = "inverse.gaussian", family)
    fit <- glm(if (ncol(X)) y ~ X else y ~ 1, do.call(family, list(link = link)))
    list(coef = coef(fit), deviance = deviance(fit))
  }
)
# Each model's optional parameters.
hello <- '"name": "stats", "models": {"lm": ["weights"], "glm": []}'

# as.numeric() also reads "NaN", "Inf" and "-Inf". A matrix comes as a list of rows.
read <- function(x) {
  if (!is.list(x)) return(x)
  if (length(x) && is.list(x[[1]])) do.call(rbind, lapply(x, read)) else vapply(x, as.numeric, 0)
}

# jsonlite would round to 15 digits. For a matrix, write a list of rows.
write <- function(x) {
  text <- ifelse(is.finite(x), sprintf("%.17g", x), ifelse(is.na(x), "null", sprintf('"%s"', x)))
  sprintf("[%s]", paste(text, collapse = ","))
}

answer <- function(request) {
  said <- character()
  values <- withCallingHandlers(
    do.call(models[[request$model]], lapply(request$args, read)),
    warning = function(w) {
      said <<- c(said, conditionMessage(w))
      invokeRestart("muffleWarning")
    }
  )
  pairs <- paste0('"', names(values), '": ', lapply(values, write), collapse = ", ")
  sprintf('"values": {%s}, "warnings": %s', pairs, jsonlite::toJSON(said))
}
refuse <- function(e) paste('"error":', jsonlite::toJSON(conditionMessage(e), auto_unbox = TRUE))

input <- file("stdin", "r")
while (length(line <- readLines(input, n = 1))) {
  request <- jsonlite::parse_json(line)
  body <- if (request$model == "hello") hello else tryCatch(answer(request), error = refuse)
  writeLines(sprintf('{"id": %d, %s}', request$id, body))
  flush(stdout())
}
