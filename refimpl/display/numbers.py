"""Columns of numbers as R shows them: all in one notation, with the fewest decimals that serve."""

import math
from collections.abc import Iterable, Sequence

EPSILON = 2.0**-52
NUMERAL_DIGITS = 15
_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
LEGEND = "---\nSignif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"


def column(values: Iterable[float], digits: int) -> list[str]:
    """Enough decimals for each number to show `digits` significant digits, unless they are zeros.

    >>> column([1.5, 22.25, 0.001], 3), column([1e-10, 123456], 3)
    (['1.500', '22.250', '0.001'], ['1.00e-10', '1.23e+05'])
    """
    values = [value + 0.0 for value in values]
    finite = [value for value in values if math.isfinite(value)]
    needs = [_needs(value, digits) for value in finite] or [(1, 0)]
    decimals = max(0, *(significant - exponent - 1 for significant, exponent in needs))
    styles = f".{decimals}f", f".{max(significant for significant, _ in needs) - 1}e"
    style = min(styles, key=lambda style: max((len(format(v, style)) for v in finite), default=0))
    return [format(v, style) if math.isfinite(v) else short_numeral(v, 1) for v in values]


def padded(texts: Sequence[str]) -> list[str]:
    width = max(map(len, texts), default=0)
    return [text.rjust(width) for text in texts]


def single(value: float, digits: int) -> str:
    """As `column` would show it alone."""
    if not math.isfinite(value) or value == 0:
        return short_numeral(value, digits)
    significant, exponent = _needs(value, digits)
    decimals = max(0, significant - exponent - 1)
    return min(f"{value:.{decimals}f}", f"{value:.{significant - 1}e}", key=len)


def significant(value: float, digits: int) -> str:
    """R: `format(signif(value, digits))`."""
    return single(float(f"{value:.{digits}g}"), 7)


def _needs(value: float, digits: int) -> tuple[int, int]:
    mantissa, exponent = f"{abs(value):.{digits - 1}e}".split("e")
    return max(1, len(mantissa.replace(".", "").rstrip("0"))), int(exponent)


def numeral(number: float) -> str:
    """R's `as.character`, by which a number becomes part of a column's name.

    >>> [numeral(x) for x in (10000.0, 100000.0, 0.00012, 0.0001, 1 / 3)]
    ['10000', '1e+05', '0.00012', '1e-04', '0.333333333333333']
    """
    return single(number, NUMERAL_DIGITS)


def short_numeral(number: float, digits: int) -> str:
    """C's %g, with R's words for what is not finite. Adding zero drops the sign of -0."""
    return f"{number + 0.0:.{digits}g}".replace("inf", "Inf").replace("nan", "NaN")


def zapped(values: Iterable[float], digits: int) -> list[float]:
    """Rounded to `digits` digits of the largest. R: `zapsmall`."""
    values = list(values)
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    decimals = max(0, round(digits - math.log10(largest))) if largest else digits
    return [round(value, decimals) for value in values]


def estimates(values: Sequence[float], digits: int) -> list[str]:
    """Estimates and standard errors together, to `digits` digits of the smallest."""
    smallest = min((abs(value) for value in values if value and math.isfinite(value)), default=1)
    decimals = max(1, digits - 1 - math.floor(math.log10(smallest)))
    return padded(column((round(value, decimals) for value in values), digits))


def statistics(values: Iterable[float], digits: int) -> list[str]:
    return column((round(value, digits - 1) for value in values), digits)


def p_values(values: Sequence[float], digits: int) -> list[str]:
    """Large and small ones are formatted apart, and those below epsilon are only bounded."""
    texts: dict[float, str] = {}
    for low, high in ((EPSILON, 1e-4), (1e-4, math.inf)):
        group = [value for value in values if low <= value < high]
        texts |= dict(zip(group, column(group, digits), strict=True))
    # The bound takes no more room than its neighbours do.
    room = max(map(len, texts.values()), default=0)
    shown = max(1, digits - 2 if not texts or digits + 4 <= room else min(digits - 2, room - 7))
    bound = "<" + " " * (shown > 1 or room > 6) + single(EPSILON, shown)
    return [bound if value < EPSILON else texts.get(value, "NaN") for value in values]


def stars(values: Iterable[float]) -> list[str]:
    return [next((mark for limit, mark in _STARS if value <= limit), "") for value in values]
