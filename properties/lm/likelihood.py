"""The Gaussian likelihood and the information criteria."""

import math

from refimpl.vocabulary import (
    Claims,
    Data,
    Fit,
    assume,
    equal,
    identity,
    log,
)

LOG_TWO_PI = math.log(2 * math.pi)


def assume_r_likelihood(problem: Data) -> None:
    assume(problem.follows("likelihood_variance", "n") and not problem.definitions.frequencies)


@identity("lm.log-lik-sums-normal-densities")
def log_lik_sums_normal_densities(fit: Fit, problem: Data) -> Claims:
    """The log-likelihood sums each residual's log density, with variance RSS / (n w)."""
    assume_r_likelihood(problem)
    rows = problem.weighted_rows
    variances = problem.total(fit.residuals**2) / len(rows) / problem.weights[rows]
    densities = -(LOG_TWO_PI + log(variances) + fit.residuals[rows] ** 2 / variances) / 2
    yield equal("log_lik", fit.log_lik, densities.sum())


@identity("lm.log-lik-in-closed-form")
def log_lik_in_closed_form(fit: Fit, problem: Data) -> Claims:
    """logLik = (sum(log w) - n (log(2 pi RSS / n) + 1)) / 2."""
    assume_r_likelihood(problem)
    n, log_weights = len(problem.weighted_rows), log(problem.weights[problem.weighted_rows]).sum()
    yield equal("log_lik", fit.log_lik, (log_weights - n * (log(fit.rss / n) + LOG_TWO_PI + 1)) / 2)


@identity("lm.aic-penalty")
@identity("glm.aic-penalty")
def aic_penalty(fit: Fit, problem: Data) -> Claims:
    """AIC = -2 logLik + 2 k, where k counts an estimated variance or dispersion."""
    yield equal("aic", fit.aic, 2 * problem.definitions.parameters - 2 * fit.log_lik)


@identity("lm.bic-penalty")
@identity("glm.bic-penalty")
def bic_penalty(fit: Fit, problem: Data) -> Claims:
    """BIC = -2 logLik + log(n) k."""
    counts = problem.definitions
    yield equal("bic", fit.bic, log(problem.number(counts.n)) * counts.parameters - 2 * fit.log_lik)


@identity("lm.extract-aic-drops-a-constant")
def extract_aic_drops_a_constant(fit: Fit, problem: Data) -> Claims:
    """extractAIC = n log(RSS / n) + 2 p, which is AIC less a constant."""
    counts = problem.definitions
    yield equal(
        "extract_aic", fit.extract_aic, log(fit.rss / counts.n) * counts.n + 2 * counts.rank
    )
