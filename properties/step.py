"""Stepwise selection. Most of these hold whichever way a near tie was decided."""

from typing import Any

import numpy as np

from refimpl.vocabulary import (
    Claims,
    Data,
    Fit,
    Number,
    assume,
    at_most,
    equal,
    holds,
    identity,
    log,
    problems,
    relation,
)

FULL_RANK = problems(full_rank=True)
SHORT = problems(full_rank=True, min_predictors=1, max_rows=200)


def chosen(fit: Fit) -> Any:
    """Which columns the target kept, the intercept first."""
    return fit.raw("selected" if fit.offers("selected") else "coef") != 0


def exact_criterion(problem: Data, columns: Any) -> Number:
    return problem.definitions.criterion_of(columns)


def start(problem: Data) -> Any:
    columns = np.arange(len(problem.names))
    return columns == 0 if problem.direction == "forward" else columns >= 0


@identity("step.intercept-stays", over=FULL_RANK)
def intercept_stays(fit: Fit, problem: Data) -> Claims:
    """The intercept is never dropped, and a column is either in or out."""
    selected = fit.raw("selected")
    yield holds(selected[0] == 1, "the intercept was dropped")
    yield holds(np.isin(selected, (0, 1)).all(), "selected holds something other than 0 and 1")


@identity("step.columns-left-out-have-no-coefficient", over=FULL_RANK)
def columns_left_out_have_no_coefficient(fit: Fit, problem: Data) -> Claims:
    """The coefficient of a column that is not selected is 0."""
    left_out = fit.raw("selected") == 0
    yield holds(not fit.raw("coef")[left_out].any(), "a column left out has a coefficient")


@identity("step.no-worse-than-the-start", over=FULL_RANK)
def no_worse_than_the_start(fit: Fit, problem: Data) -> Claims:
    """The criterion falls at every step, so the result is no worse than the start or its best move."""
    result, first = exact_criterion(problem, chosen(fit)), start(problem)
    for j in range(len(first)):
        moved = first ^ (np.arange(len(first)) == j) if j else first
        label = f"criterion, against the start{f' with {problem.names[j]} moved' * (j > 0)}"
        yield at_most(label, result, exact_criterion(problem, moved))


@identity("step.result-is-a-local-optimum", over=problems(full_rank=True, min_predictors=1))
def result_is_a_local_optimum(fit: Fit, problem: Data) -> Claims:
    """No single move in the direction of the search lowers the criterion."""
    columns = chosen(fit)
    result = exact_criterion(problem, columns)
    for j in range(1, len(columns)):
        if problem.direction != ("forward" if columns[j] else "backward"):
            neighbour = exact_criterion(problem, columns ^ (np.arange(len(columns)) == j))
            label = f"criterion, against that with{'out' * int(columns[j])} {problem.names[j]}"
            yield at_most(label, result, neighbour)


@identity("step.criterion-is-penalised-rss", over=FULL_RANK)
def criterion_is_penalised_rss(fit: Fit, problem: Data) -> Claims:
    """The criterion is n log(RSS / n) + k p."""
    n, p = problem.rows, int(chosen(fit).sum())
    yield equal("criterion", fit.criterion, n * log(fit.rss / n) + problem.k * p)


@identity("step.aic-and-criterion-differ-by-a-constant", over=FULL_RANK)
def aic_and_criterion_differ_by_a_constant(fit: Fit, problem: Data) -> Claims:
    """AIC - extractAIC = n (1 + log 2 pi) + k, whichever model is chosen."""
    constant = problem.rows * (1 + log(problem.number(2 * np.pi)))
    variance = problem.k * problem.follows("aic_parameters", "p+1")
    yield equal("aic", fit.aic, fit.criterion + constant + variance)


@relation("step.aic-is-linear-in-k", over=SHORT)
def aic_is_linear_in_k(fit: Fit, problem: Data) -> Claims:
    """While the same model is chosen, AIC(k) rises by its number of parameters for each unit of k."""
    other = fit.refit(k=problem.k + 0.125)
    assume((chosen(other) == chosen(fit)).all())
    p = int(chosen(fit).sum())
    for name, after, before in fit.shared(other, "criterion aic"):
        variance = name == "aic" and problem.follows("aic_parameters", "p+1")
        yield equal(name, after, before + 0.125 * (p + variance))


@relation("step.units-do-not-matter", over=SHORT)
def units_do_not_matter(fit: Fit, problem: Data) -> Claims:
    """Rescaling the columns and the response selects the same ones."""
    units = 2.0 ** problem.random().integers(-6, 7, len(problem.names))
    other = fit.refit(X=problem.raw.X * units[1:], y=problem.raw.y * units[0])
    yield equal("selected", other.selected, fit.selected)


@relation("step.order-of-columns-does-not-matter", over=SHORT)
def order_of_columns_does_not_matter(fit: Fit, problem: Data) -> Claims:
    """Without near ties, reversing the columns selects the same ones."""
    other = fit.refit(X=problem.raw.X[:, ::-1])
    yield equal("selected", other.selected[:0:-1], fit.selected[1:])
