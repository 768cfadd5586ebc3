"""Adding and removing columns."""

from refimpl.vocabulary import Claims, Data, Fit, at_most, equal, problems, relation

WITH_PREDICTORS = problems(full_rank=True, min_predictors=1, max_rows=200)


@relation("lm.redundant-column-changes-nothing", over=WITH_PREDICTORS, may_refuse=True)
def redundant_column_changes_nothing(fit: Fit, problem: Data) -> Claims:
    """A column that is a multiple of another changes neither the fit nor the degrees of freedom."""
    wider = fit.refit(X=problem.with_column(problem.X[:, 0] * problem.pick((1, -2, 4))))
    yield equal("fitted", wider.fitted, fit.fitted)
    yield from fit.unchanged_in(
        wider, "rank df_residual sigma r_squared adj_r_squared f_statistic aic hat"
    )


@relation("lm.added-column-never-raises-rss", over=problems(max_rows=200))
def added_column_never_raises_rss(fit: Fit, problem: Data) -> Claims:
    """Adding a column never raises the residual sum of squares."""
    wider = fit.refit(
        X=problem.with_column(problem.number(problem.random().integers(-9, 10, problem.rows)))
    )
    yield at_most("rss", problem.total(wider.residuals**2), problem.total(fit.residuals**2))


@relation("lm.frisch-waugh-lovell", over=problems(full_rank=True, min_predictors=2, max_rows=200))
def frisch_waugh_lovell(fit: Fit, problem: Data) -> Claims:
    """A coefficient is the slope between the residuals of y and of its column on the others."""
    coefficient, others = fit.coef[-1], problem.X[:, :-1]
    y = fit.refit(X=others).residuals
    x = fit.refit(X=others, y=problem.X[:, -1], offset=None).residuals
    yield equal("last coefficient", coefficient, problem.total(x * y) / problem.total(x * x))
