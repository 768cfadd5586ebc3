"""Finds the sheet of a workbook."""

import csv
from datetime import datetime, time
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

from refimpl.spec.errors import InputError, unknown


def copy_sheet(file: Path, sheet: str | None, copy: Path, decimal_mark: str) -> int:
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
