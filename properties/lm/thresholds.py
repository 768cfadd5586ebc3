"""Cut-offs that depend on the units or on the number of rows, and what happens beside them."""

from typing import Any

import numpy as np

from refimpl.vocabulary import (
    Claims,
    Data,
    Fit,
    Layout,
    assume,
    problems,
    relation,
    row_major,
    single_precision,
)

SIMPLE = problems(ordinary=True, intercept=True, predictors=1, max_rows=30)
SEVERAL = problems(ordinary=True, min_predictors=2, max_rows=200)
MANY_ROWS = 20_000
_BISECTIONS = 8


def survives_many_rows(fit: Fit, problem: Data, layout: Layout, roundoff: float) -> Claims:
    """Two columns differ in size by less than 1 / roundoff, but more than 1 / (n roundoff)."""
    assume(problem.well_conditioned)
    X = problem.raw.X[:, :2].astype(np.float64)
    X = X - X.mean(axis=0) * problem.intercept
    X = X / np.linalg.norm(X, axis=0) * np.sqrt(problem.rows)
    # Each column matters, so that the loss of one shows above the rounding of so many rows.
    y = X @ (2, -3) + problem.random().normal(size=problem.rows).round(1)
    X = X * (1 / (roundoff * problem.pick((2**13, 2**11))), 1)
    changes: dict[str, Any] = {"X": X, "y": y, "weights": None, "offset": None, "cluster": None}
    assume(not fit.attempt(layout, **changes).refused)
    few = fit.refit(layout, **changes)
    assume(few.offers("coef") and not few.call.dropped_a_column("coef"))
    rows = np.tile(np.arange(problem.rows), MANY_ROWS // problem.rows)
    many = fit.refit(layout, rows, **changes)
    yield from many.exactness("coef")


@relation("lm.many-rows-drop-no-column", over=SEVERAL, max_examples=3)
def many_rows_drop_no_column(fit: Fit, problem: Data) -> Claims:
    """A column that is kept on a few rows is kept when those are repeated thousands of times."""
    return survives_many_rows(fit, problem, row_major, problem.roundoff)


@relation("lm.many-rows-drop-no-column-in-float32", over=SEVERAL, max_examples=3)
def many_rows_drop_no_column_in_float32(fit: Fit, problem: Data) -> Claims:
    """With float32 arrays too, repeating the rows thousands of times drops no column."""
    return survives_many_rows(fit, problem, single_precision, 2.0**-24)


@relation("lm.right-beside-every-power-of-ten", over=SIMPLE, max_examples=2)
def right_beside_every_power_of_ten(fit: Fit, problem: Data) -> Claims:
    """The fit is right when the spread of x is just above or below any small power of ten.

    Guards against constant columns sit there, and two that disagree leave a narrow gap.
    """
    assume(problem.well_conditioned)
    x = problem.raw.X / problem.raw.X.std()
    smallest = round(np.log10(problem.in_this_precision(1e15)))
    for spread in np.outer(10.0 ** -np.arange(3, smallest + 1), (1.05, 0.95)).flat:
        yield from fit.exact_with("coef", X=x * spread)


@relation("lm.right-until-it-warns", over=SIMPLE)
def right_until_it_warns(fit: Fit, problem: Data) -> Claims:
    """In the most extreme units of x that draw no warning or refusal, the fit is still right."""
    # Timestamps are both large and far from zero.
    far = problem.in_this_precision(1e4) * problem.raw.X.std()
    direction, origin = problem.pick(((1, 0), (-1, 0), (1, far)))

    def in_units(exponent: float) -> np.ndarray:
        return np.asarray((problem.raw.X + origin) * 10.0 ** (direction * exponent))

    def is_silent(exponent: float) -> bool:
        attempt = fit.attempt(X=in_units(exponent))
        return not attempt.objects

    silent, loud = 0.0, np.log10(problem.in_this_precision(1e20))
    if is_silent(loud):
        silent = loud
    for _ in range(_BISECTIONS if silent < loud else 0):
        middle = (silent + loud) / 2
        silent, loud = (middle, loud) if is_silent(middle) else (silent, middle)
    extreme = fit.refit(X=in_units(silent))
    for name in filter(extreme.offers, ("coef", "fitted")):
        yield from extreme.exactness(name)
