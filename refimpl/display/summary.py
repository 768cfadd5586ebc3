"""What the printouts of several models share, laid out as in R."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from refimpl.display import numbers
from refimpl.display.table import named_vector, starred

DIGITS = 4


class Text(str):
    """A string that shows as itself at the prompt."""

    def __repr__(self) -> str:
        return str(self)


def coefficient_table(names: Sequence[str], inference: Any, aliased: Any, letter: str) -> list[str]:
    """R's `coeftest`, which shows a digit more than `summary` does, and no aliased terms.

    `inference` has coef, se, statistic and p_value; `letter` is the test's, t or z.
    """
    kept = np.flatnonzero(~aliased).tolist()
    cells = _test_cells(inference, letter, DIGITS + 1)
    shown = {title: [texts[j] for j in kept] for title, texts in cells.items()}
    return starred([names[j] for j in kept], shown, inference.p_value[kept])


def _test_cells(inference: Any, letter: str, digits: int) -> dict[str, list[str]]:
    count = len(inference.coef)
    pair = numbers.estimates([*inference.coef.tolist(), *inference.se.tolist()], digits)
    return {
        "Estimate": pair[:count],
        "Std. Error": pair[count:],
        f"{letter} value": numbers.statistics(inference.statistic.tolist(), digits),
        f"Pr(>|{letter}|)": numbers.p_values(inference.p_value.tolist(), digits - 1),
    }


def with_na(texts: Sequence[str], aliased: Any) -> list[str]:
    return ["NA" if gone else text for text, gone in zip(texts, aliased, strict=True)]


def coefficients(fit: Any, letter: str) -> list[str]:
    if not fit.names:
        return ["No Coefficients"]
    count = int(fit.aliased.sum())
    title = "Coefficients:" + f" ({count} not defined because of singularities)" * bool(count)
    cells = {
        k: with_na(texts, fit.aliased) for k, texts in _test_cells(fit, letter, DIGITS).items()
    }
    return [title, *starred(fit.names, cells, fit.p_value)]


def missingness(dropped: int) -> list[str]:
    note = f"  ({dropped} observation{'s' * (dropped > 1)} deleted due to missingness)"
    return [note] if dropped else []


def call_lines(fit: Any) -> list[str]:
    return ["", "Call:", fit.source.call, ""]


def brief_coefficients(fit: Any) -> list[str]:
    texts = with_na(numbers.column(fit.coef.tolist(), DIGITS), fit.aliased)
    if not texts:
        return ["No coefficients"]
    return ["Coefficients:", *named_vector(fit.names, texts, gap=2)]
