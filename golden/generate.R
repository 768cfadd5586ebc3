# Writes every golden file from real R. Run it through golden/regenerate.
# Usage: Rscript generate.R GOLDEN_DIR OUTPUT_DIR

arguments <- commandArgs(trailingOnly = TRUE)
home <- arguments[1]
output <- arguments[2]
dir.create(file.path(output, "cases"), recursive = TRUE, showWarnings = FALSE)

script <- function(name) file.path(home, "scripts", paste0(name, ".R"))
for (name in c("json", "cases", "regression", "convergence")) source(script(name))
models <- c("lm", "glm", "cor", "anova", "mvn", "rlm", "penalized", "step", "diagnostics", "analyses", "calibration", "scoring", "plots")
models <- c(models, "faults")
# "searches" comes last, because it loads BMA against a changed glm.fit.
for (name in c(models, "searches")) source(script(name), local = new.env())
