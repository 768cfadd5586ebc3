"""The R functions that a formula may call.

Each takes the `Site` of the call, then R's arguments, with `_` for the `.` in their names.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial, reduce
from itertools import pairwise
from typing import Any, TypeVar, cast

import numpy as np

from refimpl.contract.errors import InputError, unknown
from refimpl.formula.arithmetic import alike, calculate, floats, negated, packed, total
from refimpl.formula.columns import read_column
from refimpl.formula.contrasts import contrast_named
from refimpl.formula.factors import as_factor, confined, extended
from refimpl.formula.numerals import short_numeral
from refimpl.formula.operators import is_true, logical, operate, parsed_times, whole_number
from refimpl.formula.syntax import Call, Name
from refimpl.formula.values import (
    Array,
    Factor,
    Matrix,
    Numbers,
    Value,
    Vector,
    check_lengths,
    is_numeral,
    numeric,
    row_name,
    single_column,
)

T = TypeVar("T")
MAX_DEGREE = 100
MAX_INTERVALS = 2_000
_SECONDS_PER_DAY = 86_400


def constant(value: object) -> Vector:
    return read_column("a constant", [value])


TRUE, FALSE, ZERO, ONE, THREE = map(constant, (True, False, 0, 1, 3))


@dataclass(frozen=True)
class Site:
    call: Call
    learned: dict[str, Any]

    def learn(self, estimate: Callable[[], T]) -> T:
        """What `estimate` gave on the data of the fit, which new data must not change."""
        if self.call.text not in self.learned:
            self.learned[self.call.text] = estimate()
        return cast("T", self.learned[self.call.text])


def _flag(value: Value) -> bool:
    if not isinstance(value, Numbers) or len(value) != 1 or value.missing[0]:
        raise InputError("expected TRUE or FALSE")
    return bool(value.values[0])


def _words(value: Value) -> list[str]:
    words = as_factor(value)
    if words.missing.any():
        raise InputError("NA cannot be a level")
    return list(words.labels())


def _word(value: Value) -> str:
    if len(value) != 1:
        raise InputError(f"expected one value, but found {len(value)}")
    return _words(value)[0]


def _finite(x: Numbers) -> Array:
    """The values that are not NA, from which parameters are estimated."""
    values = floats(x.values)
    for row in np.flatnonzero(~np.isfinite(values) & ~x.missing)[:1]:
        raise InputError(f"its argument is {short_numeral(values[row], 1)} in {row_name(row)}")
    if x.missing.all():
        raise InputError("its argument has no values other than NA")
    return np.asarray(values[~x.missing])


# ---- Row by row


def _identity(site: Site, x: Value) -> Value:
    return x


def _negative(site: Site, x: Value) -> Value:
    x = numeric(x)
    return Numbers(negated(x.values), x.missing)


def _not(site: Site, x: Value) -> Value:
    x = logical(x)
    return Numbers(~x.values, x.missing)


def _in_floats(function: Callable[[Array], Array], site: Site, x: Value) -> Value:
    x = numeric(x)
    return Numbers(function(floats(x.values)), x.missing)


def _log(site: Site, x: Value, base: Value | None = None) -> Value:
    if base is None:
        return _in_floats(np.log, site, x)
    for common, function in ((2, np.log2), (10, np.log10)):
        if numeric(base).values.tolist() == [common]:
            return _in_floats(function, site, x)
    return operate("/", _log(site, x), _log(site, base))


def _abs(site: Site, x: Value) -> Value:
    return _ifelse(site, _is_negative(x), _negative(site, x), x)


def _sign(site: Site, x: Value) -> Value:
    x = numeric(x)
    if x.values.dtype.kind == "f":
        return _in_floats(np.sign, site, x)
    return operate("-", operate(">", x, ZERO), operate("<", x, ZERO))


def _is_negative(x: Value) -> Numbers:
    return Numbers.complete(is_true(operate("<", numeric(x), ZERO)))


def _to_whole(
    of_floats: Callable[[Array], Array], exactly: Callable[[Any], int], site: Site, x: Value
) -> Value:
    x = numeric(x)
    if x.values.dtype.kind == "f":
        return _in_floats(of_floats, site, x)
    return _each_finite(exactly, x)


def _round(site: Site, x: Value, digits: Value = ZERO) -> Value:
    places = max(-400, min(400, whole_number(digits)))
    if places == 0:
        return _to_whole(np.rint, round, site, x)
    if numeric(x).values.dtype.kind == "f":
        places = max(-300, places)
        return _each_finite(lambda number: round(number, places), numeric(x))
    return _each_finite(lambda number: round(Fraction(number), places), numeric(x))


def _each_finite(function: Callable[[Any], Any], x: Numbers) -> Numbers:
    pairs = zip(x.values.tolist(), x.not_finite, strict=True)
    return Numbers(packed([each if skip else function(each) for each, skip in pairs]), x.missing)


def _is_na(site: Site, x: Value) -> Value:
    x = single_column(x)
    return Numbers.complete(x.undefined if isinstance(x, Numbers) else x.missing)


def _ifelse(site: Site, test: Value, yes: Value, no: Value) -> Value:
    check_lengths([test, yes, no])
    test = logical(test)
    branches = [single_column(yes), single_column(no)]
    if any(isinstance(branch, Factor) and branch.is_text for branch in branches):
        labels = np.where(test.values, *(as_factor(branch).labels() for branch in branches))
        return read_column("the result", [*np.where(test.missing, np.array(None), labels)])
    a, b = map(numeric, branches)
    missing = test.missing | np.where(test.values, a.missing, b.missing)
    return Numbers(np.where(test.values, *alike([a.values, b.values])), missing)


def _extreme(symbol: str, site: Site, *values: Value) -> Value:
    def pick(a: Numbers, b: Numbers) -> Numbers:
        # NA and NaN win, so that they reach the result.
        first = is_true(operate(symbol, a, b)) | a.undefined
        return Numbers(np.where(first, *alike([a.values, b.values])), a.missing | b.missing)

    return reduce(pick, map(numeric, values))


# ---- Building and converting


def _concatenate(site: Site, *values: Value) -> Value:
    if any(isinstance(value, Factor) for value in values):
        return read_column("the result", [word for v in values for word in as_factor(v).labels()])
    parts = [numeric(value) for value in values]
    joined = np.concatenate([part.values for part in parts])
    return Numbers(joined, np.concatenate([part.missing for part in parts]), parts[0].unit)


def _cbind(site: Site, *values: Value) -> Value:
    check_lengths(values)
    rows = np.arange(next((len(value) for value in values if len(value) != 1), 1))
    columns = (numeric(value).take(rows % max(1, len(value))) for value in values)
    names = (
        keyword or (operand.name if isinstance(operand, Name) else "")
        for keyword, operand in zip(site.call.keywords, site.call.operands, strict=True)
    )
    return Matrix(tuple(columns), tuple(names))


def _as_numeric(site: Site, x: Value) -> Value:
    x = single_column(x)
    if isinstance(x, Numbers):
        return Numbers(x.values.astype(np.int64) if x.is_logical else x.values, x.missing)
    if not x.is_text:
        levels = x.levels
        x = confined("its argument", x, site.learn(lambda: levels))
        return Numbers(x.codes.astype(np.int64) + 1, x.missing)
    numbers = [float(level) if is_numeral(level) else math.nan for level in x.levels]
    return read_column("the result", x.spread(numbers, math.nan, np.float64))


def _as_integer(site: Site, x: Value) -> Value:
    return _each_finite(math.trunc, numeric(_as_numeric(site, x)))


def _as_character(site: Site, x: Value) -> Value:
    factor = as_factor(x)
    return Factor.of_text(factor.codes, factor.levels)


def _as_date(site: Site, x: Value) -> Value:
    x = single_column(x)
    if isinstance(x, Factor):
        return parsed_times(x, "dates")
    if x.unit == "times":
        x = operate("%/%", x, constant(_SECONDS_PER_DAY))
    return replace(x, unit="dates")


# ---- Factors


def _factor(
    site: Site,
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    *,
    ordered: Value | None = None,
) -> Factor:
    factor = as_factor(x).without_unused()
    if levels is None:
        known = site.learn(lambda: factor.levels)
        factor = (
            extended(factor, known) if labels is None else confined("its argument", factor, known)
        )
    elif len(set(chosen := _words(levels))) < len(chosen):
        raise InputError("a level is listed twice")
    else:
        factor = factor.with_levels(chosen)
    if labels is not None:
        factor = _relabelled(factor, _words(labels))
    return Factor(
        factor.codes, factor.levels, factor.ordered if ordered is None else _flag(ordered)
    )


def _relabelled(factor: Factor, labels: Sequence[str]) -> Factor:
    if len(labels) != len(factor.levels):
        raise InputError(f"there are {len(labels)} labels for {len(factor.levels)} levels")
    return replace(factor, levels=tuple(labels)).with_levels(list(dict.fromkeys(labels)))


def _as_factor(site: Site, x: Value) -> Factor:
    return x if isinstance(x, Factor) and not x.is_text else _factor(site, x)


def _relevel(site: Site, x: Value, ref: Value) -> Value:
    factor = _as_factor(site, x)
    if factor.ordered:
        raise InputError("an ordered factor has no reference level")
    if isinstance(ref, Numbers):
        if not 1 <= (position := whole_number(ref)) <= len(factor.levels):
            raise InputError(
                f"ref = {position} is not a position among {len(factor.levels)} levels"
            )
        return extended(factor, [factor.levels[position - 1]])
    if (level := _word(ref)) not in factor.levels:
        raise InputError(unknown("level", level, factor.levels))
    return extended(factor, [level])


def _with_contrast(site: Site, object: Value, contr: Value | None = None) -> Value:
    contrast = None if contr is None else contrast_named(_word(contr))
    return replace(_as_factor(site, object), contrast=contrast)


def _cut(
    site: Site,
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value = FALSE,
    right: Value = TRUE,
    dig_lab: Value = THREE,
    ordered_result: Value = FALSE,
) -> Value:
    numbers = numeric(x)
    ends = site.learn(lambda: _breaks(numbers, numeric(breaks)))
    closed_right, closed_outside = _flag(right), _flag(include_lowest)
    values, ends = alike([np.where(numbers.undefined, False, numbers.values), ends])
    codes = np.searchsorted(ends, values, "left" if closed_right else "right") - 1
    if closed_outside:
        outer, code = (ends[0], 0) if closed_right else (ends[-1], len(ends) - 2)
        codes[values == outer] = code
    codes[numbers.undefined | (codes == len(ends) - 1)] = -1
    if isinstance(labels, Numbers) and labels.is_logical and not _flag(labels):
        return Numbers(codes + 1, codes < 0)
    intervals = _intervals(floats(ends), whole_number(dig_lab), closed_right, closed_outside)
    factor = Factor(codes, intervals, _flag(ordered_result))
    return factor if labels is None else _relabelled(factor, _words(labels))


def _breaks(x: Numbers, breaks: Numbers) -> Array:
    if len(breaks) != 1:
        ends = np.sort(breaks.values[~breaks.undefined])
    elif not 2 <= (n_intervals := whole_number(breaks)) <= MAX_INTERVALS:
        raise InputError(f"the number of intervals must be from 2 to {MAX_INTERVALS:,}")
    else:
        values = _finite(x)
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


# ---- Summaries of a column, and the transformations that depend on them


def _mean(values: Array) -> Array:
    if values.dtype.kind == "f":
        return np.array([values.sum(dtype=np.longdouble) / len(values)], np.float64)
    return calculate("/", total(values), np.array([len(values)]))


def _spread(deviations: Array) -> Array:
    """The root mean square on n - 1 degrees of freedom."""
    return np.asarray(np.sqrt(total(floats(deviations) ** 2) / max(1, len(deviations) - 1)))


def _median(values: Array) -> Array:
    return _mean(np.sort(values)[[(len(values) - 1) // 2, len(values) // 2]])


_SUMMARIES: dict[str, Callable[[Array], Array]] = {
    "mean": _mean,
    "median": _median,
    "sd": lambda values: _spread(calculate("-", values, _mean(values))),
    "min": lambda values: values[[values.argmin()]],
    "max": lambda values: values[[values.argmax()]],
    "sum": total,
}


def _summary(site: Site, x: Value, *, na_rm: Value = FALSE) -> Value:
    def estimate() -> Numbers:
        numbers, function = numeric(x), site.call.function
        if numbers.missing.any() and not _flag(na_rm):
            raise InputError(f"{row_name(numbers.missing.argmax())} is NA; add na.rm = TRUE")
        _finite(numbers)
        summary = Numbers.complete(_SUMMARIES[function](numbers.values[~numbers.missing]))
        return summary if function in ("sd", "sum") else replace(summary, unit=numbers.unit)

    return site.learn(estimate)


def _scale(site: Site, x: Value, center: Value = TRUE, scale: Value = TRUE) -> Value:
    numbers = numeric(x)

    def parameter(given: Value, estimate: Callable[[], Array], neutral: float) -> float:
        given = numeric(given)
        if len(given) != 1 or given.missing[0]:
            raise InputError("center and scale must each be TRUE, FALSE or one number")
        if given.is_logical:
            return float(estimate()[0]) if _flag(given) else neutral
        return float(floats(given.values)[0])

    def estimate() -> tuple[float, float]:
        values = _finite(numbers)
        shift = parameter(center, lambda: _mean(values), 0)
        divisor = parameter(scale, lambda: _spread(values - shift), 1)
        if divisor == 0:
            raise InputError("a constant cannot be scaled")
        return shift, divisor

    shift, divisor = site.learn(estimate)
    return Numbers((floats(numbers.values) - shift) / divisor, numbers.missing)


def _poly(site: Site, x: Value, degree: Value = ONE, *, raw: Value = FALSE) -> Value:
    numbers = numeric(x)
    if len(degree) != 1:
        raise InputError("only polynomials in one variable are supported")
    if not 1 <= (highest := whole_number(degree)) <= MAX_DEGREE:
        raise InputError(f"the degree must be from 1 to {MAX_DEGREE}")
    degrees = range(1, highest + 1)
    if _flag(raw):
        columns = [calculate("^", numbers.values, np.array([k])) for k in degrees]
    else:
        columns = site.learn(lambda: _Orthogonal.over(numbers, highest)).at(floats(numbers.values))
    return Matrix(
        tuple(Numbers(each, numbers.missing) for each in columns), tuple(map(str, degrees))
    )


@dataclass(frozen=True)
class _Orthogonal:
    """Polynomials orthonormal over some points, by Stieltjes' three-term recurrence."""

    centre: float
    shifts: list[float]
    norms: list[float]

    @staticmethod
    def over(points: Numbers, degree: int) -> "_Orthogonal":
        if points.missing.any():
            raise InputError(
                f"{row_name(points.missing.argmax())} is NA, which orthogonal polynomials do not "
                "allow; remove such rows from the data, or add raw = TRUE"
            )
        x = _finite(points)
        if len(np.unique(x[: 4 * MAX_DEGREE])) <= degree and (n := len(np.unique(x))) <= degree:
            raise InputError(f"the degree must be less than the number of distinct values, {n}")
        basis = _Orthogonal(float(_mean(x)[0]), [], [math.sqrt(len(x))])
        x = x - basis.centre
        previous, current = np.zeros(len(x)), np.full(len(x), 1 / basis.norms[0])
        for k in range(degree):
            basis.shifts.append(total(x * current**2)[0])
            following = basis._following(k, x, previous, current)
            basis.norms.append(np.sqrt(total(following**2))[0])
            previous, current = current, following / basis.norms[-1]
        return basis

    def at(self, x: Array) -> list[Array]:
        x = x - self.centre
        columns = [np.zeros(len(x)), np.full(len(x), 1 / self.norms[0])]
        for k, norm in enumerate(self.norms[1:]):
            columns.append(self._following(k, x, *columns[-2:]) / norm)
        return columns[2:]

    def _following(self, k: int, x: Array, previous: Array, current: Array) -> Array:
        return (x - self.shifts[k]) * current - self.norms[k] * previous


_IN_FLOATS = ("log2", "log10", "log1p", "exp", "expm1", "sqrt")
_TRIGONOMETRIC = ("sin", "cos", "tan", "sinh", "cosh", "tanh")

FUNCTIONS: dict[str, Callable[..., Value]] = {
    **dict.fromkeys(("(", "+", "I", "offset"), _identity),
    **{name: partial(_in_floats, getattr(np, name)) for name in _IN_FLOATS + _TRIGONOMETRIC},
    **{f"a{name}": partial(_in_floats, getattr(np, f"arc{name}")) for name in _TRIGONOMETRIC},
    **dict.fromkeys(_SUMMARIES, _summary),
    "-": _negative,
    "!": _not,
    "log": _log,
    "abs": _abs,
    "sign": _sign,
    "floor": partial(_to_whole, np.floor, math.floor),
    "ceiling": partial(_to_whole, np.ceil, math.ceil),
    "trunc": partial(_to_whole, np.trunc, math.trunc),
    "round": _round,
    "pmin": partial(_extreme, "<="),
    "pmax": partial(_extreme, ">="),
    "is.na": _is_na,
    "ifelse": _ifelse,
    "c": _concatenate,
    "cbind": _cbind,
    "as.numeric": _as_numeric,
    "as.double": _as_numeric,
    "as.integer": _as_integer,
    "as.character": _as_character,
    "as.Date": _as_date,
    "factor": _factor,
    "as.factor": _as_factor,
    "ordered": partial(_factor, ordered=TRUE),
    "as.ordered": partial(_factor, ordered=TRUE),
    "relevel": _relevel,
    "C": _with_contrast,
    "cut": _cut,
    "scale": _scale,
    "poly": _poly,
}
