"""Reads one column, whatever holds it, into a copy that rounds nothing."""

import datetime as dt
import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

import narwhals as nw
import numpy as np
from narwhals import dependencies

from refimpl.data.formula.arithmetic import packed, to_float
from refimpl.data.formula.values import Array, Factor, Mask, Numbers, Unit, Vector, row_name
from refimpl.display.numbers import numeral
from refimpl.exact.columns import MAX_COLUMN_BITS
from refimpl.spec.errors import InputError

# In order: a datetime is also a date.
_KINDS: dict[Any, str] = {
    str: "words",
    (int, float, Decimal, Fraction): "numbers",
    dt.datetime: "times",
    dt.date: "dates",
    dt.timedelta: "durations",
}


def read_column(label: str, column: Any) -> Vector:
    if isinstance(column, Numbers | Factor):
        return column
    if isinstance(column, list | tuple | range):
        return _from_objects(label, column)
    if isinstance(column, np.ndarray):
        return _from_array(label, column)
    pandas, arrow = dependencies.get_pandas(), dependencies.get_pyarrow()
    if pandas and isinstance(column, pandas.Index | pandas.api.extensions.ExtensionArray):
        column = pandas.Series(column)
    if pandas and isinstance(column, pandas.Series):
        return _from_pandas(label, column)
    if (polars := dependencies.get_polars()) and isinstance(column, polars.Series):
        return _from_polars(label, column, polars)
    if arrow and isinstance(column, arrow.Array):
        column = arrow.chunked_array([column])
    if arrow and isinstance(column, arrow.ChunkedArray):
        return _from_arrow(label, column, arrow)
    if hasattr(column, "__array__"):
        return _from_array(label, np.asarray(column))
    raise InputError(f"{label} must be an array or a list, not {type(column).__name__}")


def constant(value: object) -> Vector:
    return read_column("a constant", [value])


def categorical_dtype(levels: Sequence[Any], ordered: bool) -> np.dtype[Any]:
    """For a plain array of labels that remembers their order."""
    known = [level for level in levels if _plain("a level", level) is not None]
    return np.dtype(object, metadata={"levels": known, "ordered": ordered})


def level_label(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, float | Decimal | Fraction):
        return numeral(to_float(value))
    return str(value)


# Narwhals has no call for a column's codes, so each library's own hashing finds them.


def _from_pandas(label: str, series: Any) -> Vector:
    dtype = series.dtype
    if dtype.name == "category":
        return _categorical(np.array(series.array.codes), dtype.categories.tolist(), dtype.ordered)
    if hasattr(dtype, "pyarrow_dtype"):
        return read_column(label, series.array.__arrow_array__())
    if dtype.kind == "O":
        with suppress(TypeError):  # An unhashable entry, which the slow path will name.
            codes, distinct = series.array.factorize()
            if (words := distinct.tolist()) and all(isinstance(word, str) for word in words):
                return Factor.of_text(codes, words)
        return _from_objects(label, series.tolist())
    if isinstance(dtype, np.dtype):
        return _from_array(label, series.to_numpy())
    return _from_series(label, series)


def _from_polars(label: str, series: Any, polars: Any) -> Vector:
    if series.dtype in (polars.String, polars.Categorical):
        # A polars Categorical has no order of its own; it sorts as its strings do.
        words = series.unique().drop_nulls().cast(polars.String).sort()
        factor = _from_polars(label, series.cast(polars.Enum(words)), polars)
        return replace(factor, is_text=series.dtype == polars.String)
    if series.dtype == polars.Enum:
        codes = series.to_physical().cast(polars.Int32).fill_null(-1).to_numpy()
        return Factor(codes, tuple(series.dtype.categories))
    return _from_series(label, series)


def _from_arrow(label: str, array: Any, arrow: Any) -> Vector:
    is_text = str(array.type) in ("string", "large_string", "string_view")
    if not is_text and not arrow.types.is_dictionary(array.type):
        return _from_series(label, array)
    encoded = (array.dictionary_encode() if is_text else array).combine_chunks()
    codes = encoded.indices.cast(arrow.int32()).fill_null(-1).to_numpy()
    levels = encoded.dictionary.to_pylist()
    if is_text:
        return Factor.of_text(codes, levels)
    return _categorical(codes, levels, array.type.ordered)


def _categorical(codes: Array, categories: Sequence[Any], ordered: bool) -> Factor:
    labels = tuple(map(level_label, categories))
    levels = [label for label, each in zip(labels, categories, strict=True) if each is not None]
    return Factor(codes, labels, bool(ordered)).with_levels(levels)


def _from_series(label: str, native: Any) -> Vector:
    series = nw.from_native(native, series_only=True)
    dtype = series.dtype
    if dtype.is_float() or dtype in (nw.Date, nw.Datetime, nw.Duration):
        return _from_array(label, series.to_numpy())
    if dtype == nw.Boolean or (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)):
        if not series.null_count():
            return _from_array(label, series.to_numpy())
        # Filled first, because a null would turn the integers into doubles.
        filled = series.fill_null(False if dtype == nw.Boolean else 0).to_numpy()
        return _from_array(label, np.ma.array(filled, mask=series.is_null().to_numpy()))
    return _from_objects(label, series.to_list())


def _from_array(label: str, array: Array) -> Vector:
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{label} must be one-dimensional, but has shape {array.shape}")
    if (about := array.dtype.metadata) and "levels" in about:
        code = {level: code for code, level in enumerate(about["levels"])}
        labels = array.tolist()
        # A label that the caller has written into the array since then is a further level.
        for new in set(labels) - code.keys():
            code[new] = -1 if _plain(label, new) is None else max(code.values(), default=-1) + 1
        codes = np.fromiter(map(code.__getitem__, labels), np.intp, len(labels))
        return _categorical(codes, [each for each in code if code[each] >= 0], about["ordered"])
    kind = array.dtype.kind
    if kind not in "biufmM" or (kind == "u" and array.max(initial=0) >= 2**63):
        return _from_objects(label, array.tolist())
    missing = np.array(np.ma.getmaskarray(array))
    array = np.asarray(array)
    if kind in "mM":
        return _from_clock(array, missing | np.isnat(array))
    if kind == "f":
        return Numbers(array.astype(np.float64), missing | np.isnan(array))
    return Numbers(array.astype(bool if kind == "b" else np.int64), missing)


def _from_clock(array: Array, missing: Mask) -> Numbers:
    kind, tick = array.dtype.kind, np.datetime_data(array.dtype)[0]
    array = np.where(missing, np.zeros(1, array.dtype), array)
    if kind == "M" and tick in ("Y", "M", "W", "D"):
        return Numbers(array.astype("M8[D]").astype(np.int64), missing, "dates")
    whole = array.astype(f"{kind}8[s]")
    seconds, rest = whole.astype(np.int64), (array - whole) / np.timedelta64(1, "s")
    unit: Unit | None = "times" if kind == "M" else None
    return Numbers(seconds + rest if rest.any() else seconds, missing, unit)


def _from_objects(label: str, entries: Sequence[Any]) -> Vector:
    types = set(map(type, entries))
    if types - {type(None)} == {str}:
        return _from_words(entries)
    if types in ({float}, {int}, {bool}) and (array := packed(entries)).dtype != object:
        return _from_array(label, array)
    entries = [_plain(label, entry) for entry in entries]
    kind = _common_kind(label, entries)
    if kind == "words":
        return _from_words(entries)
    missing = np.array([entry is None for entry in entries], bool)
    if kind == "numbers":
        return Numbers(packed([False if entry is None else entry for entry in entries]), missing)
    if kind == "times":
        entries = [entry and _in_utc(entry) for entry in entries]
    dtype = {"dates": "M8[D]", "times": "M8[us]", "durations": "m8[us]"}[kind]
    return _from_clock(np.array(entries, dtype), missing)


def _from_words(entries: Sequence[str | None]) -> Factor:
    words = sorted(word for word in set(entries) if word is not None)
    code = {None: -1} | {word: code for code, word in enumerate(words)}
    return Factor.of_text(np.fromiter(map(code.__getitem__, entries), np.intp, len(entries)), words)


def _plain(label: str, entry: Any) -> Any:
    """A Python scalar, with None for every spelling of NA."""
    if isinstance(entry, np.datetime64 | np.timedelta64) and isinstance(entry.item(), int):
        entry = entry.astype(f"{entry.dtype.kind}8[us]")  # Finer ticks have no Python type.
    if isinstance(entry, np.generic):
        entry = entry.item()
    if isinstance(entry, Decimal):
        if not entry.is_finite():
            return None if entry.is_nan() else float(entry)
        if 3 * abs(entry.adjusted()) > MAX_COLUMN_BITS:
            raise InputError(
                f"{label} holds {entry}, which needs more than {MAX_COLUMN_BITS:,} bits"
            )
    is_nan = isinstance(entry, float) and math.isnan(entry)
    return None if is_nan or type(entry).__name__ in ("NAType", "NaTType") else entry


def _common_kind(label: str, entries: Sequence[Any]) -> str:
    kind_of = {
        each: next((kind for base, kind in _KINDS.items() if issubclass(each, base)), "")
        for each in set(map(type, entries)) - {type(None)}
    }
    kinds = set(kind_of.values()) or {"numbers"}
    if len(kinds) == 1 and "" not in kinds:
        return kinds.pop()
    by_row = {row: kind_of[type(entry)] for row, entry in enumerate(entries) if entry is not None}
    usual = Counter(by_row.values()).most_common(1)[0][0]
    row = next(row for row, kind in by_row.items() if kind != usual or not kind)
    kind = by_row[row]
    problem = f"mixes {usual} and {kind}" if kind else "must hold numbers, words or dates"
    raise InputError(f"{label} {problem}: {entries[row]!r} is in {row_name(row)}")


def _in_utc(time: dt.datetime) -> dt.datetime:
    return time.astimezone(dt.UTC).replace(tzinfo=None) if time.tzinfo else time
