import math
import re
import zipfile

import pytest
from openpyxl import Workbook
from openpyxl.workbook.defined_name import DefinedName

from insplearn import InputError
from insplearn.sheets.tables import read_table

OLD, NEW = [["sample", "y"], ["S1", 1], ["S2", 2]], [["sample", "y"], ["S1", 10], ["S2", 20]]
SETTINGS = [["operator", "Ada"], ["lamp", "xenon"], ["scans", 4]]


def book_of(**tabs):
    book = Workbook()
    book.remove(book.active)
    for name, rows in tabs.items():
        tab = book.create_sheet(name)
        for row in rows:
            tab.append(row)
    return book


def read(tmp_path, book, result=None, **options):
    """`result` is stored for every formula."""
    book.save(tmp_path / "draft.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "draft.xlsx") as source,
        zipfile.ZipFile(tmp_path / "s.xlsx", "w") as copy,
    ):
        for name in source.namelist():
            stored = b"</f><v>%s</v>" % (result or b"")
            copy.writestr(name, re.sub(rb"</f><v ?(/>|></v>)", stored, source.read(name)))
    return read_table(tmp_path / "s.xlsx", **options)


def test_among_like_tabs_the_active_one_is_read_aloud(tmp_path):
    book = book_of(old=OLD, new=NEW, Notes=SETTINGS)
    book.active = 1
    table = read(tmp_path, book)
    assert table.values(1) == [10, 20]
    assert [('"old"' in a.message, a.option) for a in table.assumptions] == [(True, "--worksheet")]
    book.active = 2
    with pytest.raises(InputError, match=r'"old", "new".*--worksheet'):
        read(tmp_path, book)
    table = read(tmp_path, book, worksheet="OLD")
    assert (table.values(1), table.assumptions) == ([1, 2], [])
    with pytest.raises(InputError, match='no worksheet "nwe"'):
        read(tmp_path, book, worksheet="nwe")


@pytest.mark.parametrize("name", ["Settings", "Sheet1"])
def test_a_tab_of_settings_is_no_rival(tmp_path, name):
    table = read(tmp_path, book_of(**{name: SETTINGS}, films=NEW))
    assert (table.values(1), table.assumptions) == ([10, 20], [])


@pytest.mark.parametrize(
    ("cells", "expected", "unit"),
    [
        ([(0.2, "0%"), (0.4, r"0.0\ %"), (0.6, "General")], [20, 40, 60], "%"),
        ([(0.2, "0%"), (40, '0"%"'), (60, "General")], [20, 40, 60], "%"),
        ([(5, '0 "min"'), (9, '0" min"'), (2, '0 "h"')], [5, 9, 120], "min"),
        ([(1500, '0.0, "kΩ"'), (2500, '#,##0.0, "kΩ"'), (3e6, '0,, "MΩ"')], [1.5, 2.5, 3e3], "kΩ"),
        ([(1500, '#,##0 "Ω"'), (2500, '#,##0 "Ω"')], [1500, 2500], "Ω"),
        ([(1500, '0.0,"k"'), (2500, "0.0,")], [1500, 2500], None),
    ],
)
def test_formats_give_a_column_one_scale(tmp_path, cells, expected, unit):
    book = book_of(films=[["sample", "y"], *([f"S{n}", c[0]] for n, c in enumerate(cells))])
    for number, (_, number_format) in enumerate(cells, 2):
        book.active.cell(number, 2).number_format = number_format
    table = read(tmp_path, book)
    assert (table.values(1), table.unit(1)) == (expected, unit)


def test_a_merged_range_gives_its_value_to_each_of_its_rows(tmp_path):
    rows = [["Spring films"], [], ["sample", "t", "film"], [None, "min"]]
    book = book_of(films=[*rows, ["S1", 1, "P1"], ["S2", 2], ["S3", 4, "P2"], ["S4", 3]])
    for merged in ("A1:C2", "A3:A4", "C3:C4", "C5:C6"):
        book.active.merge_cells(merged)
    table = read(tmp_path, book)
    assert (table.names, table.unit(1)) == (["sample", "t", "film"], "min")
    assert table.texts(2) == ["P1", "P1", "P2", ""]


@pytest.mark.parametrize("stored", [None, b"0", b"20"])
@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=100/B2", 2),
        ("=-2^2 + 2^3^2 - 8/4/2", 67),
        ("=(B2-$B$3)*'my tab'!A1/width", 30),
        ("=ROUND(AVERAGE(B2:B4, 7.5), 0) + LOG10(B3)", 24),
        ("=C3*2", 20),
    ],
)
def test_arithmetic_without_a_trusted_result_is_worked_out(tmp_path, formula, expected, stored):
    rows = [["sample", "R", "y"], ["S1", 50, formula], ["S2", 10, "=B3"]]
    book = book_of(films=rows, **{"my tab": [[3, 4]]})
    book.defined_names["width"] = DefinedName("width", attr_text="'my tab'!$B$1")
    table = read(tmp_path, book, stored)
    assert table.values(2) == [expected, 10]
    assert "worked out" in table.assumptions[0].message


@pytest.mark.parametrize("formula", ["=VLOOKUP(A2,A2:B2,2)", "=C2+1", "=B2/0", "=9^9^9^9", "=Z9*2"])
@pytest.mark.parametrize(
    ("stored", "expected", "said"),
    [(None, math.nan, "empty"), (b"0", math.nan, "empty"), (b"7", 7, "out of date")],
)
def test_any_other_formula_is_named(tmp_path, formula, stored, expected, said):
    table = read(tmp_path, book_of(films=[["sample", "R", "y"], ["S1", 50, formula]]), stored)
    assert table.values(2) == pytest.approx([expected], nan_ok=True)
    assert re.search(f"{said}: C2", table.assumptions[0].message)
