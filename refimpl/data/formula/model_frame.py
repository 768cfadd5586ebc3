"""A formula's variables, at the rows where none is NA. R: `model.frame`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from refimpl.data.formula.arithmetic import calculate
from refimpl.data.formula.evaluation import Scope, blaming
from refimpl.data.formula.factors import as_factor, refuse_stray_words
from refimpl.data.formula.options import ArrayArgument
from refimpl.data.formula.syntax import Expression, Name
from refimpl.data.formula.values import (
    Array,
    Factor,
    Matrix,
    Numbers,
    Value,
    numeric,
    row_name,
)
from refimpl.estimation.inputs import Predictor
from refimpl.spec.errors import InputError


class Variables(dict[Expression, Value]):
    """The values of some expressions in every row."""

    def __init__(self, scope: Scope, expressions: Iterable[Expression]) -> None:
        self.scope = scope
        for each in expressions:
            self[each] = each.value if isinstance(each, ArrayArgument) else scope.variable(each)

    def complete(self, rows: Array) -> Array:
        """Those of the rows in which none is NA."""
        missing = np.zeros(self.scope.frame.n_rows, bool)
        for value in self.values():
            missing |= value.missing
        return rows[~missing[rows]] if missing.any() else rows

    def count_missing(self, rows: Array) -> dict[str, int]:
        return {each.text: int(value.missing[rows].sum()) for each, value in self.items()}

    def require_complete(self, rows: Array) -> None:
        for variable, value in self.items():
            for row in rows[value.missing[rows]][:1]:
                raise InputError(
                    f"{variable.text} is NA in {row_name(row)}, which the model uses; "
                    "remove such rows first, so that the models can be compared"
                )


def no_rows_left(n_selected: int, n_missing: Mapping[str, int]) -> InputError:
    if n_selected == 0:
        return InputError("no rows are left: the subset selects none")
    worst = max(n_missing, key=n_missing.__getitem__)
    return InputError(
        f"no rows are left: each of the {n_selected:,} has an NA, "
        f"and {worst} is NA in {n_missing[worst]:,}"
    )


class KeptRows:
    """Variables at the rows kept, where they must be finite."""

    def __init__(self, variables: Variables, rows: Array) -> None:
        self.scope, self.variables, self.rows = variables.scope, variables, rows
        self.is_all = np.array_equal(rows, np.arange(self.scope.frame.n_rows))

    def __getitem__(self, variable: Expression) -> Value:
        value = self.variables[variable]
        if not self.is_all:
            value = value.take(self.rows)
        self.scope.check_finite(variable, value, self.rows)
        return value

    def _factor(self, variable: Expression, value: Factor) -> Factor:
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

    def responses(self, response: Expression) -> tuple[list[Predictor], list[str] | None]:
        value = self[response]
        name = response.name if isinstance(response, Name) else response.text
        if isinstance(value, Factor):
            factor = self._factor(response, value)
            return [Predictor(name, factor.codes.astype(np.int64))], list(factor.levels)
        if isinstance(value, Numbers):
            return [Predictor(name, value.values)], None
        assert isinstance(value, Matrix)
        named = enumerate(zip(value.names, value.columns, strict=True), 1)
        return [Predictor(own or f"Y{j}", column.values) for j, (own, column) in named], None

    def coded(self, variable: Expression, contrasts: Mapping[str, str]) -> Value:
        value, label = self[variable], variable.text
        if isinstance(value, Factor):
            value = self._factor(variable, value)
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
