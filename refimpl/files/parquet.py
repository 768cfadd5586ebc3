"""Finds the columns of a Parquet file."""

import re
from collections.abc import Collection
from pathlib import Path

from duckdb import DuckDBPyConnection

from refimpl.contract.errors import InputError
from refimpl.files.cells import Column, Conversion, doubles, logicals, objects
from refimpl.files.database import column_positions, limit_memory, literal


def open_parquet(
    database: DuckDBPyConnection,
    file: Path,
    columns: Collection[str] | None,
    text: Collection[str],
    exact: bool,
) -> dict[str, Conversion]:
    """Makes `body` a view of the file."""
    # The schema has the true names: read_parquet renames those that differ only in case.
    query = "SELECT name, coalesce(num_children, 0) FROM parquet_schema(?)"
    names, descendants = [], 0
    for name, children in database.execute(query, [literal(file)]).fetchall()[1:]:
        if not descendants:
            names.append("" if name.startswith("__index_level_") else name)  # pandas' row names
        descendants = max(descendants - 1, 0) + children
    positions = column_positions(names, columns, text)
    limit_memory(database, len(positions))
    database.execute("SET VARIABLE path = ?", [literal(file)])
    source = (
        "read_parquet(getvariable('path'), hive_partitioning = false) "
        f"AS file({', '.join(f'p{at}' for at in range(len(names)))})"
    )
    selected = "".join(f", p{at}, p{at}::VARCHAR AS c{at}" for at in positions.values())
    database.execute(f"CREATE VIEW body AS SELECT file_row_number AS rowid{selected} FROM {source}")
    types = dict(row[:2] for row in database.execute("DESCRIBE body").fetchall())
    conversions = {}
    for name, position in positions.items():
        column, typed = Column(database, position, name), f"p{position}"
        kind = types[typed]
        if re.match(r"STRUCT|MAP|BLOB|.*\]$", kind):
            raise InputError(f"column {name!r} has type {kind}, which a model cannot use")
        if kind == "VARCHAR":
            conversions[name] = Conversion(typed, objects)
        elif name in text:
            conversions[name] = column.strings()
        elif kind in ("FLOAT", "DOUBLE"):
            conversions[name] = doubles(f"{typed}::DOUBLE")
        elif re.fullmatch("U?((TINY|SMALL|BIG)INT|INTEGER)", kind):
            conversions[name] = column.whole_numbers(f"{typed}::DOUBLE", exact=exact)
        elif kind == "BOOLEAN":
            conversions[name] = Conversion(typed, logicals)
        else:
            conversions[name] = column.conversion(exact=exact)
    return conversions
