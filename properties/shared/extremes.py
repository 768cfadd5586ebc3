"""Exactness at sizes, units and layouts that are too rare or too costly to generate often.

Each check builds its own data, and takes only the options from the generated example.
"""

from typing import Any

import numpy as np
from scipy import special

from refimpl.vocabulary import (
    Claims,
    Data,
    Fit,
    assume,
    conduct,
    holds,
    relation,
)

from ._own_data import ONCE, TWICE, in_double_precision, lengthened


@relation("lm.many-columns-are-exact", **ONCE)
def many_columns_are_exact(fit: Fit, problem: Data) -> Claims:
    """A fit of 66 columns is exact."""
    X = problem.random().integers(-9, 10, (150, 66)) * 1.0
    return fit.exact_with(**lengthened(problem, len(X)) | {"X": X})


@relation("elastic_net.more-columns-than-rows-are-exact", **TWICE)
def more_columns_than_rows_are_exact(fit: Fit, problem: Data) -> Claims:
    """With a ridge part, more slopes than rows can be other than zero."""
    y, *columns = problem.random().normal(size=(15, 6)).round(2)
    for l1_ratio in (0.1, 0.0):
        yield from fit.exact_with(
            X=np.column_stack(columns), y=y, weights=None, penalty=0.2, l1_ratio=l1_ratio
        )


@relation("mvn.many-dimensions-are-exact", **ONCE)
def many_dimensions_are_exact(fit: Fit, problem: Data) -> Claims:
    """The log density is exact in 40 dimensions, where the determinant leaves the range of a float."""
    for unit in (1e-5, 1e5):
        y, sigma = problem.random().normal(size=(3, 40)) * unit, (np.eye(40) + 0.5) * unit**2
        yield from fit.refit(y=y, mean=np.zeros(40), sigma=sigma).exactness("log_density")


@relation("bma.many-rows-are-exact", **ONCE)
def many_rows_are_exact(fit: Fit, problem: Data) -> Claims:
    """The average is exact on 600 rows, where exp(-BIC / 2) overflows."""
    rng = problem.random()
    X = rng.normal(size=(600, 2)).round(2)
    y = 1.0 * (X[:, 0] / 2 > rng.normal(size=len(X)))
    for family in ("gaussian", "binomial"):
        yield from fit.exact_with(X=X, y=y, family=family)


@relation("rlm.large-problems-are-exact", **ONCE)
@relation("diagnostics.large-problems-are-exact", **ONCE)
def large_problems_are_exact(fit: Fit, problem: Data) -> Claims:
    """The result is exact on 2,048 rows, at a lag of 52 where there is one, and on 34 columns."""
    rng = problem.random()
    for rows, columns in ((2048, 1), (200, 34)):
        X = rng.normal(size=(rows, columns)).round(2)
        data = problem.raw.optional() | {"X": X, "y": (X[:, 0] + rng.standard_t(9, rows)).round(2)}
        yield from fit.exact_with(**data)
        if "lag" in data and columns == 1:
            yield from fit.exact_with(**data | {"lag": 52})


@relation("lm.many-clusters-are-exact", **ONCE)
def many_clusters_are_exact(fit: Fit, problem: Data) -> Claims:
    """Cluster-robust errors are exact with 300 clusters."""
    cluster = problem.random().permutation(600) // 2
    return fit.exact_with(**lengthened(problem, len(cluster)) | {"cluster": cluster})


@relation("anova.many-levels-are-exact", **ONCE)
def many_levels_are_exact(fit: Fit, problem: Data) -> Claims:
    """The table is exact for 23 groups of unequal sizes, and for 12 groups crossed with 11."""
    rng = problem.random()
    group = rng.permutation(np.repeat(np.arange(23), rng.integers(1, 6, 23)))
    yield from fit.exact_with(y=rng.normal(size=len(group)).round(2), group=group, block=None)
    group, block = np.divmod(np.arange(150) % 132, 11)
    y = rng.normal(size=len(group)).round(2)
    yield from fit.exact_with(y=y, group=group, block=block, ss_type=1)


@relation("anova.regular-layouts-are-exact", **ONCE)
def regular_layouts_are_exact(fit: Fit, problem: Data) -> Claims:
    """The table is exact when the cells are equal, proportional, or equal only in their margins."""
    for counts in ([2, 2, 2, 2, 2, 2], [1, 2, 2, 4, 3, 6], [1, 3, 2, 2, 3, 1]):
        group, block = np.divmod(np.repeat(np.arange(6), counts), 2)
        y = problem.random().normal(size=len(group)).round(2)
        for ss_type in (1, 2, 3):
            yield from fit.exact_with(y=y, group=group, block=block, ss_type=ss_type)


@relation("cor.neighbouring-floats-do-not-tie", **TWICE)
def neighbouring_floats_do_not_tie(fit: Fit, problem: Data) -> Claims:
    """Values that differ only in their last bits have ranks of their own."""
    x = 1 + problem.random().permutation(problem.rows) * float(np.finfo(problem.raw.x.dtype).eps)
    return fit.exact_with(x=x, method="spearman")


@relation("step.a-dropped-column-may-return", **ONCE)
def a_dropped_column_may_return(fit: Fit, _: Data) -> Claims:
    """The search is exact on data where it must take back a column that it dropped."""
    columns = ("05288610", "09936370", "19187078", "07959315", "18366560")
    X = np.column_stack([[float(digit) for digit in column] for column in columns])
    return fit.exact_with(X=X, y=np.array([7.0, 1, 1, 5, 5, 5, 2, 7]), direction="both", k=2.0)


@conduct("lm.integer-response-keeps-a-fractional-offset", **ONCE)
def integer_response_keeps_a_fractional_offset(fit: Fit, problem: Data) -> Claims:
    """An integer y does not make integers of y - offset."""
    rng = problem.random()
    y, offset = rng.integers(-50, 50, problem.rows), rng.normal(size=problem.rows).round(2)
    yield from fit.refit(y=y * 1.0, offset=offset).unchanged_in(fit.refit(y=y, offset=offset))


_PLAIN: dict[str, Any] = {"weights": None, "offset": None, "intercept": True}
_GENTLE_TREND = np.arange(8.0)[:, None] / 4, np.array([5.0, 4, 7, 6, 9, 8, 13, 11])


@relation("glm.extreme-responses-are-exact", **ONCE)
def extreme_responses_are_exact(fit: Fit, problem: Data) -> Claims:
    """Under each link, responses near 1e-9 and 1e15 are fitted exactly, as are counts past 2^32."""
    assume(in_double_precision(problem))
    X, y = _GENTLE_TREND
    for family, link in problem.variants:
        if family.endswith("poisson"):  # a fraction is a rate, weighted by its exposure
            variants = [{"y": 5e9 + y * 1e5}, {"y": y / 1e10, "weights": np.full(len(y), 1e10)}]
        else:
            variants = [] if family.endswith("binomial") else [{"y": y / 1e10}, {"y": y * 1e14}]
        for variant in variants:
            yield from fit.exact_with(X=X, family=family, link=link, **_PLAIN | variant)


@relation("glm.far-tails-are-exact", **ONCE)
def far_tails_are_exact(fit: Fit, problem: Data) -> Claims:
    """Under each link, a fitted probability of 1e-9 is exact."""
    assume(in_double_precision(problem))
    y = np.array([0.0, 0, 0, 1, 0, 1, 1, 1, 0])
    links = {
        "logit": special.logit,
        "probit": special.ndtri,
        "cloglog": lambda p: np.log(-np.log1p(-p)),
    }
    for link, forward in links.items():
        far, low, high = forward(np.array([1e-9, 0.25, 0.75]))
        X = np.array([0, 0, 0, 0, 1, 1, 1, 1, round((far - low) / (high - low), 1)])[:, None]
        yield from fit.exact_with(X=X, y=y, family="binomial", link=link, **_PLAIN)


@relation("glm.every-family-fits-plain-data", **ONCE)
def every_family_fits_plain_data(fit: Fit, problem: Data) -> Claims:
    """No warning excuses a family and link that cannot fit a gentle trend of eight points."""
    X, trend = _GENTLE_TREND
    for family, link in problem.variants:
        y = np.array([0.0, 1, 0, 0, 1, 0, 1, 0]) if family.endswith("binomial") else trend
        attempt = fit.attempt(X=X, y=y, family=family, link=link, **_PLAIN)
        if attempt.unsupported:
            continue
        values, exact = attempt.values, attempt.exact
        yield holds(not attempt.error, f"it gave {attempt.error}", attempt.problem)
        # Far beyond any solver's tolerance, and any convention.
        for name, allowed in (("coef", exact.se / 2), ("deviance", exact.deviance / 10)):
            if name in values:
                right = getattr(exact, name)
                complaint = f"{name} is {right}, but was given as {values[name]}"
                yield holds(
                    (np.abs(values[name] - right) < allowed).all(), complaint, attempt.problem
                )
