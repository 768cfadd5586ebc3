"""Problems for the tests of assumptions: some meet them, and some break one."""

import numpy as np

from refimpl.judge import plain, responses
from refimpl.judge.probing import Probes
from refimpl.judge.traits import Draft, Space, Span, Trait
from refimpl.models.diagnostics.spec import DiagnosticsProblem
from refimpl.spec.problem import Problem

LAG = Trait(
    "a longer lag",
    0.7,
    {"a lag of a few rows": Span(2, 12), "a long lag": Span(12, 80)},
    1,
    (3, 1),
    needs="lag",
)
BEND = Trait("a bend", 0.2, {"a bend": Span(0.1, 10)}, 0)


def _problem(draft: Draft) -> Problem:
    X, y, _, _ = responses.table(draft, rows_per_column=2, least_columns=1)
    y = y + draft[BEND] * y.std() * np.linspace(-1, 1, len(y)) ** 2
    return DiagnosticsProblem(X, y, min(int(draft[LAG]), len(y) - 1))


# Libraries run the recursion row by row.
SPACE = Space(_problem, (*responses.REGRESSION, LAG, BEND), max_rows=3000, max_predictors=40)
PROBES = Probes([DiagnosticsProblem(plain.COLUMNS, plain.Y)])
