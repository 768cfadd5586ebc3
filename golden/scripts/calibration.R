# Calibration of predicted probabilities, by cut(), tapply() and cumsum().

calibration_case <- function(id, source, y, p, about, bins = 10, strategy = "quantile", weights = NULL) {
  w <- if (is.null(weights)) rep(1, length(y)) else weights
  breaks <- if (strategy == "uniform") 0:bins / bins else quantile(p[w > 0], 0:bins / bins)
  bin <- cut(p, c(-Inf, unique(breaks[2:bins]), Inf))[w > 0]
  if (strategy == "ntile") bin <- dplyr::ntile(p[w > 0], bins)
  total <- function(x) na.omit(as.numeric(tapply(x[w > 0], bin, sum)))
  padded <- function(x) numbers(c(x, rep(0, bins - length(x))))
  up_to <- function(x) numbers(cumsum(x[order(p)])[rank(p, ties.method = "max")])
  write_case(id, "calibration", sprintf("tapply() and cumsum() of %s, in %d %s bins", about, bins, strategy), source,
             args = Filter(length, list(probability = numbers(p), y = numbers(y), bins = bins, strategy = strategy,
                                        weights = numbers(weights))),
             values = list(
               bin_weight = padded(total(w)), bin_observed = padded(total(w * y) / total(w)),
               bin_predicted = padded(total(w * p) / total(w)),
               cumulative_observed = up_to(w * y), cumulative_predicted = up_to(w * p)
             ))
}

# Rounded, so that the inputs do not depend on the processor.
d <- load_data("diabetes_complete")
risk <- signif(fitted(converged(quote(glm(diabetic ~ age + stab.glu, binomial, d)), d)), 6)
ABOUT <- "fitted(glm(diabetic ~ age + stab.glu, binomial, d))"
calibration_case("diabetes", credit("diabetes_complete"), d$diabetic, risk, ABOUT, 7)
calibration_case("diabetes-uniform", credit("diabetes_complete"), d$diabetic, risk, ABOUT, 10, "uniform")
calibration_case("diabetes-ntile", credit("diabetes_complete"), d$diabetic, risk, ABOUT, 10, "ntile")

made_up <- function(id, y, p, ...) calibration_case(id, MADE_UP, y, p, "made-up probabilities", ...)
OUTCOMES <- c(0, 1, 0, 0, 1, 0, 1, 1)
made_up("ties", OUTCOMES, c(1, 3, 1, 1, 3, 1, 1, 7) / 8, 3, "uniform")
made_up("empty-bins", OUTCOMES, c(0, 1, 0.05, 0.17, 0.93, 0.12, 0.55, 0.98), 5, "uniform")
made_up("proportions", c(0, 2, 1, 0, 3, 1, 4, 3) / 4, EDGE$a / 10, 3, weights = 4 * EDGE$counts)
made_up("zero-weights", OUTCOMES, EDGE$a / 10, 3, weights = EDGE$kept)
