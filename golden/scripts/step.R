# Stepwise selection: cases for the contract, and whole searches with their traces.

step_case <- function(id, source, response, direction, k, keep = TRUE, d = load_data(source$name)) {
  d <- Filter(is.numeric, d[keep, ])
  X <- as.matrix(d[names(d) != response])
  d <- data.frame(X, response = d[[response]])
  full <- lm(response ~ ., d)
  start <- if (direction == "forward") lm(response ~ 1, d) else full
  fit <- step(start, formula(full), direction = direction, k = k, trace = 0)
  coefficients <- coef(fit)[names(coef(full))]
  write_case(id, "step", sprintf('step(fit, direction = "%s", k = %g)', direction, k), source,
             args = list(X = rows(X), y = numbers(d$response), direction = direction, k = scalar(k)),
             values = list(
               selected = numbers(!is.na(coefficients)),
               coef = numbers(replace(coefficients, is.na(coefficients), 0)),
               fitted = numbers(fitted(fit)), rss = scalar(deviance(fit)),
               criterion = scalar(extractAIC(fit, k = k)[2]), aic = scalar(AIC(fit, k = k))
             ))
}

step_case("boston-both", credit("boston"), "medv", "both", 2, seq(1, 506, 4))
step_case("boston-forward", credit("boston"), "medv", "forward", 4, seq(2, 506, 4))
step_case("boston-backward", credit("boston"), "nox", "backward", 5, seq(3, 506, 4))
step_case("boston-all-rows", credit("boston"), "medv", "backward", 4)
# Here the search takes back a column that it has dropped.
digits <- function(text) as.numeric(strsplit(text, "")[[1]])
step_case("column-returns", MADE_UP, "y", "both", 2, d = data.frame(lapply(
  c(a = "05288610", b = "09936370", c = "19187078", d = "07959315", e = "18366560", y = "71155527"), digits
)))

# Each search is a model in R's syntax and ours, and the arguments of step.
search <- function(data, formula, scope = NULL, direction = "both", k = 2, family = NULL, link = NULL,
                   weights = NULL, tables = TRUE) {
  d <- load_data(data)
  call <- list(if (is.null(family)) quote(lm) else quote(glm), as.formula(formula), quote(d))
  names(call) <- c("", "formula", "data")
  if (!is.null(weights)) call$weights <- str2lang(weights)
  if (!is.null(family)) {
    call$family <- do.call(family, as.list(link))
    call$control <- glm.control(1e-14, 100)
  }
  arguments <- list(eval(as.call(call)), direction = direction, k = k)
  if (!is.null(scope)) arguments$scope <- if (is.list(scope)) lapply(scope, as.formula) else as.formula(scope)
  trace <- capture.output(fit <- do.call(step, arguments))
  json(list(
    data = data, formula = formula, scope = scope, direction = direction, k = scalar(k),
    family = if (!is.null(family)) tolower(family), link = link, weights = weights,
    steps = strings(fit$anova$Step), criteria = numbers(fit$anova$AIC), df = numbers(fit$anova$Df),
    gains = numbers(fit$anova$Deviance), names = strings(names(coef(fit))), coef = numbers(coef(fit)),
    trace = if (tables) strings(trace)
  ))
}

write_document(file.path(output, "steps.json"), searches = block(suppressWarnings(c(
  search("boston", "medv ~ ."),
  search("boston", "medv ~ .", "~ .^2", k = 4, tables = FALSE),
  search("boston", "medv ~ 1", "~ (lstat + rm + ptratio + chas)^3", "forward", log(506)),
  search("boston", "medv ~ (crim + age + indus)^2 + zn", list(lower = "~ age + indus"), "backward", 10),
  search("boston", "medv ~ lstat + age", list(lower = "~ age", upper = "~ . * factor(chas) + factor(rad)")),
  search("boston", "medv ~ rm + age + offset(-lstat / 2)", "~ .^2 + poly(dis, 3)", weights = "nox"),
  search("boston", "medv ~ rad + tax + I(rad + tax) + age + lstat"),
  search("boston", "medv ~ rad + tax", "~ . + I(rad - tax) + rm"),
  search("boston", "medv ~ rm + age + indus - 1", "~ .^2"),
  search("boston", "medv ~ factor(chas) / lstat + indus + age", k = 6),
  search("boston", "medv ~ factor(chas) + factor(rad) + lstat", "~ .^2"),
  search("boston", "medv ~ age + lstat", "~ .^2 + indus", family = "gaussian"),
  search("boston", "chas ~ nox + medv + age + zn", "~ . + nox:medv + tax", family = "binomial"),
  search("boston", "rad ~ 1", "~ factor(chas) * nox + zn", "forward", family = "poisson"),
  search("boston", "medv ~ lstat + age + indus", "~ . + rm", family = "Gamma", link = "log")
))))
