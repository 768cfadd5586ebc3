"""The linear model on arrays."""

from functools import partial

import numpy as np
import scipy.stats
from peers import in_r, mpmath_lm, statsmodels_lm
from timing import best_times, compare, heading, peak_bytes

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


def beside_statsmodels(n, p, kind="normal", weighted=False):
    X, y, design = data(n, p, kind)
    w = rng.random(n) if weighted else None
    label = f"{n:,} x {p}" + f", {kind}" * (kind != "normal") + ", weighted" * weighted
    compare(
        label, partial(inference, X, y, w), "statsmodels", partial(statsmodels_lm, design, y, w)
    )


def growth():
    print("\n| From 100,000 to 1,000,000 rows, 10 columns | time | memory |\n|---|---|---|")
    works = {
        "`lm` with inference": lambda X, y: inference(X, y),
        "weighted": lambda X, y: inference(X, y, np.abs(X[:, 0])),
        "residuals, leverage, Cook's distance, HC3": influence,
        "logistic": lambda X, y: refimpl.glm_fit(X, y > 0).se,
    }
    sizes = [data(n, 10)[:2] for n in (10**5, 10**6)]
    for label, work in works.items():
        pair = [partial(work, *size) for size in sizes]
        times, peaks = best_times(pair), list(map(peak_bytes, pair))
        print(f"| {label} | {times[1] / times[0]:.1f}x | {peaks[1] / peaks[0]:.1f}x |", flush=True)


def main():
    heading("`lm`: coef, se, p-values, R squared")
    for shape in ((30, 3), (500, 14), (200, 50), (5000, 20), (1000, 100), (20_000, 100)):
        beside_statsmodels(*shape)
    beside_statsmodels(10**6, 20)
    for kind in COLUMNS:
        beside_statsmodels(10**6, 10, kind)
    for shape in ((500, 14), (20_000, 20), (10**6, 10)):
        beside_statsmodels(*shape, weighted=True)
    X, y, _ = data(10**6, 20)
    columns = {"y": y} | {f"x{j}": column for j, column in enumerate(X.T)}
    theirs, _ = in_r(columns, "summary(lm(y ~ ., d))")
    compare("1,000,000 x 20", partial(inference, X, y), "R", theirs)
    X, y, design = data(500, 14)
    compare("500 x 14", partial(inference, X, y), "mpmath", partial(mpmath_lm, design, y))

    heading("Other work on arrays")
    X, y, design = data(300_000, 10)
    label = "residuals, leverage, Cook's distance, HC3, 300,000 x 10"
    compare(label, partial(influence, X, y), "statsmodels", partial(peer_influence, design, y))
    for n in (30, 10**6):
        x, y = rng.normal(size=(2, n))
        for method in ("pearson", "spearman"):
            peer = partial(getattr(scipy.stats, f"{method}r"), x, y)
            compare(
                f"`cor`, {method}, {n:,} pairs", partial(correlation, x, y, method), "SciPy", peer
            )
    growth()
