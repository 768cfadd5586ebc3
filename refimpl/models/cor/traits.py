"""Pairs of columns to correlate, with ties and near ties."""

import numpy as np

from refimpl.judge import designs, plain, responses
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Draft, Space, Span, Trait, setting
from refimpl.models.cor.spec import METHODS, CorrelationProblem
from refimpl.spec.problem import Problem
from refimpl.spec.regression import ALTERNATIVES

METHOD, ALTERNATIVE = setting("method", METHODS), setting("alternative", ALTERNATIVES, 0.4)
ALIKE = Trait("x and y of one kind", 0.3, {"x and y of one kind": Span(0.05, 0.99)})
# There the products of sums of squares leave the range.
EXTREME = Trait(
    "extreme units",
    0.04,
    {"both in huge units": Span(1e30, 1e110), "both in tiny units": Span(1e-30, 1e-110)},
    1.0,
)


def _problem(draft: Draft) -> Problem:
    X, y, _, _ = responses.table(draft)
    if draft[ALIKE]:  # y shares some of x's values, and has the others in another order
        shared = draft.rng.random(len(y)) < draft[ALIKE]
        y = np.where(shared, X[:, 0], draft.rng.permutation(X[:, 0]))
    unit = draft[EXTREME] if draft.capabilities.precision == "float64" else 1
    return CorrelationProblem(X[:, 0] * unit, y * unit, draft[METHOD], draft[ALTERNATIVE])


SPACE = Space(
    _problem,
    (
        *designs.SIZE,
        *designs.COLUMN,
        *responses.RESPONSE,
        *responses.ARRANGEMENT,
        METHOD,
        ALTERNATIVE,
        EXTREME,
        ALIKE,
    ),
    max_predictors=1,
    long_share=3,
)
PROBES = Probes(
    [CorrelationProblem(plain.A, plain.Y), CorrelationProblem(plain.A, plain.Y, "spearman")]
)
