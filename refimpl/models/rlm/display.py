"""R's `print` and `summary` of an `rlm` fit, without the count of iterations."""

from typing import Any

import numpy as np

from refimpl.display import numbers
from refimpl.display.summary import DIGITS, Text, missingness
from refimpl.display.table import grid, named_vector


def robust_summary(fit: Any, weighted_residuals: Any) -> Text:
    df = int(fit.df_residual)
    if df > 5:
        labels = ["Min", "1Q", "Median", "3Q", "Max"]
        residuals = np.quantile(weighted_residuals, np.arange(5) / 4)
    else:
        labels, residuals = [str(row + 1) for row in fit.source.rows], weighted_residuals
    table = np.concatenate([fit.coef, fit.se, fit.statistic]).tolist()
    texts = numbers.padded(numbers.column((round(value, DIGITS) for value in table), 7))
    cells = {
        title.ljust(len(texts[0])): [text.ljust(len(title)) for text in column]
        for title, column in zip(
            ("Value", "Std. Error", "t value"), np.reshape(texts, (3, -1)).tolist(), strict=True
        )
    }
    lines = [
        *("", f"Call: {fit.source.call}", "Residuals:"),
        *named_vector(labels, numbers.column(residuals.tolist(), DIGITS)),
        *("", "Coefficients:", *grid(fit.names, cells), ""),
        f"Residual standard error: {numbers.significant(fit.scale, DIGITS)} on {df} degrees of freedom",
        *missingness(fit.n_dropped),
    ]
    return Text("\n".join(lines))


def brief_robust_fit(fit: Any) -> str:
    lines = [
        *("Call:", fit.source.call, "", "Coefficients:"),
        *named_vector(fit.names, numbers.column(fit.coef.tolist(), 7)),
        "",
        f"Degrees of freedom: {fit.data.n_rows} total; {fit.df_residual:.0f} residual",
        *missingness(fit.n_dropped),
        f"Scale estimate: {numbers.significant(fit.scale, 3)} ",
    ]
    return "\n".join(lines)
