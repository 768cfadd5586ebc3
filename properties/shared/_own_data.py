"""For checks that build their own data, and take little from the generated example."""

from typing import Any

import numpy as np

from refimpl.vocabulary import (
    Data,
    problems,
)

ORDINARY = problems(ordinary=True, max_rows=200)
TWICE: dict[str, Any] = {"over": ORDINARY, "max_examples": 2}
ONCE: dict[str, Any] = {"over": ORDINARY, "max_examples": 1}


def lengthened(problem: Data, rows: int) -> dict[str, Any]:
    """Its arrays, with the rows repeated in turn."""
    return dict(problem.raw.take(np.arange(rows) % problem.rows).by_row())


def in_double_precision(problem: Data) -> bool:
    return bool(problem.raw.y.dtype == np.float64)
