# Writes the golden cases from real R. Run it through golden/regenerate.
# Usage: Rscript generate.R GOLDEN_DIR OUTPUT_DIR

arguments <- commandArgs(trailingOnly = TRUE)
home <- arguments[1]
output <- arguments[2]
dir.create(output, recursive = TRUE, showWarnings = FALSE)

# ---- JSON. Numbers are written here because jsonlite does not round-trip doubles.

verbatim <- function(text) structure(text, class = "json")
bracket <- function(items) paste0("[", paste(items, collapse = ","), "]")

number_text <- function(x) {
  text <- sprintf("%.17g", x)
  short <- sprintf("%.15g", x)
  whole <- is.finite(x) & x == round(x) & abs(x) < 1e15
  text[whole] <- short[whole]
  text[is.infinite(x)] <- paste0('"', x[is.infinite(x)], '"')
  text[is.na(x)] <- ifelse(is.nan(x[is.na(x)]), '"NaN"', "null")
  text
}

scalar <- function(x) verbatim(number_text(as.numeric(x)))
numbers <- function(x) if (!is.null(x)) verbatim(bracket(number_text(as.numeric(x))))
rows <- function(x) {
  verbatim(bracket(vapply(seq_len(nrow(x)), function(i) bracket(number_text(x[i, ])), "")))
}
strings <- function(x) verbatim(jsonlite::toJSON(as.character(x)))

PACKAGES <- c(car = "car", mvtnorm = "mvtnorm", sandwich = "sandwich")

write_case <- function(id, model, call, data, ...) {
  software <- c(R = as.character(getRversion()), lapply(PACKAGES, packageDescription, fields = "Version"))
  case <- list(schema = 1, id = id, model = model, call = call, data = data, software = software, ...)
  text <- jsonlite::toJSON(
    Filter(length, case), auto_unbox = TRUE, json_verbatim = TRUE, null = "null", pretty = TRUE
  )
  writeLines(text, file.path(output, paste0(model, "-", id, ".json")))
}

# ---- Data

SOURCES <- read.csv(file.path(home, "data", "sources.csv"), row.names = 1)
credit <- function(name) c(list(name = name), as.list(SOURCES[name, ]))
load_data <- function(name) {
  read.csv(file.path(home, "data", paste0(name, ".csv")), stringsAsFactors = TRUE)
}
MADE_UP <- list(name = "edge case", source = "written for refimpl", licence = "public domain")

# ---- Linear models

DELETION <- c("loo_sigma", "dffits", "dfbeta", "dfbetas")
SANDWICHES <- paste0(c("se_hc", "vcov_hc"), rep(0:3, each = 2))
EXPLAINED <- c("r_squared", "adj_r_squared", "f_statistic", "f_p_value")
omit <- function(names, reason) setNames(as.list(rep(reason, length(names))), names)

lm_values <- function(fit, cluster = NULL, new = NULL) {
  report <- summary(fit)
  # R leaves aliased columns and rows of weight zero out of these; NA keeps their places.
  by_term <- function(x) numbers(x[match(names(coef(fit)), names(x))])
  by_row <- function(x) numbers(x[match(names(residuals(fit)), names(x))])
  column <- function(j) by_term(setNames(coef(report)[, j], rownames(coef(report))))
  kept <- function(x) match(names(coef(fit)), x)
  by_terms <- function(x) rows(x[kept(rownames(x)), kept(colnames(x)), drop = FALSE])
  by_both <- function(x) rows(x[match(names(residuals(fit)), rownames(x)), kept(colnames(x)), drop = FALSE])
  sandwiches <- lapply(c(hc0 = "HC0", hc1 = "HC1", hc2 = "HC2", hc3 = "HC3"), sandwich::vcovHC, x = fit)
  if (!is.null(cluster)) sandwiches$cluster <- sandwich::vcovCL(fit, cluster)
  interval <- function(kind) rows(predict(fit, new, interval = kind)[, -1, drop = FALSE])
  # car gives one figure for a whole factor, and none for a lone predictor.
  vif <- tryCatch(suppressMessages(car::vif(fit)), error = function(e) NULL, warning = function(w) NULL)
  f <- if (is.null(report$fstatistic)) rep(NA, 3) else report$fstatistic
  c(list(
    coef = numbers(coef(fit)), rank = scalar(fit$rank), df_residual = scalar(df.residual(fit)),
    fitted = numbers(fitted(fit)), residuals = numbers(residuals(fit)), rss = scalar(deviance(fit)),
    sigma = scalar(report$sigma), vcov = rows(vcov(fit)), se = column(2), statistic = column(3),
    p_value = column(4), conf_int = rows(confint(fit)), r_squared = scalar(report$r.squared),
    adj_r_squared = scalar(report$adj.r.squared), f_statistic = scalar(f[1]),
    f_p_value = scalar(pf(f[1], f[2], f[3], lower.tail = FALSE)), log_lik = scalar(logLik(fit)),
    aic = scalar(AIC(fit)), bic = scalar(BIC(fit)), hat = by_row(hatvalues(fit)),
    rstandard = by_row(rstandard(fit)), rstudent = by_row(rstudent(fit)),
    cooks_distance = by_row(cooks.distance(fit)), loo_sigma = by_row(influence(fit)$sigma),
    dffits = by_row(dffits(fit)), dfbeta = by_both(dfbeta(fit)), dfbetas = by_both(dfbetas(fit)),
    press = scalar(sum(rstandard(fit, type = "predictive")^2)), cov_unscaled = by_terms(report$cov.unscaled),
    extract_aic = scalar(extractAIC(fit)[2])
  ),
  if (is.vector(vif) && !is.null(vif)) list(vif = numbers(c(NA, vif))),
  setNames(lapply(sandwiches, function(v) by_term(sqrt(diag(v)))), paste0("se_", names(sandwiches))),
  setNames(lapply(sandwiches, by_terms), paste0("vcov_", names(sandwiches))),
  if (!is.null(new)) list(
    predicted = numbers(predict(fit, new)), se_predicted = numbers(predict(fit, new, se.fit = TRUE)$se.fit),
    predicted_conf_int = interval("confidence"), prediction_int = interval("prediction")
  ))
}

# `omitted` names the quantities for which R's output is no authority, each with the reason.
lm_case <- function(id, source, call, d = load_data(source$name), omitted = list(),
                    cluster = NULL, new = NULL, ...) {
  fit <- eval(str2lang(call))
  frame <- model.frame(fit)
  design <- model.matrix(fit)
  values <- suppressWarnings(lm_values(fit, cluster, new))
  if (nrow(design) > 200) omitted <- c(omitted, omit(DELETION, "Left out to keep the file small."))
  predictors <- function(x) rows(x[, attr(x, "assign") > 0, drop = FALSE])
  args <- list(
    X = predictors(design), y = numbers(model.response(frame)),
    weights = numbers(model.weights(frame)), offset = numbers(model.offset(frame)),
    intercept = attr(terms(fit), "intercept") == 1
  )
  args$cluster <- numbers(cluster)
  if (!is.null(new)) args$new_X <- predictors(model.matrix(delete.response(terms(fit)), new))
  write_case(
    id, "lm", call, source, names = strings(names(coef(fit))), args = args,
    values = values[setdiff(names(values), names(omitted))], omitted = omitted, ...
  )
}

packaged_lm <- function(id, name, call) lm_case(id, credit(name), call)
packaged_lm("animals", "animals", "lm(log(brain) ~ log(body), d)")
for (k in 1:3) packaged_lm(paste0("anscombe-", k), "anscombe", sprintf("lm(y%d ~ x%d, d)", k, k))
packaged_lm("bdims", "bdims", "lm(wgt ~ hgt, d)")
packaged_lm("bdims-mean", "bdims", "lm(wgt ~ 1, d)")
packaged_lm("boston", "boston", "lm(medv ~ ., d)")
packaged_lm("boston-reduced", "boston", "lm(medv ~ . - age - indus, d)")
packaged_lm("boston-rooms", "boston", "lm(medv ~ rm, d)")
packaged_lm("galton", "galton", "lm(child ~ parent, d)")
packaged_lm("galton-families", "galton_mosaic", "lm(height ~ father + mother + sex, d, weights = 1 / nkids)")
packaged_lm("iris-quadratic", "iris", "lm(Petal.Length ~ Petal.Width + I(Petal.Width^2), d)")
packaged_lm("iris-species", "iris", "lm(Sepal.Length ~ Species * Sepal.Width, d)")
packaged_lm("mammals", "mammals", "lm(log(body_wt) ~ log(brain_wt), d)")
packaged_lm("mlbbat10", "mlbbat10", "lm(slg ~ obp, d)")
packaged_lm("mlbbat10-regulars", "mlbbat10", "lm(home_run ~ stolen_base, d, at_bat > 400)")
packaged_lm("mlbbat10-trimmed", "mlbbat10", "lm(slg ~ obp, d, at_bat >= 10 & obp < 0.5)")
packaged_lm("possum", "possum", "lm(total_l ~ tail_l, d)")
for (shape in c("cauchy", "cubic", "hetero", "normal")) {
  packaged_lm(paste0("sim-", shape), paste0("sim_", shape), "lm(y ~ x, d)")
}
packaged_lm("sim-covariate", "sim_covariate", "lm(y ~ x + z, d)")
packaged_lm("steam", "steam", "lm(steamuse ~ temp, d)")
packaged_lm("textbooks", "textbooks", "lm(ucla_new ~ amaz_new, d)")
UNIT_LEVERAGE <- "A leverage is 1, so R divides rounding errors or substitutes zero."
lm_case("anscombe-4", credit("anscombe"), "lm(y4 ~ x4, d)",
        omitted = omit(c(SANDWICHES[5:8], DELETION, "press"), UNIT_LEVERAGE))

EDGE <- data.frame(
  a = c(1, 2, 3, 4, 5, 6, 7, 9), b = c(2, 7, 1, 8, 2, 8, 1, 5), g = gl(2, 4),
  y = c(2.5, 3, 6.5, 5, 9.5, 8, 14, 11.5), counts = c(1, 3, 2, 1, 4, 2, 1, 5),
  shares = c(0.5, 0.25, 1.5, 0.125, 2, 0.75, 1, 0.375), kept = c(1, 2, 0, 1, 1, 0, 3, 1)
)
edge_lm <- function(id, call, ...) lm_case(id, MADE_UP, call, EDGE, ...)
edge_lm("integer-weights", "lm(y ~ a + b, d, weights = counts)")
edge_lm("fractional-weights", "lm(y ~ a + b, d, weights = shares)")
edge_lm("zero-weights", "lm(y ~ a + b, d, weights = kept)",
        omitted = omit(c(SANDWICHES, "extract_aic"), "R does not treat a row of weight zero as deleted here."))
edge_lm("offset", "lm(y ~ a + offset(b), d, weights = shares)",
        omitted = omit(EXPLAINED, "summary.lm counts the offset as explained variance."))
edge_lm("no-intercept", "lm(y ~ 0 + a + b, d)")
edge_lm("cell-means", "lm(y ~ 0 + g + a, d, weights = counts)")
edge_lm("weighted-mean", "lm(y ~ 1, d, weights = shares)")
edge_lm("aliased", "lm(y ~ a + I(2 * a + 1) + b, d)")
edge_lm("timestamps", "lm(y ~ I(1.7e9 + 1500 * a), d)")
edge_lm("units", "lm(y ~ I(1e15 * a) + I(b / 1e6), d)")
edge_lm("tiny-p-value", "lm(I(a + y / 1e6) ~ a, d)")
SATURATED <- omit(c(DELETION, "press"), UNIT_LEVERAGE)
edge_lm("saturated", "lm(y ~ a + b, d, 1:3)", omitted = SATURATED)
edge_lm("wide", "lm(y ~ a + b + counts + shares, d, 1:3)", omitted = SATURATED)
NEW <- data.frame(a = c(0, 4.5, 20), b = c(3, 3, -1))
edge_lm("prediction", "lm(y ~ a + b, d)", new = NEW)
edge_lm("weighted-prediction", "lm(y ~ a + b, d, weights = shares)", new = NEW)
edge_lm("weighted-clusters", "lm(y ~ a, d, weights = counts)", cluster = c(1, 2, 3, 1, 2, 3, 1, 1))
lm_case("possum-sites", credit("possum"), "lm(total_l ~ tail_l + head_l, d)",
        cluster = load_data("possum")$site)

# ---- NIST's Statistical Reference Datasets. Its numbers stay decimal text.

NIST <- list(source = "NIST Statistical Reference Datasets, linear least squares", licence = "public domain")

fields <- function(text) do.call(rbind, strsplit(trimws(text), " +"))

nist_case <- function(name, degree = 1, intercept = TRUE, ...) {
  lines <- readLines(file.path(home, "nist", paste0(name, ".dat")))
  certified_line <- function(pattern) fields(grep(pattern, lines[31:59], value = TRUE))
  observed <- fields(Filter(nzchar, trimws(lines[-(1:60)])))
  parameters <- certified_line("^ *B[0-9]+ ")
  certified <- list(
    coef = strings(parameters[, 2]), se = strings(parameters[, 3]),
    sigma = certified_line("Standard Deviation +[0-9]")[3], r_squared = certified_line("R-Squared")[2],
    f_statistic = certified_line("^Regression")[5], rss = certified_line("^Residual +[0-9]")[3]
  )
  decimals <- list(
    x = verbatim(jsonlite::toJSON(observed[, -1, drop = FALSE])), y = strings(observed[, 1]), degree = degree
  )
  d <- list(y = as.numeric(observed[, 1]), x = matrix(as.numeric(observed[, -1]), nrow(observed)))
  terms <- if (degree > 1) sprintf("poly(x[, 1], %d, raw = TRUE)", degree) else "x"
  call <- sprintf("lm(y ~ %s%s, d)", if (intercept) "" else "0 + ", terms)
  lm_case(paste0("nist-", tolower(name)), c(name = name, NIST), call, d, certified = certified,
          decimals = decimals, ...)
}

EVERYTHING <- names(lm_values(lm(y ~ a + b, EDGE)))
NOISE <- omit(setdiff(EVERYTHING, c("coef", "rank", "df_residual", "fitted", "hat", "r_squared")),
              "The fit is perfect, so R's residuals are rounding errors.")
for (name in c("Norris", "Longley")) nist_case(name)
for (name in c("NoInt1", "NoInt2")) nist_case(name, intercept = FALSE)
for (k in 1:5) nist_case(paste0("Wampler", k), 5, omitted = if (k <= 2) NOISE else list())
nist_case("Pontius", 2)
nist_case("Filip", 10, omitted = omit(EVERYTHING, "R drops the last column."))

# ---- Correlations

cor_case <- function(id, source, x, y, where = "TRUE", method = "pearson", alternative = "two.sided",
                     d = load_data(source$name)) {
  column <- function(text) eval(str2lang(text), d)
  pairs <- na.omit(cbind(column(x), column(y))[column(where), ])
  test <- cor.test(pairs[, 1], pairs[, 2], alternative, method, exact = FALSE)
  call <- sprintf('with(subset(d, %s), cor.test(%s, %s, "%s", "%s", exact = FALSE))',
                  where, x, y, alternative, method)
  args <- list(x = numbers(pairs[, 1]), y = numbers(pairs[, 2]), method = method, alternative = alternative)
  write_case(id, "cor", call, source, args = args,
             values = list(r = scalar(test$estimate), p_value = scalar(test$p.value),
                           cov = scalar(cov(pairs[, 1], pairs[, 2], method = method))))
}

for (k in 1:4) cor_case(paste0("anscombe-", k), credit("anscombe"), paste0("x", k), paste0("y", k))
cor_case("bdims", credit("bdims"), "hgt", "wgt")
cor_case("bdims-women", credit("bdims"), "hgt", "wgt", "sex == 0")
cor_case("bdims-men", credit("bdims"), "hgt", "wgt", "sex == 1")
cor_case("galton-spearman", credit("galton"), "parent", "child", method = "spearman")
cor_case("mammals", credit("mammals"), "body_wt", "brain_wt")
cor_case("mammals-log", credit("mammals"), "log(body_wt)", "log(brain_wt)")
cor_case("mammals-spearman", credit("mammals"), "body_wt", "brain_wt", method = "spearman")
cor_case("mlbbat10", credit("mlbbat10"), "obp", "slg")
cor_case("mlbbat10-regulars", credit("mlbbat10"), "obp", "slg", "at_bat >= 200")
cor_case("ncbirths-age", credit("ncbirths"), "mage", "weight")
cor_case("ncbirths-weeks", credit("ncbirths"), "weight", "weeks")
cor_case("sim-noise", credit("sim_noise"), "x", "y", "z == 1")
for (side in c("less", "greater")) {
  cor_case(paste0("steam-", side), credit("steam"), "temp", "steamuse", alternative = side)
  cor_case(paste0("ties-", side), MADE_UP, "b", "counts", method = "spearman", alternative = side, d = EDGE)
}

# ---- Analysis of variance

anova_values <- function(y, group, block, type) {
  d <- data.frame(y, group = factor(group))
  contrasts(d$group) <- contr.sum
  if (!is.null(block)) d$block <- C(factor(block), contr.sum)
  fit <- lm(if (is.null(block)) y ~ group else y ~ group * block, d)
  table <- suppressWarnings(if (type == 1) anova(fit) else car::Anova(fit, type = type))
  terms <- table[labels(terms(fit)), ]
  list(
    df = numbers(terms$Df), df_residual = scalar(df.residual(fit)), sum_sq = numbers(terms$`Sum Sq`),
    rss = scalar(deviance(fit)), mean_sq = numbers(terms$`Sum Sq` / terms$Df),
    f_statistic = numbers(terms$`F value`), p_value = numbers(terms$`Pr(>F)`)
  )
}

anova_case <- function(id, source, formula, type = 1, d = load_data(source$name), ...) {
  frame <- model.frame(as.formula(formula), d)
  codes <- lapply(frame[-1], function(x) as.integer(factor(x)) - 1)
  block <- if (length(codes) > 1) codes[[2]]
  call <- sprintf(if (type == 1) "anova(lm(%s, d))" else "car::Anova(lm(%s, d), type = %d)", formula, type)
  args <- list(y = numbers(frame[[1]]), group = numbers(codes[[1]]), block = numbers(block), ss_type = type)
  write_case(id, "anova", call, source, args = args, values = anova_values(frame[[1]], codes[[1]], block, type), ...)
}

suppressWarnings({
  anova_case("iris", credit("iris"), "Sepal.Width ~ Species")
  anova_case("two-groups", MADE_UP, "y ~ g", d = EDGE)
  for (type in 1:3) anova_case(paste0("possum-type-", type), credit("possum"), "head_l ~ pop * sex", type)

  for (name in c("SiRstv", "AtmWtAg", sprintf("SmLs%02d", 1:9))) {
    lines <- readLines(file.path(home, "nist", paste0(name, ".dat.gz")))
    observed <- fields(Filter(nzchar, trimws(lines[-(1:60)])))
    between <- fields(grep("^Between", lines, value = TRUE))
    certified <- list(
      sum_sq = strings(between[4]), mean_sq = strings(between[5]), f_statistic = strings(between[6]),
      rss = fields(grep("^Within", lines, value = TRUE))[4]
    )
    source <- list(name = name, source = sub("linear least squares", "analysis of variance", NIST$source),
                   licence = NIST$licence)
    anova_case(paste0("nist-", tolower(name)), source, "y ~ g", certified = certified,
               d = list(y = as.numeric(observed[, 2]), g = observed[, 1]), decimals = list(y = strings(observed[, 2])))
  }
})

# ---- The multivariate normal density

mvn_case <- function(id, source, columns, d = load_data(source$name)) {
  x <- as.matrix(d[columns])
  at <- x[seq(1, nrow(x), length.out = 8), , drop = FALSE]
  density <- function(log) numbers(mvtnorm::dmvnorm(at, colMeans(x), cov(x), log = log))
  write_case(id, "mvn", "mvtnorm::dmvnorm(y, colMeans(d), cov(d))", source,
             args = list(y = rows(at), mean = numbers(colMeans(x)), sigma = rows(cov(x))),
             values = list(log_density = density(TRUE), density = density(FALSE)))
}

mvn_case("galton", credit("galton"), 1:2)
mvn_case("iris", credit("iris"), 1:4)
mvn_case("boston", credit("boston"), 1:14)
mvn_case("one-variable", MADE_UP, "y", EDGE)
