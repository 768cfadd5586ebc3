"""Exactness on data that invite a shortcut: blocks, repeats, sparsity, grids and special values.

Each check builds its own data, and takes at most the family from the generated example.
"""

from typing import Any

import numpy as np

from refimpl.vocabulary import (
    Array,
    Claims,
    Data,
    Fit,
    assume,
    relation,
)

from ._own_data import ONCE, in_double_precision

MISSING_CODES = (-99999, -32768, -9999, -999, -99, -9, -1, 0, 99, 255, 999, 9999, 32767, 99999)


def data_on(problem: Data, X: Array) -> dict[str, Any]:
    """Arguments with no options, whose response suits the model and depends on X."""
    rng = problem.random()
    plain: dict[str, Any] = problem.raw.optional()
    signal = (X / np.abs(X).max(axis=0)).mean(axis=1)
    y = (1 + 2 * signal + rng.normal(size=len(X))).round(2)
    if problem.raw.model == "cor":
        return plain | {"x": X[:, 0], "y": y}
    family = getattr(problem.raw, "family", "gaussian").removeprefix("quasi")
    ranged = {"binomial": 1.0 * (y > 1), "poisson": np.exp(y / 2).round(), "gamma": np.exp(y / 2)}
    return plain | {"X": X, "y": ranged.get(family, y)}


def exact_under_each_option(fit: Fit, problem: Data, data: dict[str, Any]) -> Claims:
    """One option at a time, since a library may take only that one."""
    rng, rows = problem.random(), len(data["y"])
    options = {
        "weights": rng.integers(1, 6, rows) * 1.0,
        "offset": rng.uniform(-1, 1, rows).round(1),
        "intercept": False,
        "method": "spearman",
    }
    yield from fit.exact_with(**data)
    for name in filter(data.__contains__, options):
        yield from fit.exact_with(**data | {name: options[name]})


@relation("lm.rows-at-the-end-of-a-block-count", **ONCE)
@relation("glm.rows-at-the-end-of-a-block-count", **ONCE)
@relation("cor.rows-at-the-end-of-a-block-count", **ONCE)
def rows_at_the_end_of_a_block_count(fit: Fit, problem: Data) -> Claims:
    """The fit is exact when the rows just fill blocks of a round size, or leave one over."""
    for rows in (1000, 1001, 4096, 4097):
        X = np.resize([-1.0, 0, 2, 1, -2, 0, 1], (rows, 1))
        data = data_on(problem, X)
        # So far out that its loss shows even in a GLM's standard errors.
        X[-1], data["y"][-1] = -5, data["y"].max()
        yield from fit.exact_with(**data)


@relation("lm.repeated-rows-are-exact", **ONCE)
@relation("glm.repeated-rows-are-exact", **ONCE)
def repeated_rows_are_exact(fit: Fit, problem: Data) -> Claims:
    """The fit is exact when X has few distinct rows, whose copies differ in all else."""
    X = problem.random().integers(0, (3, 2), (120, 2)) * 1.0
    return exact_under_each_option(fit, problem, data_on(problem, X))


@relation("lm.sparse-columns-are-exact", **ONCE)
@relation("glm.sparse-columns-are-exact", **ONCE)
@relation("cor.sparse-columns-are-exact", **ONCE)
def sparse_columns_are_exact(fit: Fit, problem: Data) -> Claims:
    """The fit is exact when under 1% of X is not zero, and a column is zero until its last rows."""
    X = np.zeros((1100, 2))
    X[-8:, 0], X[::140, 1] = problem.random().integers(1, 4, (2, 8))
    data = data_on(problem, X)
    for column in X.T:  # the ends of the range in turn, so that no column separates
        data["y"][np.flatnonzero(column)[:4]] = np.resize(np.sort(data["y"])[[0, -1]], 4)
    return fit.exact_with(**data)


@relation("lm.nearly-even-grids-are-exact", **ONCE)
@relation("cor.nearly-even-grids-are-exact", **ONCE)
def nearly_even_grids_are_exact(fit: Fit, problem: Data) -> Claims:
    """The fit is exact when x counts upwards but for a gap, a repeat, a swap or slight jitter."""
    grid = np.arange(1.0, 25)
    gap, repeat, swap = grid + 5 * (grid > 9), grid - (grid == 9), grid + (grid == 9) - (grid == 10)
    for x in (gap, repeat, swap, grid + 1e-6 * (grid % 3)):
        yield from exact_under_each_option(fit, problem, data_on(problem, x[:, None]))


@relation("lm.codes-for-missing-are-numbers", **ONCE)
@relation("cor.codes-for-missing-are-numbers", **ONCE)
def codes_for_missing_are_numbers(fit: Fit, problem: Data) -> Claims:
    """Values such as -999, which stand for a missing one in some files, count like any other."""
    codes = np.array(MISSING_CODES, dtype=np.float64)
    others = problem.random().integers(-50_000, 50_000, (2, len(codes)))
    data = data_on(problem, np.append(codes, others[0])[:, None])
    return fit.exact_with(**data | {"y": np.append(others[1], codes)})


@relation("lm.nearly-trivial-options-count", **ONCE)
@relation("glm.nearly-trivial-options-count", **ONCE)
def nearly_trivial_options_count(fit: Fit, problem: Data) -> Claims:
    """Weights and offsets count though their mean, their ends or all but one are the default."""
    rows = np.arange(32)
    data = data_on(problem, rows[:, None] % 7 - 3.0)
    balanced, single = np.resize([-0.5, 0.5, 0.25, -0.25], len(rows)), 2.0 * (rows == 13)
    for departure in (balanced, single):
        yield from fit.exact_with(**data | {"weights": 1 + departure})
        yield from fit.exact_with(**data | {"offset": departure})


@relation("lm.light-rows-keep-their-weights", **ONCE)
def light_rows_keep_their_weights(fit: Fit, problem: Data) -> Claims:
    """A coefficient that only rows of tiny weight determine follows the ratios of their weights."""
    assume(in_double_precision(problem))
    light = np.arange(16) % 3 == 1
    data, counts = data_on(problem, 1.0 * light[:, None]), problem.random().permutation(16) + 1
    for size in (1e4, 1e6, 1e8):
        # Light rows are as much larger, so the weighted problem is well conditioned.
        sizes = np.where(light, size, 1)
        scaled = {"X": data["X"] * size, "y": data["y"] * sizes, "weights": counts / sizes**2}
        yield from fit.exact_with(**data | scaled)


@relation("glm.large-offsets-are-exact", **ONCE)
def large_offsets_are_exact(fit: Fit, problem: Data) -> Claims:
    """The fit is exact with the logarithms of exposures near 1e-13 or 1e13 as its offset."""
    assume(in_double_precision(problem))
    data = data_on(problem, np.arange(40)[:, None] % 7 - 3.0)
    for level in (30, -30):
        offset = level + problem.random().uniform(-1, 1, 40).round(1)
        yield from fit.exact_with(**data | {"offset": offset})


@relation("glm.rare-events-are-exact", **ONCE)
@relation("bma.rare-events-are-exact", **ONCE)
def rare_events_are_exact(fit: Fit, problem: Data) -> Claims:
    """The fit is exact when only one response in 400 differs from the others."""
    X = np.resize([0.0, 1, 2], (2000, 1))
    events = 1.0 * np.isin(np.arange(len(X)), (300, 601, 902, 1202, 1502))
    for family, link, y in (
        ("binomial", "logit", events),
        ("binomial", "logit", 1 - events),
        ("poisson", "log", events),
    ):
        data = {"X": X, "y": y, "family": family}
        data |= {"link": link} if problem.raw.model == "glm" else {}
        yield from fit.exact_with(**problem.raw.optional() | data)


@relation("glm.a-badly-predicted-row-counts", **ONCE)
def a_badly_predicted_row_counts(fit: Fit, problem: Data) -> Claims:
    """Under each link, an event whose fitted probability is about 1e-9 still pulls on the fit."""
    assume(in_double_precision(problem))
    x = np.arange(600) % 2
    y = np.append(x ^ (np.arange(600) % 20 < 2), 1.0)
    for link, far in (("logit", -4.6), ("probit", -2.15), ("cloglog", -6.4)):
        data = {"X": np.append(x, far)[:, None], "y": y, "family": "binomial", "link": link}
        yield from fit.exact_with(**problem.raw.optional() | data)
