"""R's `print(summary(fit))`."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from refimpl.display import numbers
from refimpl.display.table import WIDTH, named_vector, starred

DIGITS = 4


class Text(str):
    """A string that shows as itself at the prompt."""

    def __repr__(self) -> str:
        return str(self)


def coefficient_table(names: Sequence[str], inference: Any, aliased: Any, letter: str) -> list[str]:
    """`inference` has coef, se, statistic and p_value; `letter` is the test's, t or z."""
    pair = numbers.estimates([*inference.coef.tolist(), *inference.se.tolist()], DIGITS)
    cells = {
        "Estimate": pair[: len(names)],
        "Std. Error": pair[len(names) :],
        f"{letter} value": numbers.statistics(inference.statistic.tolist(), DIGITS),
        f"Pr(>|{letter}|)": numbers.p_values(inference.p_value.tolist(), DIGITS - 1),
    }
    for texts in cells.values():
        for j in np.flatnonzero(aliased):
            texts[j] = "NA"
    return starred(names, cells, inference.p_value)


def coefficients(fit: Any, letter: str) -> list[str]:
    if fit.aliased.all():
        return ["No Coefficients"]
    count = int(fit.aliased.sum())
    title = "Coefficients:" + f" ({count} not defined because of singularities)" * bool(count)
    return [title, *coefficient_table(fit.names, fit, fit.aliased, letter)]


def missingness(dropped: int) -> list[str]:
    return [f"  ({dropped} observation{'s' * (dropped > 1)} deleted due to missingness)"] * bool(
        dropped
    )


def linear_summary(fit: Any, weights: Any) -> Text:
    source, df = fit.source, int(fit.df_residual)
    lines = [
        "",
        "Call:",
        source.call,
        "",
        *_residuals(fit, weights),
        "",
        *coefficients(fit, "t"),
        "",
    ]
    sigma = numbers.single(float(f"{fit.sigma:.{DIGITS}g}"), 7)
    lines += [
        f"Residual standard error: {sigma} on {df} degrees of freedom",
        *missingness(source.n_dropped),
    ]
    if model_df := int(fit.rank) - fit.intercept:
        p_value = "NA" if np.isnan(fit.f_p_value) else numbers.p_values([fit.f_p_value], DIGITS)[0]
        lines += [
            f"Multiple R-squared:  {_brief(fit.r_squared)},"
            f"\tAdjusted R-squared:  {_brief(fit.adj_r_squared)} ",
            f"F-statistic: {_brief(fit.f_statistic)} on {model_df} and {df} DF,  p-value: {p_value}",
        ]
    return Text("\n".join([*lines, ""]))


def _residuals(fit: Any, weights: Any) -> Iterator[str]:
    yield "Weighted Residuals:" if weights is not None and np.ptp(weights) else "Residuals:"
    residuals = fit.residuals if weights is None else fit.residuals * np.sqrt(weights)
    if fit.df_residual > 5:
        quartiles = numbers.zapped(np.quantile(residuals, np.arange(5) / 4).tolist(), DIGITS + 1)
        yield from named_vector(
            ("Min", "1Q", "Median", "3Q", "Max"), numbers.column(quartiles, DIGITS)
        )
    elif fit.df_residual > 0:
        labels = [str(row + 1) for row in fit.source.rows]
        yield from named_vector(labels, numbers.column(residuals.tolist(), DIGITS))
    else:
        yield f"ALL {int(fit.rank)} residuals are 0: no residual degrees of freedom!"


def _brief(value: float) -> str:
    return f"{value:5.{DIGITS}g}".replace("nan", "NaN").replace("inf", "Inf")


def brief_fit(fit: Any) -> str:
    """R's `print(fit)`."""
    texts = [
        "NA" if gone else text
        for gone, text in zip(fit.aliased, numbers.column(fit.coef.tolist(), DIGITS), strict=True)
    ]
    body = (
        ["Coefficients:", *named_vector(fit.names, texts, gap=2)] if texts else ["No coefficients"]
    )
    return "\n".join(["", "Call:", fit.source.call, "", *body, ""])


def glm_summary(fit: Any) -> Text:
    family = fit.glm.family
    lines = [
        "",
        "Call:",
        fit.source.call,
        "",
        *coefficients(fit, "t" if family.estimates_dispersion else "z"),
        "",
    ]
    if not fit.exists:
        lines += [*textwrap.wrap(f"Warning: {fit.why_no_maximum()}.", WIDTH), ""]
    lines += [
        f"(Dispersion parameter for {family.r_name} family taken to be {numbers.single(fit.dispersion, 7)})",
        "",
    ]
    deviances = numbers.column([fit.null_deviance, fit.deviance], DIGITS + 1)
    dfs = [f"{df:.0f}" for df in (fit.df_null, fit.df_residual)]
    for label, deviance, df in zip(("    Null", "Residual"), deviances, dfs, strict=True):
        wide, long = max(map(len, deviances)), max(map(len, dfs))
        lines.append(f"{label} deviance: {deviance:>{wide}}  on {df:>{long}}  degrees of freedom")
    aic = "NA" if np.isnan(fit.aic) else numbers.single(fit.aic, DIGITS + 1)
    return Text("\n".join([*lines, *missingness(fit.source.n_dropped), f"AIC: {aic}", ""]))
