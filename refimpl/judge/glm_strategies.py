"""Responses for GLMs, on the designs of the linear model's regimes."""

import numpy as np
from hypothesis import strategies as st

from refimpl.contract.problem import Array, GlmProblem, Problem
from refimpl.judge.strategies import Reach, Sketch, sketched
from refimpl.models.generalised.links import LINKS

# The usual pairs are listed more than once, so that they are drawn more often.
DISTRIBUTIONS = (
    *[("poisson", "log"), ("binomial", "logit")] * 4,
    *[("gamma", "log"), ("gaussian", "identity"), ("binomial", "probit"), ("gaussian", "log")] * 2,
    *[("binomial", link) for link in ("cloglog", "log")],
    *[("poisson", link) for link in ("identity", "sqrt")],
    *[("gamma", link) for link in ("inverse", "identity")],
    *[("inverse_gaussian", link) for link in ("1/mu^2", "log", "inverse")],
    ("gaussian", "inverse"), ("quasipoisson", "log"), ("quasibinomial", "logit"),
)  # fmt: skip
_TYPICAL_MEANS: dict[str, tuple[float, ...]] = {"binomial": (0.4, 0.25), "poisson": (4, 30, 1500)}
_UNBOUNDED = ("logit", "probit", "cloglog", "log")
# Ranges of the linear predictor that take the means through several decades.
_STEEP = {"logit": 9, "probit": 4, "cloglog": 2.5, "log": 5}


@st.composite
def glm_problems(draw: st.DrawFn, regime: str, reach: Reach, seed: int = 0) -> Problem:
    family, link = draw(st.sampled_from(reach.distributions))
    kind = family.removeprefix("quasi")
    # Few binary rows are usually separated.
    row_factor = 4 if kind == "binomial" else 1
    # A rare pair has too few examples to meet weights and an offset by chance.
    every_option = DISTRIBUTIONS.count((family, link)) == 1 and draw(st.booleans())
    sketch = sketched(draw, regime, reach, seed, row_factor, every_option)
    rng, n = sketch.rng, len(sketch.X)
    free = (link in _UNBOUNDED and (kind, link) != ("binomial", "log")) or (kind, link) == (
        "gaussian",
        "identity",
    )
    sketch.intercept |= not free
    signal = sketch.linear_signal()
    signal *= min(sketch.signal, 1) / (np.abs(signal).max() or 1)

    typical: float = sketch.choose(_TYPICAL_MEANS.get(kind, (2, 50)))
    if kind == "poisson" and regime == "near perfect":
        typical = sketch.power(5, 11)
    centre = LINKS[link].forward(np.array([typical * 1.0]))[0] * sketch.intercept
    eta = centre + signal * sketch.choose([1, 1.5]) if free else centre * (1 + 0.4 * signal)
    if free and link != "identity" and regime in ("far row", "patterns"):
        eta = centre + signal * _STEEP[link]
    offset = None
    if sketch.uses("offset"):
        offset = rng.uniform(-0.8, 0.8, n).round(1) * (1 if free else abs(centre) / 10)
        eta = eta + offset
    y, weights = _response(sketch, family, LINKS[link].mean(eta).mu, regime == "near perfect")
    if kind not in ("binomial", "poisson") and sketch.intercept and offset is None:
        y = y * sketch.y_unit ** sketch.choose([1 / 2, 1])
    elif (
        kind == "poisson"
        and regime == "uneven weights"
        and weights is not None
        and link == "log"
        and sketch.intercept
    ):
        exposure = sketch.choose([1e6, 1e3]) * rng.integers(1, 4, n)  # rates, weighted by exposure
        y, weights = y / exposure, exposure
    return GlmProblem(sketch.X, y, family, link, weights, offset, sketch.intercept)


def _response(sketch: Sketch, family: str, mu: Array, close: bool) -> tuple[Array, Array | None]:
    """A close fit has many trials in each row, or a small dispersion."""
    rng, weights, kind = sketch.rng, sketch.weights, family.removeprefix("quasi")
    if kind == "binomial":
        if close and "weights" in sketch.reach.options:
            weights = rng.integers(1, 6, len(mu)) * sketch.power(2, 6)
        grouped = weights is not None and not (weights % 1).any() and weights.max() < 1e7
        # A weight may as well count copies of one outcome.
        grouped &= close or sketch.choose([False, True])
        trials = np.maximum(weights, 1) if weights is not None and grouped else np.ones(len(mu))
        return rng.binomial(trials.astype(np.int64), mu) / trials, weights
    if kind == "poisson":
        if family != kind:  # more or less dispersed than a Poisson
            dispersion = sketch.choose([1, 4, 0.25])
            return rng.poisson(mu / dispersion) * float(dispersion), weights
        return rng.poisson(mu) * 1.0, weights
    spread = 1 / sketch.power(2, 4) if close else sketch.choose([0.3, 0.1, 0.3, 0.6])
    if kind == "gaussian":  # noise that keeps a positive mean's responses positive
        scale = np.abs(mu).min() + np.abs(mu).mean() / 10 or 1
        return mu + spread / 2 * scale * rng.uniform(-1, 1, len(mu)), weights
    return mu * rng.gamma(spread**-2, spread**2, len(mu)), weights
