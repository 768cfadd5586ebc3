"""The R functions that make and change factors. `functions.py` gives them their names."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from refimpl.data.formula.arguments import (
    FALSE,
    THREE,
    TRUE,
    CallContext,
    finite_values,
    flag_of,
    word_of,
    words_of,
)
from refimpl.data.formula.arithmetic import alike, floats
from refimpl.data.formula.contrasts import contrast_named
from refimpl.data.formula.factors import as_factor, confined, extended
from refimpl.data.formula.operators import whole_number
from refimpl.data.formula.values import Array, Factor, Numbers, Value, numeric
from refimpl.display.numbers import short_numeral
from refimpl.spec.errors import InputError, unknown

MAX_INTERVALS = 2_000


def factor_of(
    context: CallContext,
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    *,
    ordered: Value | None = None,
) -> Factor:
    factor = as_factor(x).without_unused()
    if levels is None:
        known = context.learn(lambda: factor.levels)
        factor = (
            extended(factor, known) if labels is None else confined("its argument", factor, known)
        )
    elif len(set(chosen := words_of(levels))) < len(chosen):
        raise InputError("a level is listed twice")
    else:
        factor = factor.with_levels(chosen)
    if labels is not None:
        factor = _relabelled(factor, words_of(labels))
    return Factor(
        factor.codes, factor.levels, factor.ordered if ordered is None else flag_of(ordered)
    )


def _relabelled(factor: Factor, labels: Sequence[str]) -> Factor:
    if len(labels) != len(factor.levels):
        raise InputError(f"there are {len(labels)} labels for {len(factor.levels)} levels")
    return replace(factor, levels=tuple(labels)).with_levels(list(dict.fromkeys(labels)))


def to_factor(context: CallContext, x: Value) -> Factor:
    return x if isinstance(x, Factor) and not x.is_text else factor_of(context, x)


def relevel(context: CallContext, x: Value, ref: Value) -> Value:
    factor = to_factor(context, x)
    if factor.ordered:
        raise InputError("an ordered factor has no reference level")
    if context.in_batch:  # It may lack that level. Batches are joined by label, so order is moot.
        return factor
    if isinstance(ref, Numbers):
        if not 1 <= (position := whole_number(ref)) <= len(factor.levels):
            raise InputError(
                f"ref = {position} is not a position among {len(factor.levels)} levels"
            )
        return extended(factor, [factor.levels[position - 1]])
    if (level := word_of(ref)) not in factor.levels:
        raise InputError(unknown("level", level, factor.levels))
    return extended(factor, [level])


def with_contrast(context: CallContext, object: Value, contr: Value | None = None) -> Value:
    contrast = None if contr is None else contrast_named(word_of(contr))
    return replace(to_factor(context, object), contrast=contrast)


def cut(
    context: CallContext,
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value = FALSE,
    right: Value = TRUE,
    dig_lab: Value = THREE,
    ordered_result: Value = FALSE,
) -> Value:
    numbers = numeric(x)
    ends = context.learn(lambda: _breaks(numbers, numeric(breaks)))
    closed_right, closed_outside = flag_of(right), flag_of(include_lowest)
    values, ends = alike([np.where(numbers.undefined, False, numbers.values), ends])
    codes = np.searchsorted(ends, values, "left" if closed_right else "right") - 1
    if closed_outside:
        outer, code = (ends[0], 0) if closed_right else (ends[-1], len(ends) - 2)
        codes[values == outer] = code
    codes[numbers.undefined | (codes == len(ends) - 1)] = -1
    if isinstance(labels, Numbers) and labels.is_logical and not flag_of(labels):
        return Numbers(codes + 1, codes < 0)
    intervals = _intervals(floats(ends), whole_number(dig_lab), closed_right, closed_outside)
    factor = Factor(codes, intervals, flag_of(ordered_result))
    return factor if labels is None else _relabelled(factor, words_of(labels))


def _breaks(x: Numbers, breaks: Numbers) -> Array:
    if len(breaks) != 1:
        ends = np.sort(breaks.values[~breaks.undefined])
    elif not 2 <= (n_intervals := whole_number(breaks)) <= MAX_INTERVALS:
        raise InputError(f"the number of intervals must be from 2 to {MAX_INTERVALS:,}")
    else:
        values = finite_values(x)
        low, high = values.min(), values.max()
        # The outer ends move out by 0.1% of the range, so that they hold the extremes.
        ends = np.linspace(low, high, n_intervals + 1)
        ends[[0, -1]] = low - (high - low) / 1000, high + (high - low) / 1000
    if len(ends) < 2 or not (ends[:-1] < ends[1:]).all():
        raise InputError("the breaks are not distinct")
    return ends


def _intervals(
    ends: Array, digits: int, closed_right: bool, closed_outside: bool
) -> tuple[str, ...]:
    for shown in range(max(1, min(digits, 17)), 18):
        numerals = [short_numeral(end, shown) for end in ends]
        if len(set(numerals)) == len(numerals):
            break
    numerals = [" Inf" if end == "Inf" else end for end in numerals]  # R pads it as wide as -Inf.
    labels = [f"({a},{b}]" if closed_right else f"[{a},{b})" for a, b in pairwise(numerals)]
    if closed_outside:
        outer = 0 if closed_right else -1
        labels[outer] = f"[{labels[outer][1:-1]}]"
    return tuple(labels)
