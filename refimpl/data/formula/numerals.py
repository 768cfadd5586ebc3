"""Writes numbers as R does, since they become part of column names."""

import math

DIGITS = 15


def numeral(number: float) -> str:
    """R's `as.character`: 15 significant digits, in the shorter notation.

    >>> [numeral(x) for x in (10000.0, 100000.0, 0.00012, 0.0001, 1 / 3)]
    ['10000', '1e+05', '0.00012', '1e-04', '0.333333333333333']
    """
    if not math.isfinite(number) or number == 0:
        return short_numeral(number, DIGITS)
    mantissa, exponent = f"{number:.{DIGITS - 1}e}".split("e")
    mantissa = mantissa.rstrip("0")
    decimals = max(0, len(mantissa.partition(".")[2]) - int(exponent))
    return min(f"{number:.{decimals}f}", f"{mantissa.rstrip('.')}e{exponent}", key=len)


def short_numeral(number: float, digits: int) -> str:
    """C's %g, with R's words for what is not finite. Adding zero drops the sign of -0."""
    return f"{number + 0.0:.{digits}g}".replace("inf", "Inf").replace("nan", "NaN")
