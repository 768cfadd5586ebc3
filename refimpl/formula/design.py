"""A formula applied to data: R's `model.frame` and `model.matrix`, as `lm` calls them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from refimpl.contract.errors import InputError, unknown
from refimpl.formula import syntax
from refimpl.formula.arithmetic import calculate
from refimpl.formula.columns import read_column
from refimpl.formula.contrasts import contrast_named
from refimpl.formula.evaluation import Scope, blaming
from refimpl.formula.factors import as_factor, refuse_stray_words
from refimpl.formula.frame import Frame
from refimpl.formula.matrix import Layout, fill, lay_out
from refimpl.formula.syntax import Expression, Name
from refimpl.formula.terms import Formula
from refimpl.formula.values import (
    Array,
    Factor,
    Mask,
    Matrix,
    Numbers,
    Value,
    numeric,
    row_name,
)
from refimpl.models.inputs import Predictor


@dataclass(frozen=True)
class NewRows:
    """The model matrix of new data. `rows` are those of its `n_rows` that are complete."""

    columns: list[Predictor]
    offset: Array | None
    rows: Array
    n_rows: int


@dataclass(frozen=True)
class _Given(Expression):
    """An array passed in place of an expression."""

    value: Value = field(compare=False)


@dataclass(frozen=True)
class _Source:
    """All that `build` was given but the formula."""

    frame: Frame
    weights: Expression | None
    offset: Expression | None
    selected: Array
    n_undecided: int  # rows where the subset is NA, which R counts as dropped
    contrasts: dict[str, str]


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
    _source: _Source = field(repr=False)
    _scope: Scope = field(repr=False)
    _layout: Layout = field(repr=False)

    @cached_property
    def frame(self) -> dict[str, Array]:
        """The data columns used, at the rows kept."""
        data = self._source.frame
        used = _model_frame(self.formula, self._source)
        names = dict.fromkeys(name for each in used for name in syntax.names_in(each))
        return {name: data.displayed(name, self.rows) for name in names if name in data.names}

    @property
    def n_rows(self) -> int:
        """Of the data, used or not."""
        return self._source.frame.n_rows

    def column(self, name: str) -> Array:
        """Any column of the data, at the rows kept."""
        data = self._source.frame
        if name not in data.names:
            raise InputError(unknown("column", name, data.names))
        return data.displayed(name, self.rows)

    def for_new(self, newdata: Any) -> NewRows:
        """The same columns for other data, with the levels and parameters of this design."""
        if isinstance(self._source.offset, _Given):
            raise InputError(
                "the offset was given as an array, so new data has none; "
                "name a column instead, or put offset() in the formula"
            )
        scope = self._scope.over(Frame(newdata))
        offsets = _offsets(self.formula, self._source)
        needed = {part.label for parts in self._layout for part in parts}
        predictors = [each for each in _predictors(self.formula) if each.text in needed]
        variables = _evaluated(scope, [*predictors, *offsets])
        n_rows = scope.frame.n_rows
        rows = np.flatnonzero(~_incomplete(variables, n_rows))
        kept = _Kept(scope, variables, rows)
        blocks = fill(self._layout, {each.text: kept[each] for each in variables}, rows)
        columns = [column for block in blocks for column in block]
        return NewRows(columns, kept.total(offsets), rows, n_rows)

    def rebuilt(self, formula: Formula, same_rows: bool) -> "Design":
        """Another formula on the same data and options."""
        return _design(formula, str(formula), self._source, self if same_rows else None)

    def predictors_of(self, formula: Formula) -> dict[str, Value]:
        """The variables of another formula, by label, at these rows. None may be NA there."""
        variables = _evaluated(self._scope, _predictors(formula))
        _check_complete(variables, self.rows)
        kept = _Kept(self._scope, variables, self.rows)
        return {each.text: _coded(each, kept, self._source.contrasts) for each in variables}

    def incomplete_rows(self) -> "IncompleteRows":
        source = self._source
        rows = np.setdiff1d(source.selected, self.rows) if self.n_dropped else self.rows[:0]
        variables = _evaluated(self._scope, _model_frame(self.formula, source) if len(rows) else [])
        missing = {each: value.missing[rows] for each, value in variables.items()}
        return IncompleteRows(rows, missing, source)


@dataclass(frozen=True)
class IncompleteRows:
    """The rows that a design leaves out for an NA, and where each variable is NA among them."""

    rows: Array
    missing: dict[Expression, Mask]
    _source: _Source

    def freed_by(self, formula: Formula) -> str | None:
        """Describes a row that another formula would no longer leave out."""
        held = np.zeros(len(self.rows), bool)
        for variable in self.missing.keys() & _model_frame(formula, self._source):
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
    if not isinstance(formula, str | Formula):
        raise InputError(
            f"the formula must be a string such as 'y ~ x', not {type(formula).__name__}"
        )
    frame = Frame(data)
    parsed = Formula.parse(formula, frame.names) if isinstance(formula, str) else formula
    if frame.n_rows == 0:
        raise InputError("the data has no rows")
    source = _Source(
        frame,
        _option("weights", weights, frame),
        _option("offset", offset, frame),
        *_selection(subset, frame),
        _contrasts(contrasts, parsed, frame),
    )
    return _design(parsed, str(formula), source, None)


def _design(formula: Formula, text: str, source: _Source, rows_of: Design | None) -> Design:
    # As in R, variables are computed from all rows, before any is left out.
    scope = Scope(source.frame)
    variables = _evaluated(scope, _model_frame(formula, source))
    if rows_of is None:
        rows = _complete_rows(variables, source)
        n_dropped = len(source.selected) - len(rows) + source.n_undecided
    else:
        rows, n_dropped = rows_of.rows, rows_of.n_dropped
        _check_complete(variables, rows)
    kept = _Kept(scope, variables, rows)
    responses, levels = _responses(formula.response, kept)
    values = {each.text: _coded(each, kept, source.contrasts) for each in _predictors(formula)}
    layout = lay_out(formula, values)
    blocks = fill(layout, values, rows)
    return Design(
        formula=formula,
        text=text,
        responses=responses,
        response_levels=levels,
        columns=[column for block in blocks for column in block],
        assign=[term for term, block in enumerate(blocks) for _ in block],
        weights=kept.total([source.weights] if source.weights else []),
        offset=kept.total(_offsets(formula, source)),
        rows=rows,
        n_dropped=n_dropped,
        _source=source,
        _scope=scope,
        _layout=layout,
    )


# ---- The options


def _option(label: str, given: Any, frame: Frame) -> Expression | None:
    if given is None:
        return None
    if isinstance(given, str):
        with blaming(label):
            return syntax.name(given) if given in frame.names else syntax.parse_expression(given)
    value = read_column(label, given)
    if len(value) != frame.n_rows:
        raise InputError(f"{label} has {len(value)} values, but the data has {frame.n_rows} rows")
    return _Given(label, value)


def _selection(subset: Any, frame: Frame) -> tuple[Array, int]:
    """The rows selected, and the number for which the condition is NA."""
    if subset is None:
        return np.arange(frame.n_rows), 0
    if isinstance(subset, str):
        condition = _option("subset", subset, frame)
        assert condition
        chosen = Scope(frame).variable(condition)
    else:
        chosen = read_column("subset", subset)
        if len(chosen) == 0:
            return np.arange(0), 0
        if isinstance(chosen, Numbers) and chosen.values.dtype.kind == "i":
            return _indices(chosen, frame.n_rows), 0
    if not (isinstance(chosen, Numbers) and chosen.is_logical):
        raise InputError("subset must be a condition, a boolean mask or an array of row indices")
    if len(chosen) != frame.n_rows:
        raise InputError(f"subset has {len(chosen)} values, but the data has {frame.n_rows} rows")
    return np.flatnonzero(chosen.values & ~chosen.missing), int(chosen.missing.sum())


def _indices(chosen: Numbers, n_rows: int) -> Array:
    for place in np.flatnonzero(chosen.missing | (chosen.values < 0) | (chosen.values >= n_rows))[
        :1
    ]:
        found = "NA" if chosen.missing[place] else chosen.values[place]
        raise InputError(f"subset holds {found}, but row indices run from 0 to {n_rows - 1}")
    return chosen.values


def _contrasts(given: Mapping[str, str] | None, formula: Formula, frame: Frame) -> dict[str, str]:
    """By variable label. One for a column outside the formula waits for an update that adds it."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError("contrasts must be a dict such as {'f': 'sum'}")
    labels = [variable.text for variable in formula.variables]
    contrasts = {}
    for key, spelling in given.items():
        variable = _option("contrasts", str(key), frame)
        assert variable
        if key not in frame.names and variable.text not in labels:
            raise InputError("in contrasts: " + unknown("variable", key, labels))
        contrasts[variable.text] = contrast_named(spelling)
    return contrasts


# ---- The rows


def _predictors(formula: Formula) -> list[Expression]:
    return list(dict.fromkeys(variable for term in formula.terms for variable in term.variables))


def _offsets(formula: Formula, source: _Source) -> list[Expression]:
    return [*formula.offsets, *filter(None, [source.offset])]


def _model_frame(formula: Formula, source: _Source) -> list[Expression]:
    return [formula.response, *formula.variables, *filter(None, [source.weights, source.offset])]


def _evaluated(scope: Scope, expressions: Iterable[Expression]) -> dict[Expression, Value]:
    return {
        each: each.value if isinstance(each, _Given) else scope.variable(each)
        for each in expressions
    }


def _incomplete(variables: Mapping[Expression, Value], n_rows: int) -> Mask:
    incomplete = np.zeros(n_rows, bool)
    for value in variables.values():
        incomplete |= value.missing
    return incomplete


def _complete_rows(variables: Mapping[Expression, Value], source: _Source) -> Array:
    selected = source.selected
    if len(selected) == 0:
        raise InputError("no rows are left: the subset selects none")
    incomplete = _incomplete(variables, source.frame.n_rows)
    rows = selected[~incomplete[selected]] if incomplete.any() else selected
    if len(rows) == 0:
        counts = {
            each.text: int(value.missing[selected].sum()) for each, value in variables.items()
        }
        worst = max(counts, key=counts.__getitem__)
        raise InputError(
            f"no rows are left: each of the {len(selected):,} has an NA, "
            f"and {worst} is NA in {counts[worst]:,}"
        )
    return rows


def _check_complete(variables: Mapping[Expression, Value], rows: Array) -> None:
    for variable, value in variables.items():
        for row in rows[value.missing[rows]][:1]:
            raise InputError(
                f"{variable.text} is NA in {row_name(row)}, which the model uses; "
                "remove such rows first, so that the models can be compared"
            )


class _Kept:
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
        if factor.is_text and isinstance(variable, Name):
            refuse_stray_words(variable.text, factor, self.rows)
        return factor

    def total(self, variables: Iterable[Expression]) -> Array | None:
        addends = []
        for variable in variables:
            value = self[variable]
            with blaming(variable.text):
                addends.append(numeric(value).values)
        return reduce(partial(calculate, "+"), addends) if addends else None


# ---- The columns


def _responses(response: Expression, kept: _Kept) -> tuple[list[Predictor], list[str] | None]:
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


def _coded(variable: Expression, kept: _Kept, contrasts: Mapping[str, str]) -> Value:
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
