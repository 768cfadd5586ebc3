"""Leverage, influence and sandwich estimators, against real leave-one-out refits."""

import numpy as np

from refimpl.vocabulary import (
    Claims,
    Data,
    Fit,
    assume,
    at_most,
    equal,
    holds,
    identity,
    problems,
    relation,
    sqrt,
)

FULL_RANK = problems(full_rank=True)
SHORT = problems(full_rank=True, max_rows=100)


def leave_one_out(fit: Fit, problem: Data) -> tuple[int, Fit]:
    assume(problem.definitions.df_residual > 1 and not problem.definitions.frequencies)
    row = int(problem.pick(problem.weighted_rows))
    rest = fit.refit(rows=np.arange(problem.rows) != row)
    assume(not rest.problem.singular)
    return row, rest


@identity("lm.leverages-sum-to-the-rank")
def leverages_sum_to_the_rank(fit: Fit, problem: Data) -> Claims:
    """The leverages sum to the rank."""
    yield equal("sum of hat", fit.hat[problem.weighted_rows].sum(), problem.definitions.rank)


@identity("lm.leverages-are-between-0-and-1")
def leverages_are_between_0_and_1(fit: Fit, problem: Data) -> Claims:
    """Each leverage is at most 1, and at least the row's share of the weight if there is an intercept."""
    yield at_most("hat", fit.hat, 1)
    yield at_most(
        "-hat", -fit.hat, -problem.weights / problem.weights.sum() * int(problem.intercept)
    )


@relation("lm.leverage-is-the-pull-on-the-fit", over=SHORT)
def leverage_is_the_pull_on_the_fit(fit: Fit, problem: Data) -> Claims:
    """Raising one response by d raises its fitted value by leverage times d."""
    row, step = problem.pick(problem.weighted_rows), abs(problem.y).sum()
    leverage = fit.hat[row]
    moved = fit.refit(y=problem.y + problem.number(np.arange(problem.rows) == row) * step)
    yield equal("rise in fitted", moved.fitted[row] - fit.fitted[row], leverage * step)


@identity("lm.rstandard-scales-by-leverage")
def rstandard_scales_by_leverage(fit: Fit, problem: Data) -> Claims:
    """rstandard = sqrt(w) e / (sigma sqrt(1 - h))."""
    yield equal(
        "rstandard",
        fit.rstandard,
        sqrt(problem.weights) * fit.residuals / (fit.sigma * sqrt(1 - fit.hat)),
    )


@relation("lm.leave-one-out-residual", over=SHORT)
def leave_one_out_residual(fit: Fit, problem: Data) -> Claims:
    """Predicted from the other rows, a row's residual is e / (1 - h)."""
    leverages = fit.hat
    row, rest = leave_one_out(fit, problem)
    missed = problem.response[row] - problem.design[row] @ rest.coef
    yield equal("leave-one-out residual", missed, fit.residuals[row] / (1 - leverages[row]))


@relation("lm.rstudent-matches-a-refit", over=SHORT)
def rstudent_matches_a_refit(fit: Fit, problem: Data) -> Claims:
    """rstudent is rstandard with sigma taken from a fit without the row."""
    rstudent = fit.rstudent
    row, rest = leave_one_out(fit, problem)
    assume(not rest.problem.degenerate)
    scale = rest.sigma * sqrt(1 - fit.hat[row])
    yield equal(
        "rstudent of the row",
        rstudent[row],
        sqrt(problem.weights[row]) * fit.residuals[row] / scale,
    )


@relation("lm.cooks-distance-matches-a-refit", over=SHORT)
def cooks_distance_matches_a_refit(fit: Fit, problem: Data) -> Claims:
    """Cook's distance is how far the fitted values move without the row, over p sigma^2."""
    distances = fit.cooks_distance
    row, rest = leave_one_out(fit, problem)
    moved = problem.total((problem.design @ (rest.coef - fit.coef)) ** 2)
    yield equal(
        "Cook's distance of the row",
        distances[row],
        moved / (fit.sigma**2 * problem.definitions.rank),
    )


@identity("lm.hc1-rescales-hc0", over=FULL_RANK)
def hc1_rescales_hc0(fit: Fit, problem: Data) -> Claims:
    """HC1 = HC0 n / (n - p)."""
    counts = problem.definitions
    assume(counts.df_residual > 0)
    yield equal("se_hc1^2", fit.se_hc1**2, fit.se_hc0**2 * counts.n / counts.df_residual)


@identity("lm.sandwiches-are-ordered", over=FULL_RANK)
def sandwiches_are_ordered(fit: Fit, problem: Data) -> Claims:
    """HC0 <= HC2 <= HC3."""
    assume(not problem.definitions.frequencies)
    yield at_most("se_hc0", fit.se_hc0, fit.se_hc2)
    yield at_most("se_hc2", fit.se_hc2, fit.se_hc3)


@relation("lm.hc3-is-the-jackknife", over=problems(ordinary=True, max_rows=6))
def hc3_is_the_jackknife(fit: Fit, problem: Data) -> Claims:
    """HC3 sums the squared changes in a coefficient as each row is left out."""
    assume(not problem.definitions.frequencies)
    variances = fit.se_hc3**2
    refits = (fit.refit(rows=np.arange(problem.rows) != row) for row in problem.weighted_rows)
    yield equal("se_hc3^2", variances, sum((rest.coef - fit.coef) ** 2 for rest in refits))


@relation("lm.dfbeta-matches-a-refit", over=SHORT)
def dfbeta_matches_a_refit(fit: Fit, problem: Data) -> Claims:
    """dfbeta is the coefficients less those of a fit without the row."""
    changes = fit.dfbeta
    row, rest = leave_one_out(fit, problem)
    yield equal("dfbeta of the row", changes[row], fit.coef - rest.coef)


@relation("lm.loo-sigma-matches-a-refit", over=SHORT)
def loo_sigma_matches_a_refit(fit: Fit, problem: Data) -> Claims:
    """The leave-one-out sigma is that of a fit without the row."""
    sigmas = fit.loo_sigma
    row, rest = leave_one_out(fit, problem)
    yield equal("loo_sigma of the row", sigmas[row], rest.sigma)


@identity("lm.dfbetas-is-dfbeta-in-standard-errors", over=FULL_RANK)
def dfbetas_is_dfbeta_in_standard_errors(fit: Fit, problem: Data) -> Claims:
    """dfbetas = dfbeta / (leave-one-out sigma times the root of the unscaled variance)."""
    scale = fit.loo_sigma[:, None] * sqrt(fit.cov_unscaled.diagonal())
    yield equal("dfbetas", fit.dfbetas, fit.dfbeta / scale)


@identity("lm.dffits-is-the-change-in-the-own-fit", over=FULL_RANK)
def dffits_is_the_change_in_the_own_fit(fit: Fit, problem: Data) -> Claims:
    """dffits is the change in a row's own fitted value, over its leave-one-out standard error."""
    change = (problem.design * fit.dfbeta).sum(axis=1) * sqrt(problem.weights)
    yield equal("dffits", fit.dffits, change / (fit.loo_sigma * sqrt(fit.hat)))


@identity("lm.press-sums-leave-one-out-residuals")
def press_sums_leave_one_out_residuals(fit: Fit, problem: Data) -> Claims:
    """PRESS = sum(w (e / (1 - h))^2)."""
    rows = problem.weighted_rows
    yield equal(
        "press", fit.press, problem.weights[rows] @ (fit.residuals / (1 - fit.hat))[rows] ** 2
    )


@identity("lm.sandwich-se-is-the-root-of-its-vcov", over=FULL_RANK)
def sandwich_se_is_the_root_of_its_vcov(fit: Fit, problem: Data) -> Claims:
    """Each sandwich's standard errors are the roots of the diagonal of its covariance."""
    for kind in ("hc0", "hc1", "hc2", "hc3", "cluster"):
        if fit.offers(f"se_{kind}") and fit.offers(f"vcov_{kind}"):
            yield equal(
                f"se_{kind}^2",
                getattr(fit, f"se_{kind}") ** 2,
                getattr(fit, f"vcov_{kind}").diagonal(),
            )


@relation("lm.clusters-of-one-give-hc1", over=SHORT)
def clusters_of_one_give_hc1(fit: Fit, problem: Data) -> Claims:
    """With each row in a cluster of its own, the cluster-robust covariance is HC1."""
    yield equal("se_cluster", fit.refit(cluster=np.arange(problem.rows)).se_cluster, fit.se_hc1)


@relation(
    "lm.cluster-labels-do-not-matter", over=problems(full_rank=True, given="cluster", max_rows=200)
)
def cluster_labels_do_not_matter(fit: Fit, problem: Data) -> Claims:
    """Renaming the clusters and shuffling the rows changes nothing."""
    other = fit.refit(
        rows=problem.random().permutation(problem.rows), cluster=1000 - problem.raw.cluster
    )
    yield from fit.unchanged_in(other, "se_cluster vcov_cluster")


@relation(
    "lm.leverage-of-one-leaves-no-studentized-residual",
    over=problems(ordinary=True, max_rows=200),
    max_examples=8,
)
def leverage_of_one_leaves_no_studentized_residual(fit: Fit, problem: Data) -> Claims:
    """A row with an indicator of its own is fitted exactly, so its studentized residual is 0 / 0."""
    assume(not problem.normwise)  # a change in the last digit of X would make it finite
    assume(problem.well_conditioned and not problem.definitions.frequencies)
    row = problem.pick(problem.weighted_rows)
    other = fit.refit(X=problem.with_column(1.0 * (np.arange(problem.rows) == row)))
    assume(not other.problem.singular)
    for name in filter(other.offers, ("rstandard", "rstudent", "cooks_distance")):
        given = other.raw(name)[row]
        complaint = f"{name} of row {row + 1} is undefined, but was given as {given}"
        yield holds(not np.isfinite(given), complaint, other.problem.raw)
