"""The printout of a penalized fit."""

from typing import Any

from refimpl.display import numbers
from refimpl.display.summary import DIGITS, Text, missingness
from refimpl.display.table import grid


def penalized_summary(fit: Any) -> Text:
    """As in glmnet, a dot stands for a coefficient that is exactly zero."""
    coef = fit.coef.tolist()
    cells = [text if b else "." for b, text in zip(coef, numbers.column(coef, DIGITS), strict=True)]
    lines = [
        *("", "Call:", fit.source.call, "", "Coefficients:"),
        *grid(fit.names, {"Estimate": cells}),
        "",
        f"Nonzero slopes: {len(fit.active)} of {len(fit.names) - fit.intercept},  "
        f"R-squared: {numbers.single(fit.r_squared, DIGITS)}",
        *missingness(fit.n_dropped),
    ]
    if fit.penalty.standardize:
        lines.append("The penalty is on standardized slopes; those shown are in the data's units.")
    if not fit.unique:
        lines.append("Columns are dependent: other coefficients may give the same fit and penalty.")
    return Text("\n".join([*lines, ""]))
