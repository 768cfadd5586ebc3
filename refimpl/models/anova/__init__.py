"""Analysis of variance and of deviance. R: `anova`, `add1` and `drop1`."""
