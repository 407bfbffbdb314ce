import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from openpyxl import Workbook

from insplearn import InputError
from insplearn.sheets.notation import parse_number
from insplearn.sheets.tables import read_table

CLEAN = "sample,T (°C),yield\n007,30,1.25\n008,120,2.5\n009,60,\n"


def table_of(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "sheet.csv"
    path.write_bytes(text.encode(encoding))
    return read_table(path)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN, "cp1252"),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (CLEAN.replace(",", "\t"), "utf-8"),
        (CLEAN.replace(",", " , "), "utf-8"),
        (CLEAN.replace(",", ";").replace(".", ","), "utf-8"),
        ("sep=;\n" + CLEAN.replace(",", ";"), "utf-8"),
        (CLEAN.replace("1.25", '"1,25"').replace("2.5", '"2,5" '), "utf-8"),
        (CLEAN.replace("\n", "\n\n,,\n"), "utf-8"),
        (CLEAN.replace("\n", ",,\n"), "utf-8"),
        (CLEAN.replace("60,", "60"), "utf-8"),
        (CLEAN.replace("60,", "60,NA"), "utf-8"),
        (CLEAN.replace("yield\n", "yield\n,-,---\n"), "utf-8"),
        ("Spring films,,\n\n" + CLEAN, "utf-8"),
        ("Operator,Ada\nRun,4\n" + CLEAN, "utf-8"),
        ("Films, spring, 2024\nA, B\n" + CLEAN.replace(",", ";").replace(".", ","), "utf-8"),
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    table = table_of(tmp_path, text, encoding)
    assert table.names == ["sample", "T (°C)", "yield"]
    assert table.texts(0) == ["007", "008", "009"]
    assert table.values(1) == [30, 120, 60]
    assert table.values(2) == pytest.approx([1.25, 2.5, math.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;b\nx;1,250\ny;2,500\n", [1.25, 2.5]),
        ("a;b\n0,5;1.250\n0,7;900\n", [1250, 900]),
        ("a;b\n0,5;1.250\n0,7;2.5\n", [1.25, 2.5]),
        ('a,b\n0.5,"1,250"\n0.7,300\n', [1250, 300]),
        ("a;b\nx;1.250,5\ny;−1 000\n", [1250.5, -1000]),
        ("a;b\nx;30 °C\ny;1,5°C\n", [30, 1.5]),
        ("a,b\nx,30 min\ny,2 h\n", [30, 120]),
        ("a,b\nx,1_0\ny,inf\n", ["1_0", "inf"]),
        ("a,b\nx,n.d.\ny,3\n", ["n.d.", 3]),
        ("a,b\nx,Na\ny,Li\n", ["Na", "Li"]),
    ],
)
def test_the_cells_around_a_number_settle_its_meaning(tmp_path, text, expected):
    assert table_of(tmp_path, text).values(1) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('a,b\nx,"1,250"\ny,300\n', '"1,250" could be 1.25 or 1250'),
        ("a;b\n0,5;1.250\n0,7;2.500\n", '"1.250" could be 1.25 or 1250'),
        ("a,b\nx,1\n\ny,2,5\n", "row 4: there are 3 cells"),
        ("a,b,c\nx,1,2\ny,2,5,\n", "row 3: there are 4 cells"),
        ('a,b\nx,1\ny,"2\nz,3\n', "row 3.*quotation mark"),
        ("a,b\n", "no rows below"),
        ("\n \n", "is empty"),
        ("a,b\n\0\1\2,\0x\n", "not text"),
    ],
)
def test_an_unclear_sheet_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        table_of(tmp_path, text).column(1).check()


def test_repeated_titles_are_told_apart(tmp_path):
    assert table_of(tmp_path, "a,b,b\nx,1,2\n").names == ["a", "b (column 2)", "b (column 3)"]


def test_a_workbook_keeps_shown_zeros_and_row_numbers(tmp_path):
    book = Workbook()
    book.active["A1"] = "Notes on the run"
    sheet = book.create_sheet("films")
    for row in (["Title"], [], ["sample", "yield"], [7, 1.234], ["008", "92,5"], [9, "1.250"]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    sheet.append(["010", 7])
    book.save(tmp_path / "sheet.xlsx")
    table = read_table(tmp_path / "sheet.xlsx")
    assert table.texts(0) == ["007", "008", "9", "010"]
    assert table.values(1) == [1.234, 92.5, 1250, 7]
    assert table.row_numbers == [4, 5, 6, 7]


def test_a_damaged_workbook_is_refused(tmp_path):
    (tmp_path / "sheet.xlsx").write_text(CLEAN, encoding="utf-8")
    with pytest.raises(InputError, match="not an Excel workbook"):
        read_table(tmp_path / "sheet.xlsx")


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_float_reads_back_with_either_mark(value):
    assert parse_number(repr(value)) == value
    assert parse_number(repr(value).replace(".", ","), ",") == value


@given(st.one_of(st.binary(max_size=80), st.text('ab1.,;"\t\r\n ', max_size=80).map(str.encode)))
def test_any_bytes_give_a_table_or_a_message(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_bytes(content)
    try:
        table = read_table(path)
    except InputError as error:
        assert str(path) in str(error)
    else:
        assert {len(row) for row in table.rows} == {len(table.names)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s,a,b\nx,0.5,\ny,NA,1.250\n", [[0.5, math.nan], [math.nan, 1.25]]),
        ("s;a;b\nx;0,5;1,250\ny;2;3\n", [[0.5, 1.25], [2, 3]]),
        ("s;a;b\nx;1.100;1.250\ny;900;1.300\n", [[1100, 1250], [900, 1300]]),
    ],
)
def test_a_block_of_cells_has_one_reading(tmp_path, text, expected):
    np.testing.assert_array_equal(table_of(tmp_path, text).matrix([1, 2]), expected)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("inf", 'row 3: the cell under "b"'), ("1_0", "not a number"), ("1.500", "--decimal")],
)
def test_an_unclear_block_is_refused(tmp_path, cell, cause):
    with pytest.raises(InputError, match=cause):
        table_of(tmp_path, f"s,a,b\nx,900,950\ny,995,{cell}\n").matrix([1, 2])
