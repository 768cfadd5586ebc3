# What R draws, recorded by tracing the graphics calls that its plots end in.

pdf(NULL)
drawn <- NULL
record <- function(kind, ...) drawn[[length(drawn) + 1]] <<- list(kind = kind, ...)
traced <- list(
  plot.xy = bquote(.(record)(type, x = xy$x, y = xy$y)),
  text.default = bquote(.(record)("text", labels = labels)),
  abline = bquote(if (!is.null(a)) .(record)("abline", a = a, b = b)),
  image.default = bquote(.(record)("image", z = z))
)
# stats holds its own copy of what it imports from graphics.
homes <- function(name) if (name == "abline") "stats" else "graphics"
for (name in names(traced)) {
  suppressMessages(trace(name, traced[[name]], print = FALSE, where = asNamespace(homes(name))))
}
watch <- function(drawing) {
  drawn <<- list()
  suppressWarnings(drawing)
  function(kind) Filter(function(item) item$kind == kind, drawn)
}
short <- function(x) verbatim(bracket(number_text(signif(as.numeric(x), 10))))
path <- function(item) {
  finite <- is.finite(item$x) & is.finite(item$y)
  list(x = short(item$x[finite]), y = short(item$y[finite]))
}
thinly <- function(item, count = 25) {
  places <- unique(round(seq(1, length(item$x), length.out = count)))
  path(list(x = item$x[places], y = item$y[places]))
}

panel <- function(fit, which) {
  seen <- watch(plot(fit, which = which))
  lines <- seen("l")
  Filter(length, list(
    points = path(c(seen("p"), seen("h"))[[1]]),
    smoother = if (length(lines)) thinly(lines[[1]]),
    contours = lapply(lines[-1], function(line) thinly(lapply(line[-1], `[`, 10:90), 5)),
    line = if (which == 2) short(unlist(seen("abline")[[1]][-1])),
    labels = strings(tail(seen("text"), 1)[[1]]$labels)
  ))
}

fitted_case <- function(name, formula, family = NULL, weights = NULL) {
  d <- read.csv(file.path(home, "data", paste0(name, ".csv")))
  call <- as.call(c(
    as.name(if (is.null(family)) "lm" else "glm"), str2lang(formula),
    Filter(length, list(family = family, data = quote(d), weights = if (length(weights)) str2lang(weights)))
  ))
  fit <- if (is.null(family)) eval(call) else converged(call, d)
  environment(fit$terms) <- environment()
  list(fit = fit, d = d, about = list(data = name, formula = formula, family = family, weights = weights))
}

panels <- function(...) {
  case <- fitted_case(...)
  json(c(case$about, lapply(c(residuals = 1, qq = 2, scale = 3, cook = 4, leverage = 5), panel, fit = case$fit)))
}

components <- function(terms, ...) {
  case <- fitted_case(...)
  json(c(case$about, list(terms = sapply(terms, simplify = FALSE, function(term) {
    seen <- watch(car::crPlot(case$fit, term, smooth = FALSE))
    termplot <- watch(termplot(case$fit, case$d, terms = term, partial.resid = TRUE))
    list(crPlot = path(seen("p")[[1]]), termplot = short(termplot("p")[[1]]$y))
  }))))
}

subsets <- function(scale) {
  d <- read.csv(file.path(home, "data", "boston.csv"))
  seen <- watch(plot(leaps::regsubsets(medv ~ ., d, nbest = 2), scale = scale))
  z <- t(seen("image")[[1]]$z)
  # Unfilled cells hold the one value that the intercept's column never does.
  filled <- matrix(z %in% z[, 1], nrow(z))
  json(list(scale = scale, filled_from_the_bottom = rows(filled * 1)))
}

# Long, skewed and with outliers; whole numbers make it the same in any language.
long <- function(n, iter) {
  k <- seq_len(n)
  x <- ((k * 7919) %% 10007 / 10007)^3
  y <- sin(6 * x) + (k * 104729) %% 1009 / 1009 + 20 * (k %% 97 == 0)
  json(c(list(n = n, iterations = iter), thinly(lowess(x, y, iter = iter))))
}

write_document(
  file.path(output, "plots.json"),
  panels = block(c(
    panels("mammals", "log(brain_wt) ~ poly(log(body_wt), 2) + gestation"),
    panels("mammals", "total_sleep ~ danger + exposure + I(danger + exposure) + log(body_wt)", weights = "predation - 1"),
    panels("steam", paste(names(read.csv(file.path(home, "data", "steam.csv")))[1:2], collapse = " ~ ")),
    panels("mammals", "total_sleep ~ log(body_wt) + factor(danger) + I(body_wt > 6000)"),
    panels("mammals", "I(danger > 2) ~ total_sleep + log(body_wt)", "binomial"),
    panels("mammals", "round(life_span) ~ log(brain_wt)", "poisson", weights = "danger"),
    panels("mammals", "gestation ~ total_sleep + log(body_wt)", "quasipoisson")
  )),
  components = block(c(
    components(c("log(body_wt)", "poly(danger, 2)"), "mammals", "total_sleep ~ log(body_wt) + poly(danger, 2) + factor(exposure)"),
    components("total_sleep", "mammals", "gestation ~ total_sleep + log(body_wt)", "quasipoisson", weights = "danger")
  )),
  subsets = block(vapply(c("bic", "Cp", "adjr2", "r2"), subsets, "")),
  lowess = block(c(long(3000, 3), long(50000, 3), long(50000, 0)))
)

for (name in names(traced)) suppressMessages(untrace(name, where = asNamespace(homes(name))))
invisible(dev.off())
