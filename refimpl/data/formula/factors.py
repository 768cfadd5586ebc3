"""Makes factors of other values, holds new data to their levels, and codes them as columns."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from refimpl.data.formula.arithmetic import floats
from refimpl.data.formula.columns import level_label
from refimpl.data.formula.values import (
    Array,
    Factor,
    Numbers,
    Value,
    is_numeral,
    row_name,
    single_column,
)
from refimpl.spec.errors import InputError, unknown

MAX_POLY_LEVELS = 95  # as in R
# Text with this many different numerals, and few other words, is a damaged column of numbers.
_MANY_NUMERALS = 10
_NUMERALS_PER_WORD = 4


def as_factor(value: Value) -> Factor:
    """Numbers become levels in increasing order; those that print alike are one level."""
    value = single_column(value)
    if isinstance(value, Factor):
        return value
    known = ~value.undefined
    if value.is_logical:
        return Factor(np.where(known, value.values, -1), ("FALSE", "TRUE"))
    distinct, places = _distinct(value.values[known])
    codes = np.full(len(value), -1)
    codes[known] = places
    labels = _labels(replace(Numbers.complete(distinct), unit=value.unit))
    return Factor(codes, labels).with_levels(labels)


def _distinct(values: Array) -> tuple[Array, Array]:
    whole = values.dtype == np.int64 and len(values)
    if whole and int(values.max()) - int(values.min()) < len(values):  # Counting needs no sort.
        shifted = values - values.min()
        occurs = np.bincount(shifted) > 0
        return np.flatnonzero(occurs) + values.min(), (np.cumsum(occurs) - 1)[shifted]
    return np.unique(values, return_inverse=True)


def _labels(numbers: Numbers) -> tuple[str, ...]:
    if numbers.unit is None or numbers.not_finite.any():
        return tuple(map(level_label, numbers.values.tolist()))
    ticks = np.floor(floats(numbers.values)).astype(np.int64)
    moments = ticks.astype("M8[D]" if numbers.unit == "dates" else "M8[s]")
    return tuple(str(moment).removesuffix("T00:00:00").replace("T", " ") for moment in moments)


def extended(factor: Factor, levels: Sequence[str]) -> Factor:
    """Recode so that `levels` come first, and any others after them."""
    return factor.with_levels([*levels, *factor.levels])


def confined(label: str, factor: Factor, levels: Sequence[str]) -> Factor:
    """Recode to exactly `levels`, refusing any other value."""
    recoded = factor.with_levels(levels)
    for row in np.flatnonzero(recoded.missing & ~factor.missing)[:1]:
        listed = ", ".join(levels[:20]) + (", ..." if len(levels) > 20 else "")
        new = factor.levels[factor.codes[row]]
        raise InputError(f"{label} has the new level {new!r}; the model was fitted with {listed}")
    return recoded


def refuse_stray_words(label: str, text: Factor, rows: Array) -> None:
    """One "n/a" makes a file reader take a column of numbers for text. `text` is at `rows`."""
    is_word = [not is_numeral(level) for level in text.levels]
    n_words = sum(is_word)
    if n_words and len(is_word) - n_words >= max(_MANY_NUMERALS, _NUMERALS_PER_WORD * n_words):
        place = int(text.spread(is_word, False, bool).argmax())
        raise InputError(
            f"{label} mixes numbers and words: {text.levels[text.codes[place]]!r} is in "
            f"{row_name(rows[place])}; if these are categories, write factor({label})"
        )


# ---- Contrasts. Each column is the end of its name, and its value at each level.

ContrastColumns = Iterator[tuple[str, Array]]


def indicators(levels: Sequence[str]) -> ContrastColumns:
    return zip(levels, np.eye(len(levels), dtype=np.int8), strict=True)


def _treatment(levels: Sequence[str]) -> ContrastColumns:
    return zip(levels[1:], np.eye(len(levels), dtype=np.int8)[1:], strict=True)


def _sum(levels: Sequence[str]) -> ContrastColumns:
    identity = np.eye(len(levels), dtype=np.int8)
    return ((str(k + 1), row - identity[-1]) for k, row in enumerate(identity[:-1]))


def _helmert(levels: Sequence[str]) -> ContrastColumns:
    codes = np.arange(len(levels))
    return ((str(k), k * (codes == k) - (codes < k)) for k in range(1, len(levels)))


def _poly(levels: Sequence[str]) -> ContrastColumns:
    """The discrete Chebyshev polynomials, from their recurrence in rationals, with unit norm."""
    n = len(levels)
    if n > MAX_POLY_LEVELS:
        raise InputError(f"polynomial contrasts allow {MAX_POLY_LEVELS} levels, but there are {n}")
    x = np.array([Fraction(2 * i + 1 - n, 2) for i in range(n)])
    previous, current = np.ones(n, object), x
    for k in range(1, n):
        squared_norm = current @ current
        unit = [math.sqrt(p * p / squared_norm) * (-1 if p < 0 else 1) for p in current]
        yield {1: ".L", 2: ".Q", 3: ".C"}.get(k, f"^{k}"), np.array(unit)
        step = Fraction(k * k * (n * n - k * k), 4 * (4 * k * k - 1))
        previous, current = current, x * current - step * previous


CONTRASTS: dict[str, Callable[[Sequence[str]], ContrastColumns]] = {
    "treatment": _treatment,
    "sum": _sum,
    "helmert": _helmert,
    "poly": _poly,
}


def contrast_named(spelling: object) -> str:
    name = str(spelling).removeprefix("contr.")
    if name not in CONTRASTS:
        raise InputError(unknown("contrast", name, CONTRASTS))
    return name
