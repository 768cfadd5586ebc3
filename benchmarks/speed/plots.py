"""The plots, from the data to a PNG, with the fit included."""

import io
from functools import partial

import numpy as np
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy.special import ndtri
from timing import duration, seconds

import refimpl
from refimpl import plot


def plain_panels(X, y):
    """The same four panels from statsmodels, with a marker for every row."""
    fit = sm.OLS(y, sm.add_constant(X)).fit()
    influence = fit.get_influence()
    standardized = influence.resid_studentized_internal
    figure = Figure(figsize=(8, 6.6), dpi=150, layout="constrained")
    qq, *others = figure.subplots(2, 2).flat
    qq.plot(ndtri((np.arange(len(y)) + 0.5) / len(y)), np.sort(standardized), ".")
    across = (fit.fittedvalues, fit.fittedvalues, influence.hat_matrix_diag)
    up = (fit.resid, np.sqrt(np.abs(standardized)), standardized)
    for axes, u, v in zip(others, across, up, strict=True):
        axes.plot(u, v, ".")
        axes.plot(*sm.nonparametric.lowess(v, u, delta=np.ptp(u) / 100).T)
    return figure


def drawings(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 5))
    y = X.sum(axis=1) + rng.normal(size=n)
    risk = 1 / (1 + np.exp(-X[:, 0]))
    events = rng.random(n) < risk
    return {
        "`panels`, lm": lambda: plot.panels(refimpl.lm_fit(X, y)),
        "The same by statsmodels and matplotlib": lambda: plain_panels(X, y),
        "`panels`, logistic": lambda: plot.panels(refimpl.glm_fit(X, events)),
        "`curve`": lambda: plot.curve(refimpl.lm_fit(X, y)),
        "`component_residual`": lambda: plot.component_residual(refimpl.lm_fit(X, y)),
        "`compare`, two models": lambda: plot.compare(y, {"a": X.sum(axis=1), "b": X[:, 0]}),
        "`cumulative_calibration`": lambda: plot.cumulative_calibration(events, risk),
    }


def saved(draw):
    draw().savefig(io.BytesIO())


def main():
    small, large = drawings(500), drawings(1_000_000)
    print("\n| Plots, five predictors | 500 rows | 1,000,000 rows |\n|---|---|---|")
    for name in small:
        quickest = min(seconds(partial(saved, small[name])) for _ in range(2))
        longest = seconds(partial(saved, large[name]))
        print(f"| {name} | {duration(quickest)} | {duration(longest)} |", flush=True)
