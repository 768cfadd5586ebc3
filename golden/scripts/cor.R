# Correlations.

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
cor_case("galton", credit("galton"), "parent", "child")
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
