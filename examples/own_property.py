"""A property of your own: `refimpl check adapter.py --properties examples/own_property.py`."""

import numpy as np

from refimpl.vocabulary import equal, problems, relation


@relation("lm.doubling-the-rows", over=problems(ordinary=True, weighted=False, max_rows=100))
def doubling_the_rows(fit, problem):
    """Entering every row twice keeps the coefficients, and doubles the residual sum of squares."""
    twice = fit.refit(rows=np.tile(np.arange(problem.rows), 2))
    yield equal("coef", twice.coef, fit.coef)
    df, doubled_df = problem.definitions.df_residual, twice.problem.definitions.df_residual
    yield equal("rss", twice.sigma**2 * doubled_df, 2 * fit.sigma**2 * df)
