"""R's `print` and `summary` of a generalised linear fit."""

import textwrap
from typing import Any

import numpy as np

from refimpl.display import numbers
from refimpl.display.summary import (
    DIGITS,
    Text,
    brief_coefficients,
    call_lines,
    coefficients,
    missingness,
)
from refimpl.display.table import WIDTH


def brief_fit(fit: Any) -> str:
    aic = "NA" if np.isnan(fit.aic) else numbers.significant(fit.aic, DIGITS)
    lines = [
        *("", f"Call:  {fit.source.call}", ""),
        *brief_coefficients(fit),
        *[""] * (1 if fit.names else 2),
        *_no_maximum(fit),
        f"Degrees of Freedom: {fit.df_null:.0f} Total (i.e. Null);  {fit.df_residual:.0f} Residual",
        *missingness(fit.source.n_dropped),
        f"Null Deviance:\t    {numbers.significant(fit.null_deviance, DIGITS)} ",
        f"Residual Deviance: {numbers.significant(fit.deviance, DIGITS)} \tAIC: {aic}",
    ]
    return "\n".join(lines)


def _no_maximum(fit: Any) -> list[str]:
    return [] if fit.exists else [*textwrap.wrap(f"Warning: {fit.why_no_maximum()}.", WIDTH), ""]


def glm_summary(fit: Any) -> Text:
    family = fit.glm.family
    letter = "t" if family.estimates_dispersion else "z"
    lines = [*call_lines(fit), *coefficients(fit, letter), "", *_no_maximum(fit)]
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
