"""A formula applied to data: R's `model.frame` and `model.matrix`, as `lm` calls them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from refimpl.data.formula import syntax
from refimpl.data.formula.evaluation import Scope
from refimpl.data.formula.frame import Frame
from refimpl.data.formula.matrix import Coding, code_terms, model_matrix, term_columns
from refimpl.data.formula.model_frame import KeptRows, Variables, no_rows_left
from refimpl.data.formula.options import (
    ArrayArgument,
    Options,
    contrasts_by_label,
    option,
    selection,
)
from refimpl.data.formula.syntax import Expression
from refimpl.data.formula.terms import Formula
from refimpl.data.formula.values import Array, Mask, Value, Vector, numeric, row_name
from refimpl.estimation.inputs import Predictor
from refimpl.estimation.source import NewData
from refimpl.spec.errors import InputError


@dataclass(frozen=True, eq=False)
class Design:
    """`columns` has no intercept; `assign` gives each column's index in `formula.terms`."""

    formula: Formula
    text: str
    responses: list[Predictor]
    response_levels: list[str] | None
    columns: list[Predictor]
    assign: list[int]
    weights: Array | None
    offset: Array | None
    rows: Array
    n_dropped: int
    coding: Coding = field(repr=False)
    _options: Options = field(repr=False)
    _scope: Scope = field(repr=False)

    @cached_property
    def frame(self) -> dict[str, Array]:
        """The data columns used, at the rows kept."""
        data = self._options.frame
        used = self._options.variables(self.formula)
        names = dict.fromkeys(name for each in used for name in syntax.names_in(each))
        return {name: data.displayed(name, self.rows) for name in names if name in data.names}

    @property
    def n_rows(self) -> int:
        """Of the data, used or not."""
        return self._options.frame.n_rows

    def column(self, name: str) -> Array:
        """Any column of the data, at the rows kept."""
        return self._options.frame.displayed(name, self.rows)

    def vector(self, name: str) -> Vector:
        """A column of the data at the rows kept, as formulas read it: a factor keeps its order."""
        return self._options.frame[name].take(self.rows)

    @property
    def offset_columns(self) -> list[str]:
        """The columns of the data from which the offset is made."""
        offsets = self._options.offsets(self.formula)
        return [name for each in offsets for name in syntax.names_in(each) if name in self.frame]

    @property
    def given_offset(self) -> Array | None:
        """The part of the offset that was given as an array, at the rows kept."""
        given = self._options.offset
        return numeric(given.value).values[self.rows] if isinstance(given, ArrayArgument) else None

    def require_numeric_response(self) -> None:
        if self.response_levels is not None:
            raise InputError(
                f"the response {self.responses[0].name} is not numeric; "
                "a two-level one suits glm's binomial family"
            )

    def for_new(self, newdata: Any, offset: Any = None) -> NewData:
        """The same columns for other data, with the levels and parameters of this design."""
        scope, options = self._scope.over(Frame(newdata)), self._options
        if isinstance(options.offset, ArrayArgument):
            if offset is None:
                raise InputError(
                    "the offset was given as an array, so new data has none; pass offset= to "
                    "predict, or fit with a column's name or with offset() in the formula"
                )
            options = replace(options, offset=option("offset", offset, scope.frame))
        elif offset is not None:
            raise InputError("a formula fit takes the offset of new rows from their columns")
        offsets = options.offsets(self.formula)
        needed = {part.label for parts in self.coding for part in parts}
        predictors = [each for each in self.formula.predictors if each.text in needed]
        variables = Variables(scope, [*predictors, *offsets])
        n_rows = scope.frame.n_rows
        rows = variables.complete(np.arange(n_rows))
        kept = KeptRows(variables, rows)
        columns = model_matrix(self.coding, {each.text: kept[each] for each in variables}, rows)
        return NewData([each.values for each in columns], kept.total(offsets), rows, n_rows)

    def rebuilt(self, formula: Formula, same_rows: bool) -> "Design":
        """Another formula on the same data and options."""
        return _design(formula, str(formula), self._options, self if same_rows else None)

    def predictors_of(self, formula: Formula) -> dict[str, Value]:
        """The variables of another formula, by label, at these rows. None may be NA there."""
        variables = Variables(self._scope, formula.predictors)
        variables.require_complete(self.rows)
        kept = KeptRows(variables, self.rows)
        return {each.text: kept.coded(each, self._options.contrasts) for each in variables}

    def incomplete_rows(self) -> "IncompleteRows":
        options = self._options
        rows = np.setdiff1d(options.selected, self.rows) if self.n_dropped else self.rows[:0]
        variables = Variables(self._scope, options.variables(self.formula) if len(rows) else [])
        missing = {each: value.missing[rows] for each, value in variables.items()}
        return IncompleteRows(rows, missing, options)


@dataclass(frozen=True)
class IncompleteRows:
    """The rows that a design leaves out for an NA, and where each variable is NA among them."""

    rows: Array
    missing: dict[Expression, Mask]
    _options: Options

    def freed_by(self, formula: Formula) -> str | None:
        """Describes a row that another formula would no longer leave out."""
        held = np.zeros(len(self.rows), bool)
        for variable in self.missing.keys() & self._options.variables(formula):
            held |= self.missing[variable]
        for place in np.flatnonzero(~held)[:1]:
            causes = " and ".join(each.text for each, mask in self.missing.items() if mask[place])
            return f"{row_name(self.rows[place])} is left out only for NA in {causes}"
        return None


def build(
    formula: str | Formula,
    data: Any,
    *,
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    contrasts: Mapping[str, str] | None = None,
) -> Design:
    """
    >>> design = build("y ~ g * x", {"y": [1, 3, 2, 5], "g": list("abab"), "x": [1, 2, None, 4]})
    >>> [column.name for column in design.columns], design.n_dropped
    (['gb', 'x', 'gb:x'], 1)
    """
    require_formula(formula)
    frame = Frame(data)
    parsed = Formula.parse(formula, frame.names) if isinstance(formula, str) else formula
    if frame.n_rows == 0:
        raise InputError("the data has no rows")
    options = Options(
        frame,
        option("weights", weights, frame),
        option("offset", offset, frame),
        *selection(subset, frame),
        contrasts_by_label(contrasts, parsed, frame),
    )
    return _design(parsed, str(formula), options, None)


def require_formula(formula: object) -> None:
    if not isinstance(formula, str | Formula):
        raise InputError(
            f"the formula must be a string such as 'y ~ x', not {type(formula).__name__}"
        )


def _design(formula: Formula, text: str, options: Options, rows_of: Design | None) -> Design:
    # As in R, variables are computed from all rows, before any is left out.
    scope = Scope(options.frame)
    variables = Variables(scope, options.variables(formula))
    if rows_of is None:
        rows = variables.complete(options.selected)
        if len(rows) == 0:
            raise no_rows_left(len(options.selected), variables.count_missing(options.selected))
        n_dropped = len(options.selected) - len(rows) + options.n_undecided
    else:
        rows, n_dropped = rows_of.rows, rows_of.n_dropped
        variables.require_complete(rows)
    kept = KeptRows(variables, rows)
    responses, levels = kept.responses(formula.response)
    values = {each.text: kept.coded(each, options.contrasts) for each in formula.predictors}
    coding = code_terms(formula, values)
    blocks = term_columns(coding, values, rows)
    return Design(
        formula=formula,
        text=text,
        responses=responses,
        response_levels=levels,
        columns=[column for block in blocks for column in block],
        assign=[term for term, block in enumerate(blocks) for _ in block],
        weights=kept.total([options.weights]),
        offset=kept.total(options.offsets(formula)),
        rows=rows,
        n_dropped=n_dropped,
        _options=options,
        _scope=scope,
        coding=coding,
    )
