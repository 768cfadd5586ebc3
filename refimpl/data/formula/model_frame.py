"""A formula's variables, at the rows where none is NA. R: `model.frame`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from refimpl.data.formula.arithmetic import calculate
from refimpl.data.formula.evaluation import Scope, blaming
from refimpl.data.formula.factors import as_factor, refuse_stray_words
from refimpl.data.formula.options import ArrayArgument, Options
from refimpl.data.formula.syntax import Expression, Name
from refimpl.data.formula.terms import Formula
from refimpl.data.formula.values import (
    Array,
    Factor,
    Mask,
    Matrix,
    Numbers,
    Value,
    numeric,
    row_name,
)
from refimpl.estimation.inputs import Predictor
from refimpl.spec.errors import InputError


def predictors_in(formula: Formula) -> list[Expression]:
    return list(dict.fromkeys(variable for term in formula.terms for variable in term.variables))


def offsets_in(formula: Formula, options: Options) -> list[Expression]:
    return [*formula.offsets, *filter(None, [options.offset])]


def variables_in(formula: Formula, options: Options) -> list[Expression]:
    return [formula.response, *formula.variables, *filter(None, [options.weights, options.offset])]


def evaluated(scope: Scope, expressions: Iterable[Expression]) -> dict[Expression, Value]:
    return {
        each: each.value if isinstance(each, ArrayArgument) else scope.variable(each)
        for each in expressions
    }


def incomplete(variables: Mapping[Expression, Value], n_rows: int) -> Mask:
    missing = np.zeros(n_rows, bool)
    for value in variables.values():
        missing |= value.missing
    return missing


def complete_rows(variables: Mapping[Expression, Value], options: Options) -> Array:
    selected = options.selected
    missing = incomplete(variables, options.frame.n_rows)
    rows = selected[~missing[selected]] if missing.any() else selected
    if len(rows) == 0:
        raise no_rows_left(len(selected), count_missing(variables, selected))
    return rows


def count_missing(variables: Mapping[Expression, Value], rows: Array) -> dict[str, int]:
    return {each.text: int(value.missing[rows].sum()) for each, value in variables.items()}


def no_rows_left(n_selected: int, n_missing: Mapping[str, int]) -> InputError:
    if n_selected == 0:
        return InputError("no rows are left: the subset selects none")
    worst = max(n_missing, key=n_missing.__getitem__)
    return InputError(
        f"no rows are left: each of the {n_selected:,} has an NA, "
        f"and {worst} is NA in {n_missing[worst]:,}"
    )


def check_complete(variables: Mapping[Expression, Value], rows: Array) -> None:
    for variable, value in variables.items():
        for row in rows[value.missing[rows]][:1]:
            raise InputError(
                f"{variable.text} is NA in {row_name(row)}, which the model uses; "
                "remove such rows first, so that the models can be compared"
            )


class KeptRows:
    """Variables at the rows kept, where they must be finite."""

    def __init__(self, scope: Scope, variables: Mapping[Expression, Value], rows: Array) -> None:
        self.scope, self.variables, self.rows = scope, variables, rows
        self.is_all = np.array_equal(rows, np.arange(scope.frame.n_rows))

    def __getitem__(self, variable: Expression) -> Value:
        value = self.variables[variable]
        if not self.is_all:
            value = value.take(self.rows)
        self.scope.check_finite(variable, value, self.rows)
        return value

    def factor(self, variable: Expression, value: Factor) -> Factor:
        factor = value.without_unused()
        if factor.is_text and isinstance(variable, Name) and not self.scope.is_batch:
            refuse_stray_words(variable.text, factor, self.rows)
        return factor

    def total(self, variables: Iterable[Expression | None]) -> Array | None:
        addends = []
        for variable in filter(None, variables):
            value = self[variable]
            with blaming(variable.text):
                addends.append(numeric(value).values)
        return reduce(partial(calculate, "+"), addends) if addends else None


def responses_of(response: Expression, kept: KeptRows) -> tuple[list[Predictor], list[str] | None]:
    value = kept[response]
    name = response.name if isinstance(response, Name) else response.text
    if isinstance(value, Factor):
        factor = kept.factor(response, value)
        return [Predictor(name, factor.codes.astype(np.int64))], list(factor.levels)
    if isinstance(value, Numbers):
        return [Predictor(name, value.values)], None
    assert isinstance(value, Matrix)
    named = enumerate(zip(value.names, value.columns, strict=True), 1)
    return [Predictor(own or f"Y{j}", column.values) for j, (own, column) in named], None


def coded(variable: Expression, kept: KeptRows, contrasts: Mapping[str, str]) -> Value:
    value, label = kept[variable], variable.text
    if isinstance(value, Factor):
        value = kept.factor(variable, value)
        if len(value.levels) < 2:
            raise InputError(
                f"{label} has only the level {value.levels[0]!r} in the rows used; "
                "a factor needs two or more"
            )
    elif isinstance(value, Numbers) and value.is_logical:
        value = as_factor(value)  # It keeps both levels, even if one never occurs.
    if label not in contrasts:
        return value
    if not isinstance(value, Factor):
        raise InputError(f"contrasts apply only to factors, and {label} is numeric")
    return replace(value, contrast=contrasts[label])
