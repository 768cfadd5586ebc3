"""Linear algebra on the rows in exact rationals, for the questions that doubles cannot settle."""

import numpy as np
from flint import fmpq

from refimpl.estimation.rowwise import Indices
from refimpl.exact.arithmetic import entries, rational_matrix
from refimpl.exact.gram import Rationals


def nearest_in_hull(points: Rationals) -> tuple[Rationals, Indices]:
    """The point of the rows' convex hull nearest the origin, and the rows it is a mixture of.

    Unless it is the origin, it has a positive product with every row. Wolfe's algorithm (1976).
    """
    every, corral, shares = rational_matrix(points), np.array([0]), np.array([fmpq(1)])
    while True:
        nearest = shares @ points[corral]
        products = entries(every * rational_matrix(nearest[:, None])).ravel()
        lowest = products.argmin()
        if products[lowest] >= nearest @ nearest:
            return nearest, corral
        corral, shares = np.append(corral, lowest), np.append(shares, 0)
        # Towards the nearest point of the corral's plane, shedding each row whose share runs out.
        while ((target := _nearest_in_plane(points[corral])) <= 0).any():
            step = min(s / (s - t) for s, t in zip(shares, target, strict=True) if t <= 0)
            shares = shares + (target - shares) * step
            corral, shares = corral[shares > 0], shares[shares > 0]
        shares = target


def _nearest_in_plane(points: Rationals) -> Rationals:
    """The shares, which sum to 1, of affinely independent rows."""
    ones = np.ones((len(points), 1), object)
    lifted = rational_matrix(np.hstack([points, ones]))
    shares = entries((lifted * lifted.transpose()).solve(rational_matrix(ones))).ravel()
    return np.asarray(shares / shares.sum())
