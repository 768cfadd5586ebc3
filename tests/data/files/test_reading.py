import re
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_equal

from refimpl.data.files.reading import read_table
from refimpl.spec.errors import InputError

CLEAN = "y,x,g\n1.5,2.25,a\nNA,3.5,b c\n-4.5,0.1,a\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
TABLE = {"y": [1.5, np.nan, -4.5], "x": [2.25, 3.5, 0.1], "g": ["a", "b c", "a"]}


@pytest.fixture
def read(tmp_path):
    def read(content, *columns, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(str(path), columns or None, **options)

    return read


def lists(table):
    return {name: values.tolist() for name, values in table.items()}


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS,
    "tabs, all quoted": re.sub(r"[^\t\n]+", r'"\g<0>"', CLEAN.replace(",", "\t")),
    "bars, all quoted": re.sub(r"[^|\n]+", r'"\g<0>"', CLEAN.replace(",", "|")),
    "title and decimal commas": "Trial 3, spring\n\n" + SEMICOLONS,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Trial 3,,\nExported,2024-01-05\n\n" + CLEAN,
    "padding": CLEAN.replace(",", " ,\u00a0"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "spreadsheet NA": CLEAN.replace("NA", "#N/A"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "write.csv": '"","y","x","g"\n"1",1.5,2.25,"a"\n"2",NA,3.5,"b c"\n"3",-4.5,0.1,"a"\n',
}


@pytest.mark.parametrize("columns", [(), ("y", "x", "g")], ids=["all", "named"])
@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(read, form, columns):
    assert_equal(lists(read(SAVED[form], *columns)), TABLE)


@pytest.mark.parametrize(
    ("cells", "dtype", "values"),
    [
        ("1|-2", "int64", [1, -2]),
        ("1.0|2", "float64", [1, 2]),
        ("1||.", "float64", [1, np.nan, np.nan]),
        ("Inf|1e-3", "float64", [np.inf, 0.001]),
        ("9007199254740993|1", "int64", [2**53 + 1, 1]),
        ("9007199254740993|NA", "object", [2**53 + 1, None]),
        (f"{10**30 + 1}|1", "object", [10**30 + 1, 1]),
        ("9007199254740993.00000000000000000001", "float64", [2**53 + 2]),
        ("TRUE|false", "bool", [True, False]),
        ("TRUE|NA", "object", [True, None]),
        ("2024-01-05|NA", "datetime64[D]", [date(2024, 1, 5), None]),
        ("2024-01-05T10:30:00+02:00", "datetime64[us]", [datetime(2024, 1, 5, 8, 30)]),
        ("null|A1|NA|'tis", "object", ["null", "A1", None, "'tis"]),
        ("a\0\0|a|A", "object", ["a", "a", "A"]),
        ('"a,\nb"|e\u0301', "object", ["a,\nb", "\u00e9"]),
    ],
)
def test_types(read, cells, dtype, values):
    column = read("id,v\n" + "".join(f"0,{cell}\n" for cell in cells.split("|")))["v"]
    assert type(column) is np.ndarray
    assert column.dtype == dtype
    assert_equal(column.tolist(), values)


def test_exact_decimals(read):
    assert read(SEMICOLONS, exact=True)["x"].tolist() == [*map(Decimal, ["2.25", "3.5", "0.1"])]
    assert read(CLEAN, exact=True)["y"][1] is None


def test_options_settle_doubts(read):
    assert lists(read("y;x\n1,234;5\n", "y", decimal_mark=",")) == {"y": [1.234]}
    assert lists(read("y;x\n1.234;5\n", "y", decimal_mark=".")) == {"y": [1.234]}
    assert lists(read("y,x\n01,5\n2+,6\n", "y", text=["y"])) == {"y": ["01", "2+"]}


def test_unused_columns_are_not_checked(read):
    assert lists(read("y,2019,x,x\n1,5%,3,4\n", "y")) == {"y": [1]}


def test_names_and_paths_are_taken_literally(read):
    read("other,z\n1,2\n", name="it's 1.csv")
    table = read('x,X,"a""; --"\n1,2,3\n', name="it's [1].csv")
    assert lists(table) == {"x": [1], "X": [2], 'a"; --': [3]}


def test_rows_past_the_sample_are_read_and_checked(read):
    rows = "y,g\n" + "".join(f"{row},a\n" for row in range(30_000))
    table = read(rows + '0.5,"b,\nc"\n')
    assert table["y"].tolist() == [*range(30_000), 0.5]
    assert table["g"][-1] == "b,\nc"
    with pytest.raises(InputError, match="data row 30001: 'lost'"):
        read(rows + "lost,a\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("y,x\n1,2\n3,oops\n5,6\n", "column 'x', data row 2: 'oops' is not a number.*--text x"),
        ("y,x\n1,2\n3,1_000\n", "'1_000' is not a number"),
        ("y,x\n1,2\n3,1e999\n", "'1e999' is not a number"),
        ("y,x\n1,5%\n3,6%\n", "'5%' is not a number"),
        ("y,x\n1,$5\n3,USD 6\n", r"'\$5' is not a number"),
        ("y,x\n1,5 kg\n3,6 kg\n", "'5 kg' is not a number"),
        ('y,x\n1.5,"1,234"\n', "'1,234' is not a number"),
        ('y,x\n1,"1,234"\n', "'1,234' could be a decimal.*--decimal-mark ,"),
        ("y;x\n1;1.234\n", "'1.234' could be a decimal"),
        ("y;x\n1,5;1.234\n", "'1.234' is not a number"),
        ("y,x\n1,01/02/2024\n", "not an ISO date"),
        ("y,x\n1,Jan 5 2024\n", "not an ISO date"),
        ("y,x\n1,2024-01-05\n2,2024-02-30\n", "data row 2: '2024-02-30' is not an ISO date"),
        ("y,x\n1,TRUE\n2,FALSE\n3,maybe\n", "'maybe' is not TRUE or FALSE"),
        ("y,x\n1,2\n3\n4,5\n", "data row 2 has 1 cell"),
        ("y,x\n1,2\n3,4,5\n6,7\n", "data row 2 has 3 cell"),
        ('y,x\n1,"a\n2,b\n3,c\n', "unmatched quote"),
        ("g,y\na,1\nb,2\nTotal,3\n", "row of totals"),
        ("1,2\n3,4\n", "no header"),
        ("y,y\n1,2\n", "2 columns are named 'y'"),
        ("y,x\n", "no rows"),
        ("", "empty"),
        ("\n \n", "empty"),
        ("y,g\n1,café\n".encode("latin-1"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_wrong_names_and_files(read, tmp_path):
    with pytest.raises(InputError, match="did you mean 'weight'"):
        read("weight,x\n1,2\n", "wieght")
    with pytest.raises(InputError, match="folder"):
        read_table(str(tmp_path))
    with pytest.raises(InputError, match="no such file"):
        read_table(str(tmp_path / "*.csv"))
    for kind in ("xlsx", "parquet"):
        with pytest.raises(InputError, match=f"not a readable {kind} file"):
            read(CLEAN, name=f"data.{kind}")


def test_parquet_keeps_its_types(tmp_path):
    path = str(tmp_path / "data.parquet")
    plain = {
        "x": [0.1, 2.0],
        "X": [2**60 + 1, None],
        "code": ["1", "NA"],
        "flag": [True, False],
        "day": [date(2024, 1, 5), None],
        "price": [Decimal("0.10"), None],
    }
    pq.write_table(pa.table({"nested": [{"x": [1]}, None], **plain}), path)
    assert lists(read_table(path, plain, exact=True)) == plain
    with pytest.raises(InputError, match="'nested' has type STRUCT"):
        read_table(path)


def test_workbooks(tmp_path):
    path = str(tmp_path / "data.xlsx")
    book = openpyxl.Workbook()
    for row in [
        ["Trial 3"],
        [],
        [None, "y", "n", "day", "flag", "ratio"],
        [None, 0.1, 1, date(2024, 1, 5), True, 1],
        [None, "#N/A", 2, None, False, "#DIV/0!"],
    ]:
        book.active.append(row)
    book.save(path)
    expected = {
        "y": [Decimal("0.1"), None],
        "n": [1, 2],
        "day": [date(2024, 1, 5), None],
        "flag": [True, False],
    }
    assert lists(read_table(path, expected, exact=True)) == expected
    with pytest.raises(InputError, match="data row 2: '#DIV/0!'"):
        read_table(path, ["ratio"])

    book.create_sheet("Notes").append(["read me"])
    book.save(path)
    with pytest.raises(InputError, match="choose one with --sheet"):
        read_table(path)
    with pytest.raises(InputError, match="did you mean 'Sheet'"):
        read_table(path, sheet="sheet1")
    assert lists(read_table(path, ["n"], sheet="Sheet")) == {"n": [1, 2]}


def test_workbook_with_margins_and_merged_cells(tmp_path):
    path = str(tmp_path / "data.xlsx")
    book = openpyxl.Workbook()
    book.active["B2"] = "Trial 3"
    for row in [["y", "g"], [1, "a"], [2], [3, "b"]]:
        book.active.append([None, None, *row])
    book.active.merge_cells("B2:D2")
    book.active.merge_cells("D4:D5")
    book.save(path)
    assert lists(read_table(path)) == {"y": [1, 2, 3], "g": ["a", "a", "b"]}
