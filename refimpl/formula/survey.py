"""What one pass learns from each batch, in a form that adds up in any order."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from refimpl.contract.errors import InputError, unknown
from refimpl.formula.arithmetic import floats
from refimpl.formula.batches import Place
from refimpl.formula.cells import CellSums, Key, is_recodable, keyed_columns, uncoded
from refimpl.formula.column_types import ColumnType, exceeds_doubles
from refimpl.formula.evaluation import is_predefined
from refimpl.formula.excerpt import Excerpt
from refimpl.formula.frame import Frame
from refimpl.formula.locality import Uses, sets_reference, unconverted_names
from refimpl.formula.matrix import MAX_COLUMNS, Layout, lay_out
from refimpl.formula.model_frame import predictors_in
from refimpl.formula.options import expression_of
from refimpl.formula.syntax import Expression, names_in
from refimpl.formula.terms import Formula, names_of_option, variables_used
from refimpl.formula.values import Array, Factor, Numbers, Vector, row_name
from refimpl.models.streamed import WeightTotals, batch_weights

_FLOAT = ColumnType("float")
Table = dict[str, Vector]


@dataclass(frozen=True)
class Plan:
    """The arguments of `lm`, and what earlier passes have settled."""

    formula: str | Formula
    weights: str | None = None
    offset: str | None = None
    subset: str | None = None
    contrasts: Mapping[str, str] | None = None
    types: Mapping[str, ColumnType] | None = None
    layout: Layout | None = None

    def __post_init__(self) -> None:
        for name, given in self.options.items():
            if not isinstance(given, str | None):
                raise InputError(
                    f"with batches, {name} must be a column or an expression over the columns, "
                    f"not {type(given).__name__}"
                )

    @property
    def options(self) -> dict[str, str | None]:
        return {"weights": self.weights, "offset": self.offset, "subset": self.subset}

    @property
    def columns(self) -> set[str] | None:
        """The names that may be columns, or None if every column is used."""
        names = variables_used(str(self.formula))
        options = map(names_of_option, filter(None, self.options.values()))
        return None if names is None else names.union(*options, map(str, self.contrasts or ()))

    def model(self, names: Iterable[str]) -> "Model":
        return _model(str(self.formula), tuple(self.options.items()), tuple(names))

    def read(self, frame: Frame) -> tuple["Model", Table]:
        model = self.model(frame.names)
        table = {name: frame[name] for name in model.columns}
        if self.types is not None and self.types.keys() == table.keys():
            table = {name: self.types[name].cast(column) for name, column in table.items()}
        return model, table


@dataclass(frozen=True)
class Model:
    """A plan's expressions, for the columns that a batch has."""

    formula: Formula
    options: tuple[Expression | None, ...]
    columns: tuple[str, ...]
    names: tuple[str, ...] = field(compare=False)  # of all the columns, used or not
    uses: Uses = field(compare=False)

    @property
    def unconverted(self) -> list[str]:
        """The columns that are used as they are, somewhere, and not as in factor(x)."""
        formula = self.formula
        used = [formula.response, *predictors_in(formula), *formula.offsets, *self.options]
        names = {name for each in filter(None, used) for name in unconverted_names(each)}
        return [name for name in self.columns if name in names]

    def excerpt(self, table: Table) -> Excerpt:
        return Excerpt(self.formula, Frame(table), *self.options)


@lru_cache(maxsize=8)
def _model(text: str, given: tuple[tuple[str, str | None], ...], names: tuple[str, ...]) -> Model:
    formula, uses = Formula.parse(text, names), Uses(names)
    options = [None if each is None else expression_of(label, each, names) for label, each in given]
    expressions = [formula.response, *formula.variables, *filter(None, options)]
    for expression in expressions:
        uses.add(expression)
    combined = [each for t in formula.terms if len(t.variables) > 1 for each in t.variables]
    combined += filter(None, [options[1]] if formula.offsets else [])
    uses.computed.update(name for each in combined for name in names_in(each) if name in names)
    used = dict.fromkeys(name for each in expressions for name in names_in(each))
    columns = tuple(name for name in used if name in names)
    for name in used:
        if name not in names and not is_predefined(name):
            raise InputError(unknown("column", name, names))
    return Model(formula, tuple(options), columns, names, uses)


@dataclass(frozen=True)
class Typing:
    """The types that a batch was read with, before those of the whole data were known."""

    types: tuple[ColumnType, ...]
    same_as_floats: frozenset[frozenset[str]] = frozenset()  # columns that it did not matter for
    failed: bool = False

    def misread(self, model: Model, final: Mapping[str, ColumnType]) -> list[str]:
        """The columns whose final types could have given this batch other numbers."""
        uses, misread = model.uses, []
        for name, own in zip(model.columns, self.types, strict=True):
            whole = final[name]
            if own.is_blank:
                matters = self.failed or (name in uses.chosen and own.kind != whole.kind)
            elif own.holds == "words":
                matters = name in uses.ranked and own != whole
            elif own.kind == whole.kind or (own.kind, whole.kind) == ("whole", "exact"):
                matters = False
            else:
                matters = own.kind == "logical" or name in uses.computed
            misread += [name] * matters
        as_floats = all(final[name].kind == "float" for name in misread)
        return [] if as_floats and frozenset(misread) in self.same_as_floats else misread


@dataclass(frozen=True, eq=False)
class Sample:
    """A few rows of a batch."""

    table: Table
    rows: Array
    place: Place


@dataclass(frozen=True)
class Tally:
    """Tells whether two passes saw the same data, however it was cut."""

    n_rows: int = 0
    checksum: int = 0

    @staticmethod
    def of(table: Table, n_rows: int) -> "Tally":
        sums = (_checksum(each) * (zlib.crc32(ascii(k).encode()) | 1) for k, each in table.items())
        return Tally(n_rows, sum(sums) % 2**64)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.n_rows + other.n_rows, (self.checksum + other.checksum) % 2**64)


def _checksum(column: Vector) -> int:
    if isinstance(column, Factor):
        hashes = [zlib.crc32(ascii(level).encode()) for level in column.levels]
        return int(column.spread(hashes, 0, np.uint64).sum())
    values = column.values[~column.missing] if column.missing.any() else column.values
    bits = floats(values).view(np.uint64)
    return int((bits ^ (bits >> np.uint64(29))).sum())  # Round numbers have no low bits.


@dataclass(frozen=True)
class Survey:
    model: Model | None = None  # None without rows
    tally: Tally = field(default_factory=Tally)
    typings: frozenset[Typing] = frozenset()
    n_selected: int = 0
    n_kept: int = 0
    n_dropped: int = 0
    n_missing: Counter[str] = field(default_factory=Counter)
    # A row for each level of each variable. On these, the formula has the whole data's columns.
    witnesses: dict[tuple[str, str, bool], tuple[Sample, int]] = field(default_factory=dict)
    sums: CellSums = field(default_factory=CellSums)
    weights: WeightTotals = field(default_factory=WeightTotals)

    def __add__(self, other: "Survey") -> "Survey":
        if self.model is None or other.model is None:
            return self if self.model else other
        if self.model != other.model:
            raise InputError(
                "the batches do not have the same columns in the same order: "
                f"{', '.join(self.model.names)} in one, and {', '.join(other.model.names)} in another"
            )
        witnesses = other.witnesses | self.witnesses
        if len(witnesses) > MAX_COLUMNS:
            _check_levels(witnesses)
        return Survey(
            self.model,
            self.tally + other.tally,
            self.typings | other.typings,
            self.n_selected + other.n_selected,
            self.n_kept + other.n_kept,
            self.n_dropped + other.n_dropped,
            self.n_missing + other.n_missing,
            witnesses,
            self.sums + other.sums,
            self.weights + other.weights,
        )


def _check_levels(witnesses: Mapping[tuple[str, str, bool], Any]) -> None:
    for label, count in Counter(label for label, _, kept in witnesses if kept).items():
        if count > MAX_COLUMNS + 1:
            raise InputError(
                f"{label} has at least {count:,} levels; the limit is {MAX_COLUMNS:,} columns"
            )


def survey(plan: Plan, only_pass: bool, frame: Frame, place: Place) -> Survey:
    if not frame.n_rows:
        return Survey()
    model, table = plan.read(frame)
    typing = Typing(tuple(map(ColumnType.of, table.values())))
    found = Survey(model, Tally.of(table, frame.n_rows))
    try:
        excerpt = model.excerpt(table)
    except InputError:
        if plan.types is not None or not any(each.is_blank for each in typing.types):
            raise
        # A column of NA has no type of its own, and may have been given the wrong one.
        return replace(found, typings=frozenset([replace(typing, failed=True)]))
    columns = _columns(excerpt, model.formula, plan.layout)
    if only_pass:
        agreeing = _same_as_floats(model, table, typing, excerpt, columns)
        typing = replace(typing, same_as_floats=frozenset(agreeing))
    found = replace(
        found,
        typings=frozenset([typing]),
        n_selected=excerpt.n_selected,
        n_kept=len(excerpt.rows),
        n_dropped=excerpt.n_dropped,
        n_missing=Counter(excerpt.n_missing),
        witnesses=_witnesses(excerpt, table, frame.n_rows, place),
    )
    if not columns:
        return found
    weights = batch_weights(excerpt.weights, lambda k: row_name(excerpt.rows[k]))
    return replace(
        found,
        sums=CellSums.of(columns, weights),
        weights=WeightTotals.of(weights, len(excerpt.rows)),
    )


def _columns(excerpt: Excerpt, formula: Formula, settled: Layout | None) -> dict[Key, Array]:
    if not len(excerpt.rows):
        return {}
    layout = uncoded(lay_out(formula, excerpt.values))
    if settled is not None:
        pairs = zip(layout, settled, strict=True)
        layout = [cells if is_recodable(coded) else coded for cells, coded in pairs]
    return keyed_columns(excerpt, layout)


def _same_as_floats(
    model: Model, table: Table, typing: Typing, excerpt: Excerpt, columns: Mapping[Key, Array]
) -> Iterator[frozenset[str]]:
    """A later batch may show integers to be floats, when this one can no longer be read again."""
    uses = model.uses
    doubtful = [
        name
        for name, own in zip(model.columns, typing.types, strict=True)
        if (own.kind == "whole" and name in uses.computed)
        or (own.is_blank and own.kind != "float" and name in uses.chosen)
    ]
    for names in {frozenset([name]) for name in doubtful} | {frozenset(doubtful)} - {frozenset()}:
        try:
            other = model.excerpt(table | {name: _floated(table[name]) for name in names})
            others = _columns(other, model.formula, None)
        except InputError:
            continue
        if (
            np.array_equal(other.rows, excerpt.rows)
            and other.n_dropped == excerpt.n_dropped
            and others.keys() == columns.keys()
            and all(_equal(others[key], columns[key]) for key in columns)
            and (not columns or _equal(other.weights, excerpt.weights))
        ):
            yield names


def _floated(column: Vector) -> Vector:
    return replace(_FLOAT, unit=column.unit if isinstance(column, Numbers) else None).cast(column)


def _equal(one: Array | None, other: Array | None) -> bool:
    if one is None or other is None:
        return one is other
    # NumPy would round such integers before it compares them with doubles.
    large = any(side.dtype == np.int64 and exceeds_doubles(side) for side in (one, other))
    return np.array_equal(one.astype(object) if large else one, other)


def _witnesses(
    excerpt: Excerpt, table: Table, n_rows: int, place: Place
) -> dict[tuple[str, str, bool], tuple[Sample, int]]:
    chosen = {("", "", True): int(excerpt.rows[0])} if len(excerpt.rows) else {}
    for variable, value in excerpt.variables.items():
        label = variable.text
        if len(excerpt.rows) and isinstance(kept := excerpt.values.get(label), Factor):
            chosen |= {(label, k, True): int(excerpt.rows[at]) for k, at in _firsts(kept).items()}
        if isinstance(value, Factor) and sets_reference(variable):
            chosen |= {
                (label, k, False): at for k, at in _firsts(value.take(slice(n_rows))).items()
            }
    rows = np.array(sorted(set(chosen.values())), np.intp)
    taken = {name: _compact(column.take(rows)) for name, column in table.items()}
    sample = Sample(taken, rows, place)
    return {key: (sample, int(rows.searchsorted(row))) for key, row in chosen.items()}


def _firsts(factor: Factor) -> dict[str, int]:
    firsts = np.full(len(factor.levels) + 1, len(factor))
    np.minimum.at(firsts, factor.codes, np.arange(len(factor)))
    pairs = zip(factor.levels, firsts.tolist(), strict=False)
    return {level: first for level, first in pairs if first < len(factor)}


def _compact(column: Vector) -> Vector:
    return column.without_unused() if isinstance(column, Factor) else column
