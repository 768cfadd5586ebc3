"""Responses for GLMs, on the designs of the linear model's regimes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st
from scipy import special

from refimpl.judge import plain
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Capabilities, Draft, drafted
from refimpl.judge.trial import Trial
from refimpl.models.glm.links import LINKS
from refimpl.models.glm.spec import GlmProblem
from refimpl.models.lm.traits import refuses_zero_weights
from refimpl.spec.problem import Array, Problem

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
def glm_problems(
    draw: st.DrawFn, regime: str, capabilities: Capabilities, seed: int = 0
) -> Problem:
    family, link = draw(st.sampled_from(capabilities.variants))
    kind = family.removeprefix("quasi")
    # Few binary rows are usually separated.
    row_factor = 4 if kind == "binomial" else 1
    # A rare pair has too few examples to meet weights and an offset by chance.
    every_option = DISTRIBUTIONS.count((family, link)) == 1 and draw(st.booleans())
    draft = drafted(draw, regime, capabilities, seed, row_factor, every_option)
    rng, n = draft.rng, len(draft.X)
    free = (link in _UNBOUNDED and (kind, link) != ("binomial", "log")) or (kind, link) == (
        "gaussian",
        "identity",
    )
    draft.intercept |= not free
    signal = draft.linear_signal()
    signal *= min(draft.signal, 1) / (np.abs(signal).max() or 1)

    typical: float = draft.choose(_TYPICAL_MEANS.get(kind, (2, 50)))
    if kind == "poisson" and regime == "near perfect":
        typical = draft.power(5, 11)
    centre = LINKS[link].forward(np.array([typical * 1.0]))[0] * draft.intercept
    eta = centre + signal * draft.choose([1, 1.5]) if free else centre * (1 + 0.4 * signal)
    if free and link != "identity" and regime in ("far row", "patterns"):
        eta = centre + signal * _STEEP[link]
    offset = None
    if draft.uses("offset"):
        offset = rng.uniform(-0.8, 0.8, n).round(1) * (1 if free else abs(centre) / 10)
        eta = eta + offset
    y, weights = _response(draft, family, LINKS[link].mean(eta).mu, regime == "near perfect")
    if kind not in ("binomial", "poisson") and draft.intercept and offset is None:
        y = y * draft.y_unit ** draft.choose([1 / 2, 1])
    elif (
        kind == "poisson"
        and regime == "uneven weights"
        and weights is not None
        and link == "log"
        and draft.intercept
    ):
        exposure = draft.choose([1e6, 1e3]) * rng.integers(1, 4, n)  # rates, weighted by exposure
        y, weights = y / exposure, exposure
    return GlmProblem(draft.X, y, family, link, weights, offset, draft.intercept)


def _response(draft: Draft, family: str, mu: Array, close: bool) -> tuple[Array, Array | None]:
    """A close fit has many trials in each row, or a small dispersion."""
    rng, weights, kind = draft.rng, draft.weights, family.removeprefix("quasi")
    if kind == "binomial":
        if close and "weights" in draft.capabilities.options:
            weights = rng.integers(1, 6, len(mu)) * draft.power(2, 6)
        grouped = weights is not None and not (weights % 1).any() and weights.max() < 1e7
        # A weight may as well count copies of one outcome.
        grouped &= close or draft.choose([False, True])
        trials = np.maximum(weights, 1) if weights is not None and grouped else np.ones(len(mu))
        return rng.binomial(trials.astype(np.int64), mu) / trials, weights
    if kind == "poisson":
        if family != kind:  # more or less dispersed than a Poisson
            dispersion = draft.choose([1, 4, 0.25])
            return rng.poisson(mu / dispersion) * float(dispersion), weights
        return rng.poisson(mu) * 1.0, weights
    spread = 1 / draft.power(2, 4) if close else draft.choose([0.3, 0.1, 0.3, 0.6])
    if kind == "gaussian":  # noise that keeps a positive mean's responses positive
        scale = np.abs(mu).min() + np.abs(mu).mean() / 10 or 1
        return mu + spread / 2 * scale * rng.uniform(-1, 1, len(mu)), weights
    return mu * rng.gamma(spread**-2, spread**2, len(mu)), weights


def _glm(family: str, link: str, **options: Any) -> GlmProblem:
    y = {"binomial": plain.OUTCOMES, "poisson": plain.COUNTS}.get(
        family.removeprefix("quasi"), plain.Y
    )
    return GlmProblem(
        **{"X": plain.A[:, None] / 4, "y": y, "family": family, "link": link} | options
    )


def _stopping_probes(capabilities: Capabilities) -> Iterator[Problem]:
    for X, signal, _, rng in plain.stopping_designs(capabilities.max_predictors):
        for family, link in dict.fromkeys(capabilities.variants):
            kind = family.removeprefix("quasi")
            low, high = LINKS[link].forward(
                np.array([0.25, 0.55] if kind == "binomial" else [3.0, 9])
            )
            mu = LINKS[link].mean(low + (high - low) * (1 + signal) / 2).mu
            if kind == "binomial":  # each row twice, so that a maximum exists under every link
                y = rng.binomial(1, np.tile(mu, 2)).astype(np.float64)
                yield GlmProblem(np.vstack([X, X]), y, family, link)
            else:
                drawn = rng.poisson(mu) if kind == "poisson" else mu * rng.gamma(16, 1 / 16, len(X))
                yield GlmProblem(X, np.asarray(drawn, np.float64), family, link)


def _evident_conventions(trials: Sequence[Trial]) -> dict[str, str]:
    """Tests go by the target's own statistics, since wrong standard errors would hide their kind."""
    tests = [
        (values["p_value"], 2 * special.ndtr(-np.abs(values["statistic"])))
        for trial in trials
        if {"statistic", "p_value"} <= (values := trial.answer.values).keys()
        and getattr(trial.problem, "family", "") in ("gaussian", "gamma")
    ]
    normal = tests and all(np.allclose(given, normal, 1e-6, 1e-12) for given, normal in tests)
    return refuses_zero_weights(trials) | ({"glm_test_distribution": "normal"} if normal else {})


PROBES = Probes(
    [
        *(
            _glm(*pair)
            for pair in (("poisson", "log"), ("binomial", "logit"), ("binomial", "probit"))
        ),
        *(
            _glm(*pair)
            for pair in (("gamma", "log"), ("gaussian", "identity"), ("gaussian", "log"))
        ),
        _glm("poisson", "log", weights=plain.WEIGHTS),
        _glm("gaussian", "identity", weights=plain.WEIGHTS),
        _glm("poisson", "log", weights=plain.SOME_ZERO),
        _glm("poisson", "log", intercept=False),
        _glm(
            "binomial", "logit", y=np.array([0, 2, 1, 0, 3, 1, 4, 3]) / 4, weights=np.full(8, 4.0)
        ),
    ],
    [(pair, _glm(*pair)) for pair in DISTRIBUTIONS],
    _stopping_probes,
    _evident_conventions,
)
