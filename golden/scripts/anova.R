# Analysis of variance.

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
