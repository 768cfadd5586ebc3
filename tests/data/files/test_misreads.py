"""Files that could be fitted without complaint, to the wrong numbers."""

import bz2
import csv
import gzip
import lzma
import os
import sys
from datetime import timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import refimpl
from refimpl.cli import file_fitting
from refimpl.cli.file_fitting import fit_file
from refimpl.data.files.cells import ReadOptions
from refimpl.data.files.reading import read_table
from refimpl.spec.errors import InputError

X = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 8, 7]
Y = [5.31, 2.84, 7.07, 1.95, 9.42, 16.18, 4.66, 10.73, 8.29, 6.51, 15.02, 12.37]
ROWS = [[f"site {k}", x, y] for k, (x, y) in enumerate(zip(X, Y, strict=True))]
TOTAL = [54, 100.35]


@pytest.fixture(params=["in memory", "streamed"])
def fit(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(file_fitting, "STREAMED_CELLS", 0)
        monkeypatch.setattr(file_fitting, "BATCH_ROWS", 4)
    return lambda path, formula="y ~ x", **options: fit_file(
        str(path), formula, ReadOptions(**options)
    )


def write(path, rows, names="gxy", delimiter=","):
    if path.suffix == ".parquet":
        pq.write_table(pa.table(dict(zip(names, zip(*rows, strict=True), strict=True))), path)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in [list(names), *rows]:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as stream:
            csv.writer(stream, delimiter=delimiter).writerows([names, *rows])
    return str(path)


def assert_same(found, expected):
    assert (found.names, found.coef.tolist()) == (expected.names, expected.coef.tolist())


WITH_TOTALS = {
    "last": (13, [*ROWS, ["Insgesamt", *TOTAL]]),
    "first, unlabelled": (1, [[None, *TOTAL], *ROWS]),
    "sorted among the rest": (6, [*ROWS[:5], ["site", *TOTAL], *ROWS[5:]]),
    "rounded": (13, [*ROWS, [None, 54, 100]]),
    "of unrounded cells": (13, [*ROWS, [None, 54, 100.33]]),
    "missing cells": (14, [*ROWS, ["a", None, 2.5], [None, 54, 102.85]]),
    "missing total": (13, [*ROWS, [None, None, 100.35]]),
    "beside a mean": (13, [*ROWS, [None, 4.5, 100.35]]),
    "above a row of means": (13, [*ROWS, [None, *TOTAL], [None, 4.5, 8.36]]),
    "subtotals": (7, [*ROWS[:6], ["a", 23, 42.77], *ROWS[6:], ["b", 31, 57.58], ["c", *TOTAL]]),
    "subtotals first": (8, [["a", 23, 42.77], *ROWS[:6], ["b", 31, 57.58], *ROWS[6:]]),
    "small, labelled": (4, [["a", 1, 2], ["b", 2, 1], ["c", 4, 4], ["All", 7, 7], ["d", 1, 1]]),
    "past the sample": (1201, [*ROWS * 100, [None, 5400, 10035]]),
}


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
@pytest.mark.parametrize("case", WITH_TOTALS)
def test_a_row_of_totals_is_refused(tmp_path, case, suffix):
    row, rows = WITH_TOTALS[case]
    with pytest.raises(InputError, match=f"data row {row} looks like a row of totals"):
        read_table(write(tmp_path / f"data{suffix}", rows), ["x", "y"])


HONEST = {
    "small integers": ([1, 2, 3, 6], [2, 1, 4, 7]),
    "a line through the origin": ([5, 10, 15, 30], [11.85, 23.7, 35.55, 71.1]),
    "doubling": ([2**k for k in range(40)], [3.7 * 2**k for k in range(40)]),
    "centred": ([-1.5, 1.5, -1.5, 1.5, 0], [-2.31, 1.17, -0.52, 1.66, 0]),
    "one share is half": ([7, 3, 9, 4, 6], [12.37, 21.04, 50, 9.48, 7.11]),
    "indicators": ([0, 1, 0, 0, 1], [0, 1, 0, 0, 1]),
    "extreme": ([1e308, 1.5e308, 1e-300, 0], [0, 0, 0, 0]),
}


@pytest.mark.parametrize("case", HONEST)
def test_a_row_that_happens_to_be_a_sum_is_read(tmp_path, case):
    x, y = HONEST[case]
    table = read_table(write(tmp_path / "data.csv", zip(x, y, strict=True), "xy"))
    assert (table["x"].tolist(), table["y"].tolist()) == (x, y)


def test_totals_can_be_kept(tmp_path, fit):
    path = write(tmp_path / "data.csv", [*ROWS, ["Total", *TOTAL]])
    with pytest.raises(InputError, match="--keep-totals"):
        fit(path)
    expected = refimpl.lm("y ~ x", {"x": [*X, TOTAL[0]], "y": [*Y, TOTAL[1]]})
    assert_same(fit(path, keep_totals=True), expected)


def test_compare_reads_by_the_same_rules(tmp_path, cli):
    write(tmp_path / "data.csv", [*ROWS, [None, *TOTAL]])
    assert "row of totals" in cli("compare", "reference", "data.csv", "y ~ x").stderr
    assert cli("compare", "reference", "data.csv", "y ~ x", "--keep-totals").returncode == 0


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("small", [2, 1500], ids=["early", "past the sample"])
def test_a_point_that_may_separate_thousands_is_refused(tmp_path, delimiter, small):
    rows = [[k % 7, 950] for k in range(small)] + [[3, "1.201"], [4, "12.500"]]
    path = write(tmp_path / "data.txt", rows, "yx", delimiter)
    with pytest.raises(InputError, match=f"row {small + 1}: '1.201' could be a decimal"):
        read_table(path)
    assert read_table(path, decimal_mark=".")["x"][-2:].tolist() == [1.201, 12.5]


@pytest.mark.parametrize(
    ("name", "x"),
    [
        ("data.csv", [1.201, 2.502, 950.125]),
        ("data.csv", [950, 1.201, 0.125]),
        ("data.xlsx", [950, 1.201, 2.502]),
    ],
)
def test_a_point_that_is_a_decimal_mark_is_read(tmp_path, name, x):
    assert read_table(write(tmp_path / name, enumerate(x), "yx"))["x"].tolist() == x


@pytest.mark.parametrize("name", ["data.csv", "data.xlsx"])
@pytest.mark.parametrize("mark", ["-", "\u2014", "?", "***", "#DIV/0!", "n.d.", "missing", "<LOD"])
def test_a_placeholder_in_most_rows_is_refused(tmp_path, name, mark):
    path = write(tmp_path / name, enumerate([4.5, *[mark] * 9, 7]), "yx")
    with pytest.raises(InputError, match="is not a number") as refusal:
        read_table(path)
    assert repr(mark) in str(refusal.value)


@pytest.mark.parametrize("g", ["+ - + -", "a - b -", "a b c 1 a b"])
def test_signs_and_dashes_can_be_levels(tmp_path, g):
    path = write(tmp_path / "data.csv", enumerate(g.split()), "yg")
    assert read_table(path)["g"].tolist() == g.split()


@pytest.mark.parametrize("exact", [False, True])
def test_parquet_nulls_are_not_zeros(tmp_path, fit, exact):
    path, whole = tmp_path / "data.parquet", [None, *map(Decimal, X[1:])]
    pq.write_table(pa.table({"y": Y, "x": whole, "z": pa.nulls(len(Y))}), path)
    assert_same(fit(path, exact=exact), refimpl.lm("y ~ x", {"y": Y, "x": whole}))
    with pytest.raises(InputError, match="no rows are left"):
        fit(path, "y ~ x + I(x^2 + z)", exact=exact)


LEVELS = ["low", "unused", "mid", "high"]
G = ["mid", "mid", "high", "mid", "high", None, "low", "high", "low", "mid", "low", "low"]


def dictionary(ordered):
    codes = pa.array([g and LEVELS.index(g) for g in G], pa.int8())
    return pa.DictionaryArray.from_arrays(codes, LEVELS, ordered=ordered)


FRAMES = {
    "pandas": pd.DataFrame({"y": Y, "g": pd.Categorical(G, LEVELS)}),
    "pandas, ordered": pd.DataFrame({"y": Y, "g": pd.Categorical(G, LEVELS, ordered=True)}),
    "pandas, numbers": pd.DataFrame({"y": Y, "g": pd.Categorical([10, 2, None, 1] * 3)}),
    "pandas, ordered numbers": pd.DataFrame(
        {"y": Y, "g": pd.Categorical([10, 2, 1] * 4, ordered=True)}
    ),
    "pandas, durations": pd.DataFrame({"y": Y, "g": [None, *map(timedelta, X[1:])]}),
    "polars, enum": pl.DataFrame({"y": Y, "g": pl.Series(G, dtype=pl.Enum(LEVELS))}),
    "polars, categorical": pl.DataFrame({"y": Y, "g": pl.Series(G, dtype=pl.Categorical)}),
    "pyarrow": pa.table({"y": Y, "g": dictionary(False)}),
    "pyarrow, ordered": pa.table({"y": Y, "g": dictionary(True)}),
}


@pytest.mark.parametrize("case", FRAMES)
def test_parquet_is_fitted_as_its_data_frame_is(tmp_path, fit, case):
    frame, path = FRAMES[case], tmp_path / "data.parquet"
    if isinstance(frame, pa.Table):
        pq.write_table(frame, path, row_group_size=5)
    else:
        (getattr(frame, "write_parquet", None) or frame.to_parquet)(path, row_group_size=5)
    assert_same(fit(path, "y ~ g"), refimpl.lm("y ~ g", frame))
    assert_same(refimpl.lm("y ~ g", read_table(str(path))), refimpl.lm("y ~ g", frame))


def test_only_arrows_own_types_need_pyarrow(tmp_path, monkeypatch):
    path = str(tmp_path / "data.parquet")
    pq.write_table(pa.table({"words": G, "g": dictionary(False)}), path)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert read_table(path, ["words"])["words"].tolist() == G
    assert read_table(path, text=["g"])["g"].tolist() == G
    with pytest.raises(InputError, match=r"'g' is a categorical.*pip install pyarrow"):
        read_table(path)


def test_wide_decimals_keep_every_digit(tmp_path, fit):
    x = [Decimal(f"1.{k:045}") for k in X[:-3]] + [Decimal("-3.3"), Decimal(0), None]
    path = tmp_path / "data.parquet"
    pq.write_table(pa.table({"y": Y, "x": pa.array(x, pa.decimal256(60, 45))}), path)
    assert read_table(str(path), exact=True)["x"].tolist() == x
    np.testing.assert_equal(read_table(str(path))["x"], [1] * 9 + [-3.3, 0, np.nan])
    assert_same(fit(path, exact=True), refimpl.lm("y ~ x", {"y": Y, "x": x}))


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid some of these names")
@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
@pytest.mark.parametrize(
    "stem", ["a\\b", "a\\b[1]", "a\\*", "b*", "b?", "b[1]", "{b1,c}", "'\" %s", "x=1", "caf\udce9"]
)
def test_a_name_is_never_a_pattern(tmp_path, stem, suffix):
    (tmp_path / "a").mkdir()
    for other in ("a/b", "a/b1", "a/b[1]", "a/*", "b1"):
        write(tmp_path / f"{other}{suffix}", [[0, 0]], "yx")
    os.rename(write(tmp_path / f"plain{suffix}", [[2, 3]], "yx"), tmp_path / f"{stem}{suffix}")
    assert read_table(str(tmp_path / f"{stem}{suffix}"))["x"].tolist() == [3]


@pytest.mark.parametrize(
    ("name", "module"),
    [("a.csv.gz", gzip), ("a.tsv.GZ", gzip), ("a.csv.bz2", bz2), ("a.parquet.xz", lzma)],
)
def test_compressed_files(tmp_path, fit, name, module):
    packed, plain = tmp_path / name, (tmp_path / name).with_suffix("")
    write(plain, ROWS, delimiter="\t" if "tsv" in name else ",")
    packed.write_bytes(module.compress(plain.read_bytes()))
    assert_same(fit(packed), refimpl.lm("y ~ x", {"x": X, "y": Y}))
    packed.write_bytes(packed.read_bytes()[:-12])
    with pytest.raises(InputError, match="cannot decompress"):
        fit(packed)
