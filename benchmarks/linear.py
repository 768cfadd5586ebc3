"""The linear model on arrays: `uv run python benchmarks/linear.py`."""

from functools import partial

import numpy as np
import scipy.stats
from peers import mpmath_lm, statsmodels_lm
from timing import compare, heading, peak_bytes

import refimpl

rng = np.random.default_rng(0)
COLUMNS = {
    "normal": lambda shape: rng.normal(size=shape),
    "heavy tails": rng.standard_cauchy,
    "integers": lambda shape: rng.integers(0, 1000, shape) * 1.0,
    "dummies": lambda shape: (rng.random(shape) < 0.2) * 1.0,
    "units 1e-150 to 1e150": lambda shape: (
        rng.normal(size=shape) * np.logspace(-150, 150, shape[1])
    ),
}


def data(n, p, kind="normal"):
    X = COLUMNS[kind]((n, p))
    # Effects of a few standard errors, so that the p-values are neither 0 nor 1.
    y = X @ (rng.normal(size=p) * 3 / np.linalg.norm(X, axis=0)) + rng.normal(size=n)
    return X, y, np.column_stack([np.ones(n), X])


def inference(X, y, weights=None):
    fit = refimpl.lm_fit(X, y, weights)
    return fit, fit.coef, fit.se, fit.p_value, fit.r_squared


def correlation(x, y, method):
    return refimpl.cor(x, y, method).p_value


def influence(X, y):
    fit = refimpl.lm_fit(X, y)
    return fit.residuals, fit.hat, fit.cooks_distance, fit.se_hc3


def peer_influence(design, y):
    fit = statsmodels_lm(design, y)[0]
    return fit.resid, fit.get_influence().cooks_distance, fit.HC3_se


def main():
    heading("coef, se, p-values, R squared")
    shapes = [(30, 3), (500, 14), (20_000, 100), (10**6, 10), (10**6, 20)]
    for n, p, kind in [(n, p, "normal") for n, p in shapes] + [
        (10**6, 10, k) for k in list(COLUMNS)[1:]
    ]:
        X, y, design = data(n, p, kind)
        compare(
            f"{n:,} x {p}, {kind}",
            partial(inference, X, y),
            "statsmodels",
            partial(statsmodels_lm, design, y),
        )
    X, y, design = data(10**6, 10)
    w = rng.random(len(y))
    compare(
        "1,000,000 x 10, weighted",
        partial(inference, X, y, w),
        "statsmodels",
        partial(statsmodels_lm, design, y, w),
    )
    X, y, design = data(500, 14)
    compare("500 x 14, normal", partial(inference, X, y), "mpmath", partial(mpmath_lm, design, y))

    heading("other work")
    X, y, design = data(300_000, 10)
    label = "residuals, leverage, Cook's distance, HC3, 300,000 x 10"
    compare(label, partial(influence, X, y), "statsmodels", partial(peer_influence, design, y))
    for n in (30, 10**6):
        x, y = rng.normal(size=(2, n))
        for method, peer in (
            ("pearson", scipy.stats.pearsonr),
            ("spearman", scipy.stats.spearmanr),
        ):
            compare(
                f"cor, {method}, {n:,} pairs",
                partial(correlation, x, y, method),
                "SciPy",
                partial(peer, x, y),
                2,
            )

    for p in (10, 20):
        X, y, _ = data(10**6, p)
        ratio = peak_bytes(partial(inference, X, y)) / X.nbytes
        print(f"\nPeak extra memory at 1,000,000 x {p}: {ratio:.2f} times X")


if __name__ == "__main__":
    main()
