"""For checks that build their own data, and take little from the generated example."""

from typing import Any

import numpy as np

from refimpl.vocabulary import Claims, Data, Fit, problems

ORDINARY = problems(ordinary=True, max_rows=200)
TWICE: dict[str, Any] = {"over": ORDINARY, "max_examples": 2}
ONCE: dict[str, Any] = {"over": ORDINARY, "max_examples": 1}


def exact_with(fit: Fit, **changes: Any) -> Claims:
    """Nothing for a problem that cannot be judged, which would excuse the others of its check."""
    trial = fit.attempt(**changes)
    if trial.answer.unsupported or trial.excused or (trial.refused and not trial.truth.ordinary):
        return
    if trial.truth.first_order:
        yield from fit.refit(**changes).exact_throughout()


def lengthened(problem: Data, rows: int) -> dict[str, Any]:
    """Its arrays, with the rows repeated in turn."""
    longer = problem.raw.take(np.arange(rows) % problem.rows)
    return {name: array for name, array in longer.arrays().items() if name not in longer.apart}


def in_double_precision(problem: Data) -> bool:
    return bool(problem.raw.y.dtype == np.float64)
