"""The library that refimpl 0.1.0 judged to write the files beside it. Its weighted rss is wrong."""

import refimpl


def lm(X, y, weights=None):
    fit = refimpl.lm_fit(X, y, weights)
    return {"coef": fit.coef, "rss": fit.rss * (1 if weights is None else 1.01)}
