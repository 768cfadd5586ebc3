"""The type that a column has in the whole data, from the types that it has in the batches."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from refimpl.data.formula.arithmetic import magnitude
from refimpl.data.formula.values import Factor, Numbers, Unit, Vector, is_numeral
from refimpl.spec.errors import InputError

_DTYPES: dict[str, Any] = {"logical": bool, "whole": np.int64, "float": np.float64, "exact": object}
_KINDS = {np.dtype(dtype): kind for kind, dtype in _DTYPES.items()}
_WORDS = ("text", "factor")


@dataclass(frozen=True)
class ColumnType:
    kind: str  # one of _DTYPES or _WORDS
    unit: Unit | None = None
    levels: tuple[str, ...] = ()
    ordered: bool = False
    all_missing: bool = False  # Then the kind is only a reader's guess.
    exceeds_doubles: bool = False

    @classmethod
    def of(cls, column: Vector) -> Self:
        all_missing = bool(column.missing.all())
        if isinstance(column, Numbers):
            kind = _KINDS[column.values.dtype]
            large = kind == "whole" and magnitude(column.values) > 2**53
            return cls(kind, column.unit, all_missing=all_missing, exceeds_doubles=large)
        if column.is_text:
            return cls("text", all_missing=all_missing)
        return cls("factor", None, column.levels, column.ordered, all_missing)

    @property
    def holds(self) -> str:
        return "words" if self.kind in _WORDS else self.unit or "numbers"

    def cast(self, column: Vector) -> Vector:
        """A batch's column, as it would be in the whole data."""
        if self.kind in _WORDS:
            if not isinstance(column, Factor):
                column = Factor(np.full(len(column), -1), ())
            if self.kind == "text":
                return Factor.of_text(column.codes, column.levels)
            return Factor(column.with_levels(self.levels).codes, self.levels, self.ordered)
        dtype = np.dtype(_DTYPES[self.kind])
        if isinstance(column, Factor) or column.missing.all():
            return Numbers(np.zeros(len(column), dtype), column.missing, self.unit)
        if column.values.dtype == dtype:
            return column
        return replace(column, values=np.where(column.missing, 0, column.values).astype(dtype))

    def joined(self, columns: Sequence[Vector]) -> Vector:
        """Pieces of a column, end to end."""
        pieces: list[Any] = list(map(self.cast, columns))
        if self.kind not in _WORDS:
            values = np.concatenate([each.values for each in pieces])
            return Numbers(values, np.concatenate([each.missing for each in pieces]), self.unit)
        levels = self.levels or tuple(sorted({word for each in pieces for word in each.levels}))
        codes = np.concatenate([each.with_levels(levels).codes for each in pieces])
        return Factor(codes, levels, self.ordered, self.kind == "text")


Types = Mapping[str, ColumnType]


def common_type(name: str, types: Collection[ColumnType]) -> ColumnType:
    """A type that rounds no batch's values, whatever the order of the batches."""
    informative = [each for each in types if not each.all_missing]
    if not informative:
        return min(types, key=lambda each: (each.holds == "numbers", repr(each)))
    held = sorted({each.holds for each in informative})
    if len(held) > 1:
        raise InputError(
            f"column {name!r} holds {held[0]} in some batches and {held[1]} in others; "
            "give it one type"
        )
    kinds = {each.kind for each in informative}
    if "text" in kinds:
        return ColumnType("text")
    if "factor" in kinds:
        return _common_factor(name, [each for each in types if each.kind == "factor"])
    if kinds != {"logical"}:  # As in a data frame, a batch of NaN makes its column floats.
        kinds |= {each.kind for each in types} & {"float"}
    if "float" in kinds and any(each.exceeds_doubles for each in informative):
        kinds.add("exact")
    return ColumnType(max(kinds, key=list(_DTYPES).index), informative[0].unit)


def _common_factor(name: str, types: Sequence[ColumnType]) -> ColumnType:
    """The levels keep their order if one batch lists them all and the others agree with it."""
    ordered, fullest = any(each.ordered for each in types), max(types, key=lambda t: len(t.levels))
    if all(_is_among(each.levels, fullest.levels) for each in types):
        return ColumnType("factor", None, fullest.levels, ordered)
    if ordered:
        raise InputError(
            f"column {name!r} is an ordered factor whose levels differ between batches; "
            "give every batch the same categories"
        )
    levels = sorted({level for each in types for level in each.levels})
    if all(map(is_numeral, levels)):
        levels.sort(key=float)
    return ColumnType("factor", None, tuple(levels))


def _is_among(some: Sequence[str], levels: Sequence[str]) -> bool:
    remaining = iter(levels)
    return all(level in remaining for level in some)
