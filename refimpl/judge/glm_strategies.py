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


@st.composite
def glm_problems(draw: st.DrawFn, regime: str, reach: Reach, seed: int = 0) -> Problem:
    family, link = draw(st.sampled_from(reach.distributions))
    kind = family.removeprefix("quasi")
    # Few binary rows are usually separated.
    sketch = sketched(draw, regime, reach, seed, row_factor=4 if kind == "binomial" else 1)
    rng, n = sketch.rng, len(sketch.X)
    free = (link in _UNBOUNDED and (kind, link) != ("binomial", "log")) or (kind, link) == (
        "gaussian",
        "identity",
    )
    sketch.intercept |= not free
    signal = sketch.linear_signal()
    signal *= min(sketch.signal, 1) / (np.abs(signal).max() or 1)

    typical = _TYPICAL_MEANS.get(kind, (2, 50))
    centre = LINKS[link].forward(np.array([sketch.choose(typical) * 1.0]))[0] * sketch.intercept
    eta = centre + signal * sketch.choose([1, 1.5]) if free else centre * (1 + 0.4 * signal)
    offset = None
    if "offset" in reach.options and free and sketch.choose([False, False, True]):
        offset = rng.uniform(-0.8, 0.8, n).round(1)
        eta = eta + offset
    y, weights = _response(sketch, kind, LINKS[link].mean(eta).mu)
    if kind not in ("binomial", "poisson") and sketch.intercept and offset is None:
        y = y * sketch.y_unit ** (1 / 2)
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


def _response(sketch: Sketch, kind: str, mu: Array) -> tuple[Array, Array | None]:
    rng, weights = sketch.rng, sketch.weights
    if kind == "binomial":
        grouped = weights is not None and not (weights % 1).any() and weights.max() < 1000
        trials = np.maximum(weights, 1) if weights is not None and grouped else np.ones(len(mu))
        return rng.binomial(trials.astype(np.int64), mu) / trials, weights
    if kind == "poisson":
        return rng.poisson(mu) * 1.0, weights
    spread = sketch.choose([0.3, 0.1])
    if kind == "gaussian":  # noise that keeps a positive mean's responses positive
        scale = np.abs(mu).min() + np.abs(mu).mean() / 10 or 1
        return mu + spread / 2 * scale * rng.uniform(-1, 1, len(mu)), weights
    return mu * rng.gamma(spread**-2, spread**2, len(mu)), weights
