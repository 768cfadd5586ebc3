"""Columns of numbers, held without rounding."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from flint import arb, fmpq
from numpy.typing import NDArray

from refimpl.exact.threads import in_parallel, row_ranges
from refimpl.spec.errors import InputError

Doubles = NDArray[np.float64]
Rows = slice | NDArray[np.intp]
# A column, as (index of a part, its multiplier) pairs.
Recipe = tuple[tuple[int, fmpq], ...]

ONE = fmpq(1)
MAX_COLUMN_BITS = 16_384
_PART_BITS = 42
_COPY_ROWS = 8192
_DOUBLE = np.dtype(np.float64)
# Above this, a value's last bit is a normal double, with room for the limbs that hold it.
_SMALLEST_SAFE = 1e-250


@dataclass(frozen=True)
class Columns:
    """A matrix whose columns are rational combinations of `parts`, which are columns of doubles.

    A column of doubles is its own single part. Large integers, fractions and decimals are put over
    a common denominator and cut into several parts, so that BLAS serves every kind of number.
    """

    parts: Doubles  # one part per row of this array, so that each is contiguous
    recipes: tuple[Recipe, ...]

    @classmethod
    def copy_of(cls, named: Sequence[tuple[str, NDArray[Any]]]) -> Self:
        """Copy (label, values) pairs of one length; the labels are for error messages."""
        sources: list[NDArray[Any]] = []
        owners: list[str] = []
        recipes = []
        for label, values in named:
            recipe = []
            for piece, by in _split(label, values):
                _require_no_flushing(label, piece)
                recipe.append((len(sources), by))
                sources.append(piece)
                owners.append(label)
            recipes.append(tuple(recipe))
        parts = np.empty((len(sources), len(sources[0])))

        def copy(share: slice) -> bool:
            # A few rows at a time, so that transposing a row-major matrix stays in cache.
            for rows in row_ranges(share.start, share.stop, _COPY_ROWS):
                for part, source in zip(parts, sources, strict=True):
                    part[rows] = source[rows]
                if not np.isfinite(parts[:, rows]).all():
                    return False
            return True

        shares = row_ranges(0, parts.shape[1], 16 * _COPY_ROWS)
        if not all(in_parallel(copy, shares) if len(shares) > 1 else map(copy, shares)):
            for owner, source in zip(owners, sources, strict=True):
                for row in np.flatnonzero(~np.isfinite(source)):
                    raise _not_finite(owner, int(row), source[row])
        return cls(parts, tuple(recipes))

    @classmethod
    def ones(cls, n_rows: int) -> Self:
        return cls(np.ones((1, n_rows)), (((0, ONE),),))

    @property
    def n_rows(self) -> int:
        return int(self.parts.shape[1])

    def __len__(self) -> int:
        return len(self.recipes)

    def select(self, columns: Sequence[int]) -> Self:
        return type(self)(self.parts, tuple(self.recipes[j] for j in columns))

    def take(self, rows: Rows) -> Self:
        parts = self.parts[:, rows]
        _require_no_flushing("the data", parts)  # the mode may have been turned on since the fit
        return type(self)(parts, self.recipes)

    def beside(self, other: Self) -> Self:
        """These columns, and then the other's."""
        first = len(self.parts)
        moved = (tuple((first + part, by) for part, by in recipe) for recipe in other.recipes)
        return type(self)(np.vstack([self.parts, other.parts]), (*self.recipes, *moved))

    def with_difference(self, minuend: int, subtrahend: int) -> Self:
        """These columns, and one more that is the exact difference of two of them."""
        negated = tuple((part, -by) for part, by in self.recipes[subtrahend])
        return type(self)(self.parts, (*self.recipes, self.recipes[minuend] + negated))

    def combined(self, matrix: NDArray[Any]) -> Self:
        """These columns times a matrix of rationals."""
        recipes = (
            tuple(
                (part, by * factor)
                for recipe, factor in zip(self.recipes, factors, strict=True)
                if factor
                for part, by in recipe
            )
            for factors in matrix.T
        )
        return type(self)(self.parts, tuple(recipes))

    def to_doubles(self, column: int) -> Doubles:
        """A column to about the precision of doubles, for display and for starting values."""
        with np.errstate(all="ignore"):
            return np.asarray(
                sum(self.parts[part] * float(arb(by)) for part, by in self.recipes[column])
            )

    def rationals(self) -> NDArray[Any]:
        """The n x p matrix of `fmpq`."""
        values = np.full((self.n_rows, len(self)), fmpq(0), object)
        for j, recipe in enumerate(self.recipes):
            for part, by in recipe:
                doubles = self.parts[part].tolist()
                values[:, j] += [fmpq(*x.as_integer_ratio()) * by for x in doubles]
        return values

    def plain_parts(self) -> list[int] | None:
        """The part that each column is, if every column is plain doubles."""
        plain = [r[0][0] for r in self.recipes if len(r) == 1 and (r[0][1] is ONE or r[0][1] == 1)]
        return plain if len(plain) == len(self.recipes) else None

    def signs(self, column: int) -> Doubles:
        """The sign of each entry of a copied column, whose parts all share that sign."""
        own = [part for part, _ in self.recipes[column]]
        return np.asarray(np.sign(self.parts[own].sum(axis=0)))

    def log2_sizes(self, column: int) -> Doubles:
        """About log2 of each entry's magnitude, however large or small; -inf for zero.

        From the values alone: how a column is cut into parts depends on the rows beside it.
        """
        own = self.select([column])
        if plain := own.plain_parts():
            with np.errstate(divide="ignore"):
                return np.asarray(np.log2(np.abs(self.parts[plain[0]])))
        values = own.rationals()[:, 0]
        sizes = np.array([log2_size(value) for value in values])
        normal = np.flatnonzero(np.abs(sizes) < -sys.float_info.min_exp)
        sizes[normal] = np.log2([abs(int(v.p)) / int(v.q) for v in values[normal]])
        return sizes


def log2_size(value: fmpq) -> float:
    return math.log2(abs(int(value.p))) - math.log2(int(value.q)) if value else -math.inf


def _split(label: str, values: NDArray[Any]) -> list[tuple[NDArray[Any], fmpq]]:
    """Arrays that doubles hold exactly, with the multipliers that sum them to `values`."""
    kind = values.dtype.kind
    if values.dtype == _DOUBLE or kind == "b" or (kind in "iuf" and values.dtype.itemsize < 8):
        return [(values, ONE)]
    if kind in "iu" and max(int(values.max()), -int(values.min())) <= 2**53:
        return [(values, ONE)]
    entries = values.tolist() if kind in "iuO" else list(values)
    if all(isinstance(entry, float) for entry in entries):
        return [(np.array(entries), ONE)]

    ratios = [_ratio(label, row, entry) for row, entry in enumerate(entries)]
    denominator = 1
    for divisor in {divisor for _, divisor in ratios}:
        denominator = math.lcm(denominator, divisor)
        _check_size(label, denominator.bit_length())
    integers = np.array([top * (denominator // bottom) for top, bottom in ratios], dtype=object)
    signs, magnitudes = np.sign(integers), np.abs(integers)
    bits = max(1, magnitudes.max().bit_length())
    _check_size(label, bits)
    mask = (1 << _PART_BITS) - 1
    return [
        ((signs * ((magnitudes >> shift) & mask)).astype(np.float64), fmpq(1 << shift, denominator))
        for shift in range(0, bits, _PART_BITS)
    ]


def exact_ratio(number: Any) -> tuple[int, int]:
    if flushes_to_zero():
        _require_no_flushing("the input", np.array([number]))
    if isinstance(number, Integral | np.bool_):
        return int(number), 1
    top, bottom = number.as_integer_ratio()
    return int(top), int(bottom)


def _ratio(label: str, row: int, entry: Any) -> tuple[int, int]:
    if not isinstance(entry, Real | Decimal | np.bool_) or isinstance(entry, np.timedelta64):
        shown = entry.item() if isinstance(entry, np.generic) else entry
        raise InputError(f"{label} holds {shown!r} at index {row}, which is not a real number")
    if isinstance(entry, Decimal) and not entry.is_zero():
        _check_size(label, 3 * abs(entry.adjusted()))
    try:
        return exact_ratio(entry)
    except (ValueError, OverflowError):
        raise _not_finite(label, row, entry) from None


def _check_size(label: str, bits: int) -> None:
    if bits > MAX_COLUMN_BITS:
        raise InputError(
            f"{label} needs more than {MAX_COLUMN_BITS:,} bits over a common denominator, "
            "which is the limit; pass floats instead"
        )


def _not_finite(label: str, row: int, entry: object) -> InputError:
    what = "an infinite value" if "inf" in str(entry).lower() else "NaN"
    return InputError(f"{label} holds {what} at index {row}; every value must be finite")


def flushes_to_zero() -> bool:
    return sys.float_info.min / 2 == 0


def _require_no_flushing(label: str, values: NDArray[Any]) -> None:
    """Refuse data that are too small for a processor which flushes subnormal numbers to zero.

    Loading a library built with `-Ofast` or `-ffast-math` can turn that mode on for a thread.
    """
    if values.dtype.kind != "f" or values.itemsize > 8 or not flushes_to_zero():
        return
    smallest = np.array(max(_SMALLEST_SAFE, float(np.finfo(values.dtype).tiny)), values.dtype)
    # By their bits, because a subnormal number now compares equal to zero.
    bits = f"u{values.itemsize}"
    sizes = np.abs(values).view(bits)
    if ((sizes > 0) & (sizes < np.abs(smallest).view(bits))).any():
        raise InputError(
            f"{label} holds a value below {smallest:.2g} in size, and this process flushes "
            "subnormal numbers to zero, as it does after loading a library built with -Ofast or "
            "-ffast-math; rescale the data, or fit them in a process without that library"
        )
