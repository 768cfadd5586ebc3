"""The sufficient statistics of a batch, which add up in any order."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from refimpl.data.batches.cells import BatchFrame, CellSums, Keyed, Vectors
from refimpl.data.batches.column_types import ColumnType, Types
from refimpl.data.batches.locality import ParsedPlan, parsed_plan, sets_reference
from refimpl.data.batches.sources import BatchPosition
from refimpl.data.batches.summed import WeightTotals
from refimpl.data.formula.arithmetic import floats, magnitude
from refimpl.data.formula.frame import Frame
from refimpl.data.formula.matrix import MAX_COLUMNS, Coding
from refimpl.data.formula.model_frame import checked_contrasts
from refimpl.data.formula.terms import Formula, names_of_option, variables_used
from refimpl.data.formula.values import Array, Factor, Vector, row_name
from refimpl.exact.columns import Columns
from refimpl.spec.errors import InputError


@dataclass(frozen=True)
class Plan:
    """The arguments of `lm`, and the types and coding that earlier passes have found."""

    formula: str | Formula
    weights: str | None = None
    offset: str | None = None
    subset: str | None = None
    contrasts: Mapping[str, str] | None = None
    types: Types | None = None
    coding: Coding | None = None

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
        contrasted = map(str, checked_contrasts(self.contrasts))
        return None if names is None else names.union(*options, contrasted)

    def parse(self, names: Iterable[str]) -> ParsedPlan:
        return parsed_plan(str(self.formula), tuple(self.options.items()), tuple(names))

    def read(self, frame: Frame) -> tuple[ParsedPlan, Vectors]:
        parsed = self.parse(frame.names)
        table = {name: frame[name] for name in parsed.columns}
        if self.types is not None and self.types.keys() == table.keys():
            table = {name: self.types[name].cast(column) for name, column in table.items()}
        return parsed, table


@dataclass(frozen=True)
class BatchTypes:
    """The types that a batch was read with, before those of the whole data were known."""

    types: tuple[ColumnType, ...]
    same_as_floats: frozenset[frozenset[str]] = frozenset()  # Casting these changes nothing.
    failed: bool = False  # The formula could not be evaluated with them.

    def misread(self, parsed: ParsedPlan, final: Types) -> list[str]:
        """The columns whose final types could have given this batch other numbers."""
        misread = []
        for name, own in zip(parsed.columns, self.types, strict=True):
            whole = final[name]
            if own.all_missing:
                matters = self.failed or (name in parsed.branches and own.kind != whole.kind)
            elif own.holds == "words":
                matters = name in parsed.ranked and own != whole
            elif own.kind == whole.kind or (own.kind, whole.kind) == ("whole", "exact"):
                matters = False
            else:
                matters = own.kind == "logical" or name in parsed.computed
            misread += [name] * matters
        as_floats = all(final[name].kind == "float" for name in misread)
        return [] if as_floats and frozenset(misread) in self.same_as_floats else misread


@dataclass(frozen=True, eq=False)
class Representatives:
    """A row of a batch for each level of each factor."""

    table: Vectors
    rows: Array
    place: BatchPosition


# Rows that give the whole data's columns, by variable, level and whether the row is kept.
Chosen = dict[tuple[str, str, bool], tuple[Representatives, int]]


@dataclass(frozen=True)
class Checksum:
    """Tells whether two passes saw the same data, however it was cut."""

    n_rows: int = 0
    total: int = 0

    @staticmethod
    def of(table: Vectors, n_rows: int) -> "Checksum":
        sums = (_hash_total(column) * (_hash(name) | 1) for name, column in table.items())
        return Checksum(n_rows, sum(sums) % 2**64)

    def __add__(self, other: "Checksum") -> "Checksum":
        return Checksum(self.n_rows + other.n_rows, (self.total + other.total) % 2**64)


def _hash(word: str) -> int:
    return zlib.crc32(ascii(word).encode())


def _hash_total(column: Vector) -> int:
    if isinstance(column, Factor):
        return int(column.spread(list(map(_hash, column.levels)), 0, np.uint64).sum())
    values = column.values[~column.missing] if column.missing.any() else column.values
    bits = floats(values).view(np.uint64)
    return int((bits ^ (bits >> np.uint64(29))).sum())  # Round numbers have no low bits.


@dataclass(frozen=True)
class BatchSums:
    parsed: ParsedPlan | None = None  # None without rows
    checksum: Checksum = field(default_factory=Checksum)
    batch_types: Counter[BatchTypes] = field(default_factory=Counter)
    n_selected: int = 0
    n_kept: int = 0
    n_dropped: int = 0
    n_missing: Counter[str] = field(default_factory=Counter)
    representatives: Chosen = field(default_factory=dict)
    sums: CellSums = field(default_factory=CellSums)
    weights: WeightTotals = field(default_factory=WeightTotals)

    def __add__(self, other: "BatchSums") -> "BatchSums":
        if self.parsed is None or other.parsed is None:
            return self if self.parsed else other
        if self.parsed.used != other.parsed.used:
            raise InputError(
                "the batches do not have the same columns in the same order: "
                f"{', '.join(self.parsed.names)} in one, and {', '.join(other.parsed.names)} in another"
            )
        representatives = other.representatives | self.representatives
        if len(representatives) > MAX_COLUMNS:
            _check_levels(representatives)
        others = vars(self).keys() - {"parsed", "representatives"}
        totals = {name: getattr(self, name) + getattr(other, name) for name in others}
        return replace(self, representatives=representatives, **totals)


def _check_levels(representatives: Chosen) -> None:
    for label, n in Counter(label for label, _, kept in representatives if kept).items():
        if n > MAX_COLUMNS + 1:
            raise InputError(
                f"{label} has at least {n:,} levels; the limit is {MAX_COLUMNS:,} columns"
            )


def summarise(plan: Plan, only_pass: bool, frame: Frame, place: BatchPosition) -> BatchSums:
    if not frame.n_rows:
        return BatchSums()
    parsed, table = plan.read(frame)
    read = BatchTypes(tuple(map(ColumnType.of, table.values())))
    checksum = Checksum.of(table, frame.n_rows)
    try:
        batch = BatchFrame(parsed, table)
    except InputError:
        if plan.types is not None or not any(each.all_missing for each in read.types):
            raise
        # A column of NA has no type of its own, and may have been given the wrong one.
        return BatchSums(parsed, checksum, Counter([replace(read, failed=True)]))
    columns = batch.columns(plan.coding)
    if only_pass:
        read = replace(read, same_as_floats=frozenset(_same_as_floats(batch, read, columns)))
    weights = _checked_weights(batch) if columns else None
    return BatchSums(
        parsed,
        checksum,
        Counter([read]),
        len(batch.selected),
        len(batch.rows),
        batch.n_dropped,
        Counter({} if columns else batch.count_missing()),
        _representatives(batch, frame.n_rows, place),
        CellSums.of(columns, weights) if columns else CellSums(),
        WeightTotals.of(weights, len(batch.rows)),
    )


def _checked_weights(batch: BatchFrame) -> Columns | None:
    if batch.weights is None:
        return None
    for k in np.flatnonzero(batch.weights < 0)[:1]:
        raise InputError(
            f"the weight is {batch.weights[k]} in {row_name(batch.rows[k])}; weights cannot be negative"
        )
    return Columns.copy_of([("weights", batch.weights)])


def _same_as_floats(
    batch: BatchFrame, read: BatchTypes, columns: Keyed
) -> Iterator[frozenset[str]]:
    """The sets of columns that would give this batch the same numbers if they were floats.

    A later batch may turn out to hold floats, and an iterator cannot give this one again.
    """
    parsed, table = batch.parsed, batch.table
    types = dict(zip(parsed.columns, read.types, strict=True))
    doubtful = [
        name
        for name, own in types.items()
        if (own.kind == "whole" and name in parsed.computed)
        or (own.all_missing and own.kind != "float" and name in parsed.branches)
    ]
    for names in {frozenset([name]) for name in doubtful} | {frozenset(doubtful)} - {frozenset()}:
        floated = {name: ColumnType("float", types[name].unit).cast(table[name]) for name in names}
        try:
            other = BatchFrame(parsed, table | floated)
            others = other.columns(None)
        except InputError:
            continue
        if (
            np.array_equal(other.rows, batch.rows)
            and other.n_dropped == batch.n_dropped
            and others.keys() == columns.keys()
            and all(_equal(others[key], columns[key]) for key in columns)
            and (not columns or _equal(other.weights, batch.weights))
        ):
            yield names


def _equal(one: Array | None, other: Array | None) -> bool:
    if one is None or other is None:
        return one is other
    # NumPy would round such integers before it compares them with doubles.
    large = any(side.dtype == np.int64 and magnitude(side) > 2**53 for side in (one, other))
    return np.array_equal(one.astype(object) if large else one, other)


def _representatives(batch: BatchFrame, n_rows: int, place: BatchPosition) -> Chosen:
    chosen = {("", "", True): int(batch.rows[0])} if len(batch.rows) else {}
    for variable, value in batch.variables.items():
        label = variable.text
        if len(batch.rows) and isinstance(kept := batch.values.get(label), Factor):
            chosen |= {(label, k, True): int(batch.rows[at]) for k, at in _firsts(kept).items()}
        if isinstance(value, Factor) and sets_reference(variable):
            firsts = _firsts(value.take(slice(n_rows)))
            chosen |= {(label, k, False): at for k, at in firsts.items()}
    rows = np.array(sorted(set(chosen.values())), np.intp)
    taken = {name: column.take(rows) for name, column in batch.table.items()}
    taken |= {k: v.without_unused() for k, v in taken.items() if isinstance(v, Factor)}
    sample = Representatives(taken, rows, place)
    return {key: (sample, int(rows.searchsorted(row))) for key, row in chosen.items()}


def _firsts(factor: Factor) -> dict[str, int]:
    firsts = np.full(len(factor.levels) + 1, len(factor))
    np.minimum.at(firsts, factor.codes, np.arange(len(factor)))
    pairs = zip(factor.levels, firsts.tolist(), strict=False)
    return {level: first for level, first in pairs if first < len(factor)}
