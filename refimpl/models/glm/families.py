"""Exponential families, in any arithmetic, floats included."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from refimpl.exact.arithmetic import Number, log, log_gamma, square
from refimpl.exact.columns import Doubles
from refimpl.models.glm.links import Mean

if TYPE_CHECKING:
    from refimpl.models.glm.data import Totals


@dataclass(frozen=True)
class Family:
    name: str
    r_name: str
    default_link: str  # the canonical one
    # The slope over the variance, which the canonical link makes constant.
    canonical_gain: float
    variance: Callable[[Mean], Number]
    variance_slope: Callable[[Mean], Number]
    # The part of a row's log-likelihood that depends on the mean; and its largest value.
    kernel: Callable[[Number, Mean], Number]
    peak: Callable[[Number, Number, Number], Number]  # of y, and of whether it is 0 and whether 1
    # The log-likelihood of the saturated model, at a dispersion.
    saturated: Callable[["Totals", Number], Number] | None
    # Means lie strictly inside this range; responses may also lie at its ends if `closed`.
    range: tuple[float, float] = (0, math.inf)
    closed: bool = False
    estimates_dispersion: bool = True
    # The links under which the log-likelihood is concave, so that a maximum is the only one.
    concave: tuple[str, ...] = ()
    # The log of the number of ways to get the response: of y, the weight and the trials.
    log_count: Callable[[Number, Number, Number], Number] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)

    def starting_means(self, y: Doubles, weights: Doubles) -> Doubles:
        """R's `mustart`: the responses, moved inside the range where they may lie at its ends."""
        return (weights * y + 0.5) / (weights + 1) if self.range[1] == 1 else y + 0.1 * self.closed

    def error(self, y: Number, mean: Mean) -> Number:
        """y - mu."""
        return y * mean.rest - (1 - y) * mean.mu if self.range[1] == 1 else y - mean.mu


def _log_binomial_coefficient(y: Number, weight: Number, trials: Number) -> Number:
    ways = log_gamma(trials + 1) - log_gamma(trials * y + 1) - log_gamma(trials * (1 - y) + 1)
    return ways * weight / trials


def _gamma_saturated(totals: "Totals", dispersion: Number) -> Number:
    shape = 1 / dispersion
    per_weight = shape * log(shape) - shape - log_gamma(shape)
    return per_weight * totals.total_weight - totals.log_responses


def _inverse_gaussian_saturated(totals: "Totals", dispersion: Number) -> Number:
    per_weight = totals.log_two_pi + log(dispersion)
    return -(per_weight * totals.total_weight + 3 * totals.log_responses) / 2


BINOMIAL = Family(
    "binomial", "binomial", "logit", 1,
    variance=lambda m: m.mu * m.rest,
    variance_slope=lambda m: m.rest - m.mu,
    kernel=lambda y, m: y * log(m.mu) + (1 - y) * log(m.rest),
    peak=lambda y, zero, one: y * log(y + zero) + (1 - y) * log(1 - y + one),
    saturated=lambda totals, _: totals.log_counts,
    range=(0, 1), closed=True, estimates_dispersion=False,
    concave=("logit", "probit", "cloglog", "log", "identity"),
    log_count=_log_binomial_coefficient,
)  # fmt: skip
POISSON = Family(
    "poisson", "poisson", "log", 1,
    variance=lambda m: m.mu,
    variance_slope=lambda m: 1,
    kernel=lambda y, m: y * log(m.mu) - m.mu,
    peak=lambda y, zero, _: y * log(y + zero) - y,
    saturated=lambda totals, _: totals.log_counts,
    closed=True, estimates_dispersion=False, concave=("log", "identity", "sqrt"),
    log_count=lambda y, weight, _: -log_gamma(y + 1) * weight,
)  # fmt: skip
GAUSSIAN = Family(
    "gaussian", "gaussian", "identity", 1,
    variance=lambda m: 1,
    variance_slope=lambda m: 0,
    kernel=lambda y, m: -square(y - m.mu) / 2,
    peak=lambda *_: 0,
    saturated=lambda t, dispersion: (t.log_weights - (t.log_two_pi + log(dispersion)) * t.n) / 2,
    range=(-math.inf, math.inf), concave=("identity",),
)  # fmt: skip
GAMMA = Family(
    "gamma", "Gamma", "inverse", -1,
    variance=lambda m: m.mu**2,
    variance_slope=lambda m: 2 * m.mu,
    kernel=lambda y, m: log(y / m.mu) - y / m.mu,
    peak=lambda *_: -1,
    saturated=_gamma_saturated,
    concave=("inverse", "log", "1/mu^2"),
)  # fmt: skip
INVERSE_GAUSSIAN = Family(
    "inverse_gaussian", "inverse.gaussian", "1/mu^2", -0.5,
    variance=lambda m: m.mu**3,
    variance_slope=lambda m: 3 * m.mu**2,
    kernel=lambda y, m: -square(y / m.mu - 1) / (2 * y),
    peak=lambda *_: 0,
    saturated=_inverse_gaussian_saturated,
    concave=("1/mu^2", "inverse"),
)  # fmt: skip


def _quasi(family: Family) -> Family:
    name = f"quasi{family.name}"
    return replace(family, name=name, r_name=name, saturated=None, estimates_dispersion=True)


_LIKELIHOODS = (BINOMIAL, POISSON, GAUSSIAN, GAMMA, INVERSE_GAUSSIAN)
FAMILIES = {each.name: each for each in (*_LIKELIHOODS, _quasi(BINOMIAL), _quasi(POISSON))}


def _named(name: str) -> Family:
    return FAMILIES[name]
