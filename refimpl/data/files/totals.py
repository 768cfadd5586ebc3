"""Finds a row of totals, which would be fitted as an observation of great leverage.

Honest data can hold a row that equals a sum, as 1, 2, 3, 6 does. So a row is refused only if such a
coincidence is unlikely: it matches to many digits, in several columns, or far from the other rows.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from duckdb import DuckDBPyConnection

from refimpl.data.files.cells import SAMPLED_ROWS
from refimpl.data.formula.values import Array
from refimpl.spec.errors import InputError

LABEL = re.compile(
    r"(grand |sub-?)?(totals?|totale|totaal|sum|suma|somme|summe|gesamt|all|overall):?", re.I
)
SIGNIFICANCE = 1e-3  # for the whole table
# Factors in the chance of a coincidence. One column's digits alone must not outweigh a column that
# disagrees, since a designed or computed column can hold a sum by construction.
LEAST_BY_DIGITS, DISAGREEING, LABELLED = 1e-6, 1e3, 1e-6
UNUSUAL_PLACE = 100  # A total seldom adds only the rows above or below it.
LATE_CANDIDATES = 4  # A row of totals is the largest in most of its columns.
DIGITS = 12  # that a sum of doubles keeps
SINGLE_PRECISION = 1e-6  # the relative error of a total that was kept as a float32


def refuse_totals(
    database: DuckDBPyConnection, numbers: Mapping[str, str], head: Sequence[Sequence[object]]
) -> None:
    """`numbers` has the SQL of each numeric column, and `head` the first rows' cells."""
    if not numbers:
        return
    rows, values, sums, n_rows = _candidates(database, list(numbers.values()))
    chance = np.full(len(rows), float(n_rows))  # Each row has a chance to match.
    for row, cells in enumerate(head):
        if any(isinstance(cell, str) and LABEL.fullmatch(cell.strip()) for cell in cells):
            chance[row] *= LABELLED
    with np.errstate(all="ignore"):
        for which, prior, *addends in _addends(values, sums, n_rows):
            chances = _chances(values, *addends)
            # With no column that speaks for a sum, a label is only the level of a factor.
            found = (chances < 1).any(axis=1) & (
                np.log(prior * chance) + np.log(chances).sum(axis=1) < np.log(SIGNIFICANCE)
            )
            for at in np.flatnonzero(found)[:1]:
                names = [name for name, p in zip(numbers, chances[at], strict=True) if p < 1]
                raise looks_like_totals(
                    rows[at] + 1, f"in {', '.join(map(repr, names[:5]))} it is the sum of {which}"
                )


def looks_like_totals(row: int, reason: str) -> InputError:
    return InputError(
        f"data row {row} looks like a row of totals: {reason}; remove it and any like it, "
        "or pass --keep-totals if it is an observation"
    )


def _candidates(
    database: DuckDBPyConnection, numbers: Sequence[str]
) -> tuple[Array, Array, Array, int]:
    """The first rows and each column's largest, their values, and the sums of all the rows."""
    finite = ", ".join(f"CASE WHEN isfinite({each}) THEN {each} END" for each in numbers)
    names = ", ".join(f"v{k}" for k in range(len(numbers)))
    table = f"(SELECT rowid, {finite} FROM body) AS numbers(place, {names})"
    every = "COLUMNS(* EXCLUDE place)"
    [(n_rows, *found)] = database.execute(
        f"SELECT count(*), sum({every}), arg_max(place, abs({every})) FROM {table}"
    ).fetchall()
    sums, largest = found[: len(numbers)], found[len(numbers) :]
    # A query for each, so that duckdb skips the other row groups.
    late = Counter(row for row in largest if row and row >= SAMPLED_ROWS)
    places = [f"place = {row}" for row, _ in late.most_common(LATE_CANDIDATES)]
    rows = [
        row
        for place in (f"place < {SAMPLED_ROWS}", *places)
        for row in database.execute(f"FROM {table} WHERE {place}").fetchall()
    ]
    cells = np.array(sorted(rows), float).reshape(-1, len(numbers) + 1)
    return cells[:, 0].astype(int), cells[:, 1:], np.array(sums, float), n_rows


def _addends(
    values: Array, sums: Array, n_rows: int
) -> Iterator[tuple[str, float, Array, Array, Array]]:
    """For each set of rows that a row might add up: a prior, and their sum, count and largest."""
    if n_rows < 3:
        return
    filled = np.nan_to_num(values)
    sizes = np.sort(abs(filled), axis=0)
    largest = np.where(abs(filled) == sizes[-1], sizes[-2], sizes[-1])
    yield "the other rows", 1, sums - filled, np.array(n_rows - 1), largest
    # A first subtotal adds the rows above it. If each heads its group, the last adds those below.
    counts = np.arange(len(filled))[:, None]
    for which, step in [("the rows above", 1), ("the rows below", -1)]:
        earlier = np.vstack([np.zeros_like(filled[0]), filled[::step][:-1]])
        sums, largest = earlier.cumsum(axis=0), np.maximum.accumulate(abs(earlier))
        if step == 1 or n_rows == len(filled):
            yield which, UNUSUAL_PLACE, sums[::step], counts[::step], largest[::step]


def _chances(values: Array, sums: Array, counts: Array, largest: Array) -> Array:
    """For each cell, roughly the chance that an observation would come as near to its sum."""
    size, error, last_digit = abs(values), abs(values - sums), _last_digit(values)
    step = _step(values, last_digit)
    # The cells may have been rounded after they were added, and so may the total. Rounding n cells
    # moves their sum by step * sqrt(n / 12). A total's trailing zeros may be by chance.
    own = np.minimum(last_digit, np.maximum(1, size / 100))
    slack = np.fmin(step * np.sqrt(counts), size / 20) + np.fmin(own / 2, size / 20)
    slack += SINGLE_PRECISION * size
    by_digits = np.clip((2 * error + step) / size, LEAST_BY_DIGITS, 1)
    by_digits[abs(size - 2 * largest) <= step] = 1  # Each term of 1, 1, 2, 4, 8 is such a sum.
    by_size = np.minimum(1, largest / size) ** 3  # as in a Pareto tail
    # Nothing is shown by a zero, or by a value that other rows have too.
    ordered = np.sort(size, axis=0)
    repeats = [np.isin(a, b[1:][b[1:] == b[:-1]]) for a, b in zip(size.T, ordered.T, strict=True)]
    trivial = (size <= step / 2) | np.transpose(repeats)
    is_mean = abs(values - sums / counts) <= np.maximum(step, own) / 2 + SINGLE_PRECISION * size
    return np.select(
        [np.isnan(values) | (counts < 2), error <= slack + step / 2, is_mean],
        [1, np.where(trivial, 1, by_digits * by_size), 1],
        DISAGREEING,
    )


def _last_digit(values: Array) -> Array:
    """The place of each value's last digit: 0.01 for 1.25, and 100 for 1200."""
    first = 10 ** np.floor(np.log10(np.nan_to_num(abs(values)).max(axis=0)))
    found = np.broadcast_to(first * 10.0**-DIGITS, values.shape)
    for place in range(DIGITS - 3, -1, -1):
        unit = first * 10.0**-place
        found = np.where(_is_multiple(values, unit, first), unit, found)
    return found


def _step(values: Array, last_digit: Array) -> Array:
    """The spacing of the grid that each column lies on: 5 for 5, 10, 25."""
    digit, filled = last_digit.min(axis=0), np.nan_to_num(values)
    gaps = np.diff(np.sort(abs(filled), axis=0), axis=0, prepend=0)
    gap = np.where(gaps > digit / 2, gaps, np.inf).min(axis=0)
    on_grid = _is_multiple(filled, gap, abs(filled).max(axis=0)).all(axis=0)
    return np.asarray(np.nan_to_num(np.where(on_grid, gap, digit)))


def _is_multiple(values: Array, unit: Array, scale: Array) -> Array:
    return np.asarray(~(abs(values - np.round(values / unit) * unit) > scale * 10.0**-DIGITS))
