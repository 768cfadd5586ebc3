"""Exact cross-products of columns that are known by name, so that any two batches' sums add.

A batch cannot know the contrasts, which depend on every level. It sums an indicator for each cell
of each term instead. The model's columns are combinations of those, and so are their sums.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Any, Self

import numpy as np
from flint import fmpq, fmpq_mat

from refimpl.exact.arithmetic import entries
from refimpl.exact.columns import Columns, exact_ratio
from refimpl.exact.gram import cross_product
from refimpl.formula.excerpt import Excerpt
from refimpl.formula.matrix import Layout, Part, fill
from refimpl.formula.values import Array, Value
from refimpl.models.inputs import Predictor

# What a column belongs to (a term's number, or one of the words below), and which of its own it
# is: for each variable of a term, a level or the number of a column.
Key = tuple[int | str, tuple[Hashable, ...]]
ONES, RESPONSE, OFFSET = "ones", "response", "offset"
_SCALING = ("helmert", "poly")


def uncoded(layout: Layout) -> Layout:
    return [[replace(part, contrast=None) for part in parts] for parts in layout]


def is_recodable(parts: Sequence[Part]) -> bool:
    """Whether a term's columns are exact combinations of its cells. 3 * x would be rounded."""
    scaling = [part for part in parts if part.levels is None or part.contrast in _SCALING]
    contrasts = {part.contrast for part in scaling}
    return len(scaling) < 2 or contrasts in ({None}, {"helmert"})


def keyed_columns(excerpt: Excerpt, layout: Layout) -> dict[Key, Array]:
    columns: dict[Key, Array] = {(ONES, ()): np.ones(len(excerpt.rows), np.int8)}
    for term, block in enumerate(fill(layout, excerpt.values, excerpt.rows)):
        names = [_names(part, excerpt.values[part.label]) for part in reversed(layout[term])]
        for name, column in zip(product(*names) if names else (), block, strict=True):
            columns[term, name[::-1]] = column.values
    columns |= {(RESPONSE, (j,)): each.values for j, each in enumerate(excerpt.responses)}
    return columns if excerpt.offset is None else columns | {(OFFSET, ()): excerpt.offset}


def _names(part: Part, value: Value) -> Sequence[Hashable]:
    return part.levels if part.levels and not part.contrast else range(part.width(value))


@dataclass(frozen=True)
class CellSums:
    keys: tuple[Key, ...] = ()
    entries: Any = 0
    rounded: frozenset[Key] = frozenset()

    @classmethod
    def of(cls, columns: Mapping[Key, Array], weights: Columns | None) -> Self:
        rounded = (key for key, values in columns.items() if Predictor("", values).may_be_rounded)
        copied = Columns.copy_of([("a column of the model", each) for each in columns.values()])
        return cls(tuple(columns), cross_product(copied, weights), frozenset(rounded))

    def __add__(self, other: "CellSums") -> "CellSums":
        keys = tuple(dict.fromkeys(self.keys + other.keys))
        return CellSums(keys, self._over(keys) + other._over(keys), self.rounded | other.rounded)

    def _over(self, keys: tuple[Key, ...]) -> Any:
        if keys == self.keys:
            return self.entries
        place = {key: k for k, key in enumerate(keys)}
        places = np.array([place[key] for key in self.keys], np.intp)
        spread = np.full((len(keys), len(keys)), fmpq(0), object)
        spread[np.ix_(places, places)] = self.entries
        return spread

    def recoded(
        self, layout: Layout, widths: Sequence[int], response: int
    ) -> tuple[Any, list[bool]]:
        """The sums of the columns as `ModelRows` numbers them, and which may be rounded."""
        starts = np.cumsum([1, *widths]).tolist()
        y, has_offset = starts[-1], (OFFSET, ()) in self.keys
        mixing = fmpq_mat(len(self.keys), y + 1 + 2 * has_offset)
        fixed: dict[Key, dict[int, int]] = {
            (ONES, ()): {0: 1},
            (RESPONSE, (response,)): {y: 1, y + 2: 1} if has_offset else {y: 1},
            (OFFSET, ()): {y + 1: 1, y + 2: -1},
        }
        codings = [self._codings(term, parts) for term, parts in enumerate(layout)]
        rounded = np.zeros(y, bool)
        for row, key in enumerate(self.keys):
            term, names = key
            shares: Mapping[int, Any] = fixed.get(key, {})
            if isinstance(term, int):
                each = [coding[name] for coding, name in zip(codings[term], names, strict=True)]
                own = reduce(np.kron, reversed(each))
                shares = {starts[term] + int(j): own[j] for j in np.flatnonzero(own)}
                if key in self.rounded:  # Then so is its product with any level's zeros.
                    pairs = zip(each, layout[term], strict=True)
                    reach = [(by != 0) | (part.levels is not None) for by, part in pairs]
                    rounded[starts[term] : starts[term + 1]] |= reduce(np.kron, reversed(reach))
            for column, share in shares.items():
                mixing[row, column] = fmpq(*exact_ratio(share))
        sums = fmpq_mat(self.entries.tolist())
        return entries(mixing.transpose() * sums * mixing), rounded.tolist()

    def _codings(self, term: int, parts: Sequence[Part]) -> list[dict[Hashable, Array]]:
        """For each variable of a term, what each of its names adds to each of its columns."""
        codings: list[dict[Hashable, Array]] = []
        for place, part in enumerate(parts):
            names = {names[place] for owner, names in self.keys if owner == term}
            if part.levels and names <= set(part.levels):
                table = np.array([column for _, column in part.coding()], np.float64)
                codings.append(dict(zip(part.levels, table.T, strict=True)))
            else:
                codings.append(dict(enumerate(np.eye(len(names)))))
        return codings
