"""The plainest data, from which models make their probes."""

from collections.abc import Iterator

import numpy as np

from refimpl.spec.problem import Array

A = np.array([1.0, 2, 3, 4, 5, 6, 7, 9])
B = np.array([2.0, 7, 1, 8, 2, 8, 1, 5])
COLUMNS = np.column_stack([A, B])
Y = np.array([2.5, 3, 6.5, 5, 9.5, 8, 14, 11.5])
COUNTS = np.array([1.0, 0, 3, 2, 6, 4, 11, 7])
OUTCOMES = np.array([0.0, 1, 0, 0, 1, 0, 1, 1])
WEIGHTS = np.array([1.0, 3, 2, 1, 4, 2, 1, 5])
SOME_ZERO = np.array([1.0, 3, 0, 1, 4, 2, 1, 5])


def stopping_designs(
    most_columns: int | None,
) -> Iterator[tuple[Array, Array, Array, np.random.Generator]]:
    """X, a signal of size 1, noise and a source of more, on which a solver shows how early it stops.

    There are enough columns to tell an early stop from the optimum of another objective. They are
    skewed and correlated, so that no solver ends early by symmetry.
    """
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.gamma(4, 0.5, (64, 8)) + rng.normal(-2, 0.6, (64, 1))
        X = X[:, :most_columns].round(2)
        signal = X @ np.resize([1, -0.9, 0.7, -0.6, -1.1, 0.8], X.shape[1])
        yield X, signal / np.abs(signal).max(), rng.standard_t(3, len(X)) / 20, rng
