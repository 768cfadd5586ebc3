"""Best subsets. Entry k of each quantity is for the best subset of k columns."""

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
)

FULL_RANK = problems(full_rank=True)
SEVERAL = problems(full_rank=True, min_predictors=2, max_rows=200)
EXHAUSTIVE = problems(full_rank=True, min_predictors=2, max_rows=200, method="exhaustive")


@identity("subsets.rss-falls-with-size", over=SEVERAL)
def rss_falls_with_size(fit: Fit, problem: Data) -> Claims:
    """A larger subset fits at least as well."""
    yield at_most("rss", fit.rss[1:], fit.rss[:-1])


@identity("subsets.cp-of-the-full-model-is-its-rank", over=FULL_RANK)
def cp_of_the_full_model_is_its_rank(fit: Fit, problem: Data) -> Claims:
    """With every column in, Cp is the number of coefficients."""
    yield equal("cp", fit.cp[-1], problem.number(problem.raw.design.shape[1]))


@identity("subsets.sizes-are-as-stated", over=problems(ordinary=True))
def sizes_are_as_stated(fit: Fit, problem: Data) -> Claims:
    """The subset of size k has k columns."""
    sizes = fit.raw("which").sum(axis=1)
    yield holds((sizes == np.arange(len(sizes)) + 1).all(), f"the sizes are {sizes.tolist()}")


@relation("subsets.chosen-columns-give-the-rss", over=SEVERAL)
def chosen_columns_give_the_rss(fit: Fit, problem: Data) -> Claims:
    """The columns reported for a size, fitted alone, have the RSS reported for it."""
    k = problem.pick(range(problem.raw.X.shape[1] - 1))
    chosen = fit.raw("which")[k] == 1
    assume(chosen.any())
    yield equal("rss", fit.refit(X=problem.raw.X[:, chosen]).rss[-1], fit.rss[k])


@relation("subsets.no-stepwise-search-beats-exhaustive", over=EXHAUSTIVE)
def no_stepwise_search_beats_exhaustive(fit: Fit, problem: Data) -> Claims:
    """At every size, forward and backward searches do no better than an exhaustive one."""
    yield at_most("rss", fit.rss, fit.refit(method=problem.pick(("forward", "backward"))).rss)


@relation("subsets.order-of-columns-does-not-matter", over=EXHAUSTIVE)
def order_of_columns_does_not_matter(fit: Fit, problem: Data) -> Claims:
    """Reversing the columns changes no size's RSS or BIC."""
    yield from fit.unchanged_in(fit.refit(X=problem.raw.X[:, ::-1]), "rss bic")


@relation("subsets.units-do-not-matter", over=SEVERAL)
def units_do_not_matter(fit: Fit, problem: Data) -> Claims:
    """Rescaling a column changes nothing."""
    X = problem.raw.X.copy()
    X[:, problem.pick(range(X.shape[1]))] *= problem.pick((2.0**10, 2.0**-10, -8.0))
    yield from fit.unchanged_in(fit.refit(X=X))
