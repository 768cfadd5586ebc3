"""A library that gives up on hard problems must not go wrong just before it does."""

import numpy as np

from refimpl.vocabulary import Claims, Data, Fit, problems, relation

_BISECTIONS = 8


@relation(
    "lm.right-until-it-warns",
    over=problems(ordinary=True, intercept=True, predictors=1, max_rows=30),
)
def right_until_it_warns(fit: Fit, problem: Data) -> Claims:
    """In the most extreme units of x that draw no warning or refusal, the fit is still right."""
    direction = problem.pick((1, -1))

    def in_units(exponent: float) -> np.ndarray:
        return np.asarray(problem.raw.X * 10.0 ** (direction * exponent))

    def is_silent(exponent: float) -> bool:
        trial = fit.attempt(X=in_units(exponent))
        return not (trial.warnings or trial.refused)

    silent, loud = 0.0, np.log10(problem.truth.in_this_precision(1e20))
    if is_silent(loud):
        silent = loud
    for _ in range(_BISECTIONS if silent < loud else 0):
        middle = (silent + loud) / 2
        silent, loud = (middle, loud) if is_silent(middle) else (silent, middle)
    extreme = fit.refit(X=in_units(silent))
    for name in filter(extreme.offers, ("coef", "fitted")):
        yield from extreme.exactness(name)
