"""The multivariate normal density."""

from refimpl.vocabulary import Claims, Data, Fit, at_most, equal, exp, identity, log, relation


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
