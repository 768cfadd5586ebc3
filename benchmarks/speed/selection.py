"""Model searches beside real R. Both sides must find the same models."""

from functools import partial

import numpy as np
import pandas as pd
from peers import GOLDEN, in_r
from timing import compare, heading

import refimpl
from refimpl.models.subsets.fit import STATISTICS


def enlarged(boston, n):
    """Rows drawn from Boston, with a new response: the model chosen for Boston, and normal errors."""
    rng = np.random.default_rng(0)
    truth = refimpl.step(refimpl.lm("medv ~ .", boston), "~ .^2", k=4)
    rows = rng.integers(len(boston), size=n)
    return boston.iloc[rows].assign(medv=truth.fitted[rows] + truth.sigma * rng.normal(size=n))


def stepwise(data):
    fit = refimpl.step(refimpl.lm("medv ~ .", data), "~ .^2", k=4)
    return [step.change for step in fit.path[1:]], fit.coef


def correlated(n, p, effects, correlation):
    rng = np.random.default_rng(0)
    X = np.sqrt(1 - correlation) * rng.normal(size=(n, p))
    X += np.sqrt(correlation) * rng.normal(size=(n, 1))
    y = X[:, :effects] @ rng.normal(size=effects) + rng.normal(size=n)
    return {"y": y} | {f"x{j}": column for j, column in enumerate(X.T)}


def best_subsets(data):
    best = refimpl.regsubsets("y ~ .", data, nvmax=None)
    return {name: getattr(best, name) for name in STATISTICS}


def averaged(data, family):
    return refimpl.bic_glm("y ~ .", data, family).post_mean


def main():
    heading("Model selection")
    boston = pd.read_csv(GOLDEN / "data" / "boston.csv")
    for data in (boston, enlarged(boston, 20_000)):
        call = "step(lm(medv ~ ., d), ~ .^2, k = 4, trace = 0)"
        theirs, changes = in_r(data, call, "fit$anova$Step[-1]")
        assert stepwise(data)[0] == changes, "the paths differ"
        label = f"`step`, {len(data):,} x 13 with interactions, {len(changes)} steps"
        compare(label, partial(stepwise, data), "R", theirs)

    for label, shape in {
        "500 x 25, noise": (500, 25, 0, 0),
        "500 x 25, 8 effects": (500, 25, 8, 0),
        "100,000 x 25, 8 effects": (100_000, 25, 8, 0),
    }.items():
        data = correlated(*shape)
        theirs, rss = in_r(data, "summary(leaps::regsubsets(y ~ ., d, nvmax = 25))", "fit$rss")
        np.testing.assert_allclose(best_subsets(data)["rss"], np.array(rss, float), rtol=1e-9)
        compare(f"`regsubsets`, {label}", partial(best_subsets, data), "leaps", theirs)

    for family in ("gaussian", "binomial"):
        data = correlated(400, 10, 3, 0.3)
        data["y"] = (data["y"] > 0) * 1.0 if family == "binomial" else data["y"]
        theirs, _ = in_r(data, f"BMA::bic.glm(y ~ ., d, glm.family = {family}())")
        compare(f"`bic_glm`, 400 x 10, {family}", partial(averaged, data, family), "BMA", theirs)
