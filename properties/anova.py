"""The analysis of variance."""

import numpy as np

from refimpl.vocabulary import (
    Claims,
    Data,
    Fit,
    Number,
    assume,
    equal,
    f_tail,
    identity,
    problems,
    relation,
)

SHORT = problems(max_rows=200)
TWO_WAY = problems(given="block", max_rows=200)


def between(problem: Data, factor: np.ndarray) -> Number:
    """The sum of squares of a factor's means about the grand mean."""
    deviations = problem.y - problem.mean(problem.y)
    return sum(
        deviations[factor == level].sum() ** 2 / int((factor == level).sum())
        for level in np.unique(factor)
    )


@identity("anova.sums-of-squares-add-up")
def sums_of_squares_add_up(fit: Fit, problem: Data) -> Claims:
    """Sequential sums of squares and RSS add up to the total."""
    assume(problem.ss_type == 1 or problem.raw.block is None)
    yield equal(
        "sum of sum_sq + rss", fit.sum_sq.sum() + fit.rss, problem.covariation(problem.y, problem.y)
    )


@identity("anova.df-add-up")
def df_add_up(fit: Fit, problem: Data) -> Claims:
    """The degrees of freedom add up to n - 1."""
    yield equal("sum of df + df_residual", fit.df.sum() + fit.df_residual, problem.rows - 1)


@identity("anova.first-term-is-between-groups")
def first_term_is_between_groups(fit: Fit, problem: Data) -> Claims:
    """The first sequential sum of squares is that of the group means."""
    assume(problem.ss_type == 1 or problem.raw.block is None)
    yield equal("first sum_sq", fit.sum_sq[0], between(problem, problem.raw.group))


@identity("anova.one-way-f-compares-between-and-within")
def one_way_f_compares_between_and_within(fit: Fit, problem: Data) -> Claims:
    """With one factor, F is the variance between the groups over that within them."""
    assume(problem.raw.block is None)
    groups, explained = len(np.unique(problem.raw.group)), between(problem, problem.raw.group)
    within = problem.covariation(problem.y, problem.y) - explained
    yield equal(
        "f_statistic",
        fit.f_statistic[0],
        explained / (groups - 1) / (within / (problem.rows - groups)),
    )


@identity("anova.f-is-a-ratio-of-mean-squares")
def f_is_a_ratio_of_mean_squares(fit: Fit, problem: Data) -> Claims:
    """Each F is the term's mean square over the residual one."""
    yield equal("f_statistic", fit.f_statistic, fit.sum_sq / fit.df / (fit.rss / fit.df_residual))
    yield equal("mean_sq", fit.mean_sq, fit.sum_sq / fit.df)


@identity("anova.p-value-is-the-tail-of-f")
def p_value_is_the_tail_of_f(fit: Fit, problem: Data) -> Claims:
    """Each p-value is the upper tail of its F."""
    exact = problem.exact
    yield equal("p_value", fit.p_value, f_tail(fit.f_statistic, exact.df, exact.df_residual))


@relation("anova.order-and-labels-do-not-matter", over=SHORT)
def order_and_labels_do_not_matter(fit: Fit, problem: Data) -> Claims:
    """Shuffling the rows and renaming the groups changes nothing."""
    group = problem.raw.group
    yield from fit.unchanged_in(
        fit.refit(rows=problem.random().permutation(problem.rows), group=group.max() - group)
    )


@relation("anova.units-and-origin-do-not-matter", over=SHORT)
def units_and_origin_do_not_matter(fit: Fit, problem: Data) -> Claims:
    """The tests do not depend on the units or the origin of y."""
    shift = abs(problem.y).sum() / problem.rows * problem.pick((10, -1000, 1_000_000))
    moved = fit.refit(y=(problem.y + shift) * problem.number(problem.pick((1000, 1e-9))))
    yield from fit.unchanged_in(moved, "df f_statistic p_value")


@relation("anova.type-2-is-each-factor-last", over=TWO_WAY)
def type_2_is_each_factor_last(fit: Fit, problem: Data) -> Claims:
    """A factor's type II sum of squares is its sequential one when it comes second."""
    swapped = fit.refit(group=problem.raw.block, block=problem.raw.group, ss_type=1)
    yield equal("sum_sq of group", fit.refit(ss_type=2).sum_sq[0], swapped.sum_sq[1])


@relation("anova.interaction-is-the-same-in-every-type", over=TWO_WAY)
def interaction_is_the_same_in_every_type(fit: Fit, problem: Data) -> Claims:
    """The highest interaction has one sum of squares, whatever the type."""
    yield equal(
        "last sum_sq", fit.refit(ss_type=problem.ss_type % 3 + 1).sum_sq[-1], fit.sum_sq[-1]
    )
