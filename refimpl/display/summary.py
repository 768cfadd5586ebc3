"""R's `print(summary(fit))`."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from refimpl.display import numbers
from refimpl.display.table import WIDTH, grid, named_vector, starred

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


def _with_na(texts: Sequence[str], aliased: Any) -> list[str]:
    return ["NA" if gone else text for text, gone in zip(texts, aliased, strict=True)]


def coefficients(fit: Any, letter: str) -> list[str]:
    if not fit.names:
        return ["No Coefficients"]
    count = int(fit.aliased.sum())
    title = "Coefficients:" + f" ({count} not defined because of singularities)" * bool(count)
    cells = {
        k: _with_na(texts, fit.aliased) for k, texts in _test_cells(fit, letter, DIGITS).items()
    }
    return [title, *starred(fit.names, cells, fit.p_value)]


def missingness(dropped: int) -> list[str]:
    note = f"  ({dropped} observation{'s' * (dropped > 1)} deleted due to missingness)"
    return [note] if dropped else []


def _call(fit: Any) -> list[str]:
    return ["", "Call:", fit.source.call, ""]


def linear_summary(fit: Any, weights: Any, residuals: Sequence[str] = ()) -> Text:
    """`residuals` are the lines about them, from a fit that does not hold its rows."""
    source, df = fit.source, int(fit.df_residual)
    lines = [*_call(fit), *(residuals or _residuals(fit, weights)), "", *coefficients(fit, "t"), ""]
    lines += [
        f"Residual standard error: {numbers.significant(fit.sigma, DIGITS)} on {df} degrees of freedom",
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
        yield from quartile_lines(np.quantile(residuals, np.arange(5) / 4).tolist())
    elif fit.df_residual > 0:
        labels = [str(row + 1) for row in fit.source.rows]
        yield from named_vector(labels, numbers.column(residuals.tolist(), DIGITS))
    else:
        yield f"ALL {int(fit.rank)} residuals are 0: no residual degrees of freedom!"


def quartile_lines(quartiles: Sequence[float]) -> Iterator[str]:
    texts = numbers.column(numbers.zapped(quartiles, DIGITS + 1), DIGITS)
    return named_vector(("Min", "1Q", "Median", "3Q", "Max"), texts)


def _brief(value: float) -> str:
    return f"{value:5.{DIGITS}g}".replace("nan", "NaN").replace("inf", "Inf")


def brief_fit(fit: Any) -> str:
    """R's `print(fit)`."""
    texts = _with_na(numbers.column(fit.coef.tolist(), DIGITS), fit.aliased)
    body = (
        ["Coefficients:", *named_vector(fit.names, texts, gap=2)] if texts else ["No coefficients"]
    )
    if fit.model == "lm":
        return "\n".join([*_call(fit), *body, ""])
    aic = "NA" if np.isnan(fit.aic) else numbers.significant(fit.aic, DIGITS)
    lines = [
        *("", f"Call:  {fit.source.call}", ""),
        *body,
        *[""] * (1 if texts else 2),
        *_no_maximum(fit),
        f"Degrees of Freedom: {fit.df_null:.0f} Total (i.e. Null);  {fit.df_residual:.0f} Residual",
        *missingness(fit.source.n_dropped),
        f"Null Deviance:\t    {numbers.significant(fit.null_deviance, DIGITS)} ",
        f"Residual Deviance: {numbers.significant(fit.deviance, DIGITS)} \tAIC: {aic}",
    ]
    return "\n".join(lines)


def brief_fits(fits: Mapping[str, Any]) -> str:
    """R's `print(fit)` for several responses."""
    first = next(iter(fits.values()))
    coefs = np.concatenate([fit.coef for fit in fits.values()])
    texts = numbers.padded(_with_na(numbers.column(coefs.tolist(), DIGITS), np.isnan(coefs)))
    cells = {}
    for name, own in zip(fits, np.reshape(texts, (len(fits), -1)).tolist(), strict=True):
        width = max(map(len, (name, *own)))
        cells[name.ljust(width)] = [text.ljust(width) for text in own]
    body = ["Coefficients:", *grid(first.names, cells, gap=2)] if texts else ["No coefficients"]
    return "\n".join([*_call(first), *body, ""])


def _no_maximum(fit: Any) -> list[str]:
    return [] if fit.exists else [*textwrap.wrap(f"Warning: {fit.why_no_maximum()}.", WIDTH), ""]


def glm_summary(fit: Any) -> Text:
    family = fit.glm.family
    letter = "t" if family.estimates_dispersion else "z"
    lines = [*_call(fit), *coefficients(fit, letter), "", *_no_maximum(fit)]
    lines += [
        f"(Dispersion parameter for {family.r_name} family taken to be {numbers.single(fit.dispersion, 7)})",
        "",
    ]
    deviances = numbers.padded(numbers.column([fit.null_deviance, fit.deviance], DIGITS + 1))
    dfs = numbers.padded([f"{df:.0f}" for df in (fit.df_null, fit.df_residual)])
    for label, deviance, df in zip(("    Null", "Residual"), deviances, dfs, strict=True):
        lines.append(f"{label} deviance: {deviance}  on {df}  degrees of freedom")
    aic = "NA" if np.isnan(fit.aic) else numbers.single(fit.aic, DIGITS + 1)
    return Text("\n".join([*lines, *missingness(fit.source.n_dropped), f"AIC: {aic}", ""]))
