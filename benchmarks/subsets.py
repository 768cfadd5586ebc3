"""Times regsubsets beside leaps in real R, from a data frame to every statistic of the summary."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import best_of_a_burst, duration, heading

import refimpl
from refimpl.models.subsets import STATISTICS

RSCRIPT = Path(__file__).parent.parent / "golden" / "rscript"
LEAPS = """
d <- read.csv(commandArgs(TRUE)[1])
search <- function() summary(leaps::regsubsets(y ~ ., d, nvmax = ncol(d) - 1))
seconds <- function() { start <- Sys.time(); search(); as.numeric(Sys.time() - start, units = "secs") }
cat(min(replicate(if (nrow(d) > 1000) 3 else 15, seconds())), search()$rss)
"""


def problem(n, p, effects, correlation):
    rng = np.random.default_rng(0)
    X = np.sqrt(1 - correlation) * rng.normal(size=(n, p))
    X += np.sqrt(correlation) * rng.normal(size=(n, 1))
    y = X[:, :effects] @ rng.normal(size=effects) + rng.normal(size=n)
    return {"y": y} | {f"x{j}": column for j, column in enumerate(X.T)}


def ours(data):
    best = refimpl.regsubsets("y ~ .", data, nvmax=None)
    return {name: getattr(best, name) for name in STATISTICS}


def leaps(data):
    """The best time, and the RSS of each size."""
    with tempfile.TemporaryDirectory() as folder:
        table, script = Path(folder, "data.csv"), Path(folder, "time.R")
        rows = np.column_stack(list(data.values()))
        np.savetxt(table, rows, "%.17g", ",", header=",".join(data), comments="")
        script.write_text(LEAPS)
        seconds, *rss = map(float, subprocess.check_output([RSCRIPT, script, table]).split())
    return seconds, rss


if __name__ == "__main__":
    heading("Best subsets of every size")
    for label, shape in {
        "500 x 25, noise": (500, 25, 0, 0),
        "500 x 25, 8 effects": (500, 25, 8, 0),
        "500 x 25, 25 effects, correlation 0.8": (500, 25, 25, 0.8),
        "100,000 x 25, 8 effects": (100_000, 25, 8, 0),
    }.items():
        data = problem(*shape)
        theirs, rss = leaps(data)
        np.testing.assert_allclose(ours(data)["rss"], rss, rtol=1e-6)  # R prints 7 digits
        mine = min(best_of_a_burst(partial(ours, data)) for _ in range(5))
        print(f"| {label} | {duration(mine)} | leaps | {duration(theirs)} | {theirs / mine:.3g}x |")
