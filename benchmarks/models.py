"""Formulas, files and GLMs: `uv run python benchmarks/models.py`."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from peers import mpmath_logistic
from timing import compare, heading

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


def ours_glm(X, y, family):
    fit = refimpl.glm_fit(X, y, family)
    return fit.coef, fit.se


def theirs_glm(design, y, family):
    fit = sm.GLM(y, design, getattr(sm.families, family.title())()).fit()
    return fit.params, fit.bse


def glm_data(n, p, family):
    X = rng.normal(size=(n, p))
    eta = X @ rng.normal(size=p) / p**0.5
    y = (
        rng.binomial(1, 1 / (1 + np.exp(-eta)))
        if family == "binomial"
        else rng.poisson(np.exp(eta))
    )
    return X, y * 1.0, np.column_stack([np.ones(n), X])


def from_a_file(data):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        data.to_csv(path, index=False)
        script = (
            "import numpy as np, pandas, statsmodels.formula.api as smf; "
            f"print(smf.ols({PEER_FORMULA!r}, pandas.read_csv({str(path)!r})).fit().summary())"
        )
        run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
        ours = partial(run, [sys.executable, "-m", "refimpl", "fit", path, FORMULA])
        compare(
            f"`refimpl fit` on a CSV, {len(data):,} rows",
            ours,
            "statsmodels",
            partial(run, [sys.executable, "-c", script]),
        )


def main():
    heading("formula with factors, 15 columns")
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

    heading("GLM: coef and se")
    for n, p, family in (
        (366, 17, "binomial"),
        (100_000, 10, "binomial"),
        (100_000, 10, "poisson"),
    ):
        X, y, design = glm_data(n, p, family)
        ours = partial(ours_glm, X, y, family)
        compare(
            f"{n:,} x {p}, {family}", ours, "statsmodels", partial(theirs_glm, design, y, family)
        )
        if n < 1000:
            compare(f"{n:,} x {p}, {family}", ours, "mpmath", partial(mpmath_logistic, design, y))


if __name__ == "__main__":
    main()
