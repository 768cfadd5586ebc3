"""Formulas on data frames, and the command on a file."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from timing import Program, compare, heading

import refimpl

rng = np.random.default_rng(0)
FORMULA = "y ~ a + b + log(c) + f + g + a:g"
PEER_FORMULA = FORMULA.replace("log", "np.log")


def frame(n):
    data = pd.DataFrame({name: rng.normal(size=n) for name in "aby"})
    levels = {"f": list("pqrstuvw"), "g": ["low", "mid", "high"]}
    return data.assign(c=rng.lognormal(size=n), **{k: rng.choice(v, n) for k, v in levels.items()})


def ours_from_formula(data):
    fit = refimpl.lm(FORMULA, data)
    return fit, fit.coef, fit.se, fit.p_value, fit.r_squared


def theirs_from_formula(data):
    fit = smf.ols(PEER_FORMULA, data).fit()
    return fit, fit.params, fit.bse, fit.pvalues, fit.rsquared


def from_a_file(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        data.to_csv(path, index=False)
        script = (
            "import numpy as np, pandas, statsmodels.formula.api as smf; "
            f"print(smf.ols({PEER_FORMULA!r}, pandas.read_csv({str(path)!r})).fit().summary())"
        )
        compare(
            f"`refimpl fit` on a CSV, {len(data):,} rows",
            Program(sys.executable, "-m", "refimpl", "fit", path, FORMULA),
            "statsmodels",
            Program(sys.executable, "-c", script),
        )


def main():
    heading("Formula with factors, 15 columns")
    for n in (100, 10**6):
        data = frame(n)
        compare(
            f"fit with inference, {n:,} rows",
            partial(ours_from_formula, data),
            "statsmodels",
            partial(theirs_from_formula, data),
        )
        ours, theirs = ours_from_formula(data)[0], theirs_from_formula(data)[0]
        compare(
            f"ANOVA of that fit, {n:,} rows",
            partial(refimpl.anova, ours),
            "statsmodels",
            partial(sm.stats.anova_lm, theirs),
            1,
        )
        from_a_file(data)
