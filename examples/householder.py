"""A small, sound library and its adapter in one: `refimpl check examples/householder.py`."""

import numpy as np
from scipy import linalg, special


def lm(X, y, weights=None, intercept=True):
    weights = np.ones(len(y)) if weights is None else weights
    if (weights < 0).any():
        raise ValueError("weights cannot be negative")
    design = np.column_stack([np.ones(len(y)), X]) if intercept else X
    root = np.sqrt(weights)
    q, r = linalg.qr(design * root[:, None], mode="economic")

    df = np.count_nonzero(weights) - design.shape[1]
    if df < 1 or (np.abs(r.diagonal()) <= 1e-10 * np.linalg.norm(r, axis=0)).any():
        raise ValueError("the design is singular, or leaves no degrees of freedom")

    coef = linalg.solve_triangular(r, q.T @ (y * root))
    residuals = y - design @ coef
    sigma = np.sqrt(weights @ residuals**2 / df)
    se = sigma * np.linalg.norm(linalg.solve_triangular(r, np.eye(len(r))), axis=1)
    return {
        "coef": coef,
        "residuals": residuals,
        "sigma": sigma,
        "se": se,
        "p_value": 2 * special.stdtr(df, -np.abs(coef / se)),
        "hat": (q**2).sum(axis=1),
    }
