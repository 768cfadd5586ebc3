"""Decides what a column of text holds, and converts it inside duckdb."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from decimal import Decimal
from shlex import quote
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection
from numpy.typing import NDArray

from refimpl.contract.errors import InputError

Array = NDArray[Any]

PADDING = " \t\r\n\u00a0\u202f\u200b\ufeff"
MISSING = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "NULL"]
# "null" and "none" can be levels of a factor, so they are missing only among other types.
MISSING_UNLESS_TEXT = ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "."]

# All are matched against whole cells in lower case.
NUMBER = r"[+-]?((\d+[.]?\d*|[.]\d+)(e[+-]?\d+)?|inf|infinity)"
ISO_DATE = r"\d{4}-\d\d-\d\d"
ISO_TIMESTAMP = ISO_DATE + r"([t ]\d\d:\d\d(:\d\d([.]\d+)?)?(z|[+-]\d\d(:?\d\d)?)?)?"
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
OTHER_DATE = rf"\d+[-/.] ?\d+[-/.] ?\d+([t ].*)?|(\pL+,? )?(\d+\pL*[-/. ]+)?{MONTH}\pL*[-/., ]+\d.*"
DECORATED_NUMBER = r"(usd|eur|gbp|chf|jpy|cad|aud|inr|kr|rs|\pL{1,2}[$])?[^\pL\d]*\d.*"
COULD_BE_THOUSANDS = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"


def infer_decimal_mark(sample: Iterable[tuple[int, str, str]], *, semicolons: bool) -> str:
    """The mark that most of the (row, column, cell) triples use, not counting any like 1,234."""
    votes = {".": 0, ",": 0}
    doubtful = []
    for row, name, cell in sample:
        if number := re.fullmatch(r"[+-]?\d*([.,])\d+([eE][+-]?\d+)?", cell):
            if not re.fullmatch(COULD_BE_THOUSANDS, cell):
                votes[number[1]] += 1
            elif semicolons or number[1] == ",":
                doubtful.append((row, name, cell, number[1]))
    if doubtful and not any(votes.values()):
        row, name, cell, mark = doubtful[0]
        raise InputError(
            f"column {name!r}, data row {row}: {cell!r} could be a decimal or have a thousands "
            f"separator; pass --decimal-mark {mark} if it is a decimal, or remove the separators"
        )
    return "," if votes[","] > votes["."] else "."


@dataclass(frozen=True)
class Column:
    """One column of the table `body`, which has a row for each data row, in order."""

    database: DuckDBPyConnection
    position: int
    name: str
    decimal_mark: str = "."

    def convert(self, *, exact: bool) -> Array:
        """Numbers, logicals, dates or text, whichever the cells spell."""
        # duckdb's cast also takes 1_000 and +-1. Otherwise it is strict, and saves a pattern match.
        raw = self._with_point(self.raw)
        plain = f"CASE WHEN NOT (contains({raw}, '_') OR contains({raw}, '+-')) THEN {raw} END"
        doubles = self.fetch(f"coalesce(try_cast({plain} AS DOUBLE), 'nan')")
        suspect = f"NOT isfinite(coalesce(try_cast({plain} AS DOUBLE), 'nan'))"
        unread = f"CASE WHEN {suspect} THEN {self._folded} IS NOT NULL END"
        if np.isfinite(doubles).all() or not self._first(unread):
            return self._numbers(doubles, exact=exact)

        value = f"try_cast({self._number} AS DOUBLE)"
        in_range = f"(isfinite({value}) OR contains({self._folded}, 'inf'))"
        is_number = f"(regexp_full_match({self._number}, '{NUMBER}') AND {in_range})"
        if not self._first(f"NOT {is_number}"):
            return self._numbers(self.fetch(f"coalesce({value}, 'nan')"), exact=exact)
        is_logical = f"({self._folded} IN ('true', 'false'))"
        if not self._first(f"NOT {is_logical}"):
            logicals = self.fetch(f"{self._folded} = 'true'")
            return _objects(logicals) if np.ma.is_masked(logicals) else np.asarray(logicals)
        moment = f"try_cast(upper({self._folded}) AS TIMESTAMPTZ)::TIMESTAMP"
        in_calendar = f"({moment} IS NOT NULL OR {self._folded} IS NULL)"
        is_date = f"({self._matches(ISO_TIMESTAMP)} AND {in_calendar})"
        if not self._first(f"NOT {is_date}"):
            unit = "us" if self._first(f"NOT {self._matches(ISO_DATE)}") else "D"
            moments = np.ma.filled(self.fetch(moment), np.datetime64("NaT", "us"))
            return np.asarray(moments, dtype=f"datetime64[{unit}]")

        self._refuse_if_mostly(is_logical, is_logical, "TRUE or FALSE", "correct it")
        self._refuse_if_mostly(
            self._matches(OTHER_DATE), is_date, "an ISO date", "write dates as YYYY-MM-DD"
        )
        self._refuse_if_mostly(
            f"({is_number} OR {self._matches(DECORATED_NUMBER)})",
            is_number,
            f"a number with the decimal mark {self.decimal_mark!r}",
            "correct it (no units or thousands separators, one --decimal-mark, NA if missing)",
        )
        return self.strings()

    def strings(self) -> Array:
        """The cells without their padding, and None where they are missing."""
        # Two encodings of one accent would otherwise be two levels that look the same.
        label = f"nfc_normalize(trim({self.raw}, '{PADDING}'))"
        return _objects(self.fetch(_unless_among(label, MISSING)))

    def fetch(self, expression: str) -> Array:
        """An SQL expression's value in each row, masked where it is NULL."""
        values: Array = self.database.execute(f"SELECT {expression} AS v FROM body").fetchnumpy()[
            "v"
        ]
        return values

    @property
    def raw(self) -> str:
        return f"c{self.position}"

    @property
    def _folded(self) -> str:
        trimmed = f"lower(trim({self.raw}, '{PADDING}'))"
        return _unless_among(trimmed, MISSING_UNLESS_TEXT)

    @property
    def _number(self) -> str:
        return self._with_point(f"replace({self._folded}, '\u2212', '-')")

    def _with_point(self, cell: str) -> str:
        # Beside decimal commas a point separates thousands, and must spoil the number.
        return f"replace(replace({cell}, '.', '!'), ',', '.')" if self.decimal_mark == "," else cell

    def _matches(self, pattern: str) -> str:
        return f"regexp_full_match({self._folded}, '{pattern}')"

    def _first(self, condition: str) -> tuple[int, str] | None:
        query = f"SELECT rowid + 1, {self.raw} FROM body WHERE {condition} LIMIT 1"
        return next(iter(self.database.execute(query).fetchall()), None)

    def _numbers(self, doubles: Array, *, exact: bool) -> Array:
        doubles = np.asarray(doubles)
        whole = not (doubles > np.floor(doubles)).any() and not self._first(
            rf"CASE WHEN NOT regexp_full_match({self.raw}, '-?\d+') "
            rf"THEN NOT regexp_full_match({self._number}, '[+-]?\d+') END"
        )
        if whole and (np.abs(doubles) >= 2**53).any():
            integers = _objects(self.fetch(self._number), int)
            fits = all(value is not None and -(2**63) <= value < 2**63 for value in integers)
            return integers.astype(np.int64) if fits else integers
        if whole and not np.isnan(doubles).any():
            return doubles.astype(np.int64)
        return _objects(self.fetch(self._number), Decimal) if exact else doubles

    def _refuse_if_mostly(self, resembles: str, is_valid: str, kind: str, fix: str) -> None:
        # Judging each distinct cell once keeps a long factor cheap.
        [(share,)] = self.database.execute(
            f"SELECT sum(n * {resembles}::INTEGER) / sum(n) "
            f"FROM (SELECT {self.raw}, count(*) AS n FROM body GROUP BY ALL) "
            f"WHERE {self._folded} IS NOT NULL"
        ).fetchall()
        if share >= 0.5 and (stray := self._first(f"NOT {is_valid}")):
            row, cell = stray
            raise InputError(
                f"column {self.name!r}, data row {row}: {cell!r} is not {kind}; {fix}, "
                f"or pass --text {quote(self.name)} to read the column as a factor"
            )


def _unless_among(cell: str, spellings: list[str]) -> str:
    listed = ", ".join(f"'{spelling}'" for spelling in spellings)
    return f"(CASE WHEN {cell} NOT IN ({listed}) THEN {cell} END)"


def _objects(values: Array, parse: Callable[[str], object] | None = None) -> Array:
    cells = values.tolist()  # None where masked
    if parse:
        cells = [None if cell is None else parse(cell) for cell in cells]
    return np.array(cells, dtype=object)
