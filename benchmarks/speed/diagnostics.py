"""The tests of assumptions, with the fit included; and calibration."""

import numpy as np
import statsmodels.api as sm
from sklearn.calibration import calibration_curve
from statsmodels.stats import diagnostic, stattools
from statsmodels.tsa.stattools import acf, ccf
from timing import compare, heading

import refimpl

PREDICTORS = 5
MAX_REFITTED_ROWS = 2000  # its outlier test fits the model again without each row


def run(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, PREDICTORS))
    y, design = X.sum(axis=1) + rng.normal(size=n), sm.add_constant(X)
    # Each side fits the model too, so that neither gains from what an earlier turn cached.
    tests = {
        "Harvey-Collier": (refimpl.harvtest, diagnostic.linear_harvey_collier),
        "Breusch-Pagan": (refimpl.bptest, lambda r: diagnostic.het_breuschpagan(r.resid, design)),
        "Durbin-Watson (peer: no p-value)": (
            refimpl.dwtest,
            lambda r: stattools.durbin_watson(r.resid),
        ),
        "acf": (refimpl.acf, lambda r: acf(r.resid)),
        "Ljung-Box, 10 lags": (
            lambda fit: refimpl.box_test(fit, 10),
            lambda r: diagnostic.acorr_ljungbox(r.resid, [10]),
        ),
        "ccf": (
            lambda fit: refimpl.ccf(fit, "x1"),
            lambda r: ccf(r.resid, X[:, 0], adjusted=False),
        ),
        "Jarque-Bera": (refimpl.jarque_bera, lambda r: stattools.jarque_bera(r.resid)),
    }
    if n <= MAX_REFITTED_ROWS:
        tests["Bonferroni outliers"] = (refimpl.outlier_test, lambda r: r.outlier_test())
    for label, (ours, theirs) in tests.items():
        compare(
            f"{label}, {n:,} rows",
            lambda test=ours: test(refimpl.lm_fit(X, y)),
            "statsmodels",
            lambda test=theirs: test(sm.OLS(y, design).fit()),
            budget=0.5,
        )
    risk = rng.random(n)
    events = rng.random(n) < risk
    compare(
        f"calibration table, {n:,} rows",
        lambda: refimpl.calibration(events, risk).table,
        "scikit-learn",
        lambda: calibration_curve(events, risk, n_bins=10, strategy="quantile"),
        budget=0.5,
    )


def main():
    heading(f"Diagnostics, {PREDICTORS} predictors")
    run(500)
    run(1_000_000)
