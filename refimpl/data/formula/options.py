"""The arguments that go with a formula: weights, offset, subset and contrasts."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from refimpl.data.formula import syntax
from refimpl.data.formula.columns import read_column
from refimpl.data.formula.contrasts import contrast_named
from refimpl.data.formula.evaluation import Scope, blaming
from refimpl.data.formula.frame import Frame
from refimpl.data.formula.syntax import Expression
from refimpl.data.formula.terms import Formula
from refimpl.data.formula.values import Array, Numbers, Value
from refimpl.spec.errors import InputError, unknown


@dataclass(frozen=True)
class ArrayArgument(Expression):
    """An array passed in place of an expression."""

    value: Value = field(compare=False)


@dataclass(frozen=True)
class Options:
    """All that `build` was given but the formula."""

    frame: Frame
    weights: Expression | None
    offset: Expression | None
    selected: Array
    n_undecided: int  # rows where the subset is NA, which R counts as dropped
    contrasts: dict[str, str]

    def offsets(self, formula: Formula) -> list[Expression]:
        return [*formula.offsets, *filter(None, [self.offset])]

    def variables(self, formula: Formula) -> list[Expression]:
        return [formula.response, *formula.variables, *filter(None, [self.weights, self.offset])]


def expression_of(label: str, text: str, names: Container[str]) -> Expression:
    with blaming(label):
        return syntax.name(text) if text in names else syntax.parse_expression(text)


def option(label: str, given: Any, frame: Frame) -> Expression | None:
    if given is None:
        return None
    if isinstance(given, str):
        return expression_of(label, given, frame.names)
    value = read_column(label, given)
    if len(value) != frame.n_rows:
        raise InputError(f"{label} has {len(value)} values, but the data has {frame.n_rows} rows")
    return ArrayArgument(label, value)


def selection(subset: Any, frame: Frame) -> tuple[Array, int]:
    """The rows selected, and the number for which the condition is NA."""
    if subset is None:
        return np.arange(frame.n_rows), 0
    if isinstance(subset, str):
        chosen = Scope(frame).variable(expression_of("subset", subset, frame.names))
    else:
        chosen = read_column("subset", subset)
        if len(chosen) == 0:
            return np.arange(0), 0
        if isinstance(chosen, Numbers) and chosen.values.dtype.kind == "i":
            return _indices(chosen, frame.n_rows), 0
    return satisfying(chosen, frame.n_rows)


def satisfying(chosen: Value, n_rows: int) -> tuple[Array, int]:
    if not (isinstance(chosen, Numbers) and chosen.is_logical):
        raise InputError("subset must be a condition, a boolean mask or an array of row indices")
    if len(chosen) != n_rows:
        raise InputError(f"subset has {len(chosen)} values, but the data has {n_rows} rows")
    return np.flatnonzero(chosen.values & ~chosen.missing), int(chosen.missing.sum())


def _indices(chosen: Numbers, n_rows: int) -> Array:
    outside = chosen.missing | (chosen.values < 0) | (chosen.values >= n_rows)
    for place in np.flatnonzero(outside)[:1]:
        found = "NA" if chosen.missing[place] else chosen.values[place]
        raise InputError(f"subset holds {found}, but row indices run from 0 to {n_rows - 1}")
    return chosen.values


def contrasts_by_label(
    given: Mapping[str, str] | None, formula: Formula, frame: Frame
) -> dict[str, str]:
    """A column outside the formula may have one too, since `update` may add that column."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError("contrasts must be a dict such as {'f': 'sum'}")
    labels = [variable.text for variable in formula.variables]
    contrasts = {}
    for key, spelling in given.items():
        variable = expression_of("contrasts", str(key), frame.names)
        if key not in frame.names and variable.text not in labels:
            raise InputError("in contrasts: " + unknown("variable", key, labels))
        contrasts[variable.text] = contrast_named(spelling)
    return contrasts
