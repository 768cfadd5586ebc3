"""What users would otherwise run."""

import subprocess
import tempfile
from pathlib import Path

import mpmath
import numpy as np
import statsmodels.api as sm

GOLDEN = Path(__file__).resolve().parents[2] / "golden"
# Timed inside R, so that starting it and reading the data do not count.
_R_SCRIPT = """
arguments <- commandArgs(trailingOnly = TRUE)
values <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
d <- setNames(as.data.frame(matrix(values, ncol = length(arguments) - 1)), arguments[-1])
times <- numeric()
while (length(times) < 2 && sum(times) < 10 || sum(times) < 1) {
  start <- Sys.time()
  fit <- %s
  times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}
writeLines(as.character(c(min(times), %s)))
"""


def in_r(columns, call, result="NULL"):
    """The best time of a call on the data frame `d`; and the lines of `result`, made from `fit`."""
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "time.R"), Path(folder, "data")
        script.write_text(_R_SCRIPT % (call, result))
        np.array([columns[name] for name in columns], dtype=np.float64).tofile(table)
        command = [GOLDEN / "rscript", script, table, *columns]
        time, *lines = subprocess.check_output(command, text=True).splitlines()
    return float(time), lines


def statsmodels_lm(design, y, weights=None):
    fit = (sm.OLS(y, design) if weights is None else sm.WLS(y, design, weights)).fit()
    return fit, fit.params, fit.bse, fit.pvalues, fit.rsquared


def mpmath_lm(design, y):
    """coef, se, p-values and R squared from mpmath's matrices at 50 digits."""
    mp = mpmath.mp.clone()
    mp.dps = 50
    A, z = mp.matrix(design.tolist()), mp.matrix(y.tolist())
    inverse = (A.T * A) ** -1
    coef = inverse * (A.T * z)
    rss, df = mp.norm(z - A * coef) ** 2, A.rows - A.cols
    se = [mp.sqrt(inverse[j, j] * rss / df) for j in range(A.cols)]
    p_values = [
        mp.betainc(df / 2, 0.5, 0, df / (df + (b / s) ** 2), regularized=True)
        for b, s in zip(coef, se, strict=True)
    ]
    mean = mp.fsum(z) / A.rows
    return list(coef), se, p_values, 1 - rss / mp.fsum((value - mean) ** 2 for value in z)


def mpmath_logistic(design, y):
    """coef and se by Newton's method in mpmath's matrices at 50 digits, from a float64 fit."""
    mp = mpmath.mp.clone()
    mp.dps = 50
    A, z = mp.matrix(design.tolist()), mp.matrix(y.tolist())
    coef = mp.matrix(sm.Logit(y, design).fit(disp=False).params.tolist())
    while True:
        mu = (A * coef).apply(lambda eta: 1 / (1 + mp.exp(-eta)))
        weighted = mp.matrix(
            [[m * (1 - m) * v for v in row] for m, row in zip(mu, A.tolist(), strict=True)]
        )
        inverse = (A.T * weighted) ** -1
        step = inverse * (A.T * (z - mu))
        coef += step
        if mp.norm(step) < 1e-20:
            return list(coef), [mp.sqrt(inverse[j, j]) for j in range(A.cols)]
