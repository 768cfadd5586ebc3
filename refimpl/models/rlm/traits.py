"""Regression problems with outliers on every part of each psi function."""

from collections.abc import Iterator

import numpy as np

from refimpl.judge import designs, plain, responses
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Capabilities, Draft, Space, Span, Trait, setting
from refimpl.models.rlm.spec import DEFAULT_TUNING, RlmProblem
from refimpl.spec.problem import Problem

PSI = setting("psi", list(DEFAULT_TUNING))
CONTAMINATION = Trait("outliers", 0.8, {"outliers": Span(0.01, 0.15)}, 0)
# These leave a MAD of zero, and so no M-estimate to judge by.
_LEFT_OUT = (designs.ALIASING, responses.FORM, responses.ZERO_WEIGHTS, responses.COPIES)


def _problem(draft: Draft) -> Problem:
    # With few rows for each coefficient, the MAD tends to zero.
    (X, y, weights, intercept), rng = responses.table(draft, rows_per_column=3), draft.rng
    # Whole-number errors alone could put most rows on one plane.
    unit = draft.milder((draft[responses.NOISE] or 1e-3) * draft[responses.Y_UNITS])
    y = y + unit * rng.normal(size=len(y)).round(2)
    rows = rng.permutation(len(y))[: int(np.ceil(draft[CONTAMINATION] * len(y)))]
    y[rows] += unit * rng.choice([-40, -9, -5, 6, 12, 25, 200], len(rows))
    return RlmProblem(X, y, draft[PSI], weights, intercept)


_TRAITS = (*responses.REGRESSION, *responses.WEIGHTING, responses.INTERCEPT, PSI, CONTAMINATION)
SPACE = Space(
    _problem, [t for t in _TRAITS if t not in _LEFT_OUT], max_rows=5000, max_predictors=40
)


def _stopping_probes(capabilities: Capabilities) -> Iterator[Problem]:
    for X, signal, noise, _ in plain.stopping_designs(capabilities.max_predictors):
        for psi in DEFAULT_TUNING:
            yield RlmProblem(X, 4 * (signal + noise), psi)


_WOBBLE = np.array([1, -1.1, -0.9, 1.2, 0.8, -1, -1.3, 1.1])
PROBES = Probes(
    [
        # Their coefficients do not depend on the scale, so one convention cannot hide another.
        RlmProblem(plain.A[:, None], plain.A + _WOBBLE),
        RlmProblem(plain.A[:, None], plain.A + _WOBBLE + 40 * (plain.A == 4), "hampel"),
        RlmProblem(np.append(plain.A, [5, 5])[:, None], np.append(plain.A + _WOBBLE, [25, -15])),
    ],
    stopping=_stopping_probes,
)
