"""Fits a formula to a file, reading only the columns that it names."""

import re
from dataclasses import dataclass
from typing import Any

from refimpl.contract.errors import InputError
from refimpl.files.reading import MissingColumn, read_table
from refimpl.formula.fitting import glm, lm
from refimpl.formula.terms import variables_used

# These have a meaning of their own in a formula, unless a column takes the name.
_PREDEFINED = re.compile(r"pi|T|F|(contr\.)?(sum|poly|treatment)")


@dataclass(frozen=True)
class Reading:
    exact: bool = False
    decimal_mark: str | None = None
    sheet: str | None = None
    text: tuple[str, ...] = ()


def fit_file(
    path: str,
    formula: str,
    reading: Reading,
    family: str | None = None,
    link: str | None = None,
    weights: str | None = None,
    subset: str | None = None,
) -> Any:
    if link and not family:
        raise InputError("--link needs --family")
    named = variables_used(formula)
    if named is not None:
        for expression in filter(None, (weights, subset)):
            named |= _names_in(expression)
    data = _read(path, named, reading)
    if family:
        return glm(formula, data, family, link, weights=weights, subset=subset)
    return lm(formula, data, weights=weights, subset=subset)


def _names_in(expression: str) -> set[str]:
    try:
        return variables_used(expression) or set()
    except InputError:
        return {expression}  # a column's name, such as "case weight"


def _read(path: str, named: set[str] | None, reading: Reading) -> Any:
    try:
        return read_table(path, named, **vars(reading))
    except MissingColumn as missing:
        if named and missing.name in named and _PREDEFINED.fullmatch(missing.name):
            return _read(path, named - {missing.name}, reading)
        raise
