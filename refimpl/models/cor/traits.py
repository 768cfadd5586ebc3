"""Pairs of columns to correlate, with ties and near ties."""

from typing import Any

import numpy as np
from hypothesis import strategies as st

from refimpl.judge import plain
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Capabilities, drafted, nearly_tie
from refimpl.models.cor.spec import METHODS, CorrelationProblem
from refimpl.spec.problem import Problem
from refimpl.spec.regression import ALTERNATIVES


@st.composite
def correlation_problems(
    draw: st.DrawFn, regime: str, capabilities: Capabilities, seed: int = 0
) -> Problem:
    draft = drafted(draw, regime, Capabilities(frozenset(), 1, capabilities.precision), seed)
    y = draft.response()
    x = draft.X[:, 0] if draft.X.size else np.arange(len(y), dtype=np.float64)
    if regime == "plain" and draft.choose([False, True]):
        y = np.round(y / 4)  # ties
    if (
        regime == "uniform units"
        and capabilities.precision == "float64"
        and draft.choose([True, False])
    ):
        unit = draft.choose([1e100, 1e-100])  # products of sums of squares leave the range
        x, y = x / draft.y_unit * unit, y / draft.y_unit * unit
    choices: dict[str, Any] = {"method": METHODS, "alternative": ("two.sided", *ALTERNATIVES)}
    if draft.every_option:
        choices = {"method": METHODS[1:], "alternative": ALTERNATIVES[1:]}
    if regime == "long, with every option":  # ranks without ties have a shortcut, which overflows
        x, y = (np.resize(v, 17_000) + draft.rng.uniform(size=17_000) for v in (x, y))
    if regime == "every option" and draft.choose([True, False]):
        nearly_tie(x, capabilities.precision)
    return CorrelationProblem(
        x, y, **{k: draft.choose(v) for k, v in choices.items() if k in capabilities.options}
    )


PROBES = Probes(
    [CorrelationProblem(plain.A, plain.Y), CorrelationProblem(plain.A, plain.Y, "spearman")]
)
