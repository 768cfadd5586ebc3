"""`step` beside real R: `uv run python benchmarks/stepwise.py [ROWS]`."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import duration, heading, seconds

import refimpl

GOLDEN = Path(__file__).parent.parent / "golden"
# Timed inside R, so that starting it and reading the file do not count.
R_SCRIPT = """
arguments <- commandArgs(trailingOnly = TRUE)
d <- read.csv(arguments[1])
start <- lm(medv ~ ., d)
times <- numeric(arguments[2])
for (i in seq_along(times)) times[i] <- system.time(fit <- step(start, ~ .^2, k = 4, trace = 0))[3]
writeLines(c(min(times), fit$anova$Step[-1]))
"""


def enlarged(boston, n):
    """Rows drawn from Boston, with a new response: the model chosen for Boston, and normal errors."""
    rng = np.random.default_rng(0)
    truth = refimpl.step(refimpl.lm("medv ~ .", boston), "~ .^2", k=4)
    rows = rng.integers(len(boston), size=n)
    return boston.iloc[rows].assign(medv=truth.fitted[rows] + truth.sigma * rng.normal(size=n))


def in_r(data, repeats):
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "step.R"), Path(folder, "data.csv")
        script.write_text(R_SCRIPT)
        data.to_csv(table, index=False)
        command = [GOLDEN / "rscript", script, table, str(repeats)]
        time, *changes = subprocess.check_output(command, text=True).splitlines()
    return float(time), changes


def compare_with_r(data, repeats):
    start, fits = refimpl.lm("medv ~ .", data), []

    def search():
        fits.append(refimpl.step(start, "~ .^2", k=4))
        return fits[-1].coef

    ours = min(seconds(search) for _ in range(3))
    theirs, changes = in_r(data, repeats)
    assert [step.change for step in fits[-1].path[1:]] == changes, "the paths differ"
    label = f"{len(data):,} rows, {len(changes)} steps"
    print(
        f"| {label} | {duration(ours)} | R | {duration(theirs)} | {theirs / ours:.3g}x |",
        flush=True,
    )


def main(n=100_000):
    boston = pd.read_csv(GOLDEN / "data" / "boston.csv")
    heading("`step` on Boston, scope `.^2`, k = 4")
    compare_with_r(boston, 3)
    compare_with_r(enlarged(boston, int(n)), 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
