"""Finds the table in a CSV, TSV, Parquet or xlsx file.

SQL names columns by position and takes the path as a parameter, so it holds no text of the user's.
"""

import csv
import glob
import re
from collections.abc import Collection, Sequence
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from statistics import mode
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np
from duckdb import DuckDBPyConnection
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from refimpl.contract.errors import InputError, unknown
from refimpl.files.cells import ISO_DATE, NUMBER, PADDING, Array, Column, infer_decimal_mark

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"}
PARQUET_SUFFIXES = {".parquet", ".pq"}
SAMPLED_ROWS = 1000
SPARE_COLUMNS = 4  # room to see, and so to report, the cells of an overlong row
SUMMARY_LABEL = r"(grand |sub)?totals?:?|sum:?"
# Left to itself the sniffer may take #N/A for a comment, and an apostrophe for a quote.
DIALECT = """header = false, comment = '', quote = '"', escape = '"'"""


class MissingColumn(InputError):
    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


def read_table(
    path: str,
    columns: Collection[str] | None = None,
    *,
    exact: bool = False,
    decimal_mark: str | None = None,
    sheet: str | None = None,
    text: Collection[str] = (),
) -> dict[str, Array]:
    """The file's `columns` (by default all), in the file's order; docs/files.md gives the rules."""
    file = Path(path).absolute()
    suffix = file.suffix.lower()
    if decimal_mark not in (None, ".", ","):
        raise InputError(f"--decimal-mark must be '.' or ',', not {decimal_mark!r}")
    if sheet is not None and suffix not in WORKBOOK_SUFFIXES:
        raise InputError(f"--sheet applies to workbooks, and {path} is not one")
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    try:
        if file.is_dir():
            raise InputError("this is a folder; name a data file in it")
        if file.stat().st_size == 0:
            raise InputError("the file is empty")
        if not file.is_file():
            raise InputError("this is not a regular file; save the data to one")
        with TemporaryDirectory() as scratch, duckdb.connect(config={**offline}) as database:
            database.execute("SET temp_directory = ?", [scratch])
            database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            if suffix in PARQUET_SUFFIXES:
                return _read_parquet(database, file, columns, text, exact)
            copy = Path(scratch, "copy.csv")
            if suffix in WORKBOOK_SUFFIXES:
                delimiter, width = ",", _copy_sheet(file, sheet, copy, decimal_mark or ".")
                file = copy
            else:
                delimiter, width = _sniff(database, file, copy)
            found = _load_body(database, file, delimiter, width, columns, text, decimal_mark)
            return {
                column.name: column.strings()
                if column.name in text
                else column.convert(exact=exact)
                for column in found
            }
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, CalamineError, duckdb.Error) as error:
        raise InputError(f"{path}: {_explain(error, suffix)}") from error


def _explain(error: Exception, suffix: str) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror.lower()
    detail = str(error).partition("\n")[0]
    if suffix in WORKBOOK_SUFFIXES | PARQUET_SUFFIXES:
        return f"not a readable {suffix[1:]} file; save it again ({detail})"
    line = re.search(r"Error on Line: (\d+)", detail)
    place = f"line {line[1]}" if line else "a line"
    if "not utf-8 encoded" in str(error):
        return f"{place} is not UTF-8 text; save the file as CSV UTF-8"
    if "Expected Number of Columns" in str(error):
        return f"{place} has more cells than the header; quote any cell that holds the delimiter"
    if "unterminated quote" in str(error):
        return f"{place} has an unmatched quote; close it, and double any quote inside a cell"
    return f"not readable as CSV; check for unmatched quotes and mixed line endings ({detail})"


def _literal(file: Path) -> str:
    return glob.escape(str(file))  # duckdb expands patterns in every path


def _positions(
    names: Sequence[str], columns: Collection[str] | None, text: Collection[str]
) -> dict[str, int]:
    named = [name for name in names if name]
    for name in [*(columns or ()), *text]:
        if name not in named:
            raise MissingColumn(name, unknown("column", name, named))
    used = [name for name in named if columns is None or name in columns]
    for name in used:
        if names.count(name) > 1:
            raise InputError(f"{names.count(name)} columns are named {name!r}; rename all but one")
    return {name: names.index(name) for name in used}


def _read_parquet(
    database: DuckDBPyConnection,
    file: Path,
    columns: Collection[str] | None,
    text: Collection[str],
    exact: bool,
) -> dict[str, Array]:
    # The schema has the true names: read_parquet renames those that differ only in case.
    query = "SELECT name, coalesce(num_children, 0) FROM parquet_schema(?)"
    names, descendants = [], 0
    for name, children in database.execute(query, [_literal(file)]).fetchall()[1:]:
        if not descendants:
            names.append("" if name.startswith("__index_level_") else name)  # pandas' row names
        descendants = max(descendants - 1, 0) + children
    positions = _positions(names, columns, text)
    selected = "".join(f"#{at + 1} AS c{at}, " for at in positions.values())
    database.execute(
        f"CREATE TABLE body AS SELECT {selected} NULL FROM read_parquet(?, hive_partitioning = false)",
        [_literal(file)],
    )
    types = dict(row[:2] for row in database.execute("DESCRIBE body").fetchall())
    table = {}
    for name, position in positions.items():
        column = Column(database, position, name)
        kind = types[column.raw]
        if re.match(r"STRUCT|MAP|BLOB|.*\]$", kind):
            raise InputError(f"column {name!r} has type {kind}, which a model cannot use")
        if kind in ("FLOAT", "DOUBLE") and name not in text:
            table[name] = np.asarray(column.fetch(f"coalesce({column.raw}::DOUBLE, 'nan')"))
        elif kind == "VARCHAR":
            table[name] = np.array(column.fetch(column.raw).tolist(), dtype=object)
        else:
            database.execute(f"ALTER TABLE body ALTER {column.raw} TYPE VARCHAR")
            table[name] = column.strings() if name in text else column.convert(exact=exact)
    return table


def _copy_sheet(file: Path, sheet: str | None, copy: Path, decimal_mark: str) -> int:
    """Writes a sheet as CSV, so that one set of rules reads both, and returns its width."""
    with CalamineWorkbook.from_path(file) as workbook:
        if sheet is None:
            filled = [
                about.name
                for about in workbook.sheets_metadata
                if about.visible == SheetVisibleEnum.Visible
                and workbook.get_sheet_by_name(about.name, load_merged_cells=False).height
            ]
            if not filled:
                raise InputError("the workbook is empty")
            if len(filled) > 1:
                raise InputError(f"several sheets hold data, {filled}; choose one with --sheet")
            sheet = filled[0]
        elif sheet not in workbook.sheet_names:
            raise InputError(unknown("sheet", sheet, workbook.sheet_names))
        has_merges = file.suffix.lower() != ".ods"  # calamine cannot list those of ods
        grid = workbook.get_sheet_by_name(sheet, load_merged_cells=has_merges)
    rows: list[list[Any]] = grid.to_python(preserve_errors=True)
    first_row, first_column = grid.start or (0, 0)
    # A label merged down several rows is stored in the top one, but belongs to them all.
    for (top, left), (bottom, _) in grid.merged_cell_ranges if has_merges else ():
        if top >= first_row and 0 <= (at := left - first_column) < grid.width:
            for row in rows[top - first_row + 1 : bottom - first_row + 1]:
                row[at] = rows[top - first_row][at]
    with copy.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([_spell(cell, decimal_mark) for cell in row] for row in rows)
    return max(map(len, rows), default=1)


def _spell(cell: object, decimal_mark: str) -> str:
    if isinstance(cell, float):  # the shortest decimal that gives this double is the one typed
        return repr(cell).removesuffix(".0").replace(".", decimal_mark)
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return cell.value if isinstance(cell, CellError) else str(cell)


def _sniff(database: DuckDBPyConnection, file: Path, copy: Path) -> tuple[str, int]:
    """The delimiter and width. The sniffer's other guesses can drop rows, so they go unused."""
    with file.open("rb") as stream:
        head = b"".join(islice(stream, 10 * SAMPLED_ROWS))
    # The sniffer prefers more columns, so it would split 1,5;2,5 at the commas.
    copy.write_bytes(re.sub(rb"([;\t] *-?\d+),(?=\d)|,(?=\d+ *[;\t])", rb"\1.", head))
    [(delimiter, width)] = database.execute(
        f"SELECT Delimiter, len(Columns) FROM sniff_csv(?, {DIALECT}, all_varchar = true, "
        f"null_padding = true, strict_mode = false, sample_size = {SAMPLED_ROWS})",
        [_literal(copy)],
    ).fetchall()
    return delimiter, width


def _find_header(rows: list[list[str]], columns: Collection[str] | None) -> int:
    """The row that names the most of `columns`, or else the first as full as the table."""
    filled = [sum(map(bool, row)) for row in rows]
    matches = [
        (len(set(columns or ()) & set(row)), n > 1) for row, n in zip(rows, filled, strict=True)
    ]
    if max(matches)[0]:
        return matches.index(max(matches))
    usual = mode(reversed(filled))
    # R leaves the row names' column unnamed.
    header = next(at for at, row in enumerate(rows) if filled[at] + (not row[0]) >= usual)
    for cell in rows[header]:
        if re.fullmatch(f"{NUMBER}|{ISO_DATE}", cell.replace(",", ".")):
            raise InputError(
                f"found no header: the table's first row holds {cell!r}, which looks like data; "
                "put a row above it that names every column"
            )
    return header


def _load_body(
    database: DuckDBPyConnection,
    file: Path,
    delimiter: str,
    width: int,
    columns: Collection[str] | None,
    text: Collection[str],
    decimal_mark: str | None,
) -> list[Column]:
    """Fills the table `body` with the rows under the header, as text."""
    cells = [f"c{at}" for at in range(width + SPARE_COLUMNS)]
    schema = ", ".join(f"{cell}: 'VARCHAR'" for cell in cells)
    # No unquoted cell is a line break, so NULL marks only the cells that a short row lacks.
    lines = (
        f"read_csv(?, {DIALECT}, delim = ?, auto_detect = false, columns = {{{schema}}}, "
        "null_padding = true, parallel = false, nullstr = '\n', allow_quoted_nulls = false, "
        "hive_partitioning = false)"
    )
    source = f"{lines} WHERE {_any_filled(cells)}"
    arguments = [_literal(file), delimiter]
    head = database.execute(f"FROM {source} LIMIT {SAMPLED_ROWS}", arguments).fetchall()
    rows = [[cell.strip(PADDING) for cell in row if cell is not None] for row in head]
    if not rows:
        raise InputError("the table is empty")
    header = _find_header(rows, columns)
    names, sample = rows[header], rows[header + 1 :]
    if len(names) == 1 and re.search(r"[,;\t]", names[0]) and names[0] not in (columns or ()):
        raise InputError(
            f"cannot split {names[0][:80]!r} into columns; look for an unmatched quote"
        )
    positions = _positions(names, columns, text)
    if not sample:
        raise InputError("there are no rows under the header")

    last_named = max(at for at, name in enumerate(names) if name)
    nameless = [cells[at] for at in range(1, len(names)) if not names[at] and columns is None]
    unclaimed = _any_filled(nameless + cells[len(names) :])
    database.execute(
        f"CREATE TABLE body AS SELECT {', '.join(cells[at] for at in {0, *positions.values()})}, "
        f"CASE WHEN c{last_named} IS NULL OR {unclaimed} THEN [{', '.join(cells)}] END AS ragged "
        f"FROM {source} OFFSET {header + 1}",
        arguments,
    )
    _check_rows(database, delimiter, sum(map(bool, names)))
    decimal_mark = decimal_mark or infer_decimal_mark(
        (
            (number, name, row[at])
            for number, row in enumerate(sample, 1)
            for name, at in positions.items()
            if name not in text
        ),
        semicolons=delimiter == ";",
    )
    return [Column(database, at, name, decimal_mark) for name, at in positions.items()]


def _any_filled(cells: list[str]) -> str:
    tests = (f"regexp_matches({cell}, '[^{PADDING}]')" for cell in cells)
    return f"({' OR '.join(tests) or 'false'})"


def _check_rows(database: DuckDBPyConnection, delimiter: str, named: int) -> None:
    query = "SELECT rowid + 1, ragged FROM body WHERE ragged IS NOT NULL LIMIT 1"
    if ragged := database.execute(query).fetchone():
        cells = [cell for cell in ragged[1] if cell is not None]
        raise InputError(
            f"data row {ragged[0]} has {len(cells)} cell(s) and the header names {named}: "
            f"{delimiter.join(cells)[:80]!r}; name every column, give each row a cell for each, "
            f"quote cells that hold {delimiter!r}, and remove any notes"
        )
    query = "SELECT rowid + 1, c0 FROM body ORDER BY rowid DESC LIMIT 1"
    [(row, label)] = database.execute(query).fetchall()
    if re.fullmatch(SUMMARY_LABEL, label.strip(PADDING), re.IGNORECASE):
        query = "SELECT count(*) FROM body WHERE c0 = ?"
        if database.execute(query, [label]).fetchone() == (1,):  # else it is a factor's level
            raise InputError(f"data row {row}, {label!r}, looks like a row of totals; remove it")
