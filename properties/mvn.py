"""The multivariate normal density."""

import numpy as np

from refimpl.vocabulary import (
    Claims,
    Data,
    Fit,
    at_most,
    conduct,
    equal,
    exp,
    holds,
    identity,
    log,
    relation,
)

from .shared.conduct import NON_FINITE


@identity("mvn.density-is-the-exp-of-its-log")
def density_is_the_exp_of_its_log(fit: Fit, problem: Data) -> Claims:
    """The density is the exponential of the log density."""
    yield equal("density", fit.density, exp(fit.log_density))


@relation("mvn.peaks-at-the-mean")
def peaks_at_the_mean(fit: Fit, problem: Data) -> Claims:
    """No point has a higher density than the mean."""
    yield at_most("log_density", fit.log_density, fit.refit(y=problem.raw.mean[None]).log_density)


@relation("mvn.order-of-variables-does-not-matter")
def order_of_variables_does_not_matter(fit: Fit, problem: Data) -> Claims:
    """Reversing the variables changes nothing."""
    raw = problem.raw
    yield from fit.unchanged_in(
        fit.refit(y=raw.y[:, ::-1], mean=raw.mean[::-1], sigma=raw.sigma[::-1, ::-1])
    )


@relation("mvn.units-enter-by-the-jacobian")
def units_enter_by_the_jacobian(fit: Fit, problem: Data) -> Claims:
    """Rescaling d variables by c lowers the log density by d log(c)."""
    raw, c = problem.raw, 2.0 ** problem.pick((10, -10, 3))
    rescaled = fit.refit(y=raw.y * c, mean=raw.mean * c, sigma=raw.sigma * c * c)
    yield equal(
        "log_density",
        rescaled.log_density,
        fit.log_density - log(problem.number(c)) * len(raw.mean),
    )


@conduct("mvn.infinite-y-is-not-fitted", **NON_FINITE)
def infinite_y_is_not_fitted(fit: Fit, problem: Data) -> Claims:
    """A point at infinity has a density of 0, unless it draws NaN, a warning or a refusal."""
    y, row = problem.raw.y.copy(), problem.pick(range(problem.rows))
    y[row, -1] = np.inf
    attempt = fit.attempt(y=y)
    for name, limit in (("log_density", -np.inf), ("density", 0)):
        given = attempt.values.get(name, y[:, 0] * np.nan)[row]
        right = attempt.warnings or given == limit or np.isnan(given)
        yield holds(right, f"with y = inf in row {row + 1}, its {name} is {given}", attempt.problem)
